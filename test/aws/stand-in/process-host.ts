import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { constants } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { identify, stopTree } from '../../../lib/agent/process/processes';
import type { Host } from './ecs-model';
import type { ContainerDefinition, TaskDefinition, TaskState } from './ecs-shapes';
import type { LogDriver, LogMode } from './log-driver';
import type { Models } from './protocol';

/** What stands for an image when its commands run on this machine. */
export interface Image {
  readonly directory: string;
  readonly entryPoint?: readonly string[];
  readonly command?: readonly string[];
  readonly environment?: Readonly<Record<string, string>>;
}

export interface Surroundings {
  /** Where volumes are made. */
  readonly scratch: string;
  pull(image: string): Image | undefined;
  readSecret(valueFrom: string, executionRole: string): Promise<string>;
  /** The variables with which a process acts as a task's role. */
  credentials(role: string, taskId: string): Record<string, string>;
}

class StartFailure extends Error {}

interface Prepared {
  readonly container: ContainerDefinition;
  readonly image: Image;
  readonly environment: Record<string, string>;
}

/** Plays each container as a process. A mount is imitated by rewriting its path in commands and variables. */
export class ProcessHost implements Host {
  private readonly running = new Map<TaskState, { child: ChildProcess; graceMs: number }>();
  private readonly plays: Promise<void>[] = [];
  private closed = false;

  constructor(
    private readonly models: Models,
    private readonly surroundings: Surroundings,
  ) {}

  launched(task: TaskState, definition: TaskDefinition): void {
    this.plays.push(this.play(task, definition));
  }

  stopping(task: TaskState): void {
    const { child, graceMs } = this.running.get(task) ?? {};
    if (!child) return;
    signal(child, 'SIGTERM');
    const timer = setTimeout(destroy, graceMs, child);
    child.once('close', () => clearTimeout(timer));
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.running.values()].map(({ child }) => destroy(child)));
    await Promise.all(this.plays);
  }

  private async play(task: TaskState, definition: TaskDefinition): Promise<void> {
    const { ecs } = this.models;
    const { taskRoleArn = definition.taskRoleArn } = task.overrides;
    await setImmediate();
    try {
      const containers = await Promise.all(
        definition.containerDefinitions.map((each) => this.prepare(task, each, { ...definition, taskRoleArn })),
      );
      const essential = containers.find(({ container }) => container.essential !== false);
      if (!essential) throw new Error(`${definition.family} has no essential container.`);
      for (const { containerName, condition } of essential.container.dependsOn ?? []) {
        const first = containers.find(({ container }) => container.name === containerName);
        if (!first || condition !== 'SUCCESS') throw new Error('The stand-in only knows dependencies on SUCCESS.');
        if ((await this.execute(task, first)) !== 0) throw new StartFailure('Task failed to start');
      }
      await this.execute(task, essential);
    } catch (error) {
      if (!(error instanceof StartFailure)) throw error;
      ecs.failToStart(task, error.message);
    }
    ecs.finish(task);
    rmSync(join(this.surroundings.scratch, idOf(task)), { recursive: true, force: true });
  }

  private async prepare(
    task: TaskState,
    container: ContainerDefinition,
    definition: TaskDefinition,
  ): Promise<Prepared> {
    const environment: Record<string, string> = this.surroundings.credentials(definition.taskRoleArn ?? '', idOf(task));
    for (const { name, value } of container.environment ?? []) environment[name] = value;
    for (const { name, valueFrom } of container.secrets ?? []) {
      environment[name] = await this.surroundings
        .readSecret(valueFrom, definition.executionRoleArn ?? '')
        .catch((error) => {
          throw new StartFailure(
            `ResourceInitializationError: unable to pull secrets or registry auth: ${valueFrom}: ${error}`,
          );
        });
    }
    const image = this.surroundings.pull(container.image);
    if (image) return { container, image, environment: { ...image.environment, ...environment } };
    throw new StartFailure(
      `CannotPullContainerError: pull image manifest has been retried 1 time(s): failed to resolve ref ${container.image}: not found`,
    );
  }

  private async execute(task: TaskState, { container, image, environment }: Prepared): Promise<number> {
    if (task.desiredStatus === 'STOPPED') throw new StartFailure('Task failed to start');
    const taskId = idOf(task);
    const mounted = this.mount(taskId, container);
    const override = task.overrides.containerOverrides?.find(({ name }) => name === container.name);
    // As in Docker, a new entry point also drops the image's command.
    const command = override?.command ?? container.command ?? (container.entryPoint ? [] : image.command) ?? [];
    const [program = '', ...args] = [...(container.entryPoint ?? image.entryPoint ?? []), ...command].map(mounted);
    const env: NodeJS.ProcessEnv = { PATH: process.env.PATH, ...environment };
    for (const { name, value } of [...(container.environment ?? []), ...(override?.environment ?? [])])
      env[name] = mounted(value);

    const options = container.logConfiguration?.options ?? {};
    const stream = `${options['awslogs-stream-prefix']}/${container.name}/${taskId}`;
    if (!this.models.logs.isReachable) {
      throw new StartFailure('ResourceInitializationError: failed to validate logger args: create stream: i/o timeout');
    }
    const driver = this.models.logs.open(options['awslogs-group'] ?? '', stream, options.mode as LogMode | undefined);
    const child = spawn(program, args, {
      cwd: image.directory,
      env,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const copied = Promise.all([child.stdout, child.stderr].map((input) => this.copy(input, driver)));
    await once(child, 'spawn').catch(() => {
      throw new StartFailure(`CannotStartContainerError: exec: "${program}": executable file not found in $PATH`);
    });
    this.running.set(task, { child, graceMs: (container.stopTimeout ?? 30) * 1000 });
    if (container.essential !== false) this.models.ecs.start(task);

    const [code, killedBy] = (await once(child, 'close')) as [number | null, NodeJS.Signals];
    this.running.delete(task);
    await copied;
    driver.exit();
    const exitCode = code ?? 128 + constants.signals[killedBy];
    this.models.ecs.exit(task, container.name, exitCode);
    return exitCode;
  }

  private async copy(input: Readable, driver: LogDriver): Promise<void> {
    // Latin-1 has a character for each byte, so the driver gets the bytes as they were printed.
    for await (const line of createInterface({ input: input.setEncoding('latin1') })) {
      while (!driver.write(Buffer.from(line, 'latin1')) && !this.closed) await sleep(50);
    }
  }

  private mount(taskId: string, { mountPoints = [] }: ContainerDefinition): (text: string) => string {
    const mounts = mountPoints.map(({ sourceVolume, containerPath }) => {
      const folder = join(this.surroundings.scratch, taskId, sourceVolume);
      mkdirSync(folder, { recursive: true });
      return [`${containerPath}/`, `${folder}/`] as const;
    });
    return (text) => mounts.reduce((result, [inside, outside]) => result.replaceAll(inside, outside), text);
  }
}

const idOf = ({ taskArn }: TaskState) => taskArn.split('/').at(-1) ?? '';

/** The end of a container is also that of the processes in it that have groups of their own. */
async function destroy({ pid, exitCode, signalCode }: ChildProcess): Promise<void> {
  const id = pid !== undefined && exitCode === null && signalCode === null && identify(pid);
  if (id) await stopTree(id, 0, 'SIGKILL');
}

/** Signals the process and its group. */
function signal(child: ChildProcess, name: NodeJS.Signals): void {
  if (child.pid !== undefined && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, name);
}
