import type { Instant, WaitSpec } from '../../spec/dag';
import { localDate, parseTime } from '../../spec/schedule/dates';
import { describeDuration, iso } from '../../spec/time';
import { asText } from '../../spec/values/json';
import type { Waiting } from '../attempt/record';
import { itWaits } from '../sentence';
import { evaluate } from '../values/evaluate';
import type { TaskContext, WaitKind, WaitStep } from './kind';

/** Waits for a length of time, or until a time. */
export const wait: WaitKind<WaitSpec> = {
  mode: 'wait',
  begin(task, _attempt, context) {
    const [end, limit] = [endOf(task, context), context.now + (task.timeoutMs ?? Infinity)];
    const waiting = end > limit ? { until: limit, timesOut: true as const } : { until: end };
    return { waiting, lookAt: waiting.until, ...endIfDue(task, waiting, context.now) };
  },
  check: (task, { waiting }, { now }) => endIfDue(task, waiting, now),
  why: (_task, waiting) => ({
    blocker: 'time',
    message: `${itWaits(waiting)}${waiting.timesOut ? ', and will then time out' : ''}.`,
  }),
};

function endOf({ until }: WaitSpec, { scope, now }: TaskContext): Instant {
  if ('afterMs' in until) return now + until.afterMs;
  const { timezone } = scope;
  const time = 'time' in until ? asText(evaluate(until.time, scope)) : `${localDate(now, timezone)}T${until.timeOfDay}`;
  return parseTime(time, timezone);
}

function endIfDue(
  { timeoutMs = 0, onTimeout }: WaitSpec,
  { until = Infinity, timesOut }: Waiting,
  now: Instant,
): WaitStep {
  if (until > now) return {};
  if (!timesOut) return { verdict: { outcome: 'success', cause: 'waited', message: `It waited until ${iso(until)}.` } };
  const message = `Its time had not come within its timeout of ${describeDuration(timeoutMs)}.`;
  return { verdict: { outcome: onTimeout ? 'skipped' : 'failed', cause: 'timeout', message } };
}
