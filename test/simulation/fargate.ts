import type { Stub } from 'leeward/testing';
import { type AttemptId, attemptIdFrom } from '../../lib/engine/launch';
import { AGENT_VARIABLES } from '../../lib/spec/deploy/agent';
import type { FakeClock } from '../../lib/testing/fake-clock';
import { EcsModel } from '../aws/stand-in/ecs-model';
import type { TaskEvent, TaskState } from '../aws/stand-in/ecs-shapes';
import { LogsModel } from '../aws/stand-in/logs-model';
import { Rate } from '../aws/stand-in/rate';
import { ServiceError } from '../aws/stand-in/service-error';
import { type AgentNetwork, SimulatedAgent } from './agents';
import type { Chance } from './random-dag';
import type { Weather } from './weather';

export const CLUSTER = 'arn:aws:ecs:us-east-1:123456789012:cluster/workflows';
export const LOG_GROUP = 'tasks';

/** A container, or one call of a function. */
export interface Execution {
  readonly attempt: AttemptId;
  readonly command: readonly string[];
  /** Which deploy its code came from. */
  readonly revision: string;
}

/** A container of one attempt's own, or one step in a container that runs the agent. */
export interface Container extends Execution {
  readonly task: TaskState;
  /** From its launch until its command has ended, or it has failed to start. */
  alive: boolean;
}

export interface FargateOptions {
  readonly clock: FakeClock;
  readonly chance: Chance;
  readonly weather: Weather;
  readonly network: AgentNetwork;
  readonly emit: (event: TaskEvent) => void;
  readonly behave: (execution: Execution) => Stub;
  readonly onLaunch: (execution: Execution) => void;
  /** How long every container takes to start. By default it varies as on Fargate. */
  readonly startMs?: number;
  /** Told how long an agent's container had been without a step when it went. */
  readonly onAgentGone?: (idleMs: number) => void;
}

const LAUNCH_FAULTS = [
  'lose reply',
  { failure: 'Capacity is unavailable at this time. Please try again later or in a different availability zone' },
  { error: new ServiceError('ThrottlingException', 'Rate exceeded') },
  { error: new ServiceError('ServerException', 'Service Unavailable.', 500) },
  {
    error: new ServiceError(
      'InvalidParameterException',
      'Error retrieving security group information: Request limit exceeded.',
    ),
  },
] as const;

/** Plays containers on the ECS and Logs models, with Fargate's usual delays and its known ways of failing. */
export class Fargate {
  readonly ecs: EcsModel;
  readonly logs: LogsModel;
  readonly containers: Container[] = [];
  readonly alive = new Set<Container>();
  /** The containers that run the agent, from their launch until they have gone. */
  readonly agents = new Map<TaskState, SimulatedAgent | undefined>();
  /** What ECR Public allows an account's tasks. */
  readonly publicPulls = new Rate(10, 10);
  refusals = 0;
  losesEvents = false;
  /** How many of the next tasks stay PENDING until they are stopped. */
  stuck = 0;
  private readonly denied = new Set<string>();
  private readonly byTask = new Map<TaskState, Container>();

  constructor(private readonly options: FargateOptions) {
    const { clock, chance, weather, emit } = options;
    const now = () => clock.now();
    this.ecs = new EcsModel({
      now,
      emit: (event) => this.losesEvents || emit(event),
      vcpuQuota: weather.vcpuQuota,
    });
    this.logs = new LogsModel({
      now,
      delayMs: 5000,
      throttled: () => chance.fraction() < weather.throttle,
      emptyPage: () => chance.fraction() < weather.throttle,
    });
    this.ecs.clusters.add(CLUSTER);
    this.ecs.subnets.add('subnet-1');
    this.ecs.host = {
      launched: (task) => this.launched(task),
      stopping: (task) => {
        const agent = this.agents.get(task);
        if (agent) agent.terminate();
        // A stopped command often exits with 0.
        else this.later(1, 30, () => this.exit(task, chance.pick([0, 143, 137])));
      },
    };
  }

  runTask(input: Parameters<EcsModel['runTask']>[0]): object {
    const { chance, weather } = this.options;
    if (this.denied.has(input.clientToken))
      throw new ServiceError('AccessDeniedException', 'It is not authorized to perform: ecs:RunTask');
    if (chance.fraction() < weather.platform) this.ecs.faults.push(chance.pick(LAUNCH_FAULTS));
    const before = this.ecs.tasks.size;
    try {
      const reply = this.ecs.runTask(input);
      if (this.ecs.tasks.size === before || weather.deny === 0 || chance.fraction() >= weather.deny) return reply;
      this.denied.add(input.clientToken);
      throw new ServiceError('ServerException', 'Service Unavailable.', 500);
    } finally {
      if (this.ecs.tasks.size === before) this.refusals++;
    }
  }

  private later(least: number, most: number, action: () => void): void {
    this.options.clock.after(least * 1000 + this.options.chance.below((most - least) * 1000), action);
  }

  private begin(task: TaskState, work: Pick<Container, 'attempt' | 'command'>): Container {
    const revision = String(task.containers[0]?.image).split(':').at(-1) ?? '';
    const container = { ...work, task, revision, alive: true };
    this.containers.push(container);
    this.alive.add(container);
    this.options.onLaunch(container);
    return container;
  }

  private end(container: Container): void {
    container.alive = false;
    this.alive.delete(container);
  }

  private startUp(task: TaskState, onStart: () => void): void {
    const { chance, weather, startMs } = this.options;
    const start = () => {
      if (task.desiredStatus === 'STOPPED') return;
      const luck = chance.fraction();
      if (luck < weather.platform / 3) {
        this.ecs.failToStart(task, 'Timeout waiting for network interface provisioning to complete.');
        return this.gone(task);
      }
      // ECS puts no limit on how long a task stays PENDING (aws/containers-roadmap#1070).
      if (luck < weather.platform / 2 || this.stuck-- > 0) return;
      if (!this.pullImages(task)) return this.gone(task);
      this.ecs.start(task);
      onStart();
    };
    if (startMs === undefined) this.later(20, 54, start);
    else this.options.clock.after(startMs, start);
  }

  private launchAgent(task: TaskState, name: string): void {
    const host = {
      begin: (step: Pick<Container, 'attempt' | 'command'>) => this.begin(task, step),
      end: (step: Container) => this.end(step),
      exit: (exitCode: number) => this.exit(task, exitCode),
      reclaim: () => {
        if (task.capacityProviderName === 'FARGATE_SPOT' && task.desiredStatus !== 'STOPPED')
          this.ecs.interrupt(task, 'SpotInterruption', 'Your Spot Task was interrupted.');
      },
    };
    this.agents.set(task, undefined);
    this.startUp(task, () => this.agents.set(task, new SimulatedAgent(name, task, host, this.options)));
  }

  private launched(task: TaskState): void {
    const { command = [], environment = [] } = task.overrides?.containerOverrides?.[0] ?? {};
    const variables = Object.fromEntries(environment.map(({ name, value }) => [name, value]));
    const agentName = variables[AGENT_VARIABLES.container];
    if (agentName) this.launchAgent(task, agentName);
    else this.launchCommand(task, command, variables);
  }

  private launchCommand(
    task: TaskState,
    command: readonly string[],
    variables: Record<string, string | undefined>,
  ): void {
    const { chance, weather, behave } = this.options;
    const container = this.begin(task, { attempt: attemptIdFrom(variables) as AttemptId, command });
    this.byTask.set(task, container);

    this.startUp(task, () => {
      const mode = variables.LEEWARD_OUTPUT ? 'blocking' : 'non-blocking';
      const log = this.logs.open(LOG_GROUP, `task/main/${task.taskArn.split('/').at(-1)}`, mode);
      const { exitCode = 0, skip, output, takes } = behave(container);
      if (task.capacityProviderName === 'FARGATE_SPOT' && chance.fraction() < weather.platform * 3) {
        return this.ecs.interrupt(task, 'SpotInterruption', 'Your Spot Task was interrupted.');
      }
      this.options.clock.after(takes?.toMilliseconds() ?? chance.below(60_000), () => {
        if (task.desiredStatus === 'STOPPED') return;
        if (output !== undefined && variables.LEEWARD_OUTPUT)
          log.write(`${variables.LEEWARD_OUTPUT} ${JSON.stringify(output)}`);
        this.exit(task, skip ? 99 : exitCode);
      });
    });
  }

  /** A pull that is throttled fails the task. Fargate may try it again first, but does not promise to. */
  private pullImages(task: TaskState): boolean {
    try {
      for (const { image } of task.containers)
        if (image?.startsWith('public.ecr.aws/')) this.publicPulls.spend(this.options.clock.now());
      return true;
    } catch {
      this.ecs.failToStart(task, 'CannotPullContainerError: 429 Too Many Requests: toomanyrequests: Rate exceeded');
      return false;
    }
  }

  private exit(task: TaskState, exitCode: number): void {
    if (!this.byTask.get(task)?.alive && !this.agents.has(task)) return;
    if (task.startedAt === undefined) this.ecs.failToStart(task, 'Task stopped by user');
    else this.ecs.exit(task, 'main', exitCode);
    this.gone(task);
  }

  private gone(task: TaskState): void {
    const [container, agent] = [this.byTask.get(task), this.agents.get(task)];
    if (container) this.end(container);
    if (agent && !agent.wasFrozen) this.options.onAgentGone?.(this.options.clock.now() - agent.busyAt);
    this.agents.delete(task);
    this.later(13, 24, () => this.ecs.finish(task));
  }
}
