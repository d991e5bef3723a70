import type { Instant } from '../../spec/dag';
import { MINUTE, SECOND } from '../../spec/time';
import { type Context, type Decision, type Effect, hint, type Machine, send, wake } from '../decision';
import { areDistinct } from '../invariants';
import type { Waiter } from './pool';

/** On-demand and Spot capacity have separate limits, and so a queue each. So has each service that runs jobs. */
export interface LaunchQueueId {
  readonly scope: 'launches';
  readonly name: 'onDemand' | 'spot' | `job-${string}`;
}

export interface Congestion {
  readonly reason: 'rate' | 'quota';
  readonly detail: string;
}

/**
 * Where launches wait once the platform has refused one for its rate or a quota. It exists only until they
 * have all launched, and until then no launch bypasses it. A waiter's `slots` are its CPU units.
 */
export interface LaunchQueueRecord extends Congestion {
  readonly since: Instant;
  /** The present pace, which slows at refusals and creeps back up to the runner's rate. */
  readonly perSecond: number;
  readonly maxPerSecond: number;
  readonly slowedAt: Instant;
  /** The time that the next turn will be given for. */
  readonly nextTurnAt: Instant;
  /** At a quota: the CPU units that stopped containers have given back, and how to try for more. */
  readonly quota?: {
    readonly freed: number;
    readonly probes: number;
    readonly won: number;
    readonly pauseMs: number;
    readonly probeAt: Instant;
  };
  /** Waiters that have had their turn, and whose rows may not have gone yet. */
  readonly served: readonly string[];
  readonly lookAt?: Instant;
}

/** `paced` marks the refusal of a turn that this queue gave. */
export type QueueRefusal = Congestion & { readonly paced: boolean };

export type LaunchQueueMessage =
  | { readonly type: 'join'; readonly waiter: Waiter; readonly refusal?: QueueRefusal; readonly maxPerSecond: number }
  | { readonly type: 'freed'; readonly cpu: number }
  | { readonly type: 'probeLaunched' };

export interface Turn {
  readonly type: 'turn';
  readonly launchQueue: LaunchQueueId;
  readonly place: string;
  readonly at: Instant;
  /** It goes beyond the capacity known to be free, so the queue wants to hear if it launches. */
  readonly probe: boolean;
}

/** Turns are given at most this far ahead. */
const HORIZON = 4 * SECOND;
/**
 * The scheduler that gives turns stays to make those launches, and gives more when only this much of them is left.
 * So one scheduler does all the waiting, and the others are free for other work.
 */
const LEAD = 2 * SECOND;
/** When only this much is left, that scheduler has stopped, and whichever one notices takes over. */
const TAKEOVER_LEAD = SECOND;
const FIRST_PAUSE = 15 * SECOND;
const LONGEST_PAUSE = 5 * MINUTE;
/** After this many probes in a row have launched, the quota is taken to have lifted. */
const PROBES_TO_LIFT = 32;

export const launchQueueMachine: Machine<'launchQueue', LaunchQueueRecord> = {
  decide(id, record, message, context) {
    const { now } = context;
    if (message.type === 'join') {
      const fresh: LaunchQueueRecord = {
        reason: 'rate',
        detail: '',
        since: now,
        perSecond: message.maxPerSecond,
        maxPerSecond: message.maxPerSecond,
        slowedAt: now,
        nextTurnAt: now,
        served: [],
      };
      const joined = message.refusal ? refused(record ?? fresh, message.refusal, now) : (record ?? fresh);
      // The record is always written, so that a decision which read the queue without this row is made again.
      const hasRoom = !joined.quota || joined.quota.freed >= message.waiter.slots;
      const nextChance = hasRoom ? nextLook(joined, now) : (joined.quota?.probeAt ?? now);
      const lookAt = Math.min(joined.lookAt ?? Infinity, nextChance);
      return {
        record: { ...joined, lookAt: Math.max(lookAt, now) },
        rows: [{ kind: 'waiter', pool: id, value: message.waiter }],
        // Under load, the queue's timer waits behind all the other messages, so each launch that joins wakes it.
        effects: lookAt <= now ? [wake({ kind: 'launchQueue', id })] : [],
      };
    }
    if (!record) return { record };
    const { quota } = record;
    if (message.type === 'wake') return serve(id, record, context);
    // As with a join, a container that stops wakes a queue whose timer is stuck behind other messages.
    if (!quota) return (record.lookAt ?? Infinity) <= now ? serve(id, record, context) : { record };
    if (message.type === 'freed')
      return serve(id, { ...record, quota: { ...quota, freed: quota.freed + message.cpu } }, context);
    // Each probe that launches earns two more, so capacity that has come back is soon found.
    const found = { ...quota, probes: quota.probes + 2, won: quota.won + 1, pauseMs: FIRST_PAUSE };
    return serve(id, { ...record, quota: found.won < PROBES_TO_LIFT ? found : undefined }, context);
  },
  wakeAt: (record) => record.lookAt,
  check: ({ perSecond, quota, served }) => ({
    'A launch queue gives turns at some rate.': perSecond > 0,
    'A launch queue spends no more capacity than was freed.': (quota?.freed ?? 0) >= 0,
    'No waiter has two turns at once.': areDistinct(served),
  }),
};

function nextLook({ nextTurnAt }: LaunchQueueRecord, now: Instant): Instant {
  return Math.max(now, Math.round(nextTurnAt - TAKEOVER_LEAD));
}

function refused(record: LaunchQueueRecord, refusal: QueueRefusal, now: Instant): LaunchQueueRecord {
  const { reason, detail, paced } = refusal;
  if (reason === 'quota') {
    const { pauseMs = FIRST_PAUSE, probeAt = now + FIRST_PAUSE, freed = 0 } = record.quota ?? {};
    return { ...record, reason, detail, quota: { freed, probes: 0, won: 0, pauseMs, probeAt } };
  }
  const congested = record.quota ? record : { ...record, reason, detail };
  // Launches that the queue did not pace say nothing about its pace, and it slows only once for the turns given so far.
  if (!paced || now - record.slowedAt < HORIZON)
    return { ...congested, nextTurnAt: Math.max(record.nextTurnAt, now + SECOND / 2) };
  return { ...congested, perSecond: Math.max(1, record.perSecond * 0.8), slowedAt: now };
}

function serve(id: LaunchQueueId, start: LaunchQueueRecord, { now, fact }: Context): Decision<LaunchQueueRecord> {
  const { waiters, more } = fact('waiters', id);
  const effects: Effect[] = [];
  const served: string[] = [];
  let { quota, perSecond } = start;
  let nextTurnAt = Math.max(start.nextTurnAt, now);
  if (quota && quota.probeAt <= now) {
    quota = {
      ...quota,
      probes: Math.max(1, quota.probes),
      probeAt: now + quota.pauseMs,
      pauseMs: Math.min(LONGEST_PAUSE, quota.pauseMs * 2),
    };
  }
  const until = nextTurnAt <= now + LEAD ? now + HORIZON : now;
  let waitsFor: 'time' | 'capacity' | undefined;
  for (const { place, holder, slots, perSecond: ownRate = Infinity } of waiters) {
    if (!start.served.includes(place)) {
      const probe = quota !== undefined && quota.freed < slots;
      waitsFor ??= probe && quota?.probes === 0 ? 'capacity' : nextTurnAt > until ? 'time' : undefined;
      if (waitsFor) continue;
      quota &&= probe ? { ...quota, probes: quota.probes - 1, freed: 0 } : { ...quota, freed: quota.freed - slots };
      if (holder.kind !== 'run')
        effects.push(
          send(holder.kind, holder.id, { type: 'turn', launchQueue: id, place, at: Math.round(nextTurnAt), probe }),
        );
      nextTurnAt += SECOND / Math.min(perSecond, ownRate);
      perSecond = Math.min(start.maxPerSecond, perSecond + 0.01);
    }
    served.push(place);
    effects.push({ do: 'deleteWaiter', pool: id, place });
  }
  if (!waitsFor && !more && waiters.length === 0 && nextTurnAt <= now) return { record: undefined };
  const resumeAt = Math.ceil(nextTurnAt - LEAD);
  if (!waitsFor && more) {
    if (resumeAt > now) waitsFor = 'time';
    else effects.push(wake({ kind: 'launchQueue', id }));
  }
  if (resumeAt > now && nextTurnAt > start.nextTurnAt)
    effects.push({ ...hint('launchQueue', id, { type: 'wake' }), at: resumeAt });
  const record = { ...start, quota, perSecond, nextTurnAt, served };
  const emptied = Math.round(nextTurnAt) + HORIZON;
  const lookAt = waitsFor === 'capacity' ? quota?.probeAt : waitsFor === 'time' ? nextLook(record, now) : emptied;
  return { record: { ...record, lookAt }, effects };
}
