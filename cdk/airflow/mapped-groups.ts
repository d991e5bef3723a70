import type { TriggerRule } from '../../lib/spec/dag';
import { partsOf } from '../../lib/spec/values/expression';
import type { DescribedGroup, DescribedTask } from './description';
import type { AirflowGraph } from './graph';
import type { Report } from './report';

/** The trigger rule, and the edges from outside, that a mapped group takes over from its tasks. */
export interface GroupEdges {
  readonly triggerRule: TriggerRule;
  readonly after: readonly DescribedTask[];
}

/**
 * In Airflow each task of a mapped group has its own edges to the rest of the DAG. In Leeward the group has them, since
 * it runs as one task. This reports wherever that could change a result.
 */
export function edgesOfGroup(group: DescribedGroup, graph: AirflowGraph, report: Report): GroupEdges {
  const members = graph.tasksIn(group.id);
  const isInside = (task: DescribedTask): boolean => members.includes(task);
  const fromOutside = (task: DescribedTask) => graph.upstream(task).filter((other) => !isInside(other));
  const first = members.filter((task) => !graph.upstream(task).some(isInside));
  const last = members.filter((task) => !graph.downstream(task).some(isInside));
  const after = [...new Set(members.flatMap(fromOutside))];
  const entries = members.filter((task) => fromOutside(task).length > 0);
  const triggerRule = entries[0]?.triggerRule ?? 'all_success';

  // The group needs its list in any case, so an edge from the list's source changes nothing.
  const sources = group.size ? [...partsOf(group.size)].flatMap((part) => (part.op === 'output' ? part.task : [])) : [];
  const waitsLonger = (task: DescribedTask) =>
    after.filter(({ id }) => !task.after.includes(id) && !sources.includes(id));
  for (const task of first) {
    const [extra] = waitsLonger(task);
    if (extra) report.differ(`Its mapped group starts as a whole, so it also needs "${extra.id}".`, task);
  }
  for (const task of entries) {
    if (
      task.triggerRule !== triggerRule ||
      (triggerRule !== 'all_success' && (!first.includes(task) || waitsLonger(task).length > 0))
    )
      report.refuse(
        `Its mapped group starts as a whole, under one trigger rule. Move the rule to an EmptyOperator before "${group.id}".`,
        task,
      );
  }
  for (const task of after) {
    const chooses = task.step.type === 'operator' && task.step.skips === 'branches';
    if (chooses && graph.downstream(task).filter(isInside).length > 1)
      report.refuse(
        `It cannot choose among the tasks of the mapped group "${group.id}". Move it into the group.`,
        task,
      );
  }
  for (const task of new Set(members.flatMap((member) => graph.downstream(member)))) {
    const named = graph.upstream(task).filter(isInside);
    const needsAll = task.triggerRule === 'all_success' && last.length === 1;
    if (isInside(task) || (last.every((end) => named.includes(end)) && (needsAll || named.length === 1))) continue;
    report.differ(
      `It follows the mapped group "${group.id}" as a whole. An item counts as failed if any of its last tasks failed, and as skipped only if all were.`,
      task,
    );
  }
  for (const task of members) {
    if (task.dependsOnPast)
      report.refuse('depends_on_past is not supported inside a mapped group. Set it on a task before the group.', task);
    if (task.role && [...fromOutside(task), ...graph.downstream(task)].some((other) => other.role && !isInside(other)))
      report.refuse('A setup and its teardown must be both inside a mapped group, or both outside it. Move one.', task);
  }
  return { triggerRule, after };
}
