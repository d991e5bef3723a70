import type { TriggerRule } from '../../lib/spec/dag';
import { LIMITS } from '../../lib/spec/limits';
import type { DescribedDag, DescribedGroup, DescribedTask, OperatorStep } from './description';

/** The rules under which a failure always makes the next task `upstream_failed`. */
const PASS_ON_FAILURE: readonly TriggerRule[] = ['all_success', 'none_failed', 'none_failed_min_one_success'];

/** What Airflow works out from the shape of a DAG. */
export class AirflowGraph {
  private readonly byId: ReadonlyMap<string, DescribedTask>;
  private readonly groups: ReadonlyMap<string | undefined, DescribedGroup>;
  private readonly next = new Map<string, DescribedTask[]>();
  private readonly failing = new Set<DescribedTask>();

  constructor(readonly dag: DescribedDag) {
    this.byId = new Map(dag.tasks.map((task) => [task.id, task]));
    this.groups = new Map(dag.groups.map((group) => [group.id, group]));
    for (const task of dag.tasks)
      for (const id of task.after) this.next.get(id)?.push(task) ?? this.next.set(id, [task]);
    for (const task of dag.tasks)
      if (task.counts && !this.downstream(task).some(({ counts }) => counts)) this.failing.add(task);
    for (const task of this.failing) {
      if (!PASS_ON_FAILURE.includes(task.triggerRule)) continue;
      const upstream = this.upstream(task);
      const skipping = upstream.filter(({ step }) => step.type === 'latestOnly' || 'skips' in step);
      for (const before of upstream) if (skipping.every((other) => other === before)) this.failing.add(before);
    }
  }

  upstream({ after }: DescribedTask): DescribedTask[] {
    return after.flatMap((id) => this.byId.get(id) ?? []);
  }

  downstream({ id }: DescribedTask): readonly DescribedTask[] {
    return this.next.get(id) ?? [];
  }

  /** In Airflow only the last tasks decide a run's state. Another fails the run if its failure must reach one of them. */
  failsRun(task: DescribedTask): boolean {
    return this.failing.has(task);
  }

  groupsAround({ group }: { readonly group?: string }): DescribedGroup[] {
    const around = this.groups.get(group);
    return around ? [around, ...this.groupsAround(around)] : [];
  }

  mappedGroupOf(task: DescribedTask): DescribedGroup | undefined {
    return this.groupsAround(task).find(({ size }) => size);
  }

  /** The tasks in a group, at any depth. */
  tasksIn(group: string): DescribedTask[] {
    return this.dag.tasks.filter((task) => this.groupsAround(task).some(({ id }) => id === group));
  }

  /** Its weight, with the weights of all the tasks after it or before it. */
  priorityOf(task: DescribedTask, { weightRule }: OperatorStep): number {
    const counted = new Set([task]);
    if (weightRule !== 'absolute')
      for (const one of counted) for (const next of this[weightRule](one)) counted.add(next);
    let total = 0;
    for (const { step } of counted) total += step.type === 'operator' ? step.weight : 1;
    return Math.max(-LIMITS.priority, Math.min(LIMITS.priority, total));
  }
}
