import type { Instant, RetryPolicy, WorkSpec } from '../../spec/dag';
import { sizeUp } from '../../spec/deploy/fargate';
import { type FunctionResult, SIGNALS } from '../../spec/deploy/functions';
import { SKIP_EXIT_CODE } from '../../spec/limits';
import { merged } from '../../spec/merged';
import { DAY, describeDuration, MINUTE, SECOND } from '../../spec/time';
import { type Context, type Decision, type Effect, send } from '../decision';
import { kindOf } from '../kinds/table';
import type { Exit } from '../launch';
import { releaseAll } from '../limits/claims';
import { render, shortened } from '../sentence';
import { withdraw } from './fleet';
import { leaveQueue } from './launch-queue';
import { type Attempt, type Cause, type Draft, type Ending, enter, type RetryState, type StopCause } from './record';
import { notReady, withinLimit } from './sensor';
import { isRepeatable, workOf } from './task';

export type Verdict = Omit<Ending, 'at'> & { readonly next?: Draft['next'] };

/** Further attempts after the platform's own faults. They spend none of the user's retries. */
export const FAULT_ALLOWANCE = 4;

/** The longest that work may ask to wait before it is tried again. */
const MAX_ASKED_DELAY = 30 * DAY;

/** Ends an attempt from any phase. Its run hears of it, and its slots and its place in a launch queue are freed. */
export function end(record: Draft, given: Verdict, now: Instant): Decision<Attempt<'ended'>> {
  const { next, ...verdict } = withinLimit(given, record);
  const lookAt = next && next.at > now ? next.at : undefined;
  const ending = merged(verdict, { message: shortened(verdict.message, 1500), at: now });
  const ended = enter('ended', merged(record, { ending, next, lookAt }));
  const detail = merged(record.id, {
    version: record.version,
    state: ending.outcome,
    cause: ending.cause,
    message: render(ending.message),
  });
  return {
    record: ended,
    effects: [
      sendToRun(ended),
      ...releaseAll(record.claims),
      ...leaveQueue(record),
      ...(record.askedAt === undefined ? [] : withdraw(record, false)),
      { do: 'publish', type: 'Task State Change', detail },
    ],
  };
}

export function sendToRun({ id, ending: { outcome }, next, lookAt, input, taken }: Attempt<'ended'>): Effect {
  const { instance, tryNumber, ...run } = id;
  const due = next !== undefined && lookAt === undefined;
  return send('run', run, { type: 'ended', instance, tryNumber, outcome, due, input, taken });
}

export function failure(cause: Cause, message: string): Verdict {
  return { outcome: 'failed', cause, message };
}

const STOPPED: Readonly<Record<Exclude<StopCause, 'timeout'>, string>> = {
  cancelled: 'It was stopped because the run was cancelled.',
  run_timeout: 'It was stopped because the run passed its timeout.',
  cleared: 'It was stopped because the task was cleared.',
  marked: 'It was stopped because the task was given a state by hand.',
  gave_up: 'It was stopped because the sensor passed its giveUpAfter.',
};

export function stopped(cause: Exclude<StopCause, 'timeout'>): Verdict {
  return failure(cause, STOPPED[cause]);
}

/** A number from 0 to 1 that differs between decisions. */
export function chance({ entropy }: Context): number {
  return Number.parseInt(entropy.slice(0, 8), 16) / 2 ** 32;
}

function retryDelay({ delayMs, backoff, maxDelayMs, jitter }: RetryPolicy, retries: number, context: Context): number {
  const delay = delayMs === 0 ? 0 : Math.min(maxDelayMs, delayMs * backoff ** retries);
  return Math.round(delay * (1 - jitter * chance(context)));
}

function again(verdict: Verdict, at: Instant, retryState: RetryState): Verdict {
  return { ...verdict, outcome: 'up_for_retry', next: { at, retryState } };
}

/** A failure of the task's own, which spends one of its retries. */
export function ownFailure(cause: Cause, message: string, record: Draft, context: Context, delayMs?: number): Verdict {
  const { retryState } = record;
  const { retry } = workOf(record, context.fact);
  const verdict = failure(cause, message);
  const { retries } = retryState;
  if (retries >= retry.retries) return verdict;
  return again(verdict, context.now + (delayMs ?? retryDelay(retry, retries, context)), {
    ...retryState,
    retries: retries + 1,
  });
}

function fault(cause: Cause, message: string, retryState: RetryState, context: Context): Verdict {
  const faults = retryState.faults + 1;
  if (faults > FAULT_ALLOWANCE) return failure(cause, `${message} The platform has now failed it ${faults} times.`);
  const delay = Math.min(5 * MINUTE, 10 * SECOND * 2 ** retryState.faults) * (1 - chance(context) / 4);
  return again(failure(cause, message), context.now + Math.round(delay), { ...retryState, faults });
}

/** How an attempt ends, given how its work exited. Undefined means a clean exit. */
export function judgeExit(exit: Exit, record: Draft, task: WorkSpec, context: Context): Verdict | undefined {
  const { retryState } = record;
  // A sensor's check that ended in time counts, however late it is reported.
  const stop = record.stop?.cause === 'gave_up' && exit.at < record.stop.at ? undefined : record.stop;
  if (stop && stop.cause !== 'timeout' && stop.cause !== 'failed_to_start') return stopped(stop.cause);
  if (stop?.cause === 'failed_to_start' && (exit.cause === 'stopped' || exit.cause === 'exited')) {
    const waited = describeDuration(
      Math.floor((stop.at - (record.execution?.launchedAt ?? stop.at)) / MINUTE) * MINUTE,
    );
    const message = `Its ${task.type} had not started after ${waited}, and was stopped.`;
    return record.execution?.startedAt === undefined
      ? fault(stop.cause, `${message} If this recurs, check its image's size and its network.`, retryState, context)
      : interrupted(stop.cause, `${message} It started just then.`, record, task, context);
  }
  if (stop?.cause === 'timeout' || exit.cause === 'timeout') {
    const limit = describeDuration(task.timeoutMs ?? 0);
    return ownFailure(
      'timeout',
      `It passed its timeout of ${limit}${stop ? ' and was stopped' : ''}.`,
      record,
      context,
    );
  }
  const saying = (text: string): string => (exit.detail ? `${text} ${exit.detail}` : text);
  switch (exit.cause) {
    case 'exited':
      if (exit.result) return judgeResult(exit.result, record, task, context);
      return exit.exitCode === undefined
        ? interrupted('lost', saying('It stopped without an exit code.'), record, task, context)
        : judgeExitCode(exit.exitCode, saying(`It exited with code ${exit.exitCode}.`), record, context);
    case 'out_of_memory': {
      const size = retryState.size ?? kindOf(task).capacity?.(task).size;
      if (!size) return ownFailure(exit.cause, `It ran out of memory. Give its ${task.type} more.`, record, context);
      const larger = task.retry.maxMemoryMiB === undefined ? undefined : sizeUp(size, task.retry.maxMemoryMiB);
      const message = `It ran out of its ${size.memoryMiB} MiB of memory.`;
      if (!larger) return ownFailure(exit.cause, `${message} Raise memoryMiB.`, record, context);
      const verdict = failure(exit.cause, `${message} The next try gets ${larger.memoryMiB} MiB.`);
      return again(verdict, context.now, { ...retryState, size: larger });
    }
    case 'stopped':
      return ownFailure(exit.cause, saying('It was stopped from outside Leeward.'), record, context);
    case 'spot_reclaim':
      return fault(exit.cause, 'Its Spot capacity was taken back.', { ...retryState, onDemand: true }, context);
    case 'lost':
      return interrupted(exit.cause, saying(`Its ${task.type} was lost.`), record, task, context);
    case 'image_pull':
      return fault(exit.cause, saying('Its image could not be pulled.'), retryState, context);
    case 'failed_to_start':
      return fault(exit.cause, saying(`Its ${task.type} failed to start.`), retryState, context);
    case 'missing_secret':
      return failure(exit.cause, saying('A secret that it needs could not be read.'));
    case 'configuration':
      return failure(exit.cause, saying('It cannot start as defined.'));
  }
}

/** Work that may have begun is repeated only where its author has said that it can be. */
function interrupted(cause: Cause, message: string, { retryState }: Draft, task: WorkSpec, context: Context): Verdict {
  if (isRepeatable(task)) return fault(cause, message, retryState, context);
  return failure(
    cause,
    `${message} It may have done some or all of its work and has no retries, so it is not run again.`,
  );
}

function judgeExitCode(code: number, message: string, record: Draft, context: Context): Verdict | undefined {
  const task = workOf(record, context.fact);
  if (code === 0) return undefined;
  if (code === SKIP_EXIT_CODE)
    return { outcome: 'skipped', cause: 'exited', message: `It skipped itself, with exit code ${code}.` };
  const notYet = kindOf(task).notReadyExitCodes?.(task);
  if (task.sensor && notYet?.includes(code)) return notReady(task.sensor, '', record, context.now);
  const explained = notYet
    ? `${message} This sensor passes with 0, and says "not yet" with ${notYet.join(' or ')}. If ${code} means that too, put it in sensor.notReadyExitCodes.`
    : message;
  if (task.retry.exceptExitCodes.includes(code)) return failure('exited', `${explained} That code is never retried.`);
  return ownFailure('exited', explained, record, context);
}

function judgeResult(result: FunctionResult, record: Draft, task: WorkSpec, context: Context): Verdict | undefined {
  if ('returned' in result) return undefined;
  const reason = result.message && ` ${result.message}`;
  const delayMs = result.delayMs === undefined ? undefined : Math.min(Math.max(0, result.delayMs), MAX_ASKED_DELAY);
  // Java gives an error's name with its package.
  switch (result.threw.split('.').at(-1)) {
    case SIGNALS.skip:
      return { outcome: 'skipped', cause: 'exited', message: `It skipped itself.${reason}` };
    case SIGNALS.fail:
      return failure('exited', `It failed itself, and so is not retried.${reason}`);
    case SIGNALS.notReady:
      if (task.sensor)
        return notReady({ ...task.sensor, intervalMs: delayMs ?? task.sensor.intervalMs }, reason, record, context.now);
      return failure('configuration', 'It said that it is not ready, but it is no sensor. Give the task sensor: {}.');
    default:
      return ownFailure('exited', `It threw ${result.threw}${reason ? `:${reason}` : '.'}`, record, context, delayMs);
  }
}
