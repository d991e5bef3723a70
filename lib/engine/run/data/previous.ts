import type { DagSpec, Instant } from '../../../spec/dag';
import { localDate } from '../../../spec/schedule/dates';
import { iso } from '../../../spec/time';
import type { JsonObject } from '../../../spec/values/json';
import { isPartial, standsForItsDates } from '../../date-runs';
import type { GetFact } from '../../facts';
import { graphOf } from '../graph';
import type { RunRecord } from '../record';
import { InstanceStates } from '../states/instance-states';

// What `previousOutput` and `dag.run.previousSuccess` refer to, and what retention keeps for them.

/** Whether later runs can carry on from this one: it has succeeded as a whole, or this task has, by running. */
export function isSuccess(run: RunRecord, task: string | undefined, spec: DagSpec): boolean {
  if (run.expiring || !standsForItsDates(run)) return false;
  if (task === undefined) return run.state === 'success' && !isPartial(run);
  const graph = graphOf(spec);
  const node = graph.byId.get(task);
  const status = node?.depth === 0 ? new InstanceStates(graph, run.states).get({ node, indices: [] }) : undefined;
  return status?.state === 'success' && status.by === undefined;
}

/**
 * Whether a success with an earlier date has yet got further. A run that is triggered with no date is dated now and
 * repeats the last complete interval, so the slot that was open at the time goes beyond it.
 */
export function reachesFurther(earlier: RunRecord, later: RunRecord): boolean {
  return earlier.intervalEnd > later.intervalEnd;
}

/** As a task sees it in `dag.run.previousSuccess`. */
export function successValue(run: RunRecord, timezone: string): JsonObject {
  const { id, logicalDate, intervalStart, intervalEnd, createdAt, startedAt = createdAt, endedAt = startedAt } = run;
  return {
    id: id.runId,
    ds: localDate(logicalDate, timezone),
    logicalDate: iso(logicalDate),
    intervalStart: iso(intervalStart),
    intervalEnd: iso(intervalEnd),
    startedAt: iso(startedAt),
    endedAt: iso(endedAt),
  };
}

/** Whether a run that is past its retention is still the previous success of a run that is kept, or is yet to come. */
export function isStillPrevious(run: RunRecord, keptSince: Instant, fact: GetFact): boolean {
  const specOf = ({ version }: { version: string }): DagSpec => fact('version', version).spec;
  const dag = fact('dag', run.id.dagId);
  const wanted = dag && !dag.retired ? specOf(dag).refersTo : undefined;
  const tasks = [...(wanted?.previousSuccess ? [undefined] : []), ...(wanted?.previousOutputs ?? [])];
  return tasks.some((task) => {
    if (!isSuccess(run, task, specOf(run))) return false;
    for (const later of fact('runsAfter', run.id)) {
      if ((later.endedAt ?? Infinity) > keptSince) return true;
      if (isSuccess(later, task, specOf(later)) && !reachesFurther(run, later)) return false;
    }
    return true;
  });
}
