import { andThen, type Context, type Decision, type Effect, send, wake } from '../decision';
import { type LastResort, unlessItThrows } from '../last-resort';
import { releaseAll } from '../limits/claims';
import { stop } from './change';
import { announce, dateDone, hasEnded, stepDone } from './lifecycle';
import { runMachine } from './machine';
import type { RunRecord } from './record';
import { openRun } from './run-scope';
import { instanceId } from './states/instance';
import { isSettled } from './states/instance-status';

/** Stops the run as a cancel would, so that its teardowns still run. Only if that throws too is it ended outright. */
export const failRun: LastResort<'run', RunRecord> = ({ id, record, message, why }, context) => {
  if (!record) {
    if (message.type !== 'create' && message.type !== 'backfill') return { record };
    const refused = { ...message, run: { ...message.run, refused: why } };
    return runMachine.decide(id, undefined, refused, context);
  }
  if (hasEnded(record)) {
    const effects = message.type === 'backfill' ? [dateDone(record.id, message.backfillId, 'failed')] : [];
    if (message.type === 'repairStep') effects.push(stepDone(id, message.repairId, 'failed'));
    return { record: { ...record, awaiting: undefined, lookAt: undefined, deadlineAt: undefined }, effects };
  }
  const stopped = unlessItThrows(() =>
    // The message is not sent again, and the run may be waiting for it.
    andThen<RunRecord>(stop(record, { cause: 'cancelled', message: why }, context), (stopping) =>
      runMachine.decide(id, stopping, message, context),
    ),
  );
  return stopped ?? endOutright(record, `${why} Any teardown that had not run was not started.`, context);
};

function endOutright(before: RunRecord, error: string, context: Context): Decision<RunRecord> {
  const { now, settings } = context;
  const { states, stops } = unlessItThrows(() => stopAll(before, context)) ?? { states: before.states, stops: [] };
  const record: RunRecord = {
    ...before,
    states,
    state: 'failed',
    sequence: before.sequence + 1,
    error,
    failure: { cause: 'internal' },
    stopping: { cause: 'cancelled', message: error },
    endedAt: now,
    expireAt: settings.retentionMs === undefined ? undefined : now + settings.retentionMs,
    claims: undefined,
    watchers: undefined,
    backfillId: undefined,
    repairId: undefined,
    awaiting: undefined,
    timesOutAt: undefined,
    deadlineAt: undefined,
    lookAt: undefined,
  };
  const effects = [
    ...stops,
    ...releaseAll(before.claims),
    ...announce(record),
    ...(before.watchers ?? []).map(({ who }) => wake(who)),
    ...(before.repairId === undefined ? [] : [stepDone(record.id, before.repairId, 'failed')]),
    ...(before.backfillId === undefined ? [] : [dateDone(record.id, before.backfillId, 'failed')]),
  ];
  return { record, effects };
}

/** Settles every instance without consulting the graph's rules, which may be what throws. */
function stopAll(record: RunRecord, { fact }: Context): Pick<RunRecord, 'states'> & { stops: Effect[] } {
  const { states } = openRun(record, fact);
  const stops: Effect[] = [];
  for (const instance of [...states.walk()].filter((each) => !isSettled(states.get(each)))) {
    const { tries, inFlight } = states.get(instance);
    const attempt = { ...record.id, instance: instanceId(instance), tryNumber: tries };
    if (inFlight) stops.push(send('attempt', attempt, { type: 'stop', cause: 'cancelled' }));
    states.set(instance, { state: tries > 0 ? 'failed' : 'skipped', tries, by: 'stop' });
  }
  return { states: states.pack(), stops };
}
