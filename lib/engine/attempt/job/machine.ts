import type { Context, Decision, MessageOf } from '../../decision';
import { end, stopped } from '../ending';
import type { AttemptRecord, StopCause } from '../record';
import { traitsOf } from '../task';
import { askForTurn, makeCall, type OnJob, onJobLease, onJobTurn } from './calls';
import { onCallEnded } from './replies';

/** What an attempt with a job does with the messages about its calls. It has none of the others to answer. */
export function onJobMessage(record: OnJob, message: MessageOf<'attempt'>, context: Context): Decision<AttemptRecord> {
  const { call } = record.job;
  switch (message.type) {
    case 'turn':
      return onJobTurn(record, message, context);
    case 'lease':
      return onJobLease(record, message.token, message.lease, context);
    case 'launched': {
      const { token, result } = message;
      if (result.outcome !== 'rejected' || call?.token !== token || call.lease) return { record };
      return onCallEnded(record, { cause: 'configuration', detail: result.detail, at: context.now }, context);
    }
    case 'report': {
      const { token, exit } = message.report;
      return exit && call?.token === token ? onCallEnded(record, exit, context) : { record };
    }
    default:
      return { record };
  }
}

export function onJobWake(record: OnJob, context: Context): Decision<AttemptRecord> {
  const { call } = record.job;
  if (!call) return askForTurn(record, context);
  if (!call.lease) return makeCall(record, call, context.now, context);
  return onCallEnded(record, { cause: 'lost', at: context.now }, context);
}

/** Whether it is certain that no job has been started, or will be if the attempt ends now. */
export function isUnstarted(record: OnJob, { fact }: Context): boolean {
  const { step, call } = record.job;
  // An ended attempt gives no lease, so a call that needs one and has not begun never will.
  return step === 'start' && (!call || (traitsOf(record, fact).onceBy === 'lease' && !call.lease));
}

/** The attempt keeps its slots until a check has shown that the job is over, or a search that there is none. */
export function stopJob(
  before: OnJob,
  cause: Exclude<StopCause, 'timeout'>,
  context: Context,
): Decision<AttemptRecord> {
  if (isUnstarted(before, context)) return end(before, stopped(cause), context.now);
  const record = { ...before, stop: { cause, at: context.now } };
  const { job } = record;
  if (job.call || job.step === 'find') return { record };
  return askForTurn({ ...record, job: { ...job, step: 'cancel' } }, context);
}
