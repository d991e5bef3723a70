import type { Duration } from 'aws-cdk-lib';
import { Construct, type IConstruct } from 'constructs';
import type { DagSpec, TaskSpec, TriggerRule } from '../../../lib/spec/dag';
import { DefinitionError } from '../../../lib/spec/errors';
import { LIMITS } from '../../../lib/spec/limits';
import type { Expression } from '../../../lib/spec/values/expression';
import type { JsonObject } from '../../../lib/spec/values/json';
import type { ComputeProfile } from '../../container/compute-profile';
import type { Container } from '../../container/container';
import type { DefinitionKind } from '../../container/task-definition';
import type { FunctionCode, TaskFunction } from '../../function/task-function';
import { at, checkId, knownOnly } from '../../synthesis/checks';
import type { Read } from '../conditions/reads';
import type { RunOptions, TaskDefaults } from '../defaults';
import { type AnyInput, checked, ownReference, type Ref } from '../values/references';

/** Where a task stands in its graph. Every kind of task takes these. */
export interface GraphOptions {
  /**
   * Tasks of the same DAG or group that come first. Using a task's output adds it here.
   * @default - none
   */
  readonly after?: Task | readonly Task[];
  /** @default 'all_success', or 'all_done_setup_success' for a teardown */
  readonly triggerRule?: TriggerRule;
  /**
   * Whether its failure fails the run, or the group that it is in.
   * @default true
   */
  readonly failsRun?: boolean;
  /**
   * A teardown that comes directly after a setup runs if that setup succeeded, even after a cancel.
   * @default - an ordinary task
   */
  readonly role?: 'setup' | 'teardown';
  /**
   * Values that replace the run's parameters for this task, and any inside it.
   * @default - the run's
   */
  readonly params?: JsonObject;
  /**
   * Waits until the same task has succeeded or been skipped in the run before.
   * @default false
   */
  readonly dependsOnPast?: boolean;
  /**
   * How long after its run is due it should have succeeded. Missing that raises an event, and stops nothing.
   * @default - none
   */
  readonly deadline?: Duration;
  /**
   * Assets that it reads, for the lineage.
   * @default - none
   */
  readonly reads?: readonly string[];
  /**
   * Assets that are updated when it succeeds, which starts the DAGs that wait for them.
   * @default - none
   */
  readonly writes?: readonly string[];
  /**
   * A label for policies to match, such as `spark`.
   * @default - none
   */
  readonly kind?: string;
  /**
   * Who answers for it, or for the tasks inside it. Its events and alerts name this owner, and then the DAG's.
   * @default - the DAG's owner alone
   */
  readonly owner?: string;
  /** Markdown. */
  readonly docs?: string;
}

const GRAPH_OPTIONS = [
  'after',
  'triggerRule',
  'failsRun',
  'role',
  'params',
  'dependsOnPast',
  'deadline',
  'reads',
  'writes',
  'kind',
  'owner',
  'docs',
] as const;

/** The options that a container task and a group share. A published step passes them on to whichever it is. */
export interface TaskOptions extends GraphOptions, RunOptions {}

export interface Mapping {
  readonly over: unknown;
  readonly concurrency?: number;
  readonly itemName?: AnyInput;
}

/** A container that a task runs in, with the compute profile and the kind of task definition that the task needs. */
export interface Use {
  readonly container: Container;
  readonly profile?: ComputeProfile;
  readonly variant: DefinitionKind;
  readonly isWarm: boolean;
}

/** The containers and functions that a DAG's tasks use. */
export interface Uses {
  readonly uses: Use[];
  readonly functions: Set<TaskFunction<FunctionCode>>;
}

/** Where a value goes: a command's own list, the rest of what a container is given, a group's output or a map's list. */
export type ValueUse = 'argument' | 'command' | 'inside' | 'list';

/** The services that a task is given while it compiles itself to a spec. */
export interface Compiler {
  readonly dag: Omit<DagSpec, 'tasks'>;
  /** Turns a value into an expression, checks its references and adds the edges that they imply. */
  expression(input: unknown, place?: ValueUse): Expression;
  /** The options that apply to this task, from every level. */
  options(): TaskDefaults;
  /** Makes another task of the same group come after this one. */
  precede(task: Task, option: string): void;
  use(use: Use): void;
  useFunction(used: TaskFunction<FunctionCode>): void;
}

type Common = 'id' | 'group' | 'sections' | 'after' | 'uses' | 'triggerRule' | 'failsRun';
export type OwnSpec<S extends TaskSpec = TaskSpec> = S extends TaskSpec ? Omit<S, Common> : never;

/** The DAG, and the group if there is one, that a task is defined in. */
export interface TaskParent {
  readonly dag: IConstruct & { readonly id: string };
  readonly group?: Task;
  /** What the ids of its tasks start with. */
  readonly prefix?: string;
  /** The ids of the sections around its tasks, within the group, outermost first. */
  readonly sections?: readonly string[];
  /** All of the DAG's tasks, by path. */
  readonly tasks: Map<string, Task>;
}

const parents = new WeakMap<IConstruct, TaskParent>();

export function setParent(scope: IConstruct, parent: TaskParent): void {
  parents.set(scope, parent);
}

export function parentOf(scope: IConstruct, id: string): TaskParent {
  for (let around: IConstruct | undefined = scope; around; around = around.node.scope) {
    const parent = parents.get(around);
    if (parent) return parent;
  }
  throw new DefinitionError(`Task "${id}" is not in a DAG. Give it a Dag, or the inside of a group, as its scope.`);
}

export function pathIn({ prefix = '' }: TaskParent, id: string): string {
  return prefix + id;
}

function unusedId(scope: Construct, id: string): string {
  const parent = parentOf(scope, id);
  const path = pathIn(parent, checkId(id, `task in DAG "${parent.dag.id}"`));
  const where = `DAG "${parent.dag.id}", task "${path}"`;
  if (parent.tasks.has(path))
    throw new DefinitionError(`${where}: another task has the same id. Give one of them another.`);
  if (path.length > LIMITS.pathLength)
    throw new DefinitionError(`${where}: the path is over ${LIMITS.pathLength} characters. Shorten the ids.`);
  if (parent.tasks.size >= LIMITS.tasksInDag)
    throw new DefinitionError(`${where}: a DAG can have ${LIMITS.tasksInDag} tasks. Use map(), or split it.`);
  // The construct tree would take a name such as `constructor` for one that it has already.
  return id in Object.prototype ? `${id} task` : id;
}

/** One step of a DAG. `Output` is the type of what it hands to later steps. */
export abstract class Task<Output = unknown, Props extends GraphOptions = GraphOptions> extends Construct {
  /** Its full path: the ids of the groups and sections around it and its own, joined by dots. */
  readonly id: string;
  /** @internal */
  readonly _parent: TaskParent;
  /** @internal */
  readonly _options: Props;
  /** @internal */
  readonly _addedAfter: Task[] = [];
  /** @internal */
  _mapping?: Mapping;

  protected constructor(scope: Construct, id: string, options: Props, known: readonly string[]) {
    super(scope, unusedId(scope, id));
    this._parent = parentOf(scope, id);
    this.id = pathIn(this._parent, id);
    this._options = options;
    at(this._where, () => knownOnly(options, [...known, ...GRAPH_OPTIONS]));
    this._parent.tasks.set(this.id, this);
  }

  /** A reference to this task's output. A task that uses it, or a field of it, waits for this one. */
  get output(): Ref<Output> {
    return checked(OUTPUT_READ, ownReference(this._parent.dag, { op: 'output', task: this.id }));
  }

  /** Adds to `after`, for edges that are known only once the task exists. */
  runAfter(...tasks: readonly Task[]): this {
    this._addedAfter.push(...tasks);
    return this;
  }

  /** @internal */
  get _where(): string {
    return `DAG "${this._parent.dag.id}", task "${this.id}"`;
  }

  /** @internal */
  _hasOutput(): boolean {
    return false;
  }

  /** @internal */
  abstract _compile(compiler: Compiler): OwnSpec;
}

const OUTPUT_READ: Read = {
  callee: Object.getOwnPropertyDescriptor(Task.prototype, 'output')?.get as Read['callee'],
  frames: 1,
  name: 'output',
  kind: 'field',
};
