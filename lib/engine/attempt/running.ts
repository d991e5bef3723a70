import type { Instant } from '../../spec/dag';
import { merged } from '../../spec/merged';
import { SECOND } from '../../spec/time';
import { andThen, type Context, type Decision, type Effect, hint } from '../decision';
import type { Exit, OutputSearch } from '../launch';
import { roughly, withSafetyNet } from '../wake-time';
import { end, judgeExit } from './ending';
import { outputIn, parseOutput } from './output';
import { onOutput, searchLog, succeed } from './reading-output';
import { type Attempt, type AttemptMessage, type AttemptRecord, type Draft, enter } from './record';
import { containerRef, traitsOf, workOf } from './task';

type Running = Attempt<'running'>;

/** The attempt once the platform is known to have its work. The first handle stands. */
export function launched(record: Draft<'launch'>, handle: string, now: Instant): Running {
  return enter('running', merged(record, { execution: record.execution ?? { handle, launchedAt: now } }));
}

/** Sets the next check, and repeats a stop that has been asked for. With `inspect` it also asks the platform now. */
export function watch(record: Running, context: Context, inspect: boolean): Decision<AttemptRecord> {
  const { handle } = record.execution;
  const effects: Effect[] = record.stop ? [stopCall(record, handle, context)] : [];
  if (inspect) effects.push({ do: 'inspect', container: containerRef(record, handle, context.fact) });
  return { record: merged(record, { lookAt: nextCheck(record, context) }), effects };
}

/** When it must have started or, once it has, ended. */
function deadlineOf(record: Running, { fact }: Context): Instant | undefined {
  const { launchedAt, startedAt } = record.execution;
  const limitMs = startedAt === undefined ? traitsOf(record, fact).startPatienceMs : workOf(record, fact).timeoutMs;
  return limitMs === undefined ? undefined : (startedAt ?? launchedAt) + limitMs;
}

function nextCheck(record: Running, context: Context): Instant {
  const { now, fact } = context;
  const { lease, startedAt } = record.execution;
  const { onceBy, earlyCheckMs, laterCheckMs, stopCheckMs } = traitsOf(record, fact);
  if (lease) return lease.until;
  if (record.stop) return now + stopCheckMs;
  if (startedAt === undefined) {
    // Work that needs a lease cannot start unnoticed. Other work can, so it is checked in time to enforce its timeout.
    if (onceBy === 'lease') return roughly(now + earlyCheckMs);
    return withSafetyNet(now + earlyCheckMs, now + Math.max(workOf(record, fact).timeoutMs ?? Infinity, 10 * SECOND));
  }
  const deadline = deadlineOf(record, context);
  if (deadline !== undefined && deadline <= now) return now + stopCheckMs;
  return withSafetyNet(now + (now - startedAt < earlyCheckMs ? earlyCheckMs : laterCheckMs), deadline);
}

function stopCall(record: Draft<'launch'>, handle: string, { fact }: Context): Effect {
  const reason = `Leeward: ${record.stop?.cause ?? 'its attempt has ended'}`;
  return { do: 'stop', container: containerRef(record, handle, fact), reason };
}

/** Stops work that turns up after its attempt has ended. */
export function stopStray(record: Attempt<'ended'>, handle: string, context: Context): Decision<AttemptRecord> {
  const { launch } = record;
  return { record, effects: launch ? [stopCall({ ...record, launch }, handle, context)] : [] };
}

export function onReport(
  record: AttemptRecord,
  { report, asked }: AttemptMessage & { type: 'report' },
  context: Context,
): Decision<AttemptRecord> {
  const { now } = context;
  if (!record.launch || record.launch.request.token !== report.token) return { record };
  // Reports repeat and arrive out of order, so the first exit stands.
  if (record.phase === 'readingOutput') return { record };
  if (record.phase === 'ended') {
    const isAlive = report.status === 'pending' || report.status === 'running';
    const mayBeAlive = !record.exit || record.exit.cause === 'lost';
    return isAlive && mayBeAlive ? stopStray(record, report.handle, context) : { record };
  }
  const known = launched(record, report.handle, now);
  const startedAt = known.execution.startedAt ?? report.startedAt ?? (report.status === 'running' ? now : undefined);
  const imageDigest = known.execution.imageDigest ?? report.imageDigest;
  const running = { ...known, execution: merged(known.execution, { startedAt, imageDigest }) };
  if (report.exit) return onExit(running, report.exit, context);
  if (report.status === 'missing') return onMissing(running, context) ?? { record };
  if (record.stop && now - record.stop.at > traitsOf(record, context.fact).stopPatienceMs)
    return onExit(running, { cause: 'lost', detail: 'It did not stop when told to.', at: now }, context);

  const effects = startedAt === undefined ? [] : [startedHint(record)];
  const isOverdue = !record.stop && (deadlineOf(running, context) ?? Infinity) <= now;
  // A deadline is enforced only on the answer to an inspection. Any other report may be old, with the exit on its way.
  if (isOverdue && asked) {
    const cause = startedAt === undefined ? 'failed_to_start' : 'timeout';
    return andThen({ record, effects }, () => watch({ ...running, stop: { cause, at: now } }, context, false));
  }
  if (record.execution && record.execution.startedAt === startedAt) return { record, effects: asked ? effects : [] };
  return andThen({ record, effects }, () => watch(running, context, isOverdue));
}

/** Undefined while the platform's not knowing of the work proves nothing. */
function onMissing(record: Running, context: Context): Decision<AttemptRecord> | undefined {
  const { lease, launchedAt, startedAt } = record.execution;
  const { platform, onceBy, appearanceWaitMs } = traitsOf(record, context.fact);
  const at = context.now;
  if (lease || at - launchedAt < appearanceWaitMs) return undefined;
  // An ended attempt gives no lease, so work that needs one and has not begun never will.
  const exit: Exit =
    onceBy === 'lease' && startedAt === undefined
      ? { cause: 'failed_to_start', detail: `${platform} dropped its launch, or had no concurrency for it.`, at }
      : { cause: 'lost', detail: 'The platform no longer knows of it.', at };
  return onExit(record, exit, context);
}

export function startedHint({ id: { instance, tryNumber, ...run } }: Draft): Effect {
  return hint('run', run, { type: 'started', instance, tryNumber });
}

/** `printed` is given where the output comes with the exit, and so need not be looked for in the log. */
export function onExit(
  before: Draft<'launch'>,
  reported: Exit,
  context: Context,
  printed?: OutputSearch,
): Decision<AttemptRecord> {
  const { result, ...exit } = reported;
  const record = merged(before, { exit });
  const task = workOf(record, context.fact);
  const verdict = judgeExit(reported, record, task, context);
  if (verdict) return end(record, verdict, context.now);
  if (!task.output) return succeed(record, context);
  if (result && 'returned' in result) return onOutput(record, parseOutput(task, result.returned), context);
  const found = printed && outputIn(printed, record.launch.request.environment.LEEWARD_OUTPUT ?? '', task);
  if (found) return onOutput(record, found, context);
  const { execution } = record;
  if (!execution) throw new Error('Work that was never launched cannot have exited cleanly.');
  return searchLog(enter('readingOutput', { ...record, execution }), context);
}
