import type { Instant } from '../../../spec/dag';
import { SIGNALS } from '../../../spec/deploy/functions';
import { CANNOT_FIND, type CheckReply, type StartedJob } from '../../../spec/deploy/jobs';
import { describeDuration, MINUTE, SECOND } from '../../../spec/time';
import type { Context, Decision } from '../../decision';
import type { Exit } from '../../launch';
import { chance, end, failure, ownFailure, stopped } from '../ending';
import { type AttemptRecord, finalStopOf } from '../record';
import { onExit, startedHint } from '../running';
import { jobTaskOf, type OnJob } from './calls';
import { type JobState, PATIENCE } from './state';

const SHORTEST_REST = 2 * SECOND;
const LONGEST_REST = MINUTE;
/** A request whose caller has given up can still arrive, and a new job can be missing from the service's lists. */
const APPEARANCE_WAIT = 2 * MINUTE;

/** How one call went. After `busy` or `unmade` the service did nothing. After `threw` or `lost`, it may have. */
type Reply =
  | { readonly is: 'returned'; readonly value: unknown }
  | { readonly is: 'busy' | 'unmade' | 'threw' | 'lost'; readonly why: string; readonly name?: string };

function replyOf({ cause, result, detail = '' }: Exit): Reply {
  const said = (text: string) => asSentence(text.slice(0, 1000).toWellFormed());
  if (result && 'returned' in result) return { is: 'returned', value: JSON.parse(result.returned) };
  if (result) {
    const { threw: name, message } = result;
    if (name === SIGNALS.notReady) return { is: 'busy', why: said(message) };
    return { is: 'threw', name, why: said(name === SIGNALS.fail ? message : `${name}: ${message}`) };
  }
  if (cause === 'failed_to_start') return { is: 'busy', why: said(detail) };
  if (cause === 'configuration' || cause === 'missing_secret') return { is: 'unmade', why: said(detail) };
  return { is: 'lost', why: said(`Its function gave no answer (${cause.replaceAll('_', ' ')}). ${detail}`) };
}

const asSentence = (text: string): string => text.trim().replace(/([^.!?])$/, '$1.');

/** Takes the ending of the call in progress. */
export function onCallEnded(before: OnJob, exit: Exit, context: Context): Decision<AttemptRecord> {
  const { call, step } = before.job;
  const calledAt = call?.at ?? context.now;
  const record = { ...before, job: { ...before.job, call: undefined } };
  const reply = replyOf(exit);
  switch (step) {
    case 'start': {
      const execution = { handle: record.launch.request.token, launchedAt: calledAt };
      return onStart({ ...record, execution }, reply, exit, context);
    }
    case 'find':
      return onFind(record, reply, calledAt, context);
    case 'check':
      return onCheck(record, reply, context);
    case 'cancel': {
      if (isAbandoned(record, context)) return giveUp(record, context);
      const problem = reply.is === 'returned' || reply.is === 'busy' ? undefined : `Its cancel failed: ${reply.why}`;
      return { record: rest(record, { step: 'check', problem }, context) };
    }
  }
}

function onStart(record: OnJob, reply: Reply, exit: Exit, context: Context): Decision<AttemptRecord> {
  const { now } = context;
  if (reply.is === 'returned') return follow(record, reply.value as StartedJob, context);
  if (reply.is === 'busy') {
    const stop = finalStopOf(record);
    return stop
      ? end(record, stopped(stop), now)
      : { record: rest(record, { reason: reply.why.replace(/\.$/, '') }, context) };
  }
  if (reply.is === 'unmade' || reply.name === SIGNALS.skip) return onExit(record, exit, context);
  if (reply.name === SIGNALS.fail)
    return end(record, failure('configuration', `Its job was refused. ${reply.why}`), now);
  const doubt = { since: now, why: reply.why, threw: reply.is === 'threw' };
  return { record: rest(record, { step: 'find', reason: undefined, doubt }, context) };
}

function onFind(record: OnJob, reply: Reply, askedAt: Instant, context: Context): Decision<AttemptRecord> {
  const { now } = context;
  const { since = now, why = '', threw } = record.job.doubt ?? {};
  if (reply.is === 'returned') {
    if (reply.value) return follow(record, reply.value as StartedJob, context);
    if (askedAt - since >= APPEARANCE_WAIT)
      return onExit(record, { cause: 'failed_to_start', detail: why, at: now }, context);
    return { record: rest(record, { problem: undefined, failingSince: undefined }, context) };
  }
  if (reply.name !== CANNOT_FIND) return onNoAnswer(record, reply, context);
  if (threw && !record.stop) return end(record, ownFailure('exited', `Its start threw ${why}`, record, context), now);
  return onExit(
    record,
    { cause: 'lost', detail: `${why} Export find from its file, so that it can be found.`, at: now },
    context,
  );
}

function follow(record: OnJob, { id, link }: StartedJob, context: Context): Decision<AttemptRecord> {
  const execution = record.execution && { ...record.execution, startedAt: record.execution.launchedAt };
  const job = { step: record.stop ? 'cancel' : 'check', id, link } as const;
  return { record: rest({ ...record, execution, job }, {}, context), effects: [startedHint(record)] };
}

function onCheck(before: OnJob, reply: Reply, context: Context): Decision<AttemptRecord> {
  const { now } = context;
  const status = reply.is === 'returned' ? (reply.value as CheckReply) : undefined;
  const answered = { ...before, job: { ...before.job, reason: status?.reason, failingSince: undefined } };
  if (status?.state === 'succeeded')
    return onExit(answered, { cause: 'exited', result: status.result, at: now }, context);
  if (status?.state === 'failed') {
    if (before.stop) return onExit(answered, { cause: 'stopped', at: now }, context);
    return end(
      answered,
      ownFailure('exited', asSentence(`Its job failed. ${status.reason ?? ''}`), before, context),
      now,
    );
  }
  // The timeout is enforced only after a check, so that a job which ended in time is not failed for a late look.
  const isOverdue = (deadlineOf(before, context) ?? Infinity) <= now;
  const stop = before.stop ?? (isOverdue ? ({ cause: 'timeout', at: now } as const) : undefined);
  const step = stop ? 'cancel' : 'check';
  if (reply.is !== 'returned') return onNoAnswer({ ...before, stop, job: { ...before.job, step } }, reply, context);
  // A cancel that fails is still worth showing.
  const problem = stop && before.job.failingSince === undefined ? before.job.problem : undefined;
  return { record: rest({ ...answered, stop }, { step, problem }, context), effects: [startedHint(before)] };
}

/** A `check` or a `find` that failed says nothing about the job, which keeps its slots. */
function onNoAnswer(before: OnJob, reply: Reply & { why: string }, context: Context): Decision<AttemptRecord> {
  if (reply.is === 'busy') return { record: rest(before, {}, context, 2) };
  const { id, failingSince = context.now } = before.job;
  const problem = `Its ${id === undefined ? 'find' : 'check'} failed: ${reply.why}`;
  const record = { ...before, job: { ...before.job, problem, failingSince } };
  if (id === undefined && isAbandoned(record, context)) return giveUp(record, context);
  const fields = { ...record.id, problem };
  const fault = { do: 'logFault', message: 'A job cannot be asked about, and keeps its slots', fields } as const;
  return { record: rest(record, {}, context), effects: context.now - failingSince > PATIENCE ? [fault] : [] };
}

/** Only a person can know that a job which gives no answer is over, and a forced cancel is how they say so. */
function isAbandoned({ id: { dagId, runId }, job, stop }: OnJob, { now, fact }: Context): boolean {
  if (!stop || now - (job.failingSince ?? now) <= PATIENCE) return false;
  return fact('run', { dagId, runId })?.stopping?.forced === true;
}

function giveUp(record: OnJob, { now }: Context): Decision<AttemptRecord> {
  const message = `Its job gave no answer for over ${describeDuration(PATIENCE)}, and a forced cancel gave it up. It may still be running.`;
  return end(record, failure('lost', `${message} ${record.job.problem ?? ''}`.trim()), now);
}

function deadlineOf(record: OnJob, context: Context): Instant | undefined {
  const { timeoutMs } = jobTaskOf(record, context);
  const startedAt = record.execution?.startedAt;
  return record.stop || timeoutMs === undefined || startedAt === undefined ? undefined : startedAt + timeoutMs;
}

/** Sets the time of the next call. The longer a wait has lasted, the longer the rest, so short jobs end promptly. */
function rest(before: OnJob, changes: Partial<JobState>, context: Context, times = 1): OnJob {
  const { now } = context;
  const record = { ...before, job: { ...before.job, ...changes } };
  const since = record.stop?.at ?? record.job.doubt?.since ?? record.execution?.startedAt ?? record.createdAt;
  const usual = Math.min(LONGEST_REST, Math.max(SHORTEST_REST, (now - since) / 3));
  const lookAt = now + Math.round(times * usual * (1 - chance(context) / 4));
  const deadline = deadlineOf(record, context) ?? now;
  return { ...record, lookAt: deadline > now ? Math.min(lookAt, deadline) : lookAt };
}
