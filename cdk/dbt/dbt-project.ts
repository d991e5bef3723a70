import { existsSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Annotations } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import { defaultsAround, layered, RUN_OPTIONS, type RunOptions, runOptionsIn, setTaskDefaults } from '../dag/defaults';
import { type PythonArguments, PythonCommand } from '../dag/python-command';
import { Section } from '../dag/scope';
import { ContainerTask } from '../dag/tasks/container-task';
import { containerIn } from '../dag/tasks/placement';
import { type GraphOptions, parentOf, type Task } from '../dag/tasks/task';
import { orElse } from '../dag/values/functions';
import type { AnyInput, Input, Reference } from '../dag/values/references';
import { at, flag, knownOnly, oneOf, optional, text, wrong } from '../synthesis/checks';
import { interpreterOf } from '../synthesis/python';
import type { Description } from './description';
import { type Step, stepsOf } from './graph';
import { Names } from './names';
import { describeProject, knownIn, packProject, variablesOf } from './reading';

export interface DbtProjectProps extends RunOptions, Pick<GraphOptions, 'after' | 'owner'> {
  /** The folder that holds `dbt_project.yml`, from the directory that the app runs in. */
  readonly folder: string;
  /**
   * As dbt's `--select`, such as `tag:daily +orders`.
   * @default - the project's default selector, or else everything
   */
  readonly select?: string;
  /**
   * As dbt's `--exclude`.
   * @default - nothing
   */
  readonly exclude?: string;
  /**
   * The name of one in `selectors.yml`, in place of `select` and `exclude`.
   * @default - none
   */
  readonly selector?: string;
  /** @default - the profile's own */
  readonly target?: string;
  /**
   * As dbt's `--vars`. A value that comes from a reference is unset at synthesis, so it must not change the graph.
   * @default - none
   */
  readonly vars?: Readonly<Record<string, AnyInput>> | Reference<object>;
  /** @default false */
  readonly fullRefresh?: Input<boolean>;
  /**
   * Whether the folder's `profiles.yml` travels with the project. It must read its secrets with `env_var()`.
   * @default false - the image has the profile
   */
  readonly packProfiles?: boolean;
  /**
   * Whether on-run-start and on-run-end hooks run once, or in each task. Only `eachTask` gives them `results`.
   * @default 'once'
   */
  readonly hooks?: 'once' | 'eachTask';
  /**
   * The interpreter whose dbt reads the project. The process runner runs the tasks with it too.
   * @default - `python3` on the PATH, which is that of the active virtual environment
   */
  readonly python?: string;
}

/** A dbt task's output has one of these for each node that it ran. */
export interface DbtResult {
  /** dbt's `unique_id`. */
  readonly id: string;
  /** `success`, or for a test `pass` or `warn`. */
  readonly status: string;
  /** The rows that a test found. */
  readonly failures: number | null;
  readonly rowsAffected: number | null;
}

type DbtTask = Task<DbtResult[]>;

const SELECTION = ['select', 'exclude', 'selector', 'target'] as const;
const PROPS = ['folder', ...SELECTION, 'vars', 'fullRefresh', 'packProfiles', 'hooks', 'python', 'after', 'owner'];

/** A section with a task for each model, seed and snapshot of a dbt project, and for their tests. */
export class DbtProject extends Section {
  private readonly where: string;
  private readonly steps = new Map<Step, DbtTask>();
  private readonly names: Names;

  constructor(scope: Construct, id: string, props: DbtProjectProps) {
    super(scope, id);
    this.where = `DAG "${parentOf(this, id).dag.id}", DbtProject "${this.id}"`;
    const { description, command } = at(this.where, () => this.read(props));
    this.names = new Names(description);
    const steps = stepsOf(description.nodes);
    if (steps.length === 0)
      throw new DefinitionError(`${this.where}: it selects nothing that runs. Try its selection with \`dbt ls\`.`);

    const { after, owner, hooks } = props;
    const common = { kind: 'dbt', owner };
    const start = this.task('run-start', {
      ...common,
      after,
      command: command('start', { outline: description.outline }),
    });
    for (const step of steps)
      this.add(step, { ...common, command: command('nodes', { ids: step.nodes.map((node) => node.id) }) });
    for (const [step, task] of this.steps)
      task.runAfter(...(step.after.size > 0 ? [...step.after].flatMap((each) => this.steps.get(each) ?? []) : [start]));
    if (description.endHooks.length === 0 || hooks === 'eachTask') return;
    const outputs = [...this.steps.values()].map((task) => orElse(task.output, null));
    this.task('run-end', {
      ...common,
      after: start,
      triggerRule: 'all_done_min_one_success',
      command: command('end', { outputs }),
    });
  }

  /** The task that builds a model, seed or snapshot. Name a version as `orders.v2`, and a package's as `package.orders`. */
  model(name: string): Task<DbtResult[]> {
    const built = [...this.steps].filter(([{ kind }]) => kind === 'build');
    const found = built.find(([{ subject }]) => this.names.of(subject) === name);
    if (found) return found[1];
    const choices = built.slice(0, 20).map(([{ subject }]) => this.names.of(subject));
    throw new DefinitionError(
      `${this.where}: it builds no "${name}". Choose from: ${choices.join(', ')}${built.length > 20 ? ', ...' : '.'}`,
    );
  }

  /** That task and those of every test that reads the model, for an `after`. */
  tested(name: string): Task[] {
    const model = this.model(name);
    const isTestOfIt = ({ kind, after }: Step) =>
      kind === 'test' && [...after].some((step) => this.steps.get(step) === model);
    return [model, ...[...this.steps].flatMap(([step, task]) => (isTestOfIt(step) ? task : []))];
  }

  private add(step: Step, props: GraphOptions & { command: PythonCommand }): void {
    const { names } = this;
    const room = LIMITS.groupNesting - (parentOf(this, '').sections?.length ?? 0);
    const section = names
      .sections(step, room)
      .reduce<Section>(
        (outer, id) => outer.section(id, outer.node.tryFindChild(`${id} section`) ? undefined : { prefixIds: false }),
        this,
      );
    const { kind, subject, nodes, completes } = step;
    const docs = kind === 'build' ? subject.docs : nodes.map(({ name }) => `- \`${name}\``).join('\n');
    const task = new ContainerTask<DbtResult[]>(section, names.task(step), {
      ...props,
      ...(kind === 'build' && { reads: names.reads(subject) }),
      // Another DAG starts on the model when one of its own children would under `dbt build`.
      ...(completes && { writes: [names.asset(subject)] }),
      docs: docs.slice(0, LIMITS.docsLength).toWellFormed() || undefined,
    });
    this.steps.set(step, task);
  }

  private read(props: DbtProjectProps): {
    description: Description;
    command: (name: string, kwargs: PythonArguments) => PythonCommand;
  } {
    knownOnly(props, [...PROPS, ...RUN_OPTIONS]);
    setTaskDefaults(this, runOptionsIn(props));
    const defaults = layered(defaultsAround(this));
    const env = variablesOf(containerIn(defaults), defaults.environment ?? {});
    const folder = folderOf(props.folder);
    const python = interpreterOf(props.python);
    const options = optionsOf(props);

    const known = { vars: knownIn(options.vars), fullRefresh: options.fullRefresh === true };
    const description = describeProject(folder, { ...options, ...known }, python, env);
    if (options.hooks === 'once' && description.endHooks.some((hook) => /\{[{%][^}]*\bresults\b/.test(hook)))
      throw new ValueError("an on-run-end hook reads `results`, which only each task has. Set hooks: 'eachTask'.");
    if (props.packProfiles === undefined && existsSync(join(folder, 'profiles.yml')))
      Annotations.of(this).addInfo('profiles.yml does not travel with the project, unless packProfiles is set.');

    const launch = {
      folder: packProject(folder, description, options.packProfiles),
      preload: { function: 'leeward_dbt.sharing:preload', arguments: {} },
      stopSignal: 'SIGINT',
      localInterpreter: python,
    } as const;
    const project = { ...options, digest: description.digest };
    return {
      description,
      command: (name, kwargs) => new PythonCommand(`leeward_dbt.step:${name}`, { project, ...kwargs }, launch),
    };
  }
}

function folderOf(given: string): string {
  const path = resolve(text('folder', given, 4096));
  if (existsSync(join(path, 'dbt_project.yml'))) return realpathSync(path);
  throw new ValueError(`there is no dbt_project.yml in ${path}. Give the folder that holds it.`);
}

/** What `python/leeward_dbt` turns into dbt's flags. */
function optionsOf(props: DbtProjectProps) {
  const { vars = {}, fullRefresh = false, packProfiles = false, hooks = 'once' } = props;
  if (typeof vars !== 'function' && (typeof vars !== 'object' || vars === null || Array.isArray(vars)))
    throw wrong('vars', vars, 'an object, such as { day: dag.run.ds }');
  if (props.selector !== undefined && (props.select ?? props.exclude) !== undefined)
    throw new ValueError('selector is set, so dbt would ignore select and exclude. Give one or the others.');
  const selection = SELECTION.flatMap((name) => {
    const value = optional(props[name], (given) => text(name, given, 100_000));
    if (value?.trim() === '') throw new ValueError(`${name} is empty. Give it a value, or leave it out.`);
    return value === undefined ? [] : [[name, value] as const];
  });
  return {
    ...Object.fromEntries(selection),
    vars,
    fullRefresh: typeof fullRefresh === 'function' ? fullRefresh : flag('fullRefresh', fullRefresh as boolean),
    packProfiles: flag('packProfiles', packProfiles),
    hooks: oneOf('hooks', hooks, ['once', 'eachTask']),
  };
}
