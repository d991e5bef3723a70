import type { Instant } from '../../spec/dag';
import { DAY, earliest, iso, MINUTE } from '../../spec/time';
import type { DateResult } from '../backfill';
import { type Context, type Decision, type Effect, hint, send, wake } from '../decision';
import { IDEMPOTENCY_LIFETIME } from '../idempotency';
import type { RunId } from '../launch';
import { askNext, releaseAll } from '../limits/claims';
import { render } from '../sentence';
import { isFinal, type RunState } from '../states';
import { WATCH_INTERVAL, type Watcher } from '../watchers';
import { claimsFor, isAdmitted, isHeld, reviewOverallClaim, waitsOnlyForPast } from './admission';
import { type Advance, countsAsFailure } from './advance';
import { endWait } from './data/awaiting';
import { unsubscribeAll } from './data/inputs';
import { isStillPrevious } from './data/previous';
import { checkDeadlines } from './deadlines';
import { backfillRequest, pastBlocker } from './dependencies';
import { dispatch, isReady } from './dispatch';
import { failedTasksOf, failureOf } from './failure';
import type { RunRecord } from './record';
import { handOn, noteTaken } from './results/handing-on';
import { summariseStale } from './results/stale-summary';
import { writeAssets } from './results/writes';
import type { OpenRun } from './run-scope';
import { isSettled } from './states/instance-status';
import { expectRun } from './warm/expecting';

export function hasEnded({ state }: Pick<RunRecord, 'state'>): boolean {
  return state === 'success' || state === 'failed';
}

/** When it started, unless it has since been reopened and has yet to start again. */
export function latestStart({ startedAt, reopenedAt = -Infinity }: RunRecord): Instant | undefined {
  return startedAt !== undefined && startedAt >= reopenedAt ? startedAt : undefined;
}

/** What follows any change to a run: admission, the graph, attempts, and its own end. */
export function proceed(run: OpenRun, advance: Advance, context: Context): Decision<RunRecord> {
  const { states } = run;
  const { now } = context;
  const effects: Effect[] = [];
  let { record } = run;
  const enter = (state: RunState, changes: Partial<RunRecord>): void => {
    record = { ...record, ...changes, state, sequence: record.sequence + 1 };
    effects.push(...announce(record, state === 'failed' ? failedTasksOf(run) : undefined));
  };
  const apply = (step: { record: RunRecord; effects: readonly Effect[] }): void => {
    record = step.record;
    effects.push(...step.effects);
  };

  advance.finish();
  const isDone = (): boolean =>
    states.distinctOutsideMaps().every(isSettled) && states.count(({ inFlight }) => inFlight === true) === 0;

  if (hasEnded(record) && !isDone())
    enter('queued', {
      reopenedAt: now,
      ranUntil: undefined,
      endedAt: undefined,
      error: undefined,
      failure: undefined,
      failedInstance: undefined,
      timesOutAt: undefined,
      expireAt: undefined,
    });

  if (record.state === 'queued' && !isDone()) {
    if (record.awaiting && !record.stopping) apply(endWait({ ...run, record }, now));
    if (!record.claims && !record.awaiting && !record.stopping && now >= record.runAfter && !waitsOnlyForPast(states)) {
      const claims = claimsFor(record, context);
      record = { ...record, claims };
      effects.push(...askNext(claims));
    }
    if (isAdmitted(record)) {
      const { runTimeoutMs } = states.graph.spec;
      const timesOutAt =
        runTimeoutMs === undefined || record.stopping ? undefined : (record.timesOutAt ?? now + runTimeoutMs);
      enter('running', { startedAt: latestStart(record) ?? now, timesOutAt });
      effects.push(...expectRun(record.id, record, context));
      advance.consider(states.walk());
      advance.finish();
    }
  }

  const held = record.state === 'running' && states.count(isReady) > 0 && isHeld(record, context);
  if (record.state === 'running' && !isDone()) {
    const { claims, effects: asks } = reviewOverallClaim(record, states, held, context);
    if (claims !== record.claims) record = { ...record, claims };
    effects.push(...asks);
  }
  effects.push(...dispatch({ ...run, record }, record.state === 'running' && isAdmitted(record) && !held, context));

  if (isDone()) {
    const { error, failure, failedInstance } = failureOf({ ...run, record });
    const state = error === undefined ? 'success' : 'failed';
    if (state !== record.state || render(error ?? '') !== render(record.error ?? '')) {
      effects.push(...releaseAll(record.claims));
      const expireAt = context.settings.retentionMs === undefined ? undefined : now + context.settings.retentionMs;
      enter(state, {
        error,
        failure,
        failedInstance,
        ranUntil: record.ranUntil ?? record.endedAt,
        endedAt: now,
        claims: undefined,
        timesOutAt: undefined,
        expireAt,
      });
      effects.push(...handOn(run));
    }
    const { backfillId, repairId, id } = record;
    if (repairId !== undefined)
      apply({ record: { ...record, repairId: undefined }, effects: [stepDone(id, repairId, state)] });
    if (backfillId !== undefined) {
      effects.push(dateDone(id, backfillId, state));
      record = { ...record, backfillId: undefined };
    }
  } else if (record.state === 'running' && waitsOnlyForPast(states)) {
    // The earlier run may need this one's slot before it can be repaired.
    effects.push(...releaseAll(record.claims));
    enter('queued', { claims: undefined });
  }

  if (advance.taken.length > 0) apply(noteTaken({ ...run, record }, advance.taken));
  apply(writeAssets({ ...run, record }, advance.writers, context));
  apply(summariseStale({ ...run, record }));
  apply(checkDeadlines({ ...run, record }, now));

  const watches = watchesOf(run, held);
  const early = record.state === 'queued' && now < record.runAfter ? record.runAfter : undefined;
  const looking = record.lookAt !== undefined && record.lookAt > now ? record.lookAt : undefined;
  const lookAt = early ?? (watches.length > 0 ? earliest(looking, now + WATCH_INTERVAL) : undefined);
  if (lookAt !== record.lookAt) record = { ...record, lookAt };
  effects.push(...watches);

  const satisfied = record.watchers?.filter((watcher) => isSatisfied({ ...run, record }, watcher)) ?? [];
  if (satisfied.length > 0) {
    record = { ...record, watchers: record.watchers?.filter((watcher) => !satisfied.includes(watcher)) };
    effects.push(...satisfied.map(({ who }) => wake(who)));
  }

  const packed = states.pack();
  return { record: packed === record.states ? record : { ...record, states: packed }, effects };
}

/** A person cancelled it, and no teardown has failed since. */
export function wasCancelled({ stopping, failedInstance }: RunRecord): true | undefined {
  return failedInstance === undefined ? stopping?.requested : undefined;
}

export function sendToDag(record: RunRecord, failedTasks?: readonly string[]): Effect {
  const { id, state, sequence, endedAt } = record;
  const run = { runId: id.runId, state, sequence, cancelled: wasCancelled(record) };
  return send('dag', id.dagId, { type: 'runChanged', run, endedAt, failedTasks });
}

export function dateDone({ dagId, runId }: RunId, backfillId: string, result: DateResult): Effect {
  return send('backfill', { dagId, backfillId }, { type: 'dateDone', runId, result });
}

export function stepDone(run: RunId, repairId: string, result: DateResult): Effect {
  return send('repair', repairId, { type: 'stepDone', run, result });
}

export function announce(record: RunRecord, failedTasks?: readonly string[]): Effect[] {
  const { id, version, state, type, error, failure, failedInstance, logicalDate, endedAt } = record;
  if (state === 'queued') return [sendToDag(record)];
  const failed = error && {
    error: render(error),
    endedAt: endedAt && iso(endedAt),
    failedTasks,
    failedInstance,
    tryNumber: failure?.tryNumber,
    causeDigest: failure?.digest,
  };
  const detail = { ...id, version, state, type, logicalDate: iso(logicalDate), ...(failed || {}) };
  return [sendToDag(record, failedTasks), { do: 'publish', type: 'Run State Change', detail }];
}

function watchesOf(run: OpenRun, held: boolean): Effect[] {
  const who = { kind: 'run', id: run.record.id } as const;
  const waiting = run.states.find(({ waitsForPast }) => waitsForPast === true, 100);
  const pasts = waiting.map((instance) => {
    const blocker = pastBlocker(run, instance);
    if (!blocker) return wake(who);
    return hint('run', blocker.run, {
      type: 'watch',
      watcher: { who, task: blocker.task, backfillId: blocker.backfillId },
    });
  });
  return held ? [...pasts, hint('dag', who.id.dagId, { type: 'watch', watcher: { who } })] : pasts;
}

/** A run that depends on the past is woken only by a success or a skip. An attempt is woken by any ending. */
function isSatisfied({ record, states }: OpenRun, { who, task, backfillId }: Watcher): boolean {
  if (backfillId !== undefined && !record.requests?.includes(backfillRequest(backfillId))) return false;
  if (task === undefined) return hasEnded(record);
  const node = states.graph.byId.get(task);
  if (node?.depth !== 0) return true;
  const status = states.get({ node, indices: [] });
  return isFinal(status.state) && (who.kind === 'run' ? !countsAsFailure(status, true) : status.by !== 'omitted');
}

const EXPIRY_RETRY = 10 * MINUTE;

/**
 * Deletes an ended run in three steps: its DAG moves the watermark past it, its attempts go, and then it goes.
 * The record outlasts its attempts, so that a run with the same id can never meet them.
 */
export function expire(record: RunRecord, { now, settings, fact }: Context): Decision<RunRecord> {
  const { endedAt = now, expiring, watchers = [] } = record;
  const keepUntil =
    settings.retentionMs === undefined
      ? undefined
      : Math.max(endedAt + settings.retentionMs, record.keyed ? record.createdAt + IDEMPOTENCY_LIFETIME + DAY : 0);
  if (!expiring && (keepUntil === undefined || keepUntil > now)) return { record: { ...record, expireAt: keepUntil } };
  // A later run still waits for this one to be repaired. It will ask again if that is still so.
  if (!expiring && watchers.length > 0) return { record: { ...record, watchers: undefined, expireAt: now + DAY } };
  if (!expiring && isStillPrevious(record, now - (settings.retentionMs ?? 0), fact))
    return { record: { ...record, expireAt: now + DAY } };
  return {
    record: { ...record, expiring: true, expireAt: now + EXPIRY_RETRY },
    effects: [
      hint('dag', record.id.dagId, { type: 'expire', runId: record.id.runId }),
      ...(expiring ? [] : unsubscribeAll(record)),
    ],
  };
}

export function onPurge(record: RunRecord, remaining: boolean): Decision<RunRecord> {
  if (!record.expiring) return { record };
  return remaining ? { record, effects: [{ do: 'purge', run: record.id }] } : { record: undefined };
}
