import { EVENT_TYPES } from '../../spec/deploy/events';
import { iso } from '../../spec/time';
import type { DagMessage, DagRecord } from '../dag/record';
import type { Decision, Effect } from '../decision';
import { logicalDateOf } from '../run-id';

/** An event names no more of the tasks that failed than this. */
export const FAILED_TASKS_NAMED = 20;

const dateOf = (runId: string): number => logicalDateOf(runId) ?? 0;

/** Announces the first success after a failure. The success of an earlier date, as in a backfill, mends nothing. */
export function noteRecovery(
  record: DagRecord,
  { run, endedAt, failedTasks = [] }: DagMessage & { type: 'runChanged' },
): Decision<DagRecord> {
  const { failing } = record;
  if (record.recentRuns.some(({ runId, sequence }) => runId === run.runId && sequence >= run.sequence))
    return { record };
  const isEarlier = failing !== undefined && dateOf(run.runId) < dateOf(failing.runId);
  if (run.state === 'failed' && !run.cancelled) {
    const tasks = [...new Set([...(failing?.tasks ?? []), ...failedTasks])].slice(0, FAILED_TASKS_NAMED);
    return { record: { ...record, failing: { runId: isEarlier ? failing.runId : run.runId, tasks } } };
  }
  if (run.state !== 'success' || !failing || isEarlier) return { record };
  const message = run.runId === failing.runId ? 'It was repaired.' : `It succeeded, after ${failing.runId} had failed.`;
  const detail = {
    dagId: record.id,
    runId: run.runId,
    endedAt: iso(endedAt ?? 0),
    failedTasks: failing.tasks,
    message,
  };
  return {
    record: { ...record, failing: undefined },
    effects: [{ do: 'publish', type: EVENT_TYPES.recovery, detail }],
  };
}

export function testAlert(dagId: string, { testId, task, by }: DagMessage & { type: 'testAlert' }): Effect {
  const message = `${by} sent this to test the alerts. Nothing has failed.`;
  return { do: 'publish', type: EVENT_TYPES.test, detail: { dagId, task, testId, message } };
}
