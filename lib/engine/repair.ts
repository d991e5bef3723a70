import type { Instant } from '../spec/dag';
import { Refusal } from '../spec/errors';
import { DAY, SECOND } from '../spec/time';
import type { BackfillRecord, DateResult } from './backfill';
import type { Rewrite } from './data/rewrites';
import { type Context, type Decision, type Effect, type Machine, type Row, send } from './decision';
import { IDEMPOTENCY_LIFETIME } from './idempotency';
import type { RunId } from './launch';
import type { NewRun, Repair } from './run/record';

// A repair of many runs. Its steps were planned and previewed beforehand, and it feeds them in a few at a time.

export interface RepairStep {
  readonly run: RunId;
  /** It starts once every step of an earlier stage has ended. */
  readonly stage: number;
  /** With `stale`, whatever is stale in the run when its turn comes. */
  readonly clear: 'stale' | Omit<Repair & { action: 'clear' }, 'action'>;
  /** It is there to write a missing partition. The run is made if there is none, and joined if it is in progress. */
  readonly fill?: NewRun;
  /** It has work only if what an earlier date hands on comes out differently. */
  readonly ifChanged?: true;
  /** The assets that it names plainly, and that earlier stages are to write again. */
  readonly rewrites?: readonly Omit<Rewrite, 'at'>[];
}

export interface RepairPlan {
  /** What it is for, in a few words. */
  readonly title: string;
  readonly by: string;
  readonly concurrency: number;
  /** Those that its steps touch. */
  readonly dagIds: readonly string[];
}

export interface RepairRecord extends Pick<BackfillRecord, 'state' | 'createdAt' | 'endedAt' | 'counts' | 'lookAt'> {
  readonly id: string;
  readonly plan: RepairPlan;
  readonly total: number;
  /** How many of the steps with `ifChanged` turned out to have no work. */
  readonly unneeded?: number;
  /** How many steps have been handed out. */
  readonly cursor: number;
  readonly active: readonly RepairStep[];
  readonly expireAt?: Instant;
}

export type RepairMessage =
  /** The steps are in order of stage, and name no run twice. */
  | { readonly type: 'create'; readonly plan: RepairPlan; readonly steps: readonly RepairStep[] }
  | { readonly type: 'steer'; readonly state: 'running' | 'paused' | 'cancelled' }
  /** `later` asks to be sent the step again shortly. */
  | { readonly type: 'stepDone'; readonly run: RunId; readonly result: DateResult | 'later' | 'unneeded' };

const STEPS_IN_ROW = 100;
const MOST_BYTES = 300_000;
const RETRY = 5 * SECOND;

export const isSameRun = (a: RunId, b: RunId): boolean => a.dagId === b.dagId && a.runId === b.runId;

export const repairMachine: Machine<'repair', RepairRecord> = {
  decide(id, record, message, context) {
    if (message.type === 'create') return record ? { record } : create(id, message, context);
    if (!record) {
      if (message.type === 'steer') throw new Refusal('not_found', `There is no repair "${id}".`);
      return { record };
    }
    switch (message.type) {
      case 'steer':
        if (message.state === record.state) return { record };
        if (record.state === 'done' || record.state === 'cancelled')
          throw new Refusal('conflict', `Repair "${id}" is already ${record.state}. Start another.`);
        return feed({ ...record, state: message.state }, context);
      case 'wake':
        if ((record.expireAt ?? Infinity) <= context.now) return expire(record);
        if ((record.lookAt ?? Infinity) > context.now) return feed(record, context);
        return feed(
          { ...record, lookAt: undefined },
          context,
          record.active.map((step) => sendStep(id, step)),
        );
      case 'stepDone': {
        const { run, result } = message;
        const active = record.active.filter((step) => !isSameRun(step.run, run));
        if (active.length === record.active.length) return { record };
        if (result === 'later') return { record: { ...record, lookAt: record.lookAt ?? context.now + RETRY } };
        if (result === 'unneeded') return feed({ ...record, active, unneeded: (record.unneeded ?? 0) + 1 }, context);
        return feed({ ...record, active, counts: { ...record.counts, [result]: record.counts[result] + 1 } }, context);
      }
    }
  },
  wakeAt: (record) => record.lookAt ?? record.expireAt,
  check: ({ active, plan, state, endedAt }) => ({
    'A repair keeps within its concurrency.': active.length <= plan.concurrency,
    'A repair is at one stage at a time.': active.every(({ stage }) => stage === active[0]?.stage),
    'A repair that has ended has no step in progress.': endedAt === undefined || active.length === 0,
    'A repair that is done has an end time.': state !== 'done' || endedAt !== undefined,
  }),
};

function create(
  id: string,
  { plan, steps }: RepairMessage & { type: 'create' },
  context: Context,
): Decision<RepairRecord> {
  const { now } = context;
  // A row holds a page of steps, and the record holds each that is in progress twice: as active, and in its outbox.
  const largest = steps.reduce((most, step) => Math.max(most, JSON.stringify(step).length), 0);
  if (largest * Math.min(2 * steps.length, Math.max(STEPS_IN_ROW, 2 * plan.concurrency)) > MOST_BYTES)
    throw new Refusal(
      'invalid',
      'That is too much for one repair to hold. Name fewer tasks, or lower its concurrency.',
    );
  const rows = Array.from({ length: Math.ceil(steps.length / STEPS_IN_ROW) }, (_, page): Row => {
    return { kind: 'steps', repairId: id, page, value: steps.slice(page * STEPS_IN_ROW, (page + 1) * STEPS_IN_ROW) };
  });
  const counts = { success: 0, failed: 0, passed: 0 };
  const record: RepairRecord = {
    id,
    plan,
    state: 'running',
    createdAt: now,
    total: steps.length,
    cursor: 0,
    active: [],
    counts,
  };
  return { ...handOut(record, context, (at) => steps[at], []), rows };
}

function feed(record: RepairRecord, context: Context, effects: Effect[] = []): Decision<RepairRecord> {
  const stepAt = (at: number) =>
    context.fact('steps', { repairId: record.id, page: Math.floor(at / STEPS_IN_ROW) })?.[at % STEPS_IN_ROW];
  return record.endedAt === undefined ? handOut(record, context, stepAt, effects) : { record };
}

/** A pause or a cancel hands out no more, and lets the runs in progress finish. */
function handOut(
  start: RepairRecord,
  { now, settings: { retentionMs } }: Context,
  stepAt: (at: number) => RepairStep | undefined,
  effects: Effect[],
): Decision<RepairRecord> {
  let record = start;
  while (record.state === 'running' && record.cursor < record.total && record.active.length < record.plan.concurrency) {
    const step = stepAt(record.cursor);
    if (!step || record.active.some(({ stage }) => stage < step.stage)) break;
    effects.push(sendStep(record.id, step));
    record = { ...record, cursor: record.cursor + 1, active: [...record.active, step] };
  }
  const isCancelled = record.state === 'cancelled';
  if (record.active.length > 0 || (record.cursor < record.total && !isCancelled)) return { record, effects };
  // An idempotency key may stand for it.
  const expireAt = retentionMs === undefined ? undefined : now + Math.max(retentionMs, IDEMPOTENCY_LIFETIME + DAY);
  return {
    record: { ...record, state: isCancelled ? 'cancelled' : 'done', endedAt: now, lookAt: undefined, expireAt },
    effects,
  };
}

function expire({ id: repairId, total }: RepairRecord): Decision<RepairRecord> {
  const length = Math.ceil(total / STEPS_IN_ROW);
  const rows = Array.from({ length }, (_, page): Row => ({ kind: 'steps', repairId, page, value: [] }));
  return { record: undefined, effects: rows.map((row) => ({ do: 'deleteRow', row })) };
}

function sendStep(repairId: string, { run, clear, fill, rewrites }: RepairStep): Effect {
  return send('run', run, { type: 'repairStep', repairId, clear, fill, rewrites });
}
