import type { PutItemInput } from '@aws-sdk/client-dynamodb';
import { notesWrite } from '../../lib/agent/aws/notes';
import { pack, unpack } from '../../lib/agent/packing';
import { type AgentPorts, type StepResult, serve } from '../../lib/agent/serve';
import type { AgentEvent, AgentResult, Bell, Notes, Step, WorkCall, WorkReply } from '../../lib/engine/fleet/protocol';
import { UNREACHABLE_EXIT_CODE } from '../../lib/spec/deploy/agent';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import type { TaskState } from '../aws/stand-in/ecs-shapes';
import type { Container, FargateOptions } from './fargate';
import { latencyOf } from './latency';

export const TASK_ROLE = 'arn:aws:iam::123456789012:role/leeward/test/Tools';

/** How an agent reaches Leeward. */
export interface AgentNetwork {
  invoke(event: AgentEvent): Promise<AgentResult>;
  readBell(bell: Bell): string | undefined;
  putItem(input: Omit<PutItemInput, 'TableName'>): void;
  /** The least that an agent sleeps. Random seeds would otherwise spend most of their time reading bells. */
  readonly shortestSleepMs: number;
}

export interface AgentHost {
  begin(step: Pick<Container, 'attempt' | 'command'>): Container;
  end(step: Container): void;
  exit(exitCode: number): void;
  reclaim(): void;
}

const NEVER = new Promise<never>(() => {});

/** One container that runs the agent's real loop, with steps, a network and a platform that are played. */
export class SimulatedAgent {
  /** When it last had a step, or else started. */
  busyAt: number;
  /** Whether it has been made to stand still, which excuses it for being idle. */
  wasFrozen = false;
  private readonly termination = new AbortController();
  private step: Container | undefined;
  private isDead = false;
  private frozenUntil = 0;
  private revision = 0;

  constructor(
    private readonly name: string,
    private readonly task: TaskState,
    private readonly host: AgentHost,
    private readonly options: FargateOptions,
  ) {
    const { clock, network } = options;
    this.busyAt = clock.now();
    const ports: AgentPorts = {
      now: () => clock.now(),
      sleep: (ms, until) => this.pause(Math.max(ms, network.shortestSleepMs), until),
      call: (call) => this.call(call),
      isRinging: async (bell) => {
        await this.pause(latencyOf('GetItem'));
        if (this.happens(options.weather.throttle)) throw new Error('Injected: Rate exceeded');
        return network.readBell(bell)?.includes(bell.name) ?? true;
      },
      note: (name, notes) => this.note(name, notes),
      run: (step) => this.run(step),
      terminated: this.termination.signal,
      warn: () => {},
    };
    void this.pause(1)
      .then(() => serve(ports))
      .then((reason) => this.die(reason === undefined ? UNREACHABLE_EXIT_CODE : 0));
  }

  /** SIGTERM, and SIGKILL two minutes later. A host that stands still delivers neither until it goes on. */
  terminate(): void {
    const { clock } = this.options;
    clock.after(Math.max(100, this.frozenUntil - clock.now() - 1), () => {
      this.termination.abort();
      clock.after(2 * MINUTE, () => this.die(137));
    });
  }

  die(exitCode: number): void {
    if (this.isDead) return;
    this.isDead = true;
    this.endStep();
    this.host.exit(exitCode);
  }

  private endStep(): void {
    if (!this.step) return;
    this.host.end(this.step);
    this.step = undefined;
    this.busyAt = this.options.clock.now();
  }

  private happens(likelihood: number): boolean {
    return likelihood > 0 && this.options.chance.fraction() < likelihood;
  }

  /** Once the container is dead, nothing that it waits for ever happens. */
  private async pause(ms: number, until?: AbortSignal): Promise<void> {
    if (!until?.aborted)
      await new Promise<void>((resolve) => {
        const done = () => {
          until?.removeEventListener('abort', done);
          resolve();
        };
        until?.addEventListener('abort', done);
        this.options.clock.after(ms, done);
      });
    if (this.isDead) await NEVER;
  }

  /** What can befall a container between any two things that it does. */
  private async mishap(): Promise<void> {
    const { chance, weather, clock } = this.options;
    if (!this.happens(weather.platform / 5)) return;
    const kind = chance.below(3);
    if (kind === 0) this.die(chance.pick([0, 137]));
    else if (kind === 1) this.host.reclaim();
    else if (!this.step) {
      this.wasFrozen = true;
      this.frozenUntil = clock.now() + chance.pick([MINUTE, 5 * MINUTE, 50 * MINUTE]);
    }
    await this.pause(Math.max(0, this.frozenUntil - clock.now()));
  }

  private async call(call: WorkCall): Promise<WorkReply> {
    const { clock, chance, weather, network } = this.options;
    const role = (this.task.overrides?.taskRoleArn ?? TASK_ROLE).split('/').at(-1);
    const taskId = this.task.taskArn.split('/').at(-1);
    const identity = { arn: `arn:aws:sts::123456789012:assumed-role/${role}/${taskId}`, userId: `AROA:${taskId}` };
    const event = { container: this.name, identity, call: pack(call) };
    await this.mishap();
    // A request that the agent has given up on can still arrive, long after its repeat.
    if (this.happens(weather.repeat / 3))
      clock.after(chance.below(chance.pick([200, 5 * SECOND, 3 * MINUTE])), () =>
        network.invoke(event).catch(() => {}),
      );
    await this.pause(latencyOf('Invoke') / 2);
    const result = await network.invoke(event).finally(() => this.pause(latencyOf('Invoke') / 2));
    await this.mishap();
    if (this.happens(weather.loseReply * 3)) throw new Error('Injected: the reply was lost');
    const reply = unpack(result.reply) as WorkReply;
    if (reply.type === 'steps' && reply.steps.every(({ notes }) => notes) && this.happens(weather.platform / 2)) {
      // It comes back with a batch after it was given up, and has a moment before it hears that it is to stop.
      this.wasFrozen = true;
      this.frozenUntil = clock.now() + 2 * HOUR + SECOND;
      await this.pause(2 * HOUR);
    }
    return reply;
  }

  private async note(name: string, notes: Notes): Promise<void> {
    const { clock, chance, weather, network } = this.options;
    if (!name.endsWith(`:${this.task.taskArn.split('/').at(-1)}`)) throw new Error('AccessDeniedException');
    const input = notesWrite(name, ++this.revision, notes);
    const Item = { ...input.Item, body: { B: Buffer.from(input.Item.body.B, 'base64') } };
    const put = async () => network.putItem({ ...input, Item });
    await this.mishap();
    await this.pause(latencyOf('PutItem') / 2);
    if (this.happens(weather.throttle)) {
      // A request that timed out can still arrive, after later ones.
      if (chance.oneIn(2)) clock.after(chance.below(5 * SECOND), () => this.isDead || put().catch(() => {}));
      throw new Error('Injected: no reply');
    }
    await put().finally(() => this.pause(latencyOf('PutItem') / 2));
    await this.mishap();
    if (this.happens(weather.loseReply)) throw new Error('Injected: the reply was lost');
  }

  private async run({ request, timeoutMs = Infinity }: Step): Promise<StepResult> {
    const { clock, chance, behave } = this.options;
    const { signal } = this.termination;
    const startedAt = clock.now();
    this.step = this.host.begin({ attempt: request.attempt, command: request.command });
    const { exitCode = 0, skip, output, takes, fault } = behave(this.step);
    const duration = takes?.toMilliseconds() ?? chance.below(chance.pick([20, 20, 3 * SECOND, MINUTE]));
    const half = Math.floor(Math.min(duration, timeoutMs) / 2);
    await this.pause(half, signal);
    await this.mishap();
    await this.pause(Math.min(duration, timeoutMs) - half, signal);
    if (signal.aborted) await this.pause(chance.below(5 * SECOND));
    this.endStep();
    const at = clock.now();
    if (signal.aborted) return { startedAt, exit: { cause: 'stopped', exitCode: 0, at } };
    if (duration > timeoutMs) return { startedAt, exit: { cause: 'timeout', exitCode: 143, at } };
    if (fault) return { startedAt, exit: { cause: fault, at } };
    const json = JSON.stringify(output ?? null);
    const marker = output !== undefined && request.environment.LEEWARD_OUTPUT;
    const result = request.python && !skip && exitCode === 0 ? { returned: json } : undefined;
    const exit = { cause: 'exited', exitCode: skip ? 99 : exitCode, result, at } as const;
    return { startedAt, exit, outputLines: marker ? [`${marker} ${json}`] : [] };
  }
}
