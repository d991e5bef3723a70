import type { Instant, WaitForSpec } from '../../spec/dag';
import { describeSchedule, slotAfter, slotAtOrBefore } from '../../spec/schedule/timetable';
import { countsForDate } from '../date-runs';
import type { Context } from '../decision';
import type { GetFact } from '../facts';
import type { RunRecord } from '../run/record';
import { type Mention, sentence } from '../sentence';
import { covering } from './covering';
import type { WaitContext, WaitingAttempt, WaitKind, WaitStep } from './kind';
import { checkRuns, fail, targetOf } from './other-dag';

const wayOf = (task: WaitForSpec): WaitKind<WaitForSpec> => (task.covering ? covering : forDate);

export const waitFor: WaitKind<WaitForSpec> = {
  mode: 'wait',
  begin: (task, attempt, context) => wayOf(task).begin(task, attempt, context),
  check: (task, attempt, context) => wayOf(task).check(task, attempt, context),
  why: (task, waiting, looking) => wayOf(task).why(task, waiting, looking),
  abandon: (task, attempt) => wayOf(task).abandon?.(task, attempt) ?? [],
};

/** Waits for another DAG's run of a logical date, or for one task of that run, to succeed. */
const forDate: WaitKind<WaitForSpec> = {
  mode: 'wait',
  begin(task, { id }, context) {
    const { run, fact } = context;
    const { target, until, date: logicalDate = run.logicalDate } = targetOf(task, context);
    if (!target) return fail('input', { code: 'noDag', dagId: task.dag });
    const triggersIt = fact('version', run.version).spec.tasks.some(
      (other) => other.type === 'trigger' && other.dag === task.dag,
    );
    const reliesOnSchedule = task.onFailure === 'fail' && !triggersIt && target.schedule !== undefined;
    const noSlot = reliesOnSchedule && whyNoSlot(task.dag, logicalDate, fact);
    if (noSlot)
      return fail(
        'other_dag',
        sentence`${noSlot} Correct logicalDate, or set onFailure: 'wait' to wait for someone to start that run.`,
      );
    const waiting = { until, logicalDate };
    return { waiting, ...check(task, { id, waiting }, context) };
  },
  check,
  why({ dag, task }, { logicalDate = 0, until }, { fact }) {
    const awaits = { code: 'awaitsDate', dagId: dag, task, logicalDate, until } as const;
    const noSlot = whyNoSlot(dag, logicalDate, fact);
    const runs = fact('runsAt', { dagId: dag, logicalDate }).toSorted((a, b) => b.createdAt - a.createdAt);
    const run = runs.find(({ endedAt }) => endedAt === undefined) ?? runs[0];
    const see = run ? { ...run.id, instance: task } : { dagId: dag };
    return { blocker: 'other_dag', see, message: noSlot ? sentence`${awaits} ${noSlot}` : [awaits] };
  },
};

function check(task: WaitForSpec, attempt: WaitingAttempt, context: WaitContext): WaitStep {
  const { logicalDate = 0 } = attempt.waiting;
  const runs = runsOfDate(task.dag, logicalDate, context);
  if (runs.length === 0 && logicalDate < (context.fact('dag', task.dag)?.expiredBefore ?? -Infinity))
    return fail('other_dag', { code: 'expired', dagId: task.dag, logicalDate });
  return checkRuns(task, runs, attempt, context);
}

/** Where a schedule is going to run the date, a run that does not count for that date is no answer. */
function runsOfDate(dagId: string, logicalDate: Instant, { fact, settings }: Context): readonly RunRecord[] {
  const runs = fact('runsAt', { dagId, logicalDate });
  if (!settings.schedules || runs.every(countsForDate)) return runs;
  const { schedule, timezone = 'UTC' } = fact('dag', dagId) ?? {};
  const isSlot = schedule && slotAtOrBefore(schedule, timezone, logicalDate)?.logicalDate === logicalDate;
  return isSlot ? runs.filter(countsForDate) : runs;
}

/** Why a DAG's schedule will not make the run that is awaited. Undefined if it will, or if there is or may have been such a run. */
function whyNoSlot(dagId: string, logicalDate: Instant, fact: GetFact): Mention | undefined {
  const dag = fact('dag', dagId);
  if (!dag || logicalDate < (dag.expiredBefore ?? -Infinity) || fact('runsAt', { dagId, logicalDate }).length > 0)
    return undefined;
  const { schedule, timezone } = dag;
  if (!schedule) return { code: 'noSchedule', dagId, logicalDate };
  const before = slotAtOrBefore(schedule, timezone, logicalDate);
  if (before?.logicalDate === logicalDate) return undefined;
  const nearest = [before, slotAfter(schedule, timezone, logicalDate)].flatMap((slot) => slot?.logicalDate ?? []);
  return { code: 'noSlot', dagId, logicalDate, schedule: `${describeSchedule(schedule)}, ${timezone}`, nearest };
}
