import { merged } from '../../spec/merged';
import { type Context, type Effect, send, wake } from '../decision';
import type { OpenRun } from './run-scope';
import { type Instance, instanceId } from './states/instance';
import type { InstanceStatus } from './states/instance-status';
import { expectAfter } from './warm/expecting';

/** Each decision sends a message to at most this many attempts of each sort, and then wakes the run for more. */
const BATCH = 25;

export function isReady({ state, inFlight }: InstanceStatus): boolean {
  return state === 'scheduled' && !inFlight;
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

  const room = (): number =>
    states.graph.spec.maxActiveTasksPerRun -
    states.count(({ inFlight, deferrable }) => inFlight === true && !deferrable);
  const readyWait = (status: InstanceStatus): boolean => isReady(status) && status.deferrable === true;
  const readyWork = (status: InstanceStatus): boolean => isReady(status) && !status.deferrable;
  const starting = mayStart
    ? [...states.findNext(readyWait, BATCH), ...states.findNext(readyWork, Math.min(BATCH, room()))]
    : [];
  for (const instance of starting) {
    const { tries, deferrable, retrying } = states.get(instance);
    states.set(instance, { state: deferrable ? 'deferred' : 'queued', tries: tries + 1, inFlight: true, deferrable });
    effects.push(send('attempt', idOf(instance, tries + 1), { type: 'start', retrying: retrying === true }));
  }
  effects.push(...expectAfter(run, starting, context));

  const moreToStart = mayStart && (states.count(readyWait) > 0 || (states.count(readyWork) > 0 && room() > 0));
  if (moreToStart || states.count(needsStop) > 0) effects.push(wake({ kind: 'run', id: record.id }));
  return effects;
}
