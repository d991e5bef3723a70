import type { WaitForSpec } from '../../spec/dag';
import { describeDuration, iso } from '../../spec/time';
import { runsOver, whyNever } from '../data/coverage';
import { describeGaps, type Looking } from '../data/gaps';
import { gapsIn, type Interval, intervalOf, overlaps } from '../data/interval';
import { type Subscription, subscribe, unsubscribe } from '../data/subscriptions';
import { type Effect, send } from '../decision';
import type { AttemptId } from '../launch';
import { itWaits, type Sentence, sentence } from '../sentence';
import { isFailure, isFinal, type TaskState } from '../states';
import type { WaitContext, WaitingAttempt, WaitKind, WaitStep } from './kind';
import { end as endAs, fail, targetOf } from './other-dag';

/** A `waitFor` with `covering`. It waits until the other DAG's successes cover its own run's interval. */
export const covering: WaitKind<WaitForSpec> = {
  mode: 'wait',
  begin(task, { id }, context) {
    const { target, until } = targetOf(task, context);
    if (!target) return fail('input', { code: 'noDag', dagId: task.dag });
    const interval = intervalOf(context.run, context.scope);
    if (interval.start === interval.end)
      return fail(
        'input',
        'Its run is not on a slot, so it has no interval to cover. Trigger it with the date of a slot.',
      );
    const waiting = { until, covering: { ...interval, timezone: context.scope.timezone } };
    const step = look(task, { id, waiting }, context);
    if (step.verdict) return { waiting, ...step };
    const { rows, effects } = subscribe(subscriptionOf(task, id, interval));
    return { waiting, lookAt: until, rows, effects: [...effects, ...(step.effects ?? [])] };
  },
  check(task, attempt, context) {
    const step = look(task, attempt, context);
    return step.verdict ? { ...step, effects: leave(task, attempt) } : step;
  },
  abandon: leave,
  why(task, waiting, looking) {
    const { gaps } = survey(task, wantedBy(waiting), looking);
    const never = whyNever(gaps, [task.dag], looking.fact);
    const lead = about(task, `${itWaits(waiting)} for ${nameOf(task)} to cover its interval.`);
    const message = sentence`${lead} ${progress(task, waiting, gaps, looking)}${never && sentence` ${never}`}`;
    return { blocker: 'other_dag', see: { dagId: task.dag }, message };
  },
};

const hasFailed = (state: TaskState | undefined): boolean => state !== undefined && isFailure(state);
const wantedBy = ({ covering: wanted }: WaitingAttempt['waiting']) => wanted ?? { start: 0, end: 0, timezone: 'UTC' };
const nameOf = ({ dag, task }: WaitForSpec): string =>
  `${task === undefined ? '' : `"${task}" in `}the runs of "${dag}"`;
const about = ({ dag }: WaitForSpec, text: string): Sentence => [{ code: 'verbatim', text, dagIds: [dag] }];

function subscriptionOf({ dag }: WaitForSpec, id: AttemptId, interval: Interval): Subscription {
  return { source: { dagId: dag }, interval, who: { kind: 'attempt', id } };
}

function leave(task: WaitForSpec, { id, waiting }: WaitingAttempt): Effect[] {
  const { start, end } = wantedBy(waiting);
  return [unsubscribe(subscriptionOf(task, id, { start, end }))];
}

/** A run whose task was skipped had nothing to do, so it covers its part unless the wait says otherwise. */
function survey(
  { dag, task, onFailure, onSkip = 'skip' }: WaitForSpec,
  { start, end }: Interval,
  { fact, progressOf }: Looking,
) {
  const runs = runsOver(dag, { start, end }, fact).map((one) => ({ ...one, state: progressOf(one.run, task) }));
  const done = runs.filter(
    ({ state }) =>
      state === 'success' ||
      (state === 'skipped' ? onSkip === 'skip' || onSkip === 'succeed' : hasFailed(state) && onFailure === 'succeed'),
  );
  return { runs, done, gaps: gapsIn({ start, end }, done) };
}

function progress(
  task: WaitForSpec,
  waiting: WaitingAttempt['waiting'],
  gaps: readonly Interval[],
  looking: Looking,
): Sentence {
  const { timezone, ...wanted } = wantedBy(waiting);
  return sentence`It has ${describeGaps(wanted, gaps, [{ dagId: task.dag, task: task.task }], timezone, looking)}.`;
}

function look(spec: WaitForSpec, { id, waiting }: WaitingAttempt, context: WaitContext): WaitStep {
  const { dag: dagId, task, onFailure, onSkip = 'skip', onTimeout = 'fail', timeoutMs = 0 } = spec;
  const { fact, now } = context;
  const { start, end } = wantedBy(waiting);
  const { runs, done, gaps } = survey(spec, { start, end }, context);
  const [gap] = gaps;
  if (!gap) {
    const isSkipped = onSkip === 'skip' && done.every(({ state }) => state === 'skipped');
    const text = `From ${iso(start)} to ${iso(end)}, ${nameOf(spec)} ${isSkipped ? 'was always skipped' : 'covered its interval'}.`;
    return {
      verdict: { outcome: isSkipped ? 'skipped' : 'success', cause: 'other_dag', message: about(spec, text) },
      input: { source: { dagId }, interval: { start, end }, task },
    };
  }
  const lacking = runs.filter((one) => gaps.some((each) => overlaps(each, one)));
  const open = lacking.filter(({ state, run }) => state !== undefined && !isFinal(state) && run.endedAt === undefined);
  const ends = (action: 'fail' | 'skip', cause: 'other_dag' | 'timeout', lead: string, more?: Sentence): WaitStep =>
    endAs(action, cause, sentence`${about(spec, lead)} ${more ?? progress(spec, waiting, gaps, context)}`);

  if (gap.start < (fact('dag', dagId)?.expiredBefore ?? -Infinity) && !lacking.some((one) => one.start <= gap.start))
    return fail('other_dag', { code: 'expired', dagId, logicalDate: gap.start });
  if (lacking.length > 0 && runs.every(({ state }) => state === undefined))
    return fail('configuration', { code: 'noTask', dagId, task: task ?? '' });
  const never = onFailure !== 'wait' && whyNever(gaps, [dagId], fact);
  if (never) return ends('fail', 'other_dag', `"${dagId}" can never cover its interval.`, never);
  const settled = lacking.filter((one) => !open.some((other) => overlaps(other, one)));
  if ((onFailure === 'fail' || onFailure === 'skip') && settled.some(({ state }) => hasFailed(state)))
    return ends(onFailure, 'other_dag', `"${dagId}" failed within its interval.`);
  if (onSkip === 'fail' && settled.some(({ state }) => state === 'skipped'))
    return ends(onSkip, 'other_dag', `"${task}" was skipped within its interval.`);
  if (waiting.until !== undefined && waiting.until <= now)
    return ends(onTimeout, 'timeout', `"${dagId}" had not covered its interval after ${describeDuration(timeoutMs)}.`);

  // The other DAG tells it when a run starts or ends. Only the run itself knows when one task does.
  const watcher = { who: { kind: 'attempt', id }, task } as const;
  const watched = task === undefined ? [] : open.slice(0, 25);
  return { effects: watched.map(({ run }) => send('run', run.id, { type: 'watch', watcher })) };
}
