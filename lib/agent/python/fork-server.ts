import { type ChildProcess, spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import type { PythonCall } from '../../spec/python';
import type { LogWriter } from '../log/log-writer';
import { type Child, DRAIN_MS, exitOf } from '../process/child';
import { identify, signal } from '../process/processes';
import { type Ask, Conversation } from './call';

/** The variables that differ from step to step. A server has none of them, and each fork is given its own. */
export const STEP_VARIABLES = /^(LEEWARD_|AIRFLOW_CTX_|TMPDIR$)/;

export interface ServerSetup {
  readonly argv: readonly [string, ...string[]];
  readonly cwd: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  readonly call: Pick<PythonCall, 'function' | 'preload'>;
}

type Exit = Awaited<Child['exited']>;

/** How a server's imports went. One that is not ready has exited, and names the libraries that the next may import. */
type Imported =
  | { readonly ready: true; readonly sources: string[] }
  | { readonly ready: false; readonly sources: string[]; readonly libraries: string[]; readonly why: string | null };

/** The chunks are in base64, and an empty one ends its stream. A negative exit code is a signal's number. */
interface StepMessage {
  readonly step: number;
  readonly pid?: number;
  readonly printed?: string;
  readonly said?: string;
  readonly exited?: number;
}

export interface Fork extends Child {
  readonly conversation: Conversation;
}

/** The server ended, and took with it all knowledge of how its steps did. */
export class ServerLost extends Error {}

/** One Python process that has imported a step's module, and forks for each step. */
export class ForkServer {
  /** Resolves with the exit of a server that did not survive its imports. */
  readonly started: Promise<Exit | undefined>;
  /** The steps that it has, or that wait for it. */
  users = 0;
  isReady = false;
  private readonly startedAt = Date.now();
  private readonly sources = new Set<string>();
  private readonly steps = new Map<number, (message: StepMessage | ServerLost) => void>();
  private process: ChildProcess | undefined;
  private channel: Socket | undefined;
  private isGone = false;
  private lastStep = 0;

  /** What the imports print goes to `printed`. */
  constructor(
    private readonly setup: ServerSetup,
    printed: PassThrough,
  ) {
    this.started = this.start(printed).finally(() => printed.end());
  }

  /** False once it has ended, or a file that it imported has been saved. */
  get isCurrent(): boolean {
    const isUnchanged = (path: string) =>
      (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity) <= this.startedAt + 1;
    return !this.isGone && [...this.sources].every(isUnchanged);
  }

  close(): void {
    this.isGone = true;
    if (this.process?.pid && this.process.exitCode === null && this.process.signalCode === null)
      signal(-this.process.pid, 'SIGKILL');
  }

  fork(description: object, ask: Ask, log: LogWriter): Promise<Fork> {
    const step = ++this.lastStep;
    const conversation = new Conversation(ask, (tell) => this.send({ step, tell }));
    const printed = new PassThrough();
    log.follow(printed);
    // A log that is behind slows down its own step, and no other.
    let isHeld = false;
    const hold = (wanted: boolean) => {
      if (isHeld !== wanted) this.send({ step, hold: wanted });
      isHeld = wanted;
    };
    printed.on('pause', () => hold(true)).on('resume', () => hold(printed.isPaused()));
    const [started, exited, drained] = [settleable<number>(), settleable<Exit>(), settleable<void>()];
    let openStreams = 2;
    let pid: number | undefined;
    this.steps.set(step, (message) => {
      if (message instanceof ServerLost) {
        if (pid) signal(-pid, 'SIGKILL');
        drained.resolve();
        return (pid ? exited : started).reject(message);
      }
      if (message.pid) {
        pid = message.pid;
        started.resolve(pid);
      }
      if (message.printed) printed.write(Buffer.from(message.printed, 'base64'));
      if (message.said) conversation.hear(Buffer.from(message.said, 'base64'));
      if ((message.printed ?? message.said) === '' && --openStreams === 0) drained.resolve();
      if (message.exited !== undefined) exited.resolve(exitFrom(message.exited));
    });
    if (this.isGone) this.loseSteps();
    this.send({ step, start: description });

    return started.promise.then((leader) => ({
      id: identify(leader),
      exited: exited.promise,
      conversation,
      finish: async () => {
        signal(-leader, 'SIGKILL');
        const timer = setTimeout(drained.resolve, DRAIN_MS);
        await drained.promise;
        clearTimeout(timer);
        this.steps.delete(step);
        this.send({ step, forget: true });
        await new Promise((resolve) => printed.on('end', resolve).end());
      },
    }));
  }

  private async start(printed: PassThrough): Promise<Exit | undefined> {
    for (let libraries: string[] | undefined; ; ) {
      const imported = await this.spawn(libraries, printed);
      if ('exitCode' in imported) return imported;
      for (const source of imported.sources) this.sources.add(source);
      this.isReady = imported.ready;
      if (imported.ready || this.isGone) return undefined;
      if (imported.why && !libraries) {
        const [module] = this.setup.call.function.split(':');
        printed.write(`[Leeward imports ${module} again for each step, because its import ${imported.why}.]\n`);
      }
      libraries = imported.libraries;
    }
  }

  private spawn(libraries: string[] | undefined, printed: PassThrough): Promise<Imported | Exit> {
    const { argv, cwd, env, call } = this.setup;
    const [program, ...args] = argv;
    const child = spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
    return new Promise((resolve, reject) => {
      child.on('error', (error) => {
        this.isGone = true;
        reject(error);
      });
      if (child.pid === undefined) return;
      const channel = child.stdio[3] as Socket;
      this.process = child;
      this.channel = channel;
      for (const stream of [child.stdout, child.stderr])
        stream?.on('data', (chunk) => printed.writableEnded || printed.write(chunk));
      let isReplaced = false;
      const lines = createInterface({ input: channel }).on('line', (line) => {
        const message: Imported | StepMessage = JSON.parse(line);
        if ('step' in message) return this.steps.get(message.step)?.(message);
        isReplaced = !message.ready;
        // What it printed first is in another pipe.
        setImmediate(resolve, message);
      });
      // A write fails only once the server has gone, and its exit says so.
      for (const emitter of [channel, lines]) emitter.on('error', () => {});
      void Promise.all([exitOf(child), new Promise((closed) => channel.on('close', closed))]).then(([exit]) => {
        signal(-(child.pid as number), 'SIGKILL');
        if (isReplaced) return;
        this.isGone = true;
        this.loseSteps();
        setImmediate(resolve, exit);
      });
      this.send({ call, libraries, stepVariables: STEP_VARIABLES.source });
    });
  }

  private loseSteps(): void {
    const lost = new ServerLost('The Python process that it was forked from has ended.');
    for (const notify of this.steps.values()) notify(lost);
    this.steps.clear();
  }

  private send(message: object): void {
    this.channel?.write(`${JSON.stringify(message)}\n`);
  }
}

function exitFrom(code: number): Exit {
  if (code >= 0) return { exitCode: code, signal: null };
  const [name] = Object.entries(constants.signals).find(([, number]) => number === -code) ?? [];
  return { exitCode: 128 - code, signal: (name as NodeJS.Signals | undefined) ?? null };
}

/** `Promise.withResolvers`, which Node 20 lacks. */
function settleable<T>() {
  let resolve!: (value: T) => void;
  let reject!: (error: Error) => void;
  const promise = new Promise<T>((...settlers) => {
    [resolve, reject] = settlers;
  });
  return { promise, resolve, reject };
}
