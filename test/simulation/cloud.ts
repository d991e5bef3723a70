import { setImmediate } from 'node:timers/promises';
import { NoSuchKey } from '@aws-sdk/client-s3';
import { AGENT_API_MEMORY_MIB } from '../../cdk/installation/functions/agent-api';
import { DEFAULT_SCHEDULERS } from '../../cdk/installation/functions/scheduler';
import { LambdaNotifier } from '../../lib/aws/alerts/lambda-notifier';
import { BusEvents } from '../../lib/aws/messaging/bus-events';
import { SqsBacklog } from '../../lib/aws/messaging/sqs-backlog';
import { SqsTimers } from '../../lib/aws/messaging/sqs-timers';
import { agentHandler } from '../../lib/aws/runners/agent/agent-handler';
import { StoredNotes } from '../../lib/aws/runners/agent/stored-notes';
import { EcsRunner } from '../../lib/aws/runners/fargate/ecs-runner';
import { FunctionCalls } from '../../lib/aws/runners/lambda/function-calls';
import { LambdaRunner } from '../../lib/aws/runners/lambda/lambda-runner';
import { TaskLogs } from '../../lib/aws/runners/task-logs';
import { type SchedulerEvent, schedulerHandler } from '../../lib/aws/scheduler-handler';
import { keyAttributes } from '../../lib/aws/store/dynamo-items';
import { DynamoStore } from '../../lib/aws/store/dynamo-store';
import { S3Blobs } from '../../lib/aws/store/s3-blobs';
import type { AgentEvent, AgentResult } from '../../lib/engine/fleet/protocol';
import type { Clock, Log, Ports } from '../../lib/runtime/ports';
import { createRuntime } from '../../lib/runtime/runtime';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { AGENT_VARIANT } from '../../lib/spec/deploy/agent';
import type { AlertMessage, Delivery } from '../../lib/spec/deploy/alerts';
import { FILE_HELPER_CONTAINER, type InstallationSettings } from '../../lib/spec/deploy/deployment';
import { MINUTE, SECOND } from '../../lib/spec/time';
import { FakeClock } from '../../lib/testing/fake-clock';
import { ServiceError } from '../aws/stand-in/service-error';
import { TASK_ROLE } from './agents';
import { isInjected, watchedInvoker } from './broken-calls';
import { DynamoModel, type DynamoOptions } from './dynamo-model';
import { CLUSTER, type Execution, Fargate, type FargateOptions, LOG_GROUP } from './fargate';
import { Lambda, type LambdaOptions, tooManyRequests } from './lambda';
import { latencyOf, Processor, serviceOf } from './latency';
import { Queue } from './queue';
import type { Chance } from './random-dag';
import { ThrottledTable } from './throttled-table';
import { happens, type Weather } from './weather';

export const START = Date.parse('2030-01-01T00:00:10Z');
const NETWORK = { subnets: ['subnet-1'], securityGroups: ['sg-1'], assignPublicIp: 'ENABLED' } as const;
const LAMBDA_TIMEOUT = MINUTE;
const INVOKER_TIMEOUT = 15 * MINUTE;
const AGENT_API = { timeoutMs: 29 * SECOND, memoryMiB: AGENT_API_MEMORY_MIB };
const MAX_TICK_AGE = MINUTE;
/** The SDK repeats a throttled call after a random pause of up to this long, which doubles each time. */
const SDK_PAUSE = 500;
/** The SDK's defaults, for the services whose rates are modelled. Leeward turns retries off for RunTask. */
const SDK_ATTEMPTS: Readonly<Record<string, number>> = { dynamodb: 4, ecs: 3, logs: 3 };

/** Hears of all that AWS would charge for, but for containers. */
export interface UsageListener {
  call(operation: string, input: object): void;
  /** An invocation of the scheduler or of the agents' function has ended. */
  invocation(memoryMiB: number, durationMs: number): void;
  /** A message has been put on the queue, by Leeward or by EventBridge. */
  message(body: string): void;
  log: Log;
}

export interface CloudOptions
  extends Pick<FargateOptions, 'behave' | 'onLaunch' | 'startMs' | 'onAgentGone'>,
    Pick<DynamoOptions, 'onWrite'>,
    Pick<LambdaOptions, 'lambdaConcurrency'> {
  readonly seed: number;
  readonly chance: Chance;
  readonly weather: Weather;
  readonly settings: InstallationSettings;
  readonly schedulerMemoryMiB?: number;
  /** Whether the table limits each key. A random seed is too small to come near that, and would only be slower. */
  readonly throttlesKeys?: boolean;
  readonly shortestAgentSleepMs?: number;
  readonly usage?: UsageListener;
  /** Whether injected faults explain an error in the logs that names none of them. */
  readonly explains?: (message: string, fields: Record<string, unknown>) => boolean;
  /** A rule of `alertTo`, and the function that it names. */
  readonly destination?: {
    readonly name: string;
    matches(type: string, detail: object): boolean;
    post(message: AlertMessage): Delivery;
  };
}

/** One Lambda execution environment. Once it has crashed, none of its calls ever returns. */
interface Environment {
  dead: boolean;
  onDeath: () => void;
  endsAt?: number;
  readonly processor: Processor;
  readonly runtime: Runtime;
  readonly handle: ReturnType<typeof schedulerHandler>;
  readonly invoker: ReturnType<typeof watchedInvoker>;
  readonly agentApi: ReturnType<typeof agentHandler>;
}

/**
 * An installation on models of the AWS services, on a fake clock. The production handler, runtime and adapters run
 * unchanged; the SDK's `send` is where they meet the models, and where delays, faults and crashes come in.
 */
export class Cloud {
  readonly clock: FakeClock;
  readonly table: DynamoModel & { readonly refused?: number };
  readonly fargate: Fargate;
  readonly lambda: Lambda;
  readonly queue: Queue;
  /** Errors in the logs that no injected fault explains. */
  readonly surprises: string[] = [];
  /** The holders of the leases of those calls of functions that an injected fault broke. */
  readonly brokenCalls = new Set<string>();
  readonly blobs = new Map<string, string>();
  /** While a function is down, its invocations fail at once. */
  readonly down = { scheduler: false, agentApi: false };
  private readonly warm: Environment[] = [];
  private readonly agentApis: Environment[] = [];
  private readonly chance: Chance;

  constructor(private readonly options: CloudOptions) {
    const { chance, onWrite } = options;
    this.chance = chance;
    this.clock = new FakeClock(START, String(options.seed));
    const table: DynamoOptions = {
      lag: (update) => (this.happens('lag') ? this.clock.after(chance.below(90 * SECOND), update) : update()),
      cutShort: () => this.happens('throttle'),
      onWrite,
    };
    this.table = options.throttlesKeys
      ? new ThrottledTable({ ...table, now: () => this.clock.now() })
      : new DynamoModel(table);
    this.fargate = new Fargate({
      ...options,
      clock: this.clock,
      network: {
        invoke: (event) => this.runAgentApi(event),
        readBell: (bell) => {
          const input = { Key: keyAttributes(bell) };
          options.usage?.call('GetItem', input);
          return this.table.GetItem(input).Item?.summary?.S;
        },
        putItem: (input) => {
          options.usage?.call('PutItem', input);
          this.table.PutItem(input as never);
        },
        shortestSleepMs: options.shortestAgentSleepMs ?? 0,
      },
      emit: (event) =>
        ['RUNNING', 'DEPROVISIONING', 'STOPPED'].includes(String(event.detail.lastStatus)) &&
        this.queue.send(JSON.stringify(event), 0),
    });
    this.lambda = new Lambda({ ...options, clock: this.clock, deliver: (event, done) => this.runInvoker(event, done) });
    this.queue = new Queue({
      ...options,
      clock: this.clock,
      lambda: this.lambda,
      onSend: (body) => options.usage?.message(body),
      deliver: (event, done) => this.invoke(event, done),
    });
  }

  get alive(): Execution[] {
    return [...this.fargate.alive, ...this.lambda.alive, ...this.lambda.jobService.alive];
  }

  /** Lets time pass, with a tick each minute, until nothing is left to happen or the limit is reached. */
  async runUntil(limit: number, isBusy: () => boolean = () => false): Promise<void> {
    let tick = Math.ceil(this.clock.now() / MINUTE) * MINUTE;
    for (;;) {
      await setImmediate();
      const next = this.clock.nextTimer();
      if (Math.min(next, tick) > limit) return this.clock.moveTo(limit);
      if (next <= tick) {
        void this.clock.takeTimer()?.();
        continue;
      }
      const wakeAt = [...this.table.waking].reduce((first, row) => Math.min(first, Number(row.wakeAt?.N)), Infinity);
      if (next === Infinity && wakeAt > limit && !isBusy()) return;
      this.clock.moveTo(tick);
      // A tick that would find nothing is left out, to save time.
      const ticks = wakeAt > tick + 3 * MINUTE ? 0 : this.happens('tick') ? this.chance.pick([0, 2]) : 1;
      for (let n = 0; n < ticks; n++)
        this.clock.after(this.chance.below(59 * SECOND), () =>
          this.lambda.whenFree(this.clock.now() + MAX_TICK_AGE, () => this.invoke({ sweep: true }, () => {})),
        );
      tick += MINUTE;
    }
  }

  /** Lets time pass while somebody operates the installation, and until all that follows from it is over. */
  async play(operate: () => Promise<void>, limit: number): Promise<void> {
    let isOperating = true;
    this.clock.after(0, () =>
      operate()
        .catch((error: Error) => void this.surprises.push(`A command failed: ${error.stack}`))
        .finally(() => {
          isOperating = false;
        }),
    );
    await this.runUntil(limit, () => isOperating);
  }

  wait(ms: number): Promise<void> {
    return new Promise((done) => this.clock.after(ms, () => done()));
  }

  /** Calls the API or the registrar as a careful caller does: again, until there is an answer. */
  async request<T>(command: (runtime: Runtime) => Promise<T>): Promise<T> {
    for (;;) {
      const environment = this.environment('client');
      const died = new Promise<never>((_, reject) => {
        environment.onDeath = () => reject(new Error('Injected crash'));
      });
      try {
        return await Promise.race([died, command(environment.runtime).finally(() => environment.runtime.settle())]);
      } catch (error) {
        if (!String(error).includes('Injected')) throw error;
        await this.wait(SECOND);
      }
    }
  }

  /** Reads as the API does, with no delay and no fault. */
  observer(): Runtime {
    return this.environment('observer').runtime;
  }

  private happens(fault: keyof Weather): boolean {
    return happens(this.options, fault);
  }

  private route({ DetailType, Detail }: { DetailType: string; Detail: string }): void {
    const { destination } = this.options;
    if (!destination?.matches(DetailType, JSON.parse(Detail))) return;
    const alertTo = { destination: destination.name, label: destination.name };
    // EventBridge delivers an event that it has accepted at least once.
    this.queue.send(
      JSON.stringify({ alertTo, event: { 'detail-type': DetailType, detail: JSON.parse(Detail) } }),
      0,
      false,
    );
  }

  private invokeFunction(input: { FunctionName: string; Payload: string }): unknown {
    const { destination } = this.options;
    if (input.FunctionName !== destination?.name) return this.lambda.invoke(input as never);
    const reply = JSON.stringify(destination.post(JSON.parse(input.Payload)));
    return { Payload: { transformToString: () => reply } };
  }

  /** Runs a scheduler on an execution that has been acquired. `done` gets the messages that failed, or undefined if the whole invocation did. */
  private invoke(event: SchedulerEvent, done: (failed: string[] | undefined) => void): void {
    if (this.down.scheduler) {
      this.lambda.release();
      done(undefined);
      return;
    }
    const environment = takeLiving(this.warm) ?? this.environment('scheduler');
    const began = this.clock.now();
    const endsAt = began + LAMBDA_TIMEOUT;
    let finished = false;
    const finish = (failed: string[] | undefined) => {
      if (finished) return;
      finished = true;
      this.options.usage?.invocation(environment.processor.memoryMiB, this.clock.now() - began);
      this.lambda.release();
      this.warm.push(environment);
      done(failed);
    };
    environment.onDeath = () => finish(undefined);
    environment.endsAt = endsAt;
    environment.processor.take('invocation', this.clock.now());
    environment.handle(event, { getRemainingTimeInMillis: () => endsAt - this.clock.now() }).then(
      ({ batchItemFailures }) => finish(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier)),
      (error) => {
        this.note('The handler threw', { error });
        finish(undefined);
      },
    );
  }

  private runInvoker(event: never, done: (failed: boolean) => void): void {
    const environment = this.environment('client');
    environment.onDeath = () => {
      environment.invoker.onCrash();
      done(true);
    };
    environment.endsAt = this.clock.now() + INVOKER_TIMEOUT;
    environment.invoker.invoke(event).then(
      () => done(false),
      (error) => {
        this.note('The invoker threw', { error });
        done(true);
      },
    );
  }

  runAgentApi(event: AgentEvent): Promise<AgentResult> {
    if (this.down.agentApi || this.happens('throttle') || !this.lambda.acquire())
      return Promise.reject(tooManyRequests());
    const environment = takeLiving(this.agentApis) ?? this.environment('agentApi', AGENT_API.memoryMiB);
    const began = this.clock.now();
    environment.endsAt = began + AGENT_API.timeoutMs;
    environment.processor.take('invocation', this.clock.now());
    return new Promise<AgentResult>((resolve, reject) => {
      environment.onDeath = () => reject(new Error('Injected crash'));
      environment.agentApi(event).then(resolve, (error) => {
        this.note("The agents' function threw", { error });
        reject(error);
      });
    }).finally(() => {
      this.options.usage?.invocation(AGENT_API.memoryMiB, this.clock.now() - began);
      this.lambda.release();
      this.agentApis.push(environment);
    });
  }

  private note(message: string, fields: Record<string, unknown>): void {
    const error = fields.error instanceof Error ? fields.error.stack : String(fields.error);
    if (!isInjected(error) && !this.options.explains?.(message, fields))
      this.surprises.push(`${message}: ${JSON.stringify({ ...fields, error })}`);
  }

  private environment(
    role: 'scheduler' | 'agentApi' | 'client' | 'observer',
    memoryMiB = this.options.schedulerMemoryMiB,
  ): Environment {
    const later = <T>(delayMs: number, action: () => T) =>
      new Promise<T>((resolve, reject) =>
        this.clock.after(delayMs, () => {
          const timedOut = this.clock.now() > (environment.endsAt ?? Infinity);
          if (timedOut && !environment.dead) this.surprises.push('An invocation ran out of time.');
          if (!environment.dead && (timedOut || this.happens('crash'))) {
            environment.dead = true;
            environment.onDeath();
          }
          try {
            if (!environment.dead) resolve(action());
          } catch (error) {
            reject(error);
          }
        }),
      );
    const processor = new Processor(memoryMiB ?? DEFAULT_SCHEDULERS.memoryMiB);
    const sdk = {
      send: async (command: { input: never }, attempt = 1): Promise<unknown> => {
        const operation = command.constructor.name.replace(/Command$/, '');
        const call = () => this.serve(operation, command.input);
        if (role === 'observer') return call();
        // Now and then a call is slow enough for whole invocations to come between two steps of another.
        const usual = latencyOf(operation);
        const spread = this.happens('delay') && this.chance.oneIn(10) ? 1500 : usual + 1;
        const delay = processor.take('call', this.clock.now()) + usual / 2 + this.chance.below(spread);
        return later(delay, () => {
          if (this.happens('throttle'))
            throw operation === 'Invoke'
              ? tooManyRequests()
              : Object.assign(new Error('Injected: Rate exceeded'), { name: 'ThrottlingException' });
          try {
            this.options.usage?.call(operation, command.input);
            const reply = call();
            if (this.happens('loseReply')) throw new Error('Injected: the reply was lost');
            return reply;
          } catch (error) {
            const isThrottled = error instanceof Error && error.name === 'ThrottlingException';
            if (!isThrottled || attempt >= (SDK_ATTEMPTS[serviceOf(operation)] ?? 1)) throw error;
            return later(this.chance.below(SDK_PAUSE * 2 ** (attempt - 1)), () => sdk.send(command, attempt + 1));
          }
        });
      },
    };
    const client = sdk as never;
    const clock: Clock = {
      now: () => this.clock.now(),
      entropy: () => this.clock.entropy(),
      sleep: async (ms) => (role === 'observer' ? undefined : later(Math.ceil(ms), () => undefined)),
    };
    const settings = { installation: 'test', clusterArn: CLUSTER, network: NETWORK, taskLogs: LOG_GROUP };
    const logs = new TaskLogs(client, clock);
    const store = new DynamoStore(client, 'table', clock);
    const ports = {
      clock,
      store,
      agentNotes: new StoredNotes(store),
      blobs: new S3Blobs(client, 'bucket'),
      queue: new SqsTimers(client, 'queue'),
      runners: {
        container: new EcsRunner(settings, logs, clock, client, client),
        function: new LambdaRunner(settings, logs, client),
      },
      events: new BusEvents(client, 'bus', 'test'),
      notifier: new LambdaNotifier(client),
      log: (level, message, fields) => {
        this.options.usage?.log(level, message, fields);
        if (level !== 'info') this.note(message, fields);
      },
    } as Ports;
    const runtime = createRuntime(ports, {
      ...this.options.settings,
      schedules: true,
      answersAgents: role === 'agentApi',
      role: role === 'scheduler' || role === 'agentApi' ? 'scheduler' : 'client',
    });
    const environment: Environment = {
      dead: false,
      processor,
      onDeath: () => {},
      runtime,
      handle: schedulerHandler(runtime, { ...ports, backlog: new SqsBacklog(client, 'queue') }, 'test'),
      agentApi: agentHandler(runtime, ports, 'table', async ({ arn = '', userId = '' }) => ({ arn, userId })),
      invoker: watchedInvoker(this.brokenCalls, runtime, ports, new FunctionCalls(client, client, LOG_GROUP)),
    };
    return environment;
  }

  private serve(operation: string, input: never): unknown {
    const { ecs, logs } = this.fargate;
    const request = input as { Key: string; Body: Buffer; Entries: { MessageBody: string; DelaySeconds: number }[] };
    try {
      switch (operation) {
        case 'RunTask':
          return withDates(this.fargate.runTask(JSON.parse(JSON.stringify(input))));
        case 'DescribeTasks':
          return withDates(ecs.describeTasks(input));
        case 'ListTasks':
          return ecs.listTasks(input);
        case 'StopTask':
          return withDates(ecs.stopTask(input));
        case 'GetLogEvents':
          return logs.getLogEvents(input);
        case 'DescribeLogStreams':
          return logs.describeLogStreams(input);
        case 'CreateLogStream':
          return logs.createLogStream(input);
        case 'PutLogEvents':
          return logs.putLogEvents(input);
        case 'Invoke':
          return this.invokeFunction(input);
        case 'PutObject':
          return this.blobs.set(request.Key, request.Body.toString());
        case 'GetObject':
          if (!this.blobs.has(request.Key)) throw new NoSuchKey({ message: 'No such key', $metadata: {} });
          return { Body: { transformToString: async () => this.blobs.get(request.Key) } };
        case 'SendMessageBatch':
          for (const { MessageBody, DelaySeconds } of request.Entries)
            this.queue.send(MessageBody, DelaySeconds * SECOND);
          return {};
        case 'ReceiveMessage':
          return { Messages: this.queue.receive((input as { MaxNumberOfMessages: number }).MaxNumberOfMessages) };
        case 'DeleteMessageBatch':
          for (const { ReceiptHandle } of (input as { Entries: { ReceiptHandle: string }[] }).Entries)
            this.queue.delete(ReceiptHandle);
          return {};
        case 'PutEvents':
          for (const entry of (input as { Entries: never[] }).Entries) this.route(entry);
          return {};
        default:
          return this.table[operation as 'GetItem'](input);
      }
    } catch (error) {
      throw error instanceof ServiceError
        ? Object.assign(new Error(error.message), { name: error.type, ...error.fields })
        : error;
    }
  }
}

/** One can also crash while it is idle, in a call whose answer nothing waited for. */
function takeLiving(idle: Environment[]): Environment | undefined {
  const last = idle.pop();
  return last?.dead ? takeLiving(idle) : last;
}

/** The SDK turns the API's epoch seconds into dates. */
function withDates(reply: { tasks?: object[] }): object {
  const dated = (task: object) =>
    Object.fromEntries(
      Object.entries(task).map(([key, value]) => [
        key,
        key.endsWith('At') ? new Date(Math.round(value * 1000)) : value,
      ]),
    );
  return { ...reply, tasks: reply.tasks?.map(dated) };
}

/** Registers task definitions for a version of the image, and gives the binding that launches them. */
export function bindingFor(fargate: Pick<Fargate, 'ecs'>, revision: number, helperImage?: string) {
  const taskDefinitions = Object.fromEntries(
    ['Command', 'CommandOutput', 'Shell', AGENT_VARIANT, ...(helperImage ? ['CommandFiles'] : [])].map((variant) => [
      variant,
      `${variant}:${revision}`,
    ]),
  );
  for (const taskDefinitionArn of Object.values(taskDefinitions)) {
    fargate.ecs.definitions.set(taskDefinitionArn, {
      taskDefinitionArn,
      family: 'tools',
      containerDefinitions: [
        { name: 'main', image: `tools:${revision}` },
        ...(helperImage && (taskDefinitionArn.includes('Files') || taskDefinitionArn.includes(AGENT_VARIANT))
          ? [{ name: FILE_HELPER_CONTAINER, image: helperImage, essential: false }]
          : []),
      ],
    });
  }
  return {
    image: `tools:${revision}`,
    helperImage,
    target: { taskDefinitions, logGroup: 'tasks', logPrefix: 'task', taskRole: TASK_ROLE },
  };
}
