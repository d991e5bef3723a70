import { type Address, type Context, type Decision, type Effect, type Machine, send, wake } from '../decision';
import { areDistinct } from '../invariants';
import type { LastResort } from '../last-resort';
import type { RunId } from '../launch';

/** Every limit on how much runs at once is a pool. Only the source of its size differs. */
export type PoolId =
  | { readonly scope: 'named' | 'dagRuns' | 'dagTasks'; readonly name: string }
  | { readonly scope: 'allRuns' | 'allFunctions'; readonly name: 'all' };

export interface Waiter {
  /** Its position in the queue. No two requests share one, so it also names the request. */
  readonly place: string;
  readonly holder: Address<'run' | 'attempt' | 'fleet'>;
  readonly slots: number;
  /** A run that a person asked for, which a pause does not hold. */
  readonly manual?: true;
  readonly backfill?: true;
  /** In a launch queue: the registry of its images allows only so many launches like it each second. */
  readonly perSecond?: number;
}

export interface PoolRecord {
  /** Of a named pool. Absent once no stack declares it. */
  readonly size?: number;
  /** The stack that declares it. */
  readonly stack?: string;
  /** What an operator made of a declared size. It outlives the declaration, so that a pool keeps it as it moves between stacks. */
  readonly override?: { readonly declared: number; readonly size?: number };
  readonly holders: readonly Waiter[];
  /** There may be waiter rows. */
  readonly hasWaiters: boolean;
}

export type PoolMessage =
  | { readonly type: 'request'; readonly waiter: Waiter }
  | { readonly type: 'release'; readonly place: string }
  /** From an operator. With no size, it deletes the pool. */
  | { readonly type: 'resize'; readonly size: number | undefined }
  /** From a deploy. With no stack and no size, none declares the pool any more. */
  | { readonly type: 'declare'; readonly size: number | undefined; readonly stack: string | undefined };

/** A pool's reply to a request. A holder that no longer wants a grant answers it with a release. */
export type PoolReply =
  | { readonly type: 'granted'; readonly pool: PoolId; readonly place: string }
  | { readonly type: 'denied'; readonly place: string; readonly reason: string };

type Verdict = 'grant' | 'wait' | { readonly deny: string };

export const poolMachine: Machine<'pool', PoolRecord> = {
  decide(id, stored, message, context) {
    const record = stored ?? { holders: [], hasWaiters: false };
    switch (message.type) {
      case 'request':
        return request(id, record, message.waiter, context);
      case 'release': {
        const holders = record.holders.filter(({ place }) => place !== message.place);
        if (holders.length < record.holders.length) return serve(id, { ...record, holders }, context);
        if (!record.hasWaiters) return { record: stored };
        return {
          record,
          effects: [{ do: 'deleteWaiter', pool: id, place: message.place }, wake({ kind: 'pool', id })],
        };
      }
      case 'resize':
        return serve(id, resized(record, message.size), context);
      case 'declare':
        return serve(id, redeclared(record, message), context);
      case 'wake':
        return stored ? serve(id, stored, context) : { record: stored };
    }
  },
  wakeAt: () => undefined,
  // A pool can be over its size, because making it smaller takes no slot back.
  check: ({ holders, size = 0 }) => ({
    'No request is granted twice.': areDistinct(holders.map(({ place }) => place)),
    'Each holder has at least one slot.': holders.every(({ slots }) => slots >= 1),
    "A pool's size is not negative.": size >= 0,
  }),
};

/** A request that cannot be decided is denied, so that whoever made it fails and does not wait for ever. */
export const denyRequest: LastResort<'pool', PoolRecord> = ({ id, record, message, why }) =>
  message.type === 'request' ? { record, effects: [reply(id, message.waiter, { deny: why })] } : undefined;

/** The size that a stack gives the pool, if one declares it. */
export function declaredSize({ stack, override, size }: PoolRecord): number | undefined {
  return stack === undefined ? undefined : (override?.declared ?? size);
}

function resized(record: PoolRecord, size: number | undefined): PoolRecord {
  const declared = declaredSize(record);
  return declared === undefined
    ? { ...record, size, stack: undefined, override: undefined }
    : { ...record, size, override: { declared, size } };
}

/** An operator's size lasts until the declared size changes. */
function redeclared(record: PoolRecord, { size, stack }: PoolMessage & { type: 'declare' }): PoolRecord {
  if (size === undefined) return { ...record, size, stack: undefined };
  const override = record.override?.declared === size ? record.override : undefined;
  return { ...record, size: override?.size ?? size, stack, override };
}

export function poolSize(id: PoolId, record: PoolRecord | undefined, { fact, settings }: Context): number | undefined {
  switch (id.scope) {
    case 'named':
      return record?.size;
    case 'dagRuns':
      return fact('dag', id.name)?.maxActiveRuns ?? Infinity;
    case 'dagTasks':
      return fact('dag', id.name)?.maxActiveTasks ?? Infinity;
    case 'allRuns':
      return settings.maxActiveRuns ?? Infinity;
    case 'allFunctions':
      return settings.maxActiveFunctions ?? Infinity;
  }
}

export function placeOfHolder({ kind, id }: Waiter['holder']): RunId & { instance?: string } {
  return { dagId: id.dagId, runId: id.runId, instance: kind === 'attempt' ? id.instance : undefined };
}

export function slotsOf(holders: readonly Waiter[]): number {
  return holders.reduce((sum, { slots }) => sum + slots, 0);
}

/** It could never be served. A pool with no slots is only closed for now, so its tasks wait. */
export const isTooLarge = ({ slots }: Waiter, size: number): boolean => size > 0 && slots > size;

function judge(id: PoolId, record: PoolRecord, waiter: Waiter, context: Context): Verdict {
  const size = poolSize(id, record, context);
  if (size === undefined)
    return { deny: `There is no pool "${id.name}". Declare it with new Pool(...), or correct the name.` };
  if (isTooLarge(waiter, size)) {
    return {
      deny: `It needs ${waiter.slots} slots of pool "${id.name}", which has ${size}. Lower poolSlots or enlarge the pool.`,
    };
  }
  if (id.scope === 'dagRuns' && !waiter.manual && context.fact('dag', id.name)?.pause) return 'wait';
  if ((id.scope === 'allRuns' || id.scope === 'dagTasks') && waiter.backfill) {
    // Half is kept for scheduled runs, which a backfill must not delay.
    if (slotsOf(record.holders.filter(({ backfill }) => backfill)) >= Math.max(1, Math.floor(size / 2))) return 'wait';
  }
  return slotsOf(record.holders) + waiter.slots <= size ? 'grant' : 'wait';
}

function reply(id: PoolId, { holder, place }: Waiter, verdict: Exclude<Verdict, 'wait'>): Effect {
  const message: PoolReply =
    verdict === 'grant' ? { type: 'granted', pool: id, place } : { type: 'denied', place, reason: verdict.deny };
  return send(holder.kind, holder.id, message);
}

function request(id: PoolId, record: PoolRecord, waiter: Waiter, context: Context): Decision<PoolRecord> {
  if (record.holders.some(({ place }) => place === waiter.place)) return { record };
  const verdict = judge(id, record, waiter, context);
  if (verdict === 'grant' && !record.hasWaiters) {
    return { record: { ...record, holders: [...record.holders, waiter] }, effects: [reply(id, waiter, verdict)] };
  }
  if (typeof verdict === 'object') return { record, effects: [reply(id, waiter, verdict)] };
  // Always a write, so that a release which read the queue without this row must decide again.
  // The wake-up is for a size or pause that changes while the row is being written.
  return {
    record: { ...record, hasWaiters: true },
    rows: [{ kind: 'waiter', pool: id, value: waiter }],
    effects: verdict === 'grant' || !record.hasWaiters ? [wake({ kind: 'pool', id })] : [],
  };
}

/** Serves the queue strictly in order, so that small requests cannot starve a large one. */
function serve(id: PoolId, start: PoolRecord, context: Context): Decision<PoolRecord> {
  if (!start.hasWaiters) return { record: start };
  const { waiters, more } = context.fact('waiters', id);
  const holding = new Set(start.holders.map(({ place }) => place));
  const effects: Effect[] = [];
  let record = start;
  for (const waiter of waiters) {
    if (!holding.has(waiter.place)) {
      const verdict = judge(id, record, waiter, context);
      if (verdict === 'wait') return { record, effects };
      if (verdict === 'grant') record = { ...record, holders: [...record.holders, waiter] };
      effects.push(reply(id, waiter, verdict));
    }
    effects.push({ do: 'deleteWaiter', pool: id, place: waiter.place });
  }
  if (more) return { record, effects: [...effects, wake({ kind: 'pool', id })] };
  return { record: { ...record, hasWaiters: false }, effects };
}
