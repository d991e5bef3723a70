import type { Instant } from '../../spec/dag';
import { hashOf } from '../../spec/hash';
import { merged } from '../../spec/merged';
import { MINUTE, SECOND } from '../../spec/time';
import { andThen, type Context, type Decision, hint, send } from '../decision';
import type { LaunchResult } from '../launch';
import type { Congestion, QueueRefusal, Turn } from '../limits/launch-queue';
import { noCapacity, rejection } from '../runner-traits';
import { roughly } from '../wake-time';
import { chance, end, failure, stopped } from './ending';
import { beginSearch } from './finding';
import { putBackIfHeld } from './hold';
import { beginJob } from './job/calls';
import { cpuOf, giveBack, launchQueueOf, registryRate } from './launch-queue';
import { type Attempt, type AttemptMessage, type AttemptRecord, type Draft, enter, finalStopOf } from './record';
import { withCurrentVariables } from './request/variables';
import { launched, stopStray, watch } from './running';
import { askForContainer, fleetFor } from './step';
import { bindingOf, traitsOf, workOf } from './task';

/** Launches an attempt that holds its slots and has started nothing, unless others are already queued to launch. */
export function launch(record: Draft<'launch'>, context: Context): Decision<AttemptRecord> {
  const held = putBackIfHeld(record, context);
  if (held) return held;
  if (workOf(record, context.fact).type === 'job') return beginJob(record, context);
  if (fleetFor(record, context)) return askForContainer(record, context);
  if (context.settings.answersAgents && record.launch.request.runner === 'container')
    return { record: enter('awaitingScheduler', { ...record, lookAt: context.now }) };
  const { launchesPerSecond, slowRegistry } = traitsOf(record, context.fact);
  if (!launchesPerSecond) return firstCall(record, context.now, context);
  const queue = context.fact('launchQueue', launchQueueOf(record.launch));
  if (queue) return joinQueue(record, queue, undefined, launchesPerSecond, context);
  // A registry refuses a pull long after the launch was accepted. So it is the next try that starts a queue.
  if (slowRegistry && record.retryState.faults > 0 && registryRate(record, context.fact)) {
    const refusal = { reason: 'rate', detail: slowRegistry.detail, paced: false } as const;
    return joinQueue(record, refusal, refusal, launchesPerSecond, context);
  }
  return firstCall(record, context.now, context);
}

/** `refusal` is the attempt's own, if it had one. Otherwise it only joins behind others. */
function joinQueue(
  record: Draft<'launch'>,
  { reason, detail }: Congestion,
  refusal: QueueRefusal | undefined,
  maxPerSecond: number,
  { now, fact }: Context,
): Decision<AttemptRecord> {
  // Each wait gets a place of its own, next to the last, so that deleting the old row cannot delete the new one.
  const queuePlace = `${record.launch.place}/${record.launch.calls}`;
  const holder = { kind: 'attempt', id: record.id } as const;
  const waiter = { place: queuePlace, holder, slots: cpuOf(record.launch), perSecond: registryRate(record, fact) };
  const since = record.refusal?.since ?? now;
  return {
    record: enter('queuedToLaunch', { ...record, queuePlace, refusal: { reason, detail, since }, lookAt: undefined }),
    effects: [send('launchQueue', launchQueueOf(record.launch), { type: 'join', waiter, refusal, maxPerSecond })],
  };
}

export function onTurn(record: AttemptRecord, { place, at, probe }: Turn, context: Context): Decision<AttemptRecord> {
  if (record.phase !== 'queuedToLaunch' || record.queuePlace !== place) return { record };
  const served = { ...record, queuePlace: undefined, turn: probe ? 'probe' : 'paced' } as const;
  const decision = putBackIfHeld(served, context) ?? firstCall(served, at, context);
  // A turn that is not used goes to the next in the queue.
  return andThen(decision, (after) => ({ record: after, effects: after.ending ? [giveBack(record.launch)] : [] }));
}

function firstCall(record: Draft<'launch'>, at: Instant, context: Context): Decision<AttemptRecord> {
  return withCurrentVariables(record, context, (current) => call(current, at, context));
}

/** Repeats a launch call whose outcome is unknown. It never queues, since the replay window could pass meanwhile. */
export function replay(record: Attempt<'launching'>, context: Context): Decision<AttemptRecord> {
  const { now, fact } = context;
  const doubtSince = record.doubtSince ?? record.calledAt;
  return now - (doubtSince ?? now) > traitsOf(record, fact).replayWindowMs
    ? beginSearch(record, 'Its launch got no answer in time to be safely repeated.', context)
    : call({ ...record, doubtSince }, now, context);
}

function call(record: Draft<'launch'>, at: Instant, { now, fact }: Context): Decision<AttemptRecord> {
  const calls = record.launch.calls + 1;
  const request = merged(record.launch.request, { attempt: record.id, target: bindingOf(record, fact).target });
  const lookAt = roughly(now + traitsOf(record, fact).answerWaitMs);
  return {
    record: enter('launching', merged(record, { launch: { ...record.launch, calls }, calledAt: now, lookAt })),
    effects: [{ do: 'launch', request, call: calls, at }],
  };
}

export function onLaunchResult(
  record: AttemptRecord,
  { token, call, result }: AttemptMessage & { type: 'launched' },
  context: Context,
): Decision<AttemptRecord> {
  if (!record.launch || record.launch.request.token !== token || record.execution) return { record };
  if (result.outcome === 'launched') {
    if (record.phase === 'ended') return stopStray(record, result.handle, context);
    const effects =
      record.turn === 'probe' ? [hint('launchQueue', launchQueueOf(record.launch), { type: 'probeLaunched' })] : [];
    // A replay may name work whose reports have come and gone, so the platform is asked about it.
    const inspect = record.doubtSince !== undefined || record.phase === 'finding';
    return andThen({ record, effects }, () => watch(launched(record, result.handle, context.now), context, inspect));
  }
  if (record.phase !== 'launching' || call !== record.launch.calls) return { record };
  const answered = { ...record, calledAt: undefined };
  if (result.outcome === 'unknown')
    return { record: backOff({ ...answered, doubtSince: record.doubtSince ?? record.calledAt }, context) };
  if (result.outcome === 'refused') return onRefusal(answered, result, context);
  const { cause = 'configuration', detail } = result;
  // That a replay was rejected says nothing about the call before it.
  if (record.doubtSince !== undefined)
    return beginSearch(answered, `Its launch got no answer, and the repeat was refused: ${detail}`, context);
  return end(record, failure(cause, rejection(cause, detail)), context.now);
}

function onRefusal(
  before: Attempt<'launching'>,
  result: LaunchResult & { outcome: 'refused' },
  context: Context,
): Decision<AttemptRecord> {
  const { now } = context;
  const { reason, tokenSpent } = result;
  const detail = result.detail.slice(0, 300).toWellFormed();
  const since = before.refusal?.reason === reason ? before.refusal.since : now;
  const record = {
    ...(tokenSpent ? withNewToken(before, reason, context) : before),
    refusal: { reason, detail, since },
  };
  if (record.doubtSince !== undefined) return { record: backOff(record, context) };
  const stop = finalStopOf(record);
  if (stop) return end(record, stopped(stop), now);
  const traits = traitsOf(record, context.fact);
  const { launchesPerSecond, capacityPatienceMs } = traits;
  if (reason !== 'capacity' && launchesPerSecond) {
    const refusal = { reason, detail, paced: record.turn !== undefined };
    return joinQueue(record, refusal, refusal, launchesPerSecond, context);
  }
  if (now - since < capacityPatienceMs) return { record: enter('awaitingCapacity', backOff(record, context)) };
  return end(record, failure('capacity', noCapacity(traits, detail)), now);
}

/** A spent token started nothing, which also settles the doubt about any earlier call with it. */
function withNewToken(record: Attempt<'launching'>, reason: string, { entropy }: Context): Attempt<'launching'> {
  const { request } = record.launch;
  // Spot never falls back to on-demand capacity by itself.
  const onDemand = reason === 'capacity' && request.runner !== 'function' && { spot: false };
  const launch = { ...record.launch, request: { ...request, ...onDemand, token: hashOf(`${entropy}token`) } };
  return { ...record, launch, doubtSince: undefined };
}

function backOff<R extends Draft<'launch'>>(record: R, context: Context): R {
  const delay = Math.min(MINUTE, SECOND * 2 ** record.launch.calls) * (1 - chance(context) / 2);
  return { ...record, lookAt: context.now + Math.round(delay) };
}
