import type { Instant, TriggerSpec, WaitForSpec } from '../../spec/dag';
import { ValueError } from '../../spec/errors';
import { parseTime } from '../../spec/schedule/dates';
import { iso, MINUTE } from '../../spec/time';
import { asText } from '../../spec/values/json';
import type { Verdict } from '../attempt/ending';
import type { DagRecord } from '../dag/record';
import { hint } from '../decision';
import { YEARS } from '../intervals';
import type { RunRecord } from '../run/record';
import { type Mention, type Sentence, sentence } from '../sentence';
import { isFailure } from '../states';
import { evaluate } from '../values/evaluate';
import { WATCH_INTERVAL } from '../watchers';
import type { TaskContext, WaitContext, WaitingAttempt, WaitStep } from './kind';

// What `trigger` and `waitFor` share.

const OUTCOMES = { succeed: 'success', skip: 'skipped', fail: 'failed' } as const;

export function end(action: keyof typeof OUTCOMES, cause: Verdict['cause'], why: Sentence | Mention): WaitStep {
  return { verdict: { outcome: OUTCOMES[action], cause, message: sentence`${why}` } };
}

export function fail(cause: Verdict['cause'], why: Sentence | Mention): WaitStep {
  return end('fail', cause, why);
}

/** The other DAG if it is deployed, the logical date if the task gives one, and when the task times out. */
export function targetOf(
  { dag, logicalDate, timeoutMs }: TriggerSpec | WaitForSpec,
  { scope: own, now, fact }: WaitContext & TaskContext,
): { target?: DagRecord; date?: Instant; until?: Instant } {
  const target = fact('dag', dag);
  if (!target || target.retired) return {};
  const until = timeoutMs === undefined ? undefined : now + timeoutMs;
  if (!logicalDate) return { target, until };
  // A DAG with no schedule of its own is often given the dates of the other's slots.
  const scope = own.schedule || own.timezone !== target.timezone ? own : { ...own, schedule: target.schedule };
  const date = parseTime(asText(evaluate(logicalDate, scope)), target.timezone);
  if (date >= YEARS.first && date < YEARS.last) return { target, date, until };
  throw new ValueError(`The logical date ${iso(date)} is not in the years 1900 to 2999`);
}

/** Ends the wait once any of these runs has succeeded, all have ended otherwise, or its time is up. */
export function checkRuns(
  { dag, task, onFailure, onSkip = 'skip', onTimeout, timeoutMs = 0 }: Omit<WaitForSpec, 'type'>,
  runs: readonly RunRecord[],
  { id, lookAt, waiting: { until, logicalDate, runId } }: WaitingAttempt,
  { now, progressOf }: WaitContext,
): WaitStep {
  const seen = runs.map((run) => ({ run, state: progressOf(run, task) }));
  const place = ({ id }: RunRecord) => ({ ...id, instance: task });
  const inputAt = ({ logicalDate: start }: RunRecord) => ({
    source: { dagId: dag },
    interval: { start, end: start },
    task,
    runId,
  });

  const succeeded = seen.find(({ state }) => state === 'success');
  if (succeeded)
    return {
      ...end('succeed', 'other_dag', { code: 'succeeded', ...place(succeeded.run) }),
      input: inputAt(succeeded.run),
    };
  const open = seen.filter(({ state }) => state !== undefined && state !== 'skipped' && !isFailure(state));
  const last = seen.toSorted((a, b) => a.run.createdAt - b.run.createdAt).at(-1);
  if (last && open.length === 0) {
    const { run, state } = last;
    if (state === undefined) return fail('configuration', { code: 'noTask', dagId: dag, task: task ?? '' });
    const ending = { code: state === 'skipped' ? state : 'failed', ...place(run) } as const;
    const action = state === 'skipped' ? onSkip : onFailure;
    const why = state !== 'skipped' && run.error ? sentence`${ending} ${run.error}` : ending;
    if (action !== 'wait')
      return { ...end(action, 'other_dag', why), input: action === 'fail' ? undefined : inputAt(run) };
  }
  if (until !== undefined && until <= now) {
    return last
      ? end(onTimeout ?? 'fail', 'timeout', { code: 'unfinished', ...place(last.run), afterMs: timeoutMs })
      : end(onTimeout ?? 'fail', 'timeout', { code: 'noRun', dagId: dag, logicalDate, afterMs: timeoutMs });
  }

  // A run that is in progress can say when it ends. One that does not exist yet, or has ended, cannot.
  const watched = open.filter(({ run }) => run.endedAt === undefined);
  const watcher = { who: { kind: 'attempt', id }, task } as const;
  const effects = watched.map(({ run }) => hint('run', run.id, { type: 'watch', watcher }));
  const next = Math.min(until ?? Infinity, now + (watched.length > 0 ? WATCH_INTERVAL : MINUTE));
  const isSoonEnough = lookAt !== undefined && lookAt > now && lookAt <= next;
  return isSoonEnough ? { effects } : { effects, lookAt: next };
}
