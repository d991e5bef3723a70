import { type Expression, partsOf } from '../../lib/spec/values/expression';
import type { JsonObject } from '../../lib/spec/values/json';
import type { Dag } from '../dag/dag';
import { Pool } from '../dag/pool';
import { type LaunchOptions, PythonCommand } from '../dag/python-command';
import { Group, TaskScope } from '../dag/scope';
import { type GraphOptions, parentOf, setParent, type Task } from '../dag/tasks/task';
import { referenceTo } from '../dag/values/references';
import { digest } from '../synthesis/digest';
import type { DescribedAsset, DescribedGroup, DescribedTask, OperatorStep } from './description';
import type { AirflowGraph } from './graph';
import { edgesOfGroup } from './mapped-groups';
import { addOnOtherDag, awaitedBy } from './other-dags';
import type { Report } from './report';
import { addWait, OperatorTask, runOptionsOf } from './steps';

/** What the DAGs of one folder share. */
export interface Folder {
  readonly launch: LaunchOptions;
  readonly hasSmtp: boolean;
  assetName(asset: DescribedAsset): string;
  graphOf(dagId: string): AirflowGraph | undefined;
}

/** Adds the tasks of one described DAG to its construct. */
export class TaskTranslation {
  /** By the id of a task or a mapped group. */
  private readonly made = new Map<string, Task>();
  private readonly mappedOver: ReadonlySet<string>;

  constructor(
    private readonly dag: Dag,
    private readonly file: string,
    private readonly graph: AirflowGraph,
    private readonly folder: Folder,
    private readonly report: Report,
  ) {
    const parts = [...graph.dag.tasks, ...graph.dag.groups].flatMap(({ size }) => (size ? [...partsOf(size)] : []));
    this.mappedOver = new Set(
      parts.flatMap((part) => (part.op === 'field' && part.of.op === 'output' ? part.of.task : [])),
    );
  }

  addAll(): void {
    const { graph } = this;
    const { tasks, groups, hasCallbacks } = graph.dag;
    const mapped = new Map(
      groups.filter(({ size }) => size).map((group) => [group, edgesOfGroup(group, graph, this.report)]),
    );
    const addMembers = (scope: TaskScope, id: string | undefined): void => {
      for (const task of tasks) if (task.group === id) this.made.set(task.id, this.addTask(scope, task));
      for (const group of groups.filter((each) => each.group === id && graph.tasksIn(each.id).length > 0)) {
        const [around, name] = placeFor(scope, group.id);
        const edges = mapped.get(group);
        if (edges)
          this.addMappedGroup(around, name, group, edges.triggerRule, (inside) => addMembers(inside, group.id));
        else addMembers(around.section(name, { prefixIds: group.prefixIds }), group.id);
      }
    };
    addMembers(this.dag, undefined);

    for (const task of tasks) {
      const group = graph.mappedGroupOf(task);
      for (const before of graph.upstream(task)) {
        const [from, to] =
          graph.mappedGroupOf(before) === group ? [before.id, task.id] : [this.outermost(before), this.outermost(task)];
        this.madeFor(to).runAfter(this.madeFor(from));
      }
    }
    if (hasCallbacks) this.addCallbacks();
  }

  private madeFor(id: string): Task {
    return this.made.get(id) as Task;
  }

  private outermost(task: DescribedTask): string {
    return (this.graph.mappedGroupOf(task) ?? task).id;
  }

  private step(name: string, kwargs: JsonObject = {}): PythonCommand {
    const { file, dag, folder } = this;
    return new PythonCommand(`leeward_airflow.step:${name}`, { file, dag_id: dag.id, ...kwargs }, folder.launch);
  }

  private assetNames(assets: readonly DescribedAsset[]): string[] | undefined {
    return assets.length > 0 ? assets.map(this.folder.assetName) : undefined;
  }

  private addTask(within: TaskScope, task: DescribedTask): Task {
    const { graph } = this;
    const { size, triggerRule, role, docs, operator, owner } = task;
    const [scope, id] = placeFor(within, task.id);
    const group = graph.mappedGroupOf(task);
    const isLastOfGroup =
      task.counts && !graph.downstream(task).some((next) => next.counts && graph.mappedGroupOf(next) === group);
    const options: GraphOptions = {
      triggerRule,
      role,
      docs,
      kind: operator,
      owner: owner === graph.dag.owner ? undefined : owner,
      failsRun: group ? isLastOfGroup : graph.failsRun(task),
      dependsOnPast: !group && task.dependsOnPast,
      reads: this.assetNames(task.reads),
      writes: group ? undefined : this.assetNames(task.writes),
    };
    if ((group || size) && task.writes.length > 0)
      this.report.differ(
        'Its outlets are updated once, when the whole map has succeeded, and not for each item.',
        task,
      );

    const made = this.addStep(scope, id, task, options);
    if (size) mapOver(made, size, [task]);
    return made;
  }

  private addStep(scope: TaskScope, id: string, task: DescribedTask, options: GraphOptions): Task {
    const { step } = task;
    const command = (name: string, kwargs?: JsonObject) => this.step(name, { task_id: task.id, ...kwargs });
    switch (step.type) {
      case 'operator': {
        if (step.needsSmtp && !this.folder.hasSmtp)
          this.report.differ(
            'email is sent only if its container has the connection smtp_default. List it there, or use an alert.',
            task,
          );
        const order = { ...this.poolForLimit(task, step), priority: this.graph.priorityOf(task, step) };
        const props = { ...options, ...runOptionsOf(step), ...order, command: command('run') };
        return new OperatorTask(scope, id, props, { skips: step.skips, isMappedOver: this.mappedOver.has(task.id) });
      }
      case 'wait':
        return addWait(scope, id, step, options);
      case 'trigger': {
        const typed = this.folder.graphOf(step.dag)?.dag.typedParams;
        return addOnOtherDag(scope, id, step, options, (name) => command(name, typed && { typed: [...typed] }));
      }
      case 'waitFor': {
        const tasks = awaitedBy(task, step, this.folder.graphOf(step.dag), this.report);
        return addOnOtherDag(scope, id, { ...step, tasks }, options, command);
      }
      default:
        return scope[step.type](id, options);
    }
  }

  /** A limit across runs is a pool of the task's own. */
  private poolForLimit(task: DescribedTask, { pool }: OperatorStep): { pool?: Pool } {
    const { limitInDag } = task;
    if (limitInDag === undefined || this.graph.dag.maxActiveRuns === 1) return {};
    if (pool !== undefined) {
      this.report.refuse(
        'A task cannot have both a pool and max_active_tis_per_dag. Keep one, or set max_active_runs=1.',
        task,
      );
      return {};
    }
    const name = `${this.dag.id}.${task.id}`;
    const props = { orchestrator: this.dag.orchestrator, slots: limitInDag };
    return { pool: new Pool(this.dag, `${name.slice(0, 90)}-${digest(name).slice(0, 6)}`, props) };
  }

  private addMappedGroup(
    scope: TaskScope,
    id: string,
    group: DescribedGroup,
    triggerRule: GraphOptions['triggerRule'],
    body: (inside: TaskScope) => void,
  ): void {
    const members = this.graph.tasksIn(group.id);
    const failsRun = members.some((task) => this.graph.failsRun(task));
    const writes = this.assetNames(members.flatMap((task) => task.writes));
    const made = new Group(scope, id, { triggerRule, failsRun, writes }, body);
    this.made.set(group.id, made);
    if (group.size) mapOver(made, group.size, members);
  }

  /** It is a teardown so that no short circuit skips it. */
  private addCallbacks(): void {
    const { graph, made } = this;
    let id = 'dag_callback';
    while (made.has(id)) id += '_';
    const last = graph.dag.tasks.filter((task) => graph.downstream(task).length === 0);
    this.dag.task(id, {
      command: this.step('dag_callback'),
      after: last.map((task) => this.madeFor(this.outermost(task))),
      role: 'teardown',
      triggerRule: 'all_done',
      failsRun: false,
      retries: 0,
      docs: "Runs the DAG's `on_success_callback` or `on_failure_callback`.",
    });
  }
}

/** An item is only its index. Airflow's runner finds the item's arguments from that. */
function mapOver(task: Task, size: Expression, limited: readonly DescribedTask[]): void {
  const limits = limited.flatMap(({ limitInRun = [], limitInDag = [] }) => [limitInRun, limitInDag].flat());
  task._mapping = {
    over: referenceTo({ op: 'call', fn: 'range', args: [size] }),
    itemName: referenceTo({ op: 'index', map: task.id }),
    concurrency: limits.length > 0 ? Math.min(...limits) : undefined,
  };
}

/** A scope, and an id within it, that give exactly this path. Airflow's ids need not start with their group's. */
function placeFor(scope: TaskScope, path: string): [scope: TaskScope, id: string] {
  const parent = parentOf(scope, path);
  const { prefix = '' } = parent;
  if (path.startsWith(prefix)) return [scope, path.slice(prefix.length)];
  const plain = new TaskScope(scope, `${path} unprefixed`);
  setParent(plain, { ...parent, prefix: '' });
  return [plain, path];
}
