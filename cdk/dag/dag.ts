import type { Duration } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type * as z from 'zod';
import type { AssetCondition, DagSpec, JsonSchema } from '../../lib/spec/dag';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import type { DagAccess } from '../../lib/spec/roles';
import { checkTimezone } from '../../lib/spec/schedule/timetable';
import type { Expression } from '../../lib/spec/values/expression';
import { applySchema } from '../../lib/spec/values/schema';
import { accessOf } from '../installation/access/roles';
import type { EventSubject } from '../installation/alerts/rules';
import { withRunEvents } from '../installation/alerts/run-events';
import type { IOrchestrator } from '../installation/orchestrator';
import { Registration } from '../registration/registration';
import {
  at,
  checkId,
  flag,
  knownOnly,
  listOf,
  milliseconds,
  optional,
  text,
  wholeNumber,
  wrong,
} from '../synthesis/checks';
import { assetCondition, checkIntervals, withStartsOn } from './assets';
import { compileTasks, defaultTasksPerRun } from './compile';
import { checkHandedOn } from './conditions/reads';
import { setTaskDefaults, type TaskDefaults } from './defaults';
import { addEventRule, type EventTrigger } from './event-rule';
import { consult, type DagChanges, policiesAround } from './policies';
import { SCHEDULE_PROPS, type ScheduleProps, scheduleOf } from './schedule';
import { toJsonSchema } from './schemas/zod-schema';
import { TaskScope } from './scope';
import { setParent, type TaskParent, type Uses } from './tasks/task';
import { ownReference, type Ref } from './values/references';

export interface DagProps<Params = unknown> extends ScheduleProps {
  readonly orchestrator: IOrchestrator;
  /**
   * An IANA name. The schedule, `run.ds` and dates with no offset are read in it.
   * @default 'UTC'
   */
  readonly timezone?: string;
  /**
   * A `z.object`. With a schedule, every field needs a default.
   * @default - it takes none
   */
  readonly params?: z.ZodType<Params>;
  /** Options for each task that does not set its own. */
  readonly defaults?: TaskDefaults;
  /** One line, for lists. */
  readonly description?: string;
  /** Markdown. */
  readonly docs?: string;
  readonly owner?: string;
  readonly tags?: readonly string[];
  /**
   * Keeps it to these roles and Admin. Nobody else sees it, its runs or its logs.
   * @default - every built-in role, and custom ones with `dags: 'all'`
   */
  readonly access?: Partial<DagAccess>;
  /**
   * Applies to the first deploy only. Later ones never pause or resume it.
   * @default false
   */
  readonly startPaused?: boolean;
  /**
   * Further runs wait their turn. A backfill has a limit of its own.
   * @default 16
   */
  readonly maxActiveRuns?: number;
  /**
   * Containers at once, across all of its runs.
   * @default - no limit
   */
  readonly maxActiveTasks?: number;
  /**
   * Containers at once in one run.
   * @default - 64, or the largest `concurrency` of a map or `warm.maxContainers` if that is more. Very short items that only queue for a warm container do not count.
   */
  readonly maxActiveTasksPerRun?: number;
  /**
   * For a whole run, from when it starts. Its tasks are stopped, and its teardowns still run.
   * @default - no limit
   */
  readonly timeout?: Duration;
  /**
   * How long after a run is due it should have succeeded. Missing that raises an event, even if no run was made.
   * @default - none
   */
  readonly deadline?: Duration;
  /**
   * An asset's name, `partitionsOf` one, a list that must all be met, or `allOf` and `anyOf`. With a schedule, each slot
   * waits for them.
   * @default - none
   */
  readonly assets?: AssetCondition | readonly AssetCondition[];
  /**
   * For a DAG with a schedule and assets. With `either`, no slot waits, and the assets start runs of their own.
   * @default 'both'
   */
  readonly startsOn?: 'both' | 'either';
  /**
   * Starts a run for each matching EventBridge event, with the whole event as its parameters.
   * @default - none
   */
  readonly event?: EventTrigger;
}

const PROPS = [
  'orchestrator',
  ...SCHEDULE_PROPS,
  'timezone',
  'params',
  'defaults',
  'description',
  'docs',
  'owner',
  'tags',
  'access',
  'startPaused',
  'maxActiveRuns',
  'maxActiveTasks',
  'maxActiveTasksPerRun',
  'timeout',
  'deadline',
  'assets',
  'startsOn',
  'event',
] as const satisfies readonly (keyof DagProps)[];

const FIXED_PROPS: readonly string[] = ['orchestrator', 'params', 'defaults', 'event'];

/** A graph of tasks, and when to run it. Its construct id is its DAG id. */
export class Dag<Params = unknown> extends withRunEvents(TaskScope) {
  readonly id: string;
  readonly orchestrator: IOrchestrator;
  private readonly parent: TaskParent;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: DagProps<Params>,
  ) {
    if (scope.node.tryFindChild(checkId(id, 'DAG')) instanceof Dag) {
      throw new DefinitionError(`DAG "${id}" is defined twice in ${scope.node.path}. Give one of them another id.`);
    }
    super(scope, id);
    this.id = id;
    at(`DAG "${id}"`, () => {
      knownOnly(props, PROPS);
      if (!props.orchestrator?.installationName)
        throw wrong('orchestrator', props.orchestrator, 'an Orchestrator, or one from Orchestrator.fromName');
    });
    this.orchestrator = props.orchestrator;
    this.parent = { dag: this, tasks: new Map() };
    setParent(this, this.parent);
    if (props.defaults) setTaskDefaults(this, props.defaults);
    const registration = Registration.of(this, props.orchestrator);
    registration.addDag({ id, node: this.node, compile: (bind) => this.compileForDeploy(bind) });
    // An event must not arrive before its DAG is registered.
    if (props.event) addEventRule(this, props.orchestrator, props.event)?.node.addDependency(registration);
  }

  /** The parameters of a run. */
  get params(): Ref<Params> {
    return ownReference(this, { op: 'params' });
  }

  /** @internal */
  get _eventSubject(): EventSubject {
    return { scope: this, orchestrator: this.orchestrator, dagId: this.id };
  }

  /**
   * The DAG as data. It creates nothing, so a unit test can use it without a synthesis.
   * @internal
   */
  _compile(bind: (expression: Expression) => Expression): { spec: DagSpec } & Uses {
    const where = `DAG "${this.id}"`;
    const changeable = PROPS.filter((name) => !FIXED_PROPS.includes(name));
    const props: DagProps = { ...this.props };
    for (const policy of policiesAround(this)) {
      Object.assign(
        props,
        at(where, () => consult<DagChanges>(policy, changeable, () => policy.dag?.({ ...props, id: this.id }))),
      );
    }
    const outline = at(where, () => outlineOf(this.id, props));
    const { tasks, refersTo, ...used } = compileTasks(this.parent, outline, bind);
    if (tasks.length === 0) throw new DefinitionError(`DAG "${this.id}" has no tasks. Add one with dag.task().`);
    const limit = props.maxActiveTasksPerRun === undefined && defaultTasksPerRun(tasks);
    const spec = { ...outline, refersTo, ...limit, tasks };
    at(where, () => checkIntervals(spec));
    checkHandedOn(this, spec);
    return { spec, ...used };
  }

  private compileForDeploy(bind: (expression: Expression) => Expression): { spec: DagSpec } & Uses {
    const { spec, uses, functions } = this._compile(bind);
    const check = (kind: string, { orchestrator, node }: Pick<Dag, 'orchestrator' | 'node'>) => {
      const [own, its] = [this.orchestrator.installationName, orchestrator.installationName];
      if (own === its) return;
      throw new DefinitionError(
        `DAG "${this.id}" belongs to installation "${own}", and its ${kind} "${node.path}" to "${its}". Give both the same orchestrator.`,
      );
    };
    for (const { container, variant, isWarm } of uses) {
      check('container', container);
      container._use(variant, isWarm);
    }
    for (const called of functions) check('function', called);
    return { spec, uses, functions };
  }
}

function outlineOf(id: string, props: DagProps): Omit<DagSpec, 'tasks'> {
  const timezone = text('timezone', props.timezone ?? 'UTC', 100);
  checkTimezone(timezone);
  const assets = optional(props.assets, assetCondition);
  const schedule = withStartsOn(scheduleOf(props, timezone), assets, props.startsOn);
  const limit = (name: string, value: number): number => wholeNumber(name, value, 1, LIMITS.poolSlots);
  return {
    id,
    description: optional(props.description, (given) => text('description', given, 300)),
    docs: optional(props.docs, (given) => text('docs', given, LIMITS.docsLength)),
    owner: optional(props.owner, (given) => text('owner', given, 100)),
    tags: [...new Set(listOf('tags', props.tags ?? [], 20).map((tag) => text('a tag', tag, 100)))],
    access: optional(props.access, (given) => accessOf(given, props.orchestrator)),
    timezone,
    schedule,
    assets,
    event: optional(props.event, (event) => {
      knownOnly(event, ['pattern', 'eventBus', 'identity']);
      return {
        identity: optional(event.identity, (paths) =>
          listOf('identity', paths, 10).map((path) => text('a path in identity', path, 200)),
        ),
      };
    }),
    deadlineMs: optional(props.deadline, (given) => milliseconds('deadline', given)),
    params: paramsOf(props),
    startPaused: flag('startPaused', props.startPaused ?? false),
    maxActiveRuns: limit('maxActiveRuns', props.maxActiveRuns ?? 16),
    maxActiveTasks: optional(props.maxActiveTasks, (given) => limit('maxActiveTasks', given)),
    maxActiveTasksPerRun: wholeNumber('maxActiveTasksPerRun', props.maxActiveTasksPerRun ?? 1, 1, LIMITS.mapItems),
    runTimeoutMs: optional(props.timeout, (given) => milliseconds('timeout', given)),
  };
}

function paramsOf({ params, event, schedule, assets }: DagProps): JsonSchema | undefined {
  if (params === undefined) return event && { type: 'object' };
  // An event has fields that its DAG does not care about. Anywhere else, an unknown name is a typo.
  const schema =
    typeof params === 'object' && params !== null && '_zod' in params
      ? toJsonSchema(params, { closed: !event })
      : undefined;
  if (schema?.type !== 'object') throw wrong('params', params, 'a z.object(...)');
  try {
    if (schedule !== undefined || assets !== undefined) applySchema(schema, {});
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    throw new ValueError(
      `a run that starts by itself has only the defaults of params, and they are not enough. ${error.message} Give it a default.`,
    );
  }
  return schema;
}
