import type { ContainerTaskSpec, WarmSpec } from '../../spec/dag';
import { hashOf } from '../../spec/hash';
import { MINUTE } from '../../spec/time';
import { type Context, type Decision, hint } from '../decision';
import { isSameStep, type Shape } from '../fleet/record';
import type { Exit } from '../launch';
import { fleetName, roleOf } from '../run/warm/shape';
import { roughly } from '../wake-time';
import { end, failure, stopped } from './ending';
import { fleetOf, stepOf, withdraw } from './fleet';
import { putBackIfHeld } from './hold';
import { type Attempt, type AttemptRecord, type Draft, enter, finalStopOf, type StepMessage } from './record';
import { withCurrentVariables } from './request/variables';
import { onExit, startedHint } from './running';
import { traitsOf, workOf } from './task';

// An attempt that an agent runs launches nothing itself. It asks a fleet for a container, and leases its work to the
// first that comes for it. From then on the fleet watches that container, and says if it is lost.

/** A Python step needs an agent even where its container is not warm. */
const SINGLE_USE: WarmSpec = { maxContainers: 1, idleMs: 0, stepsPerContainer: 1 };
/** The agent enforces a timeout. If it has said nothing this long after, its container is stopped. */
const TIMEOUT_GRACE = 5 * MINUTE;

/** The fleet that is to run it. There is none on a platform without agents, or for a task that needs none. */
export function fleetFor(record: Draft<'launch'>, { fact }: Context): { name: string; shape: Shape } | undefined {
  const { request } = record.launch;
  if (request.runner !== 'container' || traitsOf(record, fact).agentStartMs === undefined) return undefined;
  const task = workOf(record, fact) as ContainerTaskSpec;
  const { warm, python, container } = task;
  if (!(warm || python) || record.version === undefined) return undefined;
  const { size, spot } = request;
  // The request of a task that reads variables has no values yet, and so no role.
  const role = roleOf(task, fact('version', record.version));
  const shape = { ...(warm ?? SINGLE_USE), version: record.version, container, size, spot, taskRole: role };
  return { name: warm ? fleetName(shape) : hashOf(JSON.stringify(record.id)).slice(0, 16), shape };
}

/** Each request makes the one before it void. */
export function askForContainer(record: Draft<'launch'>, context: Context): Decision<AttemptRecord> {
  const { now, fact } = context;
  const fleet = fleetFor(record, context);
  if (!fleet) throw new Error('An attempt that no agent runs cannot ask for a container.');
  const { name, shape } = fleet;
  const launch = { ...record.launch, fleet: name, calls: record.launch.calls + 1 };
  const waiting = { ...record, launch, askedAt: record.askedAt ?? now, lookAt: roughly(now + MINUTE) };
  const { faults } = record.retryState;
  const step = { ...stepOf(waiting), priority: workOf(record, fact).priority };
  const { dagId, runId } = record.id;
  return {
    record: enter('awaitingContainer', waiting),
    effects: [hint('fleet', { dagId, runId, name }, { type: 'join', shape, step, place: launch.place, faults })],
  };
}

/** Its request may have been lost, or offered to an agent that never came. */
export function onWaitingWake(record: Attempt<'awaitingContainer'>, context: Context): Decision<AttemptRecord> {
  const id = fleetOf(record);
  const isWaiting = id && context.fact('fleet', id)?.waiting.some((step) => isSameStep(step, stepOf(record)));
  if (!isWaiting) return askForContainer(record, context);
  return { record: { ...record, lookAt: roughly(context.now + traitsOf(record, context.fact).earlyCheckMs) } };
}

export function stopStep(record: Attempt<'running'>): Decision<AttemptRecord> {
  return { record: { ...record, lookAt: undefined }, effects: withdraw(record, true) };
}

/** Whether this container has the lease for this request. */
export function isLeasedTo(
  record: AttemptRecord | undefined,
  request: number,
  token: string,
): record is Attempt<'running'> {
  return record?.phase === 'running' && record.launch.calls === request && record.execution.agent?.token === token;
}

export function onStepMessage(record: AttemptRecord, message: StepMessage, context: Context): Decision<AttemptRecord> {
  const { now } = context;
  if (record.phase === 'awaitingContainer' && record.launch.calls === message.request) {
    if (message.type === 'take') return lease(record, message, context);
    if (message.type === 'takenBack') return askForContainer(record, context);
    if (message.type !== 'noContainer') return { record };
    const unasked = { ...record, askedAt: undefined };
    const { failure: why } = message;
    return 'exit' in why ? onExit(unasked, why.exit, context) : end(unasked, failure(why.cause, why.message), now);
  }
  if (!('token' in message) || !isLeasedTo(record, message.request, message.token)) return { record };
  switch (message.type) {
    case 'take':
      return { record };
    case 'stepEnded': {
      const { startedAt, exit, outputLines = [] } = message;
      // The agent's word on a timeout counts, however late it comes.
      const stop = finalStopOf(record) && record.stop;
      const ended = { ...record, stop, execution: { ...record.execution, startedAt } };
      return onExit(ended, exit, context, { lines: outputLines, complete: true });
    }
    case 'takenBack': {
      const isUnbegun = message.isUnnoted && record.execution.agent?.inBatch;
      if (message.exit && !isUnbegun) return onContainerGone(record, message.exit, context);
      const unbegun = { ...record, execution: undefined, stop: undefined };
      const stop = finalStopOf(record);
      return stop ? end(unbegun, stopped(stop), now) : askForContainer(unbegun, context);
    }
  }
}

/** Only an agent's word shows that a step overran. One that went silent may never have begun it. */
function onContainerGone(record: Attempt<'running'>, exit: Exit, context: Context): Decision<AttemptRecord> {
  if (record.stop?.cause !== 'timeout') return onExit(record, exit, context);
  const detail = "Its agent had still not reported well after the task's timeout, so it was stopped.";
  return onExit(
    { ...record, stop: undefined },
    exit.cause === 'stopped' ? { ...exit, cause: 'lost', detail } : exit,
    context,
  );
}

function lease(
  record: Attempt<'awaitingContainer'>,
  { token, handle, launchedAt, imageDigest, spot, inBatch }: StepMessage & { type: 'take' },
  context: Context,
): Decision<AttemptRecord> {
  const { now, fact } = context;
  const { timeoutMs } = workOf(record, fact);
  const lookAt = timeoutMs === undefined ? undefined : roughly(now + timeoutMs + TIMEOUT_GRACE);
  const execution = {
    handle,
    imageDigest,
    launchedAt: Math.max(launchedAt, record.askedAt),
    startedAt: now,
    agent: { token, launchedAt, inBatch },
  };
  // Its fleet may have found no Spot capacity.
  const launch = { ...record.launch, request: { ...record.launch.request, spot } };
  return (
    putBackIfHeld(record, context) ??
    withCurrentVariables({ ...record, launch }, context, (current) => ({
      record: enter('running', { ...current, execution, lookAt }),
      // Steps that go out together are over within a second, or their agent says which one is running.
      effects: inBatch ? [] : [startedHint(record)],
    }))
  );
}
