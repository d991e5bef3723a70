import type { AttributeValue } from '@aws-sdk/client-dynamodb';
import { toItem } from '../../../lib/aws/store/dynamo-items';
import type { AttemptRecord } from '../../../lib/engine/attempt/record';
import type { DagRecord } from '../../../lib/engine/dag/record';
import type { RunRecord } from '../../../lib/engine/run/record';
import { splitInstanceId } from '../../../lib/engine/run/states/instance';
import { storedIn } from '../../../lib/runtime/store/stored';
import type { DagSpec, WorkSpec } from '../../../lib/spec/dag';
import { NOTES } from '../../../lib/spec/deploy/agent';
import type { Manifest } from '../../../lib/spec/deploy/manifest';
import { MINUTE } from '../../../lib/spec/time';
import type { Cloud } from '../cloud';
import type { Execution } from '../fargate';
import { HoldReferee } from './holds';
import { JobReferee } from './jobs';
import { brokenBySensor } from './sensors';
import { TeardownReferee } from './teardowns';

const nameOf = ({ dagId, runId, instance }: Execution['attempt']) => `${dagId} ${runId} ${instance}`;

/** Checks the design's promises from outside, mostly by what Fargate and Lambda see. */
export class Referee {
  readonly broken: string[] = [];
  private readonly launched = new Set<string>();
  private readonly running = new Map<string, RunRecord>();
  private readonly stopped = new Set<string>();
  private readonly images = new Map<string, string>();
  private readonly served = new Map<unknown, string>();
  private readonly holds = new HoldReferee((holds, promise) => this.check(holds, promise));
  readonly jobs = new JobReferee((holds, promise) => this.check(holds, promise));
  readonly teardowns = new TeardownReferee((holds, promise) => this.check(holds, promise));
  /** Runs that a repair or a backfill may move to another version. */
  readonly mayUpgrade = new Set<string>();

  constructor(
    private readonly manifest: Manifest,
    private readonly maxActiveRuns: number | undefined,
    private readonly maxActiveFunctions = Infinity,
  ) {}

  check(holds: boolean, promise: string): void {
    if (!holds) this.broken.push(promise);
  }

  onLaunch(execution: Execution, alive: readonly Execution[]): void {
    const { attempt, revision } = execution;
    const id = `${nameOf(attempt)} try ${attempt.tryNumber}`;
    this.check(!this.launched.has(id), `Two ${this.task(execution).type}s for ${id}`);
    this.launched.add(id);
    const others = alive.filter((other) => other !== execution);
    this.check(
      !others.some((other) => nameOf(other.attempt) === nameOf(attempt)),
      `${id} began before its last container stopped`,
    );

    const dag = this.dag(attempt.dagId);
    const ofDag = alive.filter((other) => other.attempt.dagId === dag.id);
    this.check(ofDag.length <= (dag.maxActiveTasks ?? Infinity), `${id} went over maxActiveTasks`);
    this.check(
      ofDag.filter((other) => other.attempt.runId === attempt.runId).length <= dag.maxActiveTasksPerRun,
      `${id} went over maxActiveTasksPerRun`,
    );
    const used = alive.reduce((sum, other) => sum + (this.task(other).pool?.slots ?? 0), 0);
    this.check(used <= (this.manifest.pools.shared ?? 0), `${id} went over its pool`);
    const functions = alive.filter((other) => this.task(other).type === 'function');
    this.check(functions.length <= this.maxActiveFunctions, `${id} went over maxActiveFunctions`);

    const counted = alive
      .map((other) => `${other.attempt.dagId} ${other.attempt.runId}`)
      .filter((name) => !this.stopped.has(name));
    this.check(new Set(counted).size <= (this.maxActiveRuns ?? Infinity), `${id} went over the overall limit on runs`);

    const run = `${attempt.dagId} ${attempt.runId}`;
    this.check(
      this.mayUpgrade.has(attempt.dagId) || (this.images.get(run) ?? revision) === revision,
      `${id} changed image within its run`,
    );
    this.images.set(run, revision);
    if ('task' in execution) {
      const served = `${run} ${revision}`;
      this.check((this.served.get(execution.task) ?? served) === served, `${id} ran in another run's container`);
      this.served.set(execution.task, served);
      this.check(
        !others.some((other) => 'task' in other && other.task === execution.task),
        `${id} ran beside another step`,
      );
    }
  }

  /** Its idle timeout, the wait for steps that it was started ahead of, and an agent's patience are all within this. */
  onAgentGone(idleMs: number): void {
    this.check(idleMs < 6 * MINUTE, `A warm container outlived its use by ${idleMs} ms`);
  }

  onWrite(row: Record<string, AttributeValue> | undefined, alive: ReadonlySet<Execution>, now: number): void {
    if (row?.sk?.S === 'dag') this.holds.onDag(storedIn(toItem(row)).record as DagRecord, now);
    if (row?.sk?.S?.startsWith('attempt/') && this.holds.isHolding)
      this.holds.onAttempt(storedIn(toItem(row)).record as AttemptRecord);
    if (!row?.pk?.S?.startsWith('runs/')) return;
    const run = storedIn<'run'>(toItem(row)).record;
    // A date that a repair passes over has only an answer to send.
    if (!run) return;
    this.holds.onRun(run);
    this.teardowns.onRun(run, this.dag(run.id.dagId));
    const name = `${run.id.dagId} ${run.id.runId}`;
    const { maxActiveTasksPerRun, limitsOnlyContainers } = this.dag(run.id.dagId);
    const inFlight = run.states.palette.reduce(
      (sum, [one, count]) => sum + (one.inFlight && !one.deferrable ? count : 0),
      0,
    );
    this.check(
      limitsOnlyContainers || inFlight <= maxActiveTasksPerRun,
      `${name} started more than maxActiveTasksPerRun`,
    );
    const left =
      run.endedAt !== undefined && [...alive].some(({ attempt }) => `${attempt.dagId} ${attempt.runId}` === name);
    this.check(!left, `${name} ended before its last container stopped`);
    // A run that is stopping is let through, for its teardowns.
    if (run.stopping) this.stopped.add(name);
    if (run.state !== 'running' || run.stopping) return void this.running.delete(name);
    this.running.set(name, run);
    const own = [...this.running.values()].filter(
      ({ id, backfillId }) => id.dagId === run.id.dagId && backfillId === undefined,
    );
    this.check(own.length <= this.dag(run.id.dagId).maxActiveRuns, `${name} went over maxActiveRuns`);
  }

  onWriteWithJobs(row: Record<string, AttributeValue> | undefined, { lambda, brokenCalls }: Cloud): void {
    if (!row?.sk?.S?.startsWith('attempt/')) return;
    const attempt = storedIn(toItem(row)).record as AttemptRecord;
    this.jobs.onAttempt(attempt, lambda.jobService);
    this.jobs.followCalls(attempt, brokenCalls);
  }

  /** Checks that nothing is left over, and gives the attempts. */
  atRest(cloud: Cloud): AttemptRecord[] {
    const attempts: AttemptRecord[] = [];
    for (const { attempt } of cloud.alive) this.check(false, `The container of ${nameOf(attempt)} was leaked`);
    this.check(cloud.fargate.agents.size === 0, 'A warm container was leaked');
    for (const item of cloud.table.all().map(toItem)) {
      const where = `${item.partition} ${item.sort}`;
      if (item.partition.startsWith(NOTES.partitionPrefix)) {
        this.check(item.summary !== undefined, `${where} was neither deleted nor closed`);
        continue;
      }
      const { address, record, outbox = [] } = storedIn(item);
      // A crash can leave a waiter's row that its pool never heard of. It holds nothing, and goes when a line next forms.
      if (item.sort.startsWith('waiter/')) continue;
      this.check(outbox.length === 0, `${where} still owes ${JSON.stringify(outbox)}`);
      if (!record) continue;
      if (address.kind === 'pool')
        this.check('holders' in record && record.holders.length === 0, `${where} leaked a slot`);
      if (address.kind === 'launchQueue' || address.kind === 'fleet') this.check(false, `${where} never emptied`);
      if (address.kind === 'backfill' || address.kind === 'repair')
        this.check('endedAt' in record, `${where} never ended`);
      if (address.kind !== 'attempt') continue;
      this.check('ending' in record, `${where} never ended`);
      const attempt = record as AttemptRecord;
      this.check(attempt.ending?.cause !== 'internal', `${where}: ${attempt.ending?.message}`);
      this.broken.push(...brokenBySensor(attempt, this.task({ attempt: attempt.id })));
      attempts.push(attempt);
    }
    const losses = attempts.flatMap(({ execution, exit }) =>
      execution?.agent && ['lost', 'stopped', 'spot_reclaim'].includes(exit?.cause ?? '') ? execution.handle : [],
    );
    this.check(new Set(losses).size === losses.length, 'A warm container took more than one step with it');
    return attempts;
  }

  private dag(id: string): DagSpec {
    return this.manifest.dags.find((dag) => dag.id === id) as DagSpec;
  }

  private task({ attempt }: Pick<Execution, 'attempt'>): WorkSpec {
    const { task } = splitInstanceId(attempt.instance);
    return this.dag(attempt.dagId).tasks.find(({ id }) => id === task) as WorkSpec;
  }
}
