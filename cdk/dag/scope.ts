import { Construct } from 'constructs';
import type { GroupSpec } from '../../lib/spec/dag';
import type { JobHandlers } from '../../lib/spec/deploy/jobs';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import { RUN_FIELDS, RUN_OBJECTS, type RunField } from '../../lib/spec/values/expression';
import type { Handler } from '../function/task-function';
import { at, checkId, flag, knownOnly } from '../synthesis/checks';
import { checkCallback } from './conditions/reads';
import { RUN_OPTIONS, runOptionsIn, setTaskDefaults } from './defaults';
import { ContainerTask, type ContainerTaskProps } from './tasks/container-task';
import {
  Branch,
  type BranchProps,
  Gate,
  type GateOptions,
  type GateProps,
  Join,
  LatestOnly,
} from './tasks/deciding-tasks';
import { FunctionTask, type FunctionTaskProps, type ResultOf } from './tasks/function-task';
import { type JobDefinition, type JobOptions, type JobOutput, JobTask } from './tasks/job-task';
import { Trigger, type TriggerProps, WaitFor, type WaitForProps } from './tasks/other-dag-tasks';
import {
  type Compiler,
  type GraphOptions,
  type OwnSpec,
  parentOf,
  pathIn,
  setParent,
  Task,
  type TaskOptions,
} from './tasks/task';
import { WaitForObject, type WaitForObjectProps } from './tasks/wait-for-object';
import {
  Approval,
  type ApprovalProps,
  Callback,
  type CallbackProps,
  Wait,
  type WaitProps,
} from './tasks/waiting-tasks';
import { type AnyInput, checked, ownReference, type Ref, type Reference, type Resolved } from './values/references';
import type { AssetUpdate, PreviousSuccess } from './values/run-objects';

/** `ds` is the logical date in the DAG's time zone, as `2026-12-31`. Times are ISO, in UTC. */
export type RunReferences = { readonly [Field in RunField]: Ref<string> } & {
  /** The asset updates that the run waited for or was started by. */
  readonly assetUpdates: Ref<AssetUpdate[]>;
  /** The latest run with an earlier logical date that succeeded. The first run has none, so use `orElse`. */
  readonly previousSuccess: Ref<PreviousSuccess>;
};

/** A literal list, or a reference to one. */
export type List = Reference<readonly unknown[]> | readonly AnyInput[];
export type ItemOf<L extends List> = Resolved<L> extends readonly (infer Item)[] ? Item : never;

export interface MapOptions {
  /**
   * How many items may be in progress at once.
   * @default - as many as the DAG's `maxActiveTasksPerRun` allows
   */
  readonly concurrency?: number;
}

export interface MappedTaskProps<Output> extends ContainerTaskProps<Output>, MapOptions {
  /** @default - the item itself */
  readonly itemName?: AnyInput;
}

export type MappedFunctionProps<H extends Handler, Output> = FunctionTaskProps<H, Output> &
  Pick<MappedTaskProps<Output>, 'concurrency' | 'itemName'>;

export interface MappedGroupOptions<Item> extends TaskOptions, MapOptions {
  /** @default - the item itself */
  readonly itemName?: (item: Ref<Item>) => AnyInput;
}

export interface SectionOptions {
  /**
   * Whether the ids of its tasks start with its own, as in `staging.orders`.
   * @default true
   */
  readonly prefixIds?: boolean;
}

export type MappedJobOptions<Item> = JobOptions & Pick<MappedGroupOptions<Item>, 'concurrency' | 'itemName'>;

/** What a group's body may return as the group's output. */
// biome-ignore lint/suspicious/noConfusingVoidType: a body that returns nothing has the type void.
type Returned = AnyInput | void;

const runs = new WeakMap<object, RunReferences>();

/** Each field is a getter, so that the code which reads it is known. */
function runReferences(dag: object): RunReferences {
  const fields = [...RUN_FIELDS, ...RUN_OBJECTS].map((field) => {
    const get = (): unknown =>
      checked({ callee: get, frames: 1, name: field, kind: 'field' }, ownReference(dag, { op: 'run', field }));
    return [field, { get, enumerable: true }];
  });
  return Object.defineProperties({} as RunReferences, Object.fromEntries(fields));
}

/** Where tasks are defined: a DAG, a section, or the inside of a group. */
export class TaskScope extends Construct {
  /** The run that a task belongs to. */
  get run(): RunReferences {
    const { dag } = parentOf(this, '');
    const fields = runs.get(dag) ?? runReferences(dag);
    runs.set(dag, fields);
    return fields;
  }

  /** Runs a command in a container. */
  task<Output = never>(id: string, props?: ContainerTaskProps<Output>): Task<Output> {
    return new ContainerTask(this, id, props);
  }

  /** Runs a container for each item of a list. Its output is those of the items that succeeded, in order. */
  map<L extends List, Output = never>(
    id: string,
    list: L,
    define: (item: Ref<ItemOf<L>>, index: Ref<number>) => MappedTaskProps<Output>,
  ): Task<Output[]> {
    checkCallback(TaskScope.prototype.map, 'map', 0);
    const { concurrency, itemName, ...props } = define(...this.itemOf<ItemOf<L>>(id));
    const task: Task = new ContainerTask(this, id, props);
    task._mapping = { over: list, concurrency, itemName };
    return task as Task<Output[]>;
  }

  /** Calls a Lambda function, which starts far sooner than a container. */
  invoke<H extends Handler, Output = ResultOf<H>>(id: string, props: FunctionTaskProps<H, Output>): Task<Output> {
    return new FunctionTask(this, id, props);
  }

  /** Calls a Lambda function for each item of a list. Its output is those of the items that succeeded, in order. */
  mapInvoke<L extends List, H extends Handler, Output = ResultOf<H>>(
    id: string,
    list: L,
    define: (item: Ref<ItemOf<L>>, index: Ref<number>) => MappedFunctionProps<H, Output>,
  ): Task<Output[]> {
    checkCallback(TaskScope.prototype.mapInvoke, 'mapInvoke', 0);
    const { concurrency, itemName, ...props } = define(...this.itemOf<ItemOf<L>>(id));
    const task: Task = new FunctionTask(this, id, props as FunctionTaskProps<Handler, unknown>);
    task._mapping = { over: list, concurrency, itemName };
    return task as Task<Output[]>;
  }

  /** Starts a job on another service, waits for it with no container, and ends as it does. */
  job<J extends JobHandlers, Output = JobOutput<J>>(
    id: string,
    job: JobDefinition<J, Output>,
    options?: JobOptions,
  ): JobTask<J, Output> {
    return new JobTask(this, id, job, options);
  }

  /** Runs a job for each item of a list. Its output is those of the items that succeeded, in order. */
  mapJob<L extends List, J extends JobHandlers, Output = JobOutput<J>>(
    id: string,
    list: L,
    define: (item: Ref<ItemOf<L>>, index: Ref<number>) => JobDefinition<J, Output>,
    { concurrency, itemName, ...options }: MappedJobOptions<ItemOf<L>> = {},
  ): JobTask<J, Output[]> {
    checkCallback(TaskScope.prototype.mapJob, 'mapJob', 0);
    const [item, index] = this.itemOf<ItemOf<L>>(id);
    const task: JobTask<J, unknown> = new JobTask(this, id, define(item, index), options);
    task._mapping = { over: list, concurrency, itemName: itemName?.(item) };
    return task as JobTask<J, Output[]>;
  }

  /** Several tasks that behave as one. What `body` returns is the group's output. */
  group<Result extends Returned>(
    id: string,
    body: (group: TaskScope) => Result,
    options?: TaskOptions,
  ): Task<Resolved<Result>> {
    return new Group(this, id, options ?? {}, body);
  }

  /** Runs a group for each item of a list. Each item moves on, and branches, by itself. */
  mapGroup<L extends List, Result extends Returned>(
    id: string,
    list: L,
    body: (group: TaskScope, item: Ref<ItemOf<L>>, index: Ref<number>) => Result,
    { concurrency, itemName, ...options }: MappedGroupOptions<ItemOf<L>> = {},
  ): Task<Resolved<Result>[]> {
    checkCallback(TaskScope.prototype.mapGroup, 'mapGroup', 1);
    const [item, index] = this.itemOf<ItemOf<L>>(id);
    const group: Task = new Group(this, id, options, (inside) => body(inside, item, index));
    group._mapping = { over: list, concurrency, itemName: itemName?.(item) };
    return group as Task<Resolved<Result>[]>;
  }

  /** A folder in the graph, with no meaning for the run. Asking again for the same id gives the same section. */
  section(id: string, options?: SectionOptions): Section {
    const existing = this.node.tryFindChild(`${id} section`);
    return existing instanceof Section && !options ? existing : new Section(this, id, options);
  }

  /** Chooses which tasks run next, by conditions or by a name that a task gave. */
  branch(id: string, props: BranchProps): Task<never> {
    return new Branch(this, id, props);
  }

  /** Skips everything after it unless its condition holds. */
  gate(id: string, props: GateProps): Task<never> {
    return new Gate(this, id, props);
  }

  /** Skips the tasks directly after it in a run whose slot is no longer the latest. */
  latestOnly(id: string, options?: GateOptions): Task<never> {
    return new LatestOnly(this, id, options);
  }

  /** Does nothing, once its trigger rule is met. */
  join(id: string, options?: GraphOptions): Task<never> {
    return new Join(this, id, options);
  }

  /** Waits for a duration, or until a time. */
  wait(id: string, props: WaitProps): Task<never> {
    return new Wait(this, id, props);
  }

  /** Waits for an object in S3, with no container. */
  waitForObject(id: string, props: WaitForObjectProps): Task<never> {
    return new WaitForObject(this, id, props);
  }

  /** Waits for a person. */
  approval<Output = never>(id: string, props?: ApprovalProps<Output>): Task<Output> {
    return new Approval(this, id, props);
  }

  /** Waits for another system to call the API. */
  callback<Output = never>(id: string, props?: CallbackProps<Output>): Task<Output> {
    return new Callback(this, id, props);
  }

  /** Starts a run of another DAG, and can wait for its result. */
  trigger(id: string, props: TriggerProps): Task<{ runId: string }> {
    return new Trigger(this, id, props);
  }

  /** Waits for another DAG's run, or one task of it, to succeed. */
  waitFor(id: string, props: WaitForProps): Task<never> {
    return new WaitFor(this, id, props);
  }

  private itemOf<Item>(id: string): [item: Ref<Item>, index: Ref<number>] {
    const parent = parentOf(this, id);
    const map = pathIn(parent, id);
    return [ownReference(parent.dag, { op: 'item', map }), ownReference(parent.dag, { op: 'index', map })];
  }
}

/** A folder in the graph. Its tasks are ordinary members of their DAG or group, so edges cross it freely. */
export class Section extends TaskScope {
  /** Its full path, as a task's. */
  readonly id: string;

  constructor(scope: Construct, id: string, options: SectionOptions = {}) {
    const parent = parentOf(scope, id);
    const path = pathIn(parent, checkId(id, `section in DAG "${parent.dag.id}"`));
    const where = `DAG "${parent.dag.id}", section "${path}"`;
    if (scope.node.tryFindChild(`${id} section`))
      throw new DefinitionError(`${where}: it exists already. Give its options only where it is first named.`);
    super(scope, `${id} section`);
    this.id = path;
    const sections = [...(parent.sections ?? []), path];
    if (sections.length > LIMITS.groupNesting)
      throw new DefinitionError(`${where}: sections can nest ${LIMITS.groupNesting} deep. Flatten some.`);
    const prefixed = at(where, () => {
      knownOnly(options, ['prefixIds']);
      return flag('prefixIds', options.prefixIds ?? true);
    });
    setParent(this, { ...parent, sections, prefix: prefixed ? `${path}.` : parent.prefix });
  }

  /** The tasks and groups defined in it so far, including those in inner sections. */
  get tasks(): Task[] {
    const { group } = parentOf(this, '');
    return this.node
      .findAll()
      .filter((inside): inside is Task => inside instanceof Task && inside._parent.group === group);
  }
}

/**
 * Several tasks that behave as one. Extend it to publish a step of your own.
 * Its edges and trigger rule are its own; options such as `retries` are defaults for the tasks inside.
 */
export class Group<Output = never> extends Task<Output> {
  private readonly result: unknown;

  constructor(scope: Construct, id: string, options: TaskOptions, body: (group: TaskScope) => Returned) {
    super(scope, id, options, RUN_OPTIONS);
    if (typeof body !== 'function')
      throw new DefinitionError(`${this._where}: a group needs a function that defines its tasks.`);
    if (this.node.scopes.filter((around) => around instanceof Group).length > LIMITS.groupNesting) {
      throw new DefinitionError(`${this._where}: groups can nest ${LIMITS.groupNesting} deep. Flatten some.`);
    }
    const inside = new TaskScope(this, 'Its tasks');
    for (const parent of [this, inside])
      setParent(parent, { ...this._parent, group: this, prefix: `${this.id}.`, sections: undefined });
    setTaskDefaults(this, runOptionsIn(options));
    this.result = body(inside);
  }

  /** @internal */
  override _hasOutput(): boolean {
    return this.result !== undefined;
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<GroupSpec> {
    if (this.result instanceof Task) {
      throw new ValueError(`its body returns the task "${this.result.id}". Return that task's output, or nothing.`);
    }
    return {
      type: 'group',
      output: this.result === undefined ? undefined : compiler.expression(this.result, 'inside'),
    };
  }
}
