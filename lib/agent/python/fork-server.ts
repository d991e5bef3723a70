import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { statSync } from 'node:fs';
import { constants } from 'node:os';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { PythonCall } from '../../spec/python';
import type { LogWriter } from '../log/log-writer';
import { type Child, DRAIN_MS, exitOf } from '../process/child';
import { identify, signal } from '../process/processes';
import { onStop, type StopOptions, seeOut } from '../process/stopping';
import { type Ask, Conversation } from './call';
import type { Site } from './site';

/** The variables that differ from step to step. A server has none of them, and each fork is given its own. */
export const STEP_VARIABLES = /^(LEEWARD_|AIRFLOW_CTX_|TMPDIR$)/;

/** How far a container's standard error may trail its standard output. */
const STREAM_LAG_MS = 50;

type Exit = Awaited<Child['exited']>;

/** How a server's imports went. One that is not ready ends, and names the libraries that the next may import. */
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

type Message = Imported | StepMessage | { readonly ended: number };

/** The server ended, and took with it all knowledge of how its steps did. */
export class ServerLost extends Error {}

/** One Python process that has imported a step's module, and forks for each step. */
export class ForkServer<S extends Site = Site> {
  /** Resolves with the exit of a server that did not survive its imports. */
  readonly started: Promise<Exit | undefined>;
  isReady = false;
  /** False if Leeward's launcher itself never ran. */
  hasSpoken = false;
  private readonly startedAt = Date.now();
  private readonly sources = new Set<string>();
  private readonly steps = new Map<number, (message: StepMessage | ServerLost) => void>();
  private process: ChildProcessWithoutNullStreams | undefined;
  private isGone = false;
  private closed: Promise<void> | undefined;
  private lastStep = 0;

  /** What the imports print goes to `log`. */
  constructor(
    readonly site: S,
    call: Pick<PythonCall, 'function' | 'preload'>,
    log: LogWriter,
  ) {
    const printed = new PassThrough();
    log.follow(printed);
    this.started = this.start({ function: call.function, preload: call.preload }, printed).finally(() => printed.end());
  }

  /** False once it has ended, or a file that it imported has been saved. */
  get isCurrent(): boolean {
    const isUnchanged = (path: string) =>
      (statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? Infinity) <= this.startedAt + 1;
    return !this.isGone && (!this.site.isHere || [...this.sources].every(isUnchanged));
  }

  /** It is safe to repeat. */
  close(): Promise<void> {
    this.isGone = true;
    this.isReady = false;
    this.kill();
    this.closed ??= Promise.resolve(this.site.remove?.());
    return this.closed;
  }

  /** Resolves once a step has exited or been stopped, nothing is left of its group, and its log has been read. */
  async run(
    description: object,
    ask: Ask,
    log: LogWriter,
    { stop, ...stopping }: StopOptions & { readonly stop: AbortSignal },
  ): Promise<Exit & { readonly conversation: Conversation }> {
    const step = ++this.lastStep;
    const conversation = new Conversation(ask, (tell) => this.send({ step, tell }));
    const fork = this.fork(step, description, conversation, log);
    if (!this.site.isHere) {
      // A container has one step at a time, so its end can stand for KILL.
      onStop(stop, () => {
        this.send({ step, signal: stopping.signal ?? 'SIGTERM' });
        setTimeout(() => this.steps.has(step) && this.close(), stopping.graceMs).unref();
      });
    }
    return { ...(await seeOut(await fork, stop, stopping)), conversation };
  }

  private fork(step: number, description: object, conversation: Conversation, log: LogWriter): Promise<Child> {
    const { isHere } = this.site;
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
    const killGroup = () => (isHere ? pid && signal(-pid, 'SIGKILL') : this.send({ step, signal: 'SIGKILL' }));
    this.steps.set(step, (message) => {
      if (message instanceof ServerLost) {
        killGroup();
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
    if (this.isGone) this.lose();
    this.send({ step, start: description });

    return started.promise.then((leader) => ({
      id: isHere ? identify(leader) : undefined,
      exited: exited.promise,
      finish: async () => {
        killGroup();
        const timer = setTimeout(drained.resolve, DRAIN_MS);
        await drained.promise;
        clearTimeout(timer);
        this.steps.delete(step);
        this.send({ step, forget: true });
        await new Promise((resolve) => printed.on('end', resolve).end());
      },
    }));
  }

  private async start(call: Pick<PythonCall, 'function' | 'preload'>, printed: PassThrough): Promise<Exit | undefined> {
    const child = await this.site.start().catch((error) => {
      this.isGone = true;
      throw error;
    });
    this.process = child;
    if (this.isGone) this.kill();
    const outcome = settleable<Exit | undefined>();
    const print = (text: Buffer | string) => printed.writableEnded || printed.write(text);
    const serve = (libraries?: string[]) => this.send({ call, libraries, stepVariables: STEP_VARIABLES.source });
    const end = (exit: Exit) => {
      this.lose();
      outcome.resolve(exit);
    };
    let next: string[] | undefined;
    let why: string | null | undefined;
    const lines = createInterface({ input: child.stdout }).on('line', (line) => {
      const message = messageIn(line);
      if (!message) return void (line && !this.hasSpoken && print(`${line}\n`));
      this.hasSpoken = true;
      if ('step' in message) return this.steps.get(message.step)?.(message);
      if ('ended' in message) {
        if (next) serve(next);
        else end(exitFrom(message.ended));
        next = undefined;
        return;
      }
      for (const source of message.sources) this.sources.add(source);
      this.isReady = message.ready && !this.isGone;
      if (message.ready) return outcome.resolve(undefined);
      next = message.libraries;
      if (why === undefined) why = message.why;
    });
    child.stderr.on('data', print);
    // A write fails only once the process has gone, and its exit says so.
    for (const emitter of [child.stdin, lines]) emitter.on('error', () => {});
    const exited = exitOf(child).finally(() => signal(-(child.pid as number), 'SIGKILL'));
    void Promise.all([exited, new Promise((closed) => child.stdout.on('close', closed))]).then(([exit]) => end(exit));
    serve();

    const died = await outcome.promise;
    // What it printed first is in another pipe.
    await (this.site.isHere ? nextTurn() : sleep(STREAM_LAG_MS));
    if (why)
      print(`[Leeward imports ${call.function.split(':')[0]} again for each step, because its import ${why}.]\n`);
    return died;
  }

  private kill(): void {
    const { pid, exitCode, signalCode } = this.process ?? {};
    if (pid && exitCode === null && signalCode === null) signal(-pid, 'SIGKILL');
  }

  private lose(): void {
    this.isGone = true;
    this.isReady = false;
    const lost = new ServerLost('The Python process that it was forked from has ended.');
    for (const notify of this.steps.values()) notify(lost);
    this.steps.clear();
  }

  private send(message: object): void {
    this.process?.stdin.write(`${JSON.stringify(message)}\n`);
  }
}

/** Undefined for what an interpreter prints as it starts, and for a line that was cut short. */
function messageIn(line: string): Message | undefined {
  try {
    return /^\{"(step|ready|ended)":/.test(line) ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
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
