import { merged } from '../../spec/merged';
import { andThen, type Context, type Decision, type Machine } from '../decision';
import { awaitedClaim, onGrant } from '../limits/claims';
import { end, failure, sendToRun, stopped } from './ending';
import { onFound, search } from './finding';
import { putBackIfHeld } from './hold';
import { isUnstarted, onJobMessage, onJobWake, stopJob } from './job/machine';
import { giveBack } from './launch-queue';
import { launch, onLaunchResult, onTurn, replay } from './launching';
import { onLease, onLeaseWake } from './lease';
import { onSearched, searchLog } from './reading-output';
import { type AttemptRecord, attemptInvariants, blankAttempt, finalStopOf, type StopCause } from './record';
import { onReport, watch } from './running';
import { cutOffAt, wakeAtOf } from './sensor';
import { start } from './start';
import { onStepMessage, onWaitingWake, stopStep } from './step';
import { onAnswer, onWaitWake, stopWait } from './waiting';

/** One try of one task instance. `PHASES` in record.ts lists what it goes through. */
export const attemptMachine: Machine<'attempt', AttemptRecord> = {
  decide(id, record, message, context) {
    const blank = () => blankAttempt(id, context.now);
    switch (message.type) {
      case 'start':
        if (record && record.phase !== 'created') return { record };
        return start(merged(blank(), { answer: record?.answer }), message.retrying, context);
      case 'stop':
        if (message.cause === 'held') return record ? hold(record, context) : { record };
        // A stop can overtake the start, so it creates the attempt, ended.
        return stop(record ?? blank(), message.cause, context);
      case 'answer':
        return onAnswer(record ?? blank(), message, context);
      case 'granted': {
        const { claims, effects } = onGrant(record?.claims, message);
        if (record?.phase !== 'awaitingSlots' || !claims || claims === record.claims) return { record, effects };
        const granted = { ...record, claims };
        return andThen({ record, effects }, () =>
          awaitedClaim(claims) ? { record: granted } : launch(granted, context),
        );
      }
    }
    if (!record) return { record };
    if (record.phase === 'job' && message.type !== 'wake') return onJobMessage(record, message, context);
    switch (message.type) {
      case 'denied':
        if (awaitedClaim(record.claims)?.waiter.place !== message.place) return { record };
        return end(record, failure('configuration', message.reason), context.now);
      case 'launched':
        return onLaunchResult(record, message, context);
      case 'found':
        return onFound(record, message, context);
      case 'turn':
        return onTurn(record, message, context);
      case 'report': {
        const effects = message.report.released && record.launch ? [giveBack(record.launch)] : [];
        return andThen({ record, effects }, () => onReport(record, message, context));
      }
      case 'lease':
        return onLease(record, message.token, message.lease, context);
      case 'take':
      case 'stepEnded':
      case 'takenBack':
      case 'noContainer':
        return onStepMessage(record, message, context);
      case 'searched':
        return onSearched(record, message.search, context);
      case 'wake':
        return onWake(record, context);
    }
  },
  wakeAt: wakeAtOf,
  check: attemptInvariants,
  creates: ({ type }) => type === 'start',
  // Its run has yet to end, and is kept for at least a day after that.
  lasts: ({ phase }) => phase !== 'created' && phase !== 'ended',
};

/** A pause that holds tasks takes back only an attempt that cannot have started anything. */
function hold(record: AttemptRecord, context: Context): Decision<AttemptRecord> {
  const isWaitingToLaunch = [
    'awaitingSlots',
    'awaitingScheduler',
    'queuedToLaunch',
    'awaitingCapacity',
    'awaitingContainer',
  ].includes(record.phase);
  const hasNoJob = record.phase === 'job' && isUnstarted(record, context);
  return ((isWaitingToLaunch || hasNoJob) && putBackIfHeld(record, context)) || { record };
}

function stop(record: AttemptRecord, cause: StopCause, context: Context): Decision<AttemptRecord> {
  // The first cause stands, except that any other replaces one that the attempt itself declared.
  if (cause === 'timeout' || finalStopOf(record)) return { record };
  const stop = { cause, at: context.now };
  switch (record.phase) {
    case 'waiting':
      return stopWait(record, cause, context);
    case 'created':
    case 'awaitingSlots':
    case 'queuedToLaunch':
    case 'awaitingScheduler':
    case 'awaitingCapacity':
    case 'awaitingContainer':
    case 'readingOutput':
      return end(record, stopped(cause), context.now);
    case 'launching':
    case 'finding':
      // It keeps its slots until it knows whether there is anything to stop.
      return { record: { ...record, stop } };
    case 'running':
      return record.execution.agent ? stopStep({ ...record, stop }) : watch({ ...record, stop }, context, false);
    case 'job':
      return stopJob(record, cause, context);
    case 'ended':
      return { record };
  }
}

function onWake(record: AttemptRecord, context: Context): Decision<AttemptRecord> {
  if ((cutOffAt(record) ?? Infinity) <= context.now) return stop(record, 'gave_up', context);
  // Another DAG wakes those that wait for it, whatever their timers say.
  if (record.phase === 'waiting') return onWaitWake(record, context);
  if (record.lookAt === undefined || record.lookAt > context.now) return { record };
  switch (record.phase) {
    case 'created':
    case 'awaitingSlots':
    case 'queuedToLaunch':
      return { record };
    case 'awaitingScheduler':
    case 'awaitingCapacity':
      return launch(record, context);
    case 'awaitingContainer':
      return onWaitingWake(record, context);
    case 'launching':
      return replay(record, context);
    case 'finding':
      return search(record, context);
    case 'running': {
      const { lease, agent } = record.execution;
      // A step's only timer is for an agent that has not enforced its timeout.
      if (agent) return stopStep({ ...record, stop: { cause: 'timeout', at: context.now } });
      return lease ? onLeaseWake(record, lease, context) : watch(record, context, true);
    }
    case 'readingOutput':
      return searchLog(record, context);
    case 'job':
      return onJobWake(record, context);
    case 'ended': {
      // The task's next attempt has fallen due.
      const due = { ...record, lookAt: undefined };
      return { record: due, effects: [sendToRun(due)] };
    }
  }
}
