import type { DagSpec, Instant } from '../../spec/dag';
import { describeDuration, iso } from '../../spec/time';
import type { Effect } from '../decision';
import type { RunRecord } from './record';
import type { OpenRun } from './run-scope';

interface Deadline {
  readonly afterMs: number;
  readonly task?: string;
}

const deadlines = new WeakMap<DagSpec, readonly Deadline[]>();

/** Earliest first. Each counts from when the run is due. */
export function deadlinesOf(spec: DagSpec): readonly Deadline[] {
  const all =
    deadlines.get(spec) ??
    [
      ...(spec.deadlineMs === undefined ? [] : [{ afterMs: spec.deadlineMs }]),
      ...spec.tasks.flatMap(({ id, deadlineMs }) =>
        deadlineMs === undefined ? [] : [{ afterMs: deadlineMs, task: id }],
      ),
    ].sort((a, b) => a.afterMs - b.afterMs);
  deadlines.set(spec, all);
  return all;
}

export function firstDeadlineMs(spec: DagSpec): number | undefined {
  return deadlinesOf(spec)[0]?.afterMs;
}

export function deadlineMissed(detail: {
  dagId: string;
  runId?: string;
  task?: string;
  logicalDate: string;
  message: string;
}): Effect {
  return { do: 'publish', type: 'Deadline Missed', detail };
}

/** Announces, once each, the deadlines that have passed unmet. A failure does not meet one. */
export function checkDeadlines({ record, states }: OpenRun, now: Instant): { record: RunRecord; effects: Effect[] } {
  const { deadlineAt } = record;
  if (deadlineAt === undefined) return { record, effects: [] };
  const isMet = ({ task }: Deadline): boolean => {
    const node = task === undefined ? undefined : states.graph.byId.get(task);
    const status = node && states.get({ node, indices: [] });
    return status
      ? status.state === 'success' || (status.state === 'skipped' && status.by !== 'stop')
      : record.state === 'success';
  };
  const missed: Deadline[] = [];
  let next: Instant | undefined;
  for (const deadline of deadlinesOf(states.graph.spec)) {
    const at = record.runAfter + deadline.afterMs;
    if (at < deadlineAt || isMet(deadline)) continue;
    if (at > now) {
      next = at;
      break;
    }
    missed.push(deadline);
  }
  if (missed.length === 0)
    return { record: next === deadlineAt ? record : { ...record, deadlineAt: next }, effects: [] };
  const messages = missed.slice(0, 20).map(({ task, afterMs }) => ({
    task,
    message: `${task === undefined ? 'The run' : `"${task}"`} had not succeeded ${describeDuration(afterMs)} after the run was due.`,
  }));
  return {
    record: { ...record, deadlineAt: next, late: record.late ?? messages[0]?.message },
    effects: messages.map((one) => deadlineMissed({ ...record.id, logicalDate: iso(record.logicalDate), ...one })),
  };
}
