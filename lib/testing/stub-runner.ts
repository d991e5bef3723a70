import type { Duration } from 'aws-cdk-lib';
import type {
  AttemptId,
  ContainerRef,
  ContainerReport,
  Exit,
  ExitCause,
  LaunchRequest,
  LaunchResult,
  OutputSearch,
} from '../engine/launch';
import { splitInstanceId } from '../engine/run/states/instance';
import type { RunnerTraits } from '../engine/runner-traits';
import type { LogPage, Runner, Runners } from '../runtime/ports';
import { DEFAULT_TRAITS } from '../runtime/runner-traits';
import { type FunctionResult, SIGNALS } from '../spec/deploy/functions';
import { jobCallIn } from '../spec/deploy/jobs';
import { SKIP_EXIT_CODE } from '../spec/limits';
import { merged } from '../spec/merged';
import { SECOND } from '../spec/time';
import type { Json } from '../spec/values/json';
import type { FakeClock } from './fake-clock';
import { StubJobs } from './stub-jobs';

/** A container, function or job that the scheduler started, with every reference resolved. Only a container has a command or size. */
export interface Launch {
  readonly dagId: string;
  readonly runId: string;
  readonly task: string;
  /** The task, with an index for each map around it: `report[2]`. */
  readonly instance: string;
  readonly tryNumber: number;
  /** The Python function that it calls, as `module:function`. */
  readonly python?: string;
  /** What a function or a job was given, or a Python function's keyword arguments. */
  readonly input?: Json;
  /** For an `sh` or `bash` task, its script, which reads `values` from variables. */
  readonly command: readonly string[];
  /** What a script was given, in order. */
  readonly values: readonly string[];
  readonly environment: Readonly<Record<string, string>>;
  /** What `file()` handed over, by path. */
  readonly files: Readonly<Record<string, string>>;
  /** The name of each secret that `secretFile()` asked for, by path. */
  readonly secretFiles: Readonly<Record<string, string>>;
  /** The ARN of its own role, if it has one. */
  readonly taskRole?: string;
  readonly cpu: number;
  readonly memoryMiB: number;
  readonly spot: boolean;
  readonly startedAt: Date;
  /** Set once it has stopped. */
  endedAt?: Date;
  /** Set if the scheduler stopped it. */
  stopped?: true;
}

/** What a container, function or job does in a test. By default it succeeds after a second. */
export interface Stub {
  readonly output?: unknown;
  /** The code that a container exits with. */
  readonly exitCode?: number;
  /** The message of the error that a function throws. */
  readonly throws?: string;
  /** The reason that a job's service gives for its failure. */
  readonly fails?: string;
  /** A sensor's "not yet": a function calls `context.notReady()`, and a container exits with its code for that. */
  readonly notReady?: boolean;
  /** The task skips itself. */
  readonly skip?: boolean;
  /** Ends some other way than by exiting, such as `out_of_memory`. */
  readonly fault?: Exclude<ExitCause, 'exited'>;
  readonly takes?: Duration;
}

export function checkStub(stub: Stub, { task, input, python, environment }: Launch): Stub {
  const isJob = jobCallIn(environment) !== undefined;
  const stray = (['exitCode', 'throws', 'notReady', 'fault'] as const).find((field) => stub[field] !== undefined);
  if (isJob && stray)
    throw new Error(`Task "${task}" is a job, so ${stray} does not apply. Stub it with { fails: '...' }.`);
  if (!isJob && stub.fails !== undefined)
    throw new Error(
      `Task "${task}" is no job. Stub it with ${input === undefined ? '{ exitCode: 1 }' : "{ throws: '...' }"}.`,
    );
  if (input !== undefined && !python && stub.exitCode !== undefined)
    throw new Error(`Task "${task}" is a function, which has no exit code. Stub it with { throws: '...' }.`);
  if (input === undefined && stub.throws !== undefined)
    throw new Error(`Task "${task}" is a container, which can only exit. Stub it with { exitCode: 1 }.`);
  return stub;
}

function resultOf({ throws, notReady, skip, output = null }: Stub): FunctionResult {
  if (throws !== undefined) return { threw: 'Error', message: throws };
  if (notReady || skip) return { threw: skip ? SIGNALS.skip : SIGNALS.notReady, message: '' };
  return { returned: JSON.stringify(output) };
}

interface Running {
  readonly request: LaunchRequest;
  readonly launch: Launch;
  readonly stub: Stub;
  report: ContainerReport;
}

export interface StubHost {
  readonly clock: FakeClock;
  stubFor(launch: Launch, request: LaunchRequest): Stub;
  readFile(blob: string): string;
  report(attempt: AttemptId, report: ContainerReport): Promise<void>;
}

export function everyRunner(runner: Runner): Runners {
  return { container: runner, function: runner };
}

/** Stands in for every runner, and keeps a list of what it launches. */
export class StubRunner implements Runner {
  /** The rate matters only to a test that makes it refuse launches. */
  readonly traits: RunnerTraits = { ...DEFAULT_TRAITS, platform: 'The test', onceBy: 'token', launchesPerSecond: 20 };
  readonly launches: Launch[] = [];
  private readonly containers = new Map<string, Running>();
  private readonly jobs = new StubJobs();

  constructor(private readonly host: StubHost) {}

  async launch(request: LaunchRequest): Promise<LaunchResult> {
    const { token, attempt, environment } = request;
    const { clock } = this.host;
    if (this.containers.has(token)) return { outcome: 'launched', handle: token };
    const jobCall = jobCallIn(environment);
    if (jobCall && jobCall !== 'start') return this.reply(request, this.jobs.answer(environment, clock.now()));
    const launch: Launch = merged(attempt, {
      task: splitInstanceId(attempt.instance).task,
      ...this.given(request),
      values: Object.entries(environment).flatMap(([name, value]) =>
        name.startsWith('LEEWARD_VALUE_') ? [value] : [],
      ),
      environment,
      startedAt: new Date(clock.now()),
    });
    const stub = this.host.stubFor(launch, request);
    this.launches.push(launch);
    if (jobCall) return this.reply(request, this.jobs.start(token, launch, stub));
    const report = { token, handle: token, status: 'running', startedAt: clock.now() } as const;
    const running: Running = { request, launch, stub, report };
    this.containers.set(token, running);
    const exitCode = stub.exitCode ?? (stub.skip ? SKIP_EXIT_CODE : stub.fault ? undefined : 0);
    clock.after(0, () => this.host.report(attempt, running.report));
    const hasResult = launch.input !== undefined && !stub.exitCode;
    const ending = hasResult ? { result: resultOf(stub) } : { exitCode };
    const exit = { cause: stub.fault ?? 'exited', ...ending } as const;
    clock.after(stub.takes?.toMilliseconds() ?? SECOND, () => this.exit(running, exit));
    return { outcome: 'launched', handle: token };
  }

  async stop({ token }: ContainerRef): Promise<void> {
    const running = this.containers.get(token);
    if (!running || running.report.exit) return;
    running.launch.stopped = true;
    this.host.clock.after(SECOND, () => this.exit(running, { cause: 'stopped', exitCode: 143 }));
  }

  async inspect({ token, handle }: ContainerRef): Promise<ContainerReport> {
    return this.containers.get(token)?.report ?? { token, handle, status: 'missing' };
  }

  async findOutput({ token }: ContainerRef, marker: string): Promise<OutputSearch> {
    const output = this.containers.get(token)?.stub.output;
    return { lines: output === undefined ? [] : [`${marker} ${JSON.stringify(output)}`], complete: true };
  }

  async readLog(): Promise<LogPage> {
    return { lines: [], after: '' };
  }

  /** Ends a call of a job's function at once. */
  private reply({ token, attempt }: LaunchRequest, result: FunctionResult): LaunchResult {
    const { clock, report } = this.host;
    const exit = { cause: 'exited', result, at: clock.now() } as const;
    clock.after(0, () => report(attempt, { token, handle: token, status: 'stopped', exit }));
    return { outcome: 'launched', handle: token };
  }

  private given(request: LaunchRequest) {
    const { readFile } = this.host;
    if (request.runner === 'function') {
      const input: Json = JSON.parse('text' in request.input ? request.input.text : readFile(request.input.blob));
      return { input, command: [], files: {}, secretFiles: {}, cpu: 0, memoryMiB: 0, spot: false };
    }
    const files = Object.fromEntries(request.files.map(({ path, blob }) => [path, readFile(blob)]));
    const given = request.python?.arguments;
    const input: Json | undefined = given && JSON.parse('text' in given ? given.text : (files[given.path] ?? ''));
    return {
      ...(request.python && { python: request.python.function, input }),
      command: request.shell ? request.command.slice(-1) : request.command,
      files,
      secretFiles: Object.fromEntries((request.secretFiles ?? []).map(({ path, name }) => [path, name])),
      taskRole: request.taskRole,
      cpu: request.size.cpu,
      memoryMiB: request.size.memoryMiB,
      spot: request.spot,
    };
  }

  private async exit(running: Running, exit: Omit<Exit, 'at'>): Promise<void> {
    if (running.report.exit) return;
    const at = this.host.clock.now();
    running.launch.endedAt = new Date(at);
    running.report = merged(running.report, { status: 'stopped', exit: merged(exit, { at }) });
    await this.host.report(running.request.attempt, running.report);
  }
}
