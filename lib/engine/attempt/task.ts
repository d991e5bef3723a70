import type { TaskSpec, WorkSpec } from '../../spec/dag';
import type { ContainerBinding } from '../../spec/deploy/manifest';
import type { GetFact } from '../facts';
import { isWork, kindOf } from '../kinds/table';
import type { ContainerRef } from '../launch';
import { graphOf } from '../run/graph';
import { splitInstanceId } from '../run/states/instance';
import type { RunnerTraits } from '../runner-traits';
import type { AttemptRecord, Draft } from './record';

type Started = Pick<AttemptRecord, 'id' | 'version' | 'route'>;

/** The task as it was defined when the attempt began. */
export function taskOf({ id, version }: Started, fact: GetFact): TaskSpec {
  const task = version && graphOf(fact('version', version).spec).byId.get(splitInstanceId(id.instance).task)?.spec;
  if (!task) throw new Error(`Attempt ${JSON.stringify(id)} has no task in version ${version}.`);
  return task;
}

/** With the placement of the route that it took. */
export function workOf(record: Started, fact: GetFact): WorkSpec {
  const task = taskOf(record, fact);
  if (!isWork(task)) throw new Error(`Task "${task.id}" runs no code.`);
  return record.route === undefined ? task : (kindOf(task).onRoute?.(task, record.route) ?? task);
}

/** Whether its author has said that work which may have begun can be run again. */
export function isRepeatable(task: WorkSpec): boolean {
  return task.retry.retries > 0 || task.sensor !== undefined || kindOf(task).capacity?.(task).spot === true;
}

export function bindingOf(record: Started, fact: GetFact): ContainerBinding {
  const task = workOf(record, fact);
  const [name] = kindOf(task).bindings(task);
  const binding = record.version && fact('version', record.version).bindings.containers[name];
  if (!binding) throw new Error(`"${name}" is not bound in version ${record.version}.`);
  return binding;
}

export function traitsOf({ launch }: Draft<'launch'>, fact: GetFact): RunnerTraits {
  return fact('runner', launch.request.runner);
}

export function containerRef(record: Draft<'launch'>, handle: string, fact: GetFact): ContainerRef {
  const { runner, token } = record.launch.request;
  const isStep = record.execution?.agent && true;
  return { attempt: record.id, runner, token, handle, target: bindingOf(record, fact).target, isStep };
}
