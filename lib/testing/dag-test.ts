import type { Duration } from 'aws-cdk-lib';
import type { Dag } from '../../cdk/dag/dag';
import type { Task } from '../../cdk/dag/tasks/task';
import { readAll } from '../client/pages';
import { isWork } from '../engine/kinds/table';
import type { LaunchRequest } from '../engine/launch';
import { graphOf } from '../engine/run/graph';
import { splitInstanceId } from '../engine/run/states/instance';
import type { Pause } from '../runtime/commands/pauses';
import type { RepairOptions } from '../runtime/commands/refresh';
import type { Trigger } from '../runtime/commands/triggers';
import type { GivenDates } from '../runtime/queries/assets';
import type { BackfillRequest } from '../runtime/queries/backfill-plan';
import type { DateRange, RangeRequest } from '../runtime/queries/repairs/range';
import type { PartitionCalendar } from '../runtime/views/assets';
import type { RepairStarted } from '../runtime/views/repairs';
import type { WhyView } from '../runtime/views/runs';
import type { DagSpec, WorkSpec } from '../spec/dag';
import { parseTime } from '../spec/schedule/dates';
import { slotsDueAfter } from '../spec/schedule/timetable';
import { iso } from '../spec/time';
import type { Json } from '../spec/values/json';
import type { SentAlert } from './alerts';
import { compileDags } from './compile';
import { fillIn } from './example-value';
import { checkStub, type Launch, type Stub } from './stub-runner';
import { type RunOutcome, TESTER, TestRun } from './test-run';
import { World } from './world';

export interface DagTestOptions {
  /**
   * Where the fake clock starts. With no offset, it is read in the DAG's time zone.
   * @default '2030-01-01T00:00:00Z'
   */
  readonly now?: string;
  /**
   * Whether schedules and assets start runs. `startPaused` is ignored either way.
   * @default false
   */
  readonly schedules?: boolean;
  /** Other DAGs that it triggers or waits for. */
  readonly others?: readonly Dag[];
  /**
   * Whether a task whose stub gives no output gets one that is made up from its schema.
   * @default false
   */
  readonly fillOutputs?: boolean;
  /** Values for `variable()`, by key. */
  readonly variables?: Readonly<Record<string, Json>>;
  /** The orchestrator's limit on runs across all DAGs. */
  readonly maxActiveRuns?: number;
  /** The orchestrator's limit on function tasks. Here there is none by default. */
  readonly maxActiveFunctions?: number;
  /** How long the orchestrator keeps runs that have ended. */
  readonly historyRetention?: Duration;
}

/** One result for every try, one for each try in turn with the last repeating, or a function of the launch. */
export type Stubbing = Stub | readonly Stub[] | ((launch: Launch) => Stub | readonly Stub[]);

interface OnDag {
  /** The id of one of `others`. By default, the DAG under test. */
  readonly dag?: string;
}

type Repairing = Pick<RepairOptions, 'dryRun' | 'ifPreview' | 'concurrency'>;

/** Runs a DAG on the production engine, with a fake clock and stubbed containers. It calls nothing outside the process. */
export class DagTest {
  private readonly world: World;
  private readonly stubs = new Map<string, Stubbing>();
  private specs: readonly DagSpec[] = [];
  private readonly dagId: string;
  private readonly fillOutputs: boolean;
  private readonly unsetVariables: [key: string, value: Json][];
  private register: (() => Promise<void>) | undefined;

  constructor(
    dag: Dag,
    options: DagTestOptions = {},
    /** @internal Lets the smoke test and Leeward's own tests change what the DAG runs on. */
    WorldClass = World,
  ) {
    const { now = '2030-01-01T00:00:00Z', schedules = false, others = [], fillOutputs = false } = options;
    const { variables = {}, maxActiveRuns, maxActiveFunctions, historyRetention } = options;
    this.dagId = dag.id;
    this.fillOutputs = fillOutputs;
    this.unsetVariables = Object.entries(variables);
    this.compile([dag, ...others]);
    this.world = new WorldClass(
      parseTime(now, this.spec.timezone),
      { schedules, maxActiveRuns, maxActiveFunctions, retentionMs: historyRetention?.toMilliseconds() },
      (launch, request) => this.stubFor(launch, request),
    );
  }

  /** The direct upstreams of each task, including those that outputs and branches add. */
  get upstream(): Record<string, string[]> {
    return Object.fromEntries(this.spec.tasks.map(({ id, after }) => [id, [...after].sort()]));
  }

  /** Every container started so far, in any run. */
  get launches(): readonly Launch[] {
    return this.world.runner.launches;
  }

  /** What `alertTo` has sent so far. A count of alerts with one cause follows the first of them by five minutes. */
  get alerts(): readonly SentAlert[] {
    return this.world.alerts.sent;
  }

  get now(): Date {
    return new Date(this.world.clock.now());
  }

  /** When its next scheduled runs start, as ISO times in UTC. */
  nextRuns(count: number): string[] {
    const { schedule, timezone } = this.spec;
    return slotsDueAfter(schedule, timezone, this.world.clock.now(), count).map(({ runAfter }) => iso(runAfter));
  }

  /** Sets what a task does. A stub for an instance, such as `report[2]`, overrides the one for its task. */
  stub(task: string | Task, stubbing: Stubbing): this {
    const id = typeof task === 'string' ? task : task.id;
    if (!this.specs.some((spec) => workIn(spec, splitInstanceId(id).task))) {
      const known = this.specs.flatMap(({ tasks }) => tasks.filter(isWork).map((work) => work.id));
      const choices = known.slice(0, 30).join(', ');
      throw new Error(`There is no container, function or job task "${id}" to stub. Choose from: ${choices}.`);
    }
    this.stubs.set(id, stubbing);
    return this;
  }

  /** Changes a variable, as an operator would. Tries that are created from now on see it. */
  async setVariable(key: string, value: Json): Promise<void> {
    await this.ready();
    await this.world.runtime.setVariable(key, { value }, TESTER);
  }

  /** Triggers a run and moves time on until it ends. */
  async run(trigger?: Pick<Trigger, 'params' | 'logicalDate'>): Promise<RunOutcome> {
    return (await this.start(trigger)).finish();
  }

  /** Triggers a run, and leaves time where it is. */
  async start(options: Pick<Trigger, 'params' | 'logicalDate'> & OnDag = {}): Promise<TestRun> {
    const { dag = this.dagId, ...trigger } = options;
    await this.ready();
    const { runId } = await this.world.runtime.trigger(dag, trigger, TESTER);
    await this.advance();
    return new TestRun(this.world, { dagId: dag, runId });
  }

  /** Pauses a DAG. With `holdsTasks`, runs in progress start no more tasks. `until` is read as `now` is. */
  async pause(options: OnDag & Omit<Pause, 'until'> & { readonly until?: string } = {}): Promise<void> {
    const { dag = this.dagId, until, ...pause } = options;
    await this.ready();
    const end = until === undefined ? undefined : parseTime(until, this.spec.timezone);
    await this.world.runtime.pause(dag, { ...pause, until: end }, TESTER);
    await this.advance();
  }

  async resume({ dag = this.dagId }: OnDag = {}): Promise<void> {
    await this.ready();
    await this.world.runtime.resume(dag, TESTER);
    await this.advance();
  }

  /** Starts a backfill, and leaves time where it is. */
  async backfill({ dag = this.dagId, ...request }: Omit<BackfillRequest, 'idempotencyKey'> & OnDag): Promise<void> {
    await this.ready();
    await this.world.runtime.backfill(dag, request, TESTER);
    await this.advance();
  }

  /** Reports an update from another system. Dates with no offset are in UTC. */
  async updateAsset(asset: string, dates: GivenDates = {}): Promise<void> {
    await this.advance();
    await this.world.runtime.updateAsset(asset, TESTER, dates);
    await this.advance();
  }

  /** The runs that have stale results, by DAG and then by date. */
  async staleRuns(): Promise<TestRun[]> {
    await this.advance();
    const runs = await readAll((after) => this.world.runtime.staleRuns({ after, limit: 1000 }));
    return runs.map(({ dagId, runId }) => new TestRun(this.world, { dagId, runId }));
  }

  /** Starts to rerun all that is stale, in every DAG or in one, and leaves time where it is. */
  async refresh(options: Repairing & { readonly dag?: string } = {}): Promise<RepairStarted> {
    const { dag: dagId, ...request } = options;
    return this.repair(() => this.world.runtime.refresh({ ...request, dagId }, TESTER));
  }

  /** Starts to clear tasks in each run of a range of dates, and leaves time where it is. */
  async clearRange({ dag = this.dagId, ...request }: RangeRequest & Repairing & OnDag): Promise<RepairStarted> {
    return this.repair(() => this.world.runtime.clearRange(dag, request, TESTER));
  }

  /** Starts to write an asset's missing partitions, and those that they need, and leaves time where it is. */
  async backfillAsset(asset: string, request: DateRange & Repairing): Promise<RepairStarted> {
    return this.repair(() => this.world.runtime.backfillAsset(asset, request, TESTER));
  }

  /** The page of an asset's calendar that holds a date. By default, that of the latest data. */
  async partitions(asset: string, date?: string): Promise<PartitionCalendar> {
    await this.advance();
    return this.world.runtime.partitions(asset, { date });
  }

  /** Why a DAG is not running, as `leeward why` says it. A run has a `why` of its own. */
  async why({ dag = this.dagId }: OnDag = {}): Promise<WhyView> {
    await this.advance();
    return this.world.runtime.why(dag);
  }

  /** Moves time on, and lets everything happen that falls due. */
  async advance(duration?: Duration): Promise<void> {
    await this.ready();
    await this.world.runUntil(this.world.clock.now() + (duration?.toMilliseconds() ?? 0));
  }

  /** A DAG's runs so far, by logical date. */
  async runs(dagId = this.dagId): Promise<TestRun[]> {
    await this.ready();
    const runs = await readAll((after) => this.world.runtime.runs({ dagId, after, limit: 1000 }));
    return runs.map(({ runId }) => new TestRun(this.world, { dagId, runId })).reverse();
  }

  /** Replaces the DAGs, as a deploy would. Runs in progress keep their version. */
  async deploy(dag: Dag, ...others: readonly Dag[]): Promise<void> {
    await this.ready();
    this.compile([dag, ...others]);
    await this.advance();
  }

  private async repair(start: () => Promise<RepairStarted>): Promise<RepairStarted> {
    await this.advance();
    const started = await start();
    await this.advance();
    return started;
  }

  private get spec(): DagSpec {
    const spec = this.specs.find(({ id }) => id === this.dagId);
    if (!spec) throw new Error(`DAG "${this.dagId}" is no longer deployed.`);
    return spec;
  }

  private compile(dags: readonly Dag[]): void {
    const { manifest, bindings } = compileDags(dags);
    this.specs = manifest.dags.map((spec) => ({ ...spec, startPaused: false }));
    this.register = () => {
      this.world.alerts.follow(dags);
      return this.world.deploy({ ...manifest, dags: this.specs }, bindings);
    };
  }

  private async ready(): Promise<void> {
    const { register } = this;
    this.register = undefined;
    await register?.();
    for (const [key, value] of this.unsetVariables.splice(0)) await this.setVariable(key, value);
  }

  private stubFor(launch: Launch, request: LaunchRequest): Stub {
    const stubbing = this.stubs.get(launch.instance) ?? this.stubs.get(launch.task);
    const spec = this.specOf(launch);
    // Many a Python function or job returns nothing, so one with no schema needs no stub.
    const mayReturnNone = (launch.python || spec?.type === 'job') && Object.keys(spec?.output ?? {}).length === 0;
    if (stubbing === undefined && request.hasOutput && !mayReturnNone && !this.fillOutputs) {
      throw new Error(
        `Task "${launch.task}" declares an output, so the test must give one: stub('${launch.task}', { output: ... }), or set fillOutputs.`,
      );
    }
    const stubs = [typeof stubbing === 'function' ? stubbing(launch) : (stubbing ?? [])].flat();
    const stub = checkStub(stubs[Math.min(launch.tryNumber, stubs.length) - 1] ?? {}, launch);
    const succeeds =
      !(stub.exitCode || stub.fault || stub.skip || stub.notReady) && (stub.throws ?? stub.fails) === undefined;
    if (this.fillOutputs && request.hasOutput && succeeds && !('output' in stub))
      return { ...stub, output: this.outputFor(launch) };
    return stub.notReady && launch.input === undefined ? { exitCode: this.notReadyCodeOf(launch), ...stub } : stub;
  }

  private specOf({ dagId, task }: Launch): WorkSpec | undefined {
    return workIn(
      this.specs.find(({ id }) => id === dagId),
      task,
    );
  }

  private outputFor(launch: Launch): Json {
    return fillIn(this.specOf(launch)?.output ?? {}, `output of "${launch.task}"`, 'Stub the task with an output.');
  }

  private notReadyCodeOf(launch: Launch): number | undefined {
    const spec = this.specOf(launch);
    if (spec?.type === 'container' && spec.sensor) return spec.sensor.notReadyExitCodes[0];
    throw new Error(`Task "${launch.task}" is no sensor, so it cannot be not ready. Stub it with { exitCode: 1 }.`);
  }
}

function workIn(spec: DagSpec | undefined, id: string): WorkSpec | undefined {
  const task = spec && graphOf(spec).byId.get(id)?.spec;
  return task && isWork(task) ? task : undefined;
}
