import type { Expression } from '../../lib/spec/values/expression';
import type { PythonCommand } from '../dag/python-command';
import { Group, type TaskScope } from '../dag/scope';
import type { GraphOptions, Task } from '../dag/tasks/task';
import { referenceTo } from '../dag/values/references';
import { optional } from '../synthesis/checks';
import type { DescribedTask, TriggerStep, WaitForStep } from './description';
import type { AirflowGraph } from './graph';
import type { Report } from './report';
import { duration } from './steps';

const reference = <T>(expression: Expression | undefined) => optional(expression, referenceTo<T>);

/** A trigger or a wait. If a step must work out its values first, the two make a group with the task's id. */
export function addOnOtherDag(
  scope: TaskScope,
  id: string,
  step: TriggerStep | WaitForStep,
  options: GraphOptions,
  command: (name: string) => PythonCommand,
): Task {
  const { computed } = step;
  if (!computed)
    return step.type === 'trigger' ? addTrigger(scope, id, step, options) : addWaitFor(scope, id, step, options);
  return new Group(scope, id, options, (inside) => {
    const values = inside.task('values', { command: command('values_for_other_dag') });
    const fields = computed.map((name) => [name, { op: 'field', of: { op: 'output', task: values.id }, path: [name] }]);
    const filled = { ...step, ...Object.fromEntries(fields) };
    if (step.type === 'waitFor') return void addWaitFor(inside, 'wait', filled, {});
    return referenceTo({ op: 'output', task: addTrigger(inside, 'trigger', filled, {}).id });
  });
}

function addTrigger(scope: TaskScope, id: string, step: TriggerStep, options: GraphOptions): Task {
  const { dag, params, logicalDate, wait, onFailure, timeoutMs } = step;
  const values = { with: reference<object>(params), logicalDate: reference<string>(logicalDate) };
  return scope.trigger(id, { ...options, ...values, dag, wait, onFailure, timeout: duration(timeoutMs) });
}

/** A wait for several tasks is a group, with a wait for each. */
function addWaitFor(scope: TaskScope, id: string, step: WaitForStep, options: GraphOptions): Task {
  const { dag, tasks, onFailure, onSkip, onTimeout } = step;
  const [logicalDate, timeout] = [reference<string>(step.logicalDate), duration(step.timeoutMs)];
  const props = { dag, logicalDate, onFailure, onSkip, onTimeout, timeout };
  if (tasks.length <= 1) return scope.waitFor(id, { ...options, ...props, task: tasks[0] });
  return new Group(scope, id, options, (inside) => {
    for (const task of tasks) inside.waitFor(task, { ...props, task });
  });
}

/** The tasks that a sensor waits for. Nothing outside a mapped group can see into it, so that counts as one. */
export function awaitedBy(
  task: DescribedTask,
  step: WaitForStep,
  other: AirflowGraph | undefined,
  report: Report,
): string[] {
  const { dag, tasks, group, onFailure, onSkip, onTimeout } = step;
  const named = group === undefined ? tasks : (other?.tasksIn(group).map(({ id }) => id) ?? []);
  if (group !== undefined && named.length === 0)
    report.refuse(`This folder has no DAG "${dag}" with a task group "${group}". Use external_task_ids.`, task);
  const ids = new Set(
    named.map((id) => {
      const awaited = other?.dag.tasks.find((each) => each.id === id);
      const mapped = awaited && other?.mappedGroupOf(awaited);
      if (mapped && group === undefined) report.differ(`It waits for all of the mapped group "${mapped.id}".`, task);
      return mapped?.id ?? id;
    }),
  );
  const endsEarly = [onFailure, onSkip].some((outcome) => outcome === 'skip' || outcome === 'fail');
  if (ids.size > 1 && (endsEarly || onTimeout === 'skip'))
    report.differ('It ends only once its wait for each task has, and is skipped only if all those waits are.', task);
  return [...ids];
}
