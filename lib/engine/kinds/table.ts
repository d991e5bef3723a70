import type { TaskSpec, WorkSpec } from '../../spec/dag';
import { approval } from './approval';
import { branch } from './branch';
import { callback } from './callback';
import { container } from './container';
import { functionTask } from './function';
import { gate } from './gate';
import { group } from './group';
import { job } from './job';
import { join } from './join';
import type { Question, Skips, TaskKind, WorkKind } from './kind';
import { trigger } from './trigger';
import { wait } from './wait';
import { waitFor } from './wait-for';

/** A type of task that has no line here does not compile. Exactly the types in `WorkSpec` have the mode `work`. */
const KINDS: { readonly [Type in TaskSpec['type']]: KindFor<Type> } = {
  container,
  function: functionTask,
  job,
  join,
  branch,
  gate,
  group,
  wait,
  approval,
  callback,
  trigger,
  waitFor,
};

type KindFor<Type, Spec = TaskSpec & { type: Type }> = Type extends WorkSpec['type']
  ? WorkKind<Spec>
  : Exclude<TaskKind<Spec>, { mode: 'work' }>;

export const TASK_TYPES = Object.keys(KINDS) as TaskSpec['type'][];

export function kindOf(task: WorkSpec): WorkKind<WorkSpec>;
export function kindOf(task: Pick<TaskSpec, 'type'>): TaskKind;
export function kindOf({ type }: Pick<TaskSpec, 'type'>): TaskKind {
  return KINDS[type];
}

export function isWork(task: TaskSpec): task is WorkSpec {
  return kindOf(task).mode === 'work';
}

/** What a task asks of a person or another system, if anything. */
export function questionOf(task: TaskSpec): Question | undefined {
  const kind = kindOf(task);
  return kind.mode === 'wait' ? kind.question?.(task) : undefined;
}

/** Which tasks this one may skip, if any. */
export function skipsOf(task: TaskSpec): Skips | undefined {
  return kindOf(task).skips?.(task);
}
