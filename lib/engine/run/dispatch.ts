import { merged } from '../../spec/merged';
import { type Context, type Effect, send, wake } from '../decision';
import type { OpenRun } from './run-scope';
import { type Instance, instanceId } from './states/instance';
import type { InstanceStatus } from './states/instance-status';
import { expectAfter } from './warm/expecting';
import { onlyQueues, queuedBeside, roomForBatches } from './warm/queueing';

/** Each decision sends a message to at most this many attempts of each sort, and then wakes the run for more. */
const BATCH = 25;

export function isReady({ state, inFlight }: InstanceStatus): boolean {
  return state === 'scheduled' && !inFlight;
}

/** The first of the work that is ready, as far as the run's limit allows. None overtakes another that has to wait. */
function workThatFits(run: OpenRun, most: number, context: Context): Instance[] {
  const { states } = run;
  const room =
    states.graph.spec.maxActiveTasksPerRun -
    states.count(({ inFlight, deferrable }) => inFlight === true && !deferrable);
  const next = states.findNext(
    (status) => isReady(status) && !status.deferrable,
    Math.min(most, room + roomForBatches(run, context)),
  );
  if (next.length <= Math.max(0, room)) return next;
  const isFree = onlyQueues(run, context);
  // Items that went beyond the limit, and then turned out long, must not hold up the rest of the run.
  const queued = room < 0 ? queuedBeside(run, context) : () => 0;
  const blocked = next.findIndex((instance, at) => !isFree(instance) && at >= room + queued(instance));
  return blocked < 0 ? next : next.slice(0, blocked);
}

/** Stops the attempts that are no longer wanted and, if `mayStart`, starts those that are ready. */
export function dispatch(run: OpenRun, mayStart: boolean, context: Context): Effect[] {
  const { record, states } = run;
  const effects: Effect[] = [];
  const idOf = (instance: Instance, tryNumber: number) =>
    merged(record.id, { instance: instanceId(instance), tryNumber });

  const needsStop = ({ stop }: InstanceStatus): boolean => stop !== undefined;
  for (const instance of states.find(needsStop, BATCH).slice(0, BATCH)) {
    const { stop, ...status } = states.get(instance);
    if (stop) effects.push(send('attempt', idOf(instance, status.tries), { type: 'stop', cause: stop }));
    states.set(instance, status);
  }

  const readyWait = (status: InstanceStatus): boolean => isReady(status) && status.deferrable === true;
  const work = mayStart ? workThatFits(run, BATCH + 1, context) : [];
  const starting = mayStart ? [...states.findNext(readyWait, BATCH), ...work.slice(0, BATCH)] : [];
  for (const instance of starting) {
    const { tries, deferrable, retrying } = states.get(instance);
    states.set(instance, { state: deferrable ? 'deferred' : 'queued', tries: tries + 1, inFlight: true, deferrable });
    effects.push(send('attempt', idOf(instance, tries + 1), { type: 'start', retrying: retrying === true }));
  }
  effects.push(...expectAfter(run, starting, context));

  const moreToStart = mayStart && (states.count(readyWait) > 0 || work.length > BATCH);
  if (moreToStart || states.count(needsStop) > 0) effects.push(wake({ kind: 'run', id: record.id }));
  return effects;
}
