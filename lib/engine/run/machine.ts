import { Refusal } from '../../spec/errors';
import { describeDuration, earliest } from '../../spec/time';
import { coversLess, longerRunId } from '../date-runs';
import { andThen, type Context, type Decision, type Machine, send } from '../decision';
import { isWork } from '../kinds/table';
import { awaitedClaim, onGrant } from '../limits/claims';
import { checkPreview } from '../preview';
import { withWatcher } from '../watchers';
import { isHeld, pauseOfQueued, recallQueued, requeue } from './admission';
import type { Advance } from './advance';
import { onBackfill, onBackfillCancelled } from './backfilling';
import { applyRepair, begin, change, create, stop } from './change';
import { noteInput, reviewInputs } from './data/inputs';
import { hasBegun } from './data/stale';
import { expire, hasEnded, onPurge, sendToDag } from './lifecycle';
import type { NewRun, RunMessage, RunRecord } from './record';
import { onRepairStep } from './repair-step';
import { previewRepair } from './repairs/repair-preview';
import { omittedIn } from './repairs/subset';
import { onHandOn, reviewTaken } from './results/handing-on';
import { markRewritten, onReplaced } from './results/rewritten';
import { reviewParent } from './results/triggered';
import { type OpenRun, openRun } from './run-scope';
import { followedBy } from './skip-list';
import { isItem, parseInstance } from './states/instance';
import { storedChoice } from './states/instance-status';

export const runMachine: Machine<'run', RunRecord> = {
  decide(id, record, message, context) {
    switch (message.type) {
      case 'granted': {
        const { claims, effects } = onGrant(record?.claims, message);
        if (!record || claims === record.claims) return { record, effects };
        if (pauseOfQueued(record, context.fact)) return requeue(record, context);
        return andThen({ record: { ...record, claims }, effects }, (granted) => change(granted, context));
      }
      case 'create':
        if (!record) return create(id, message.run, context, { watchers: message.watcher && [message.watcher] });
        return createAgain(record, message.run, context);
      case 'backfill':
        return onBackfill(id, record, message, context);
      case 'repairStep':
        return onRepairStep(id, record, message, context);
    }
    if (!record) {
      if (message.type === 'repair') throw new Refusal('not_found', `DAG "${id.dagId}" has no run "${id.runId}".`);
      return { record };
    }
    switch (message.type) {
      case 'started':
        return change(record, context, (run, advance) => onAttempt(run, advance, message));
      case 'ended':
        return andThen(withInput(record, message, context), (noted) =>
          change(noted, context, (run, advance) => onAttempt(run, advance, message)),
        );
      case 'repair':
        return onRepair(record, message, context);
      case 'inputChanged':
        return lookAgain(record, context, (run) => ({ record: reviewInputs(run, message) }));
      case 'previousChanged':
        return lookAgain(record, context, reviewTaken);
      case 'parentChanged':
        return lookAgain(record, context, (run) => reviewParent(run, message.parent));
      case 'rewritten':
        return lookAgain(record, context, (run) => ({ record: markRewritten(run, [message.rewrite]) }));
      case 'replaced':
        return lookAgain(record, context, onReplaced);
      case 'handOn':
        return { record, effects: onHandOn(openRun(record, context.fact), message.after) };
      case 'backfillCancelled':
        return onBackfillCancelled(record, message.backfillId, context);
      case 'watch': {
        const watchers = withWatcher(record.watchers, message.watcher);
        return watchers === record.watchers ? { record } : change({ ...record, watchers }, context);
      }
      case 'hold':
        return isHeld(record, context) ? change(record, context, ({ states }) => recallQueued(states)) : { record };
      case 'purge':
        return onPurge(record, message.remaining);
      case 'wake':
        return onWake(record, context);
      case 'denied':
        if (awaitedClaim(record.claims)?.waiter.place !== message.place) return { record };
        return stop(record, { cause: 'cancelled', message: message.reason }, context);
    }
  },
  wakeAt: (record) =>
    earliest(record.timesOutAt, record.lookAt, record.deadlineAt, record.expireAt, record.awaiting?.checkAt),
  check: checkRun,
  creates: ({ type }) => type === 'create',
  lasts: (record) => !hasEnded(record),
};

/** A `create` for a run that exists is usually a repeat. But a slot can also find its id taken, by a partial backfill or by a run of an earlier schedule. */
function createAgain(record: RunRecord, run: NewRun, context: Context): Decision<RunRecord> {
  if (record.expiring) return { record };
  // Its DAG may be waiting for an end that has already come.
  const effects = hasEnded(record) ? [sendToDag(record)] : [];
  if (run.type !== 'scheduled') return { record, effects };
  if (coversLess(record, run)) {
    const runId = longerRunId(run);
    return { record, effects: [...effects, send('run', { ...record.id, runId }, { type: 'create', run })] };
  }
  const tasks = record.stopping ? [] : omittedIn(openRun(record, context.fact).states);
  return tasks.length > 0
    ? applyRepair(record, { action: 'clear', tasks, downstream: false }, context)
    : { record, effects };
}

/** It always writes, so that of two looks at once, the earlier cannot be the one that stands. */
function lookAgain(
  record: RunRecord,
  context: Context,
  look: (run: OpenRun) => Decision<RunRecord>,
): Decision<RunRecord> {
  if (record.expiring) return { record };
  return andThen(look(openRun(record, context.fact)), (seen) => change({ ...seen }, context));
}

function withInput(
  record: RunRecord,
  { input, instance: id, tryNumber }: RunMessage & { type: 'ended' },
  { fact }: Context,
): Decision<RunRecord> {
  if (!input) return { record };
  const run = openRun(record, fact);
  const instance = parseInstance(run.states.graph, id);
  const status = instance && run.states.get(instance);
  return status?.tries === tryNumber && status.inFlight && hasBegun(status) ? noteInput(run, input) : { record };
}

function onAttempt(run: OpenRun, advance: Advance, message: RunMessage & { type: 'started' | 'ended' }): void {
  const { states } = run;
  const instance = parseInstance(states.graph, message.instance);
  const status = instance && states.get(instance);
  if (!instance || status?.tries !== message.tryNumber) return;
  if (message.type === 'started') {
    if (status.state === 'queued') states.set(instance, { ...status, state: 'running' });
    return;
  }
  const { tries } = status;
  if (status.inFlight) {
    // After a repair or a cancel, the attempt's own result no longer counts.
    // But a setup that had succeeded before the cancel reached it has left something to tear down.
    const isUp = instance.node.spec.role === 'setup' && status.by === 'stop' && message.outcome === 'success';
    const wanted = isUp || status.state === 'queued' || status.state === 'running' || status.state === 'deferred';
    const deferrable = status.state === 'scheduled' ? status.deferrable : undefined;
    states.set(
      instance,
      wanted ? { state: message.outcome, tries } : { ...status, inFlight: undefined, stop: undefined, deferrable },
    );
    const chose =
      wanted && message.outcome === 'success' ? storedChoice(instance.node, followedBy(run, instance)) : undefined;
    if (chose) states.set(instance, { state: 'success', tries, chose });
    if (wanted && message.outcome === 'success') advance.taken.push(...(message.taken ?? []));
    advance.settled(instance);
  }
  const { state } = states.get(instance);
  if (message.due && (state === 'up_for_retry' || state === 'up_for_reschedule')) {
    // Its upstreams are looked at again, since one may have been cleared. An item keeps its place in its map.
    const deferrable = !isWork(instance.node.spec) || undefined;
    states.set(
      instance,
      isItem(instance)
        ? { state: 'scheduled', tries, deferrable, retrying: true }
        : { state: 'none', tries, retrying: true },
    );
    advance.consider([instance]);
  }
}

function onWake(record: RunRecord, context: Context): Decision<RunRecord> {
  const isDue = (time: number | undefined): boolean => time !== undefined && time <= context.now;
  if (isDue(record.awaiting?.checkAt)) return begin(record, context);
  if (isDue(record.expireAt)) return expire(record, context);
  if (isDue(record.timesOutAt)) {
    const limit = describeDuration(context.fact('version', record.version).spec.runTimeoutMs ?? 0);
    return stop(record, { cause: 'run_timeout', message: `The run passed its timeout of ${limit}.` }, context);
  }
  return change(record, context, ({ states }, advance) =>
    advance.consider(states.find(({ waitsForPast }) => waitsForPast === true)),
  );
}

function onRepair(stored: RunRecord, message: RunMessage & { type: 'repair' }, context: Context): Decision<RunRecord> {
  if (stored.requests?.includes(message.request)) return { record: stored };
  const decision = repair(stored, message, context);
  if (message.ifPreview !== undefined)
    checkPreview(message.ifPreview, previewRepair(message.repair, stored, decision.record ?? stored, context.fact));
  return decision;
}

function repair(
  stored: RunRecord,
  { repair, by, request }: RunMessage & { type: 'repair' },
  context: Context,
): Decision<RunRecord> {
  const record: RunRecord = { ...stored, requests: [...(stored.requests ?? []).slice(-7), request] };
  const refuse = (reason: string): Refusal => new Refusal('conflict', `Run "${record.id.runId}" ${reason}`);
  if (record.expiring) throw refuse('has passed the history retention, and is being deleted.');
  if (repair.action === 'cancel') {
    // A repeat changes nothing, whoever sends it and however late.
    if (record.stopping && (hasEnded(record) || !repair.force)) return { record };
    if (hasEnded(record)) throw refuse('has already ended, so there is nothing to cancel.');
    return stop(
      record,
      { cause: 'cancelled', message: `The run was cancelled by ${by}.`, requested: true },
      context,
      repair.force,
    );
  }
  if (record.stopping && !hasEnded(record)) throw refuse('is stopping. Try again once it has ended.');
  return applyRepair(record, repair, context);
}

function checkRun(run: RunRecord): Record<string, boolean> {
  const { state, startedAt, endedAt, error, claims } = run;
  const inFlight = run.states.palette.filter(([status, count]) => count > 0 && status.inFlight);
  return {
    'A run has an end time once it has ended, and not before.': hasEnded(run) === (endedAt !== undefined),
    'A run has an error if it has failed, and not otherwise.': (state === 'failed') === (error !== undefined),
    'A run that is running has a start time.': state !== 'running' || startedAt !== undefined,
    'A run that has ended holds no slot and waits for none.': !hasEnded(run) || claims === undefined,
    'A run that has ended has no attempt in flight.': !hasEnded(run) || inFlight.length === 0,
    'A run holds no more slots than it asked for.': !claims || claims.held <= claims.wanted.length,
    'An instance with an attempt in flight has a try number.': inFlight.every(([{ tries }]) => tries > 0),
  };
}
