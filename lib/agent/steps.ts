import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Step } from '../engine/fleet/protocol';
import { type ContainerRequest, type Exit, FILES_DIRECTORY } from '../engine/launch';
import type { AgentSettings } from '../spec/deploy/agent-volume';
import { LIMITS } from '../spec/limits';
import { HOUR } from '../spec/time';
import type { Json } from '../spec/values/json';
import { type LogSink, LogWriter } from './log/log-writer';
import { EARLIER_TEXT } from './log/output-lines';
import { offeringFirst } from './out-of-memory';
import { type Child, startChild } from './process/child';
import { killLeftovers, leftovers, MARK_VARIABLE } from './process/processes';
import { onStop, seeOut } from './process/stopping';
import { unpackFolder } from './python/folders';
import { PythonLaunchers } from './python/launchers';
import { startPiped } from './python/site';
import type { StepResult } from './serve';

type Ending = Omit<Exit, 'at'>;

/** What running a step needs from outside its container. */
export interface StepPorts {
  getBlob(key: string): Promise<string>;
  /** Throws `SecretRefused` if asking again would not help. */
  getSecret(name: string): Promise<string>;
  openLog(request: ContainerRequest): LogSink;
  ask(step: Step, question: unknown): Promise<Json>;
  memoryKills(): number;
  readonly terminated: AbortSignal;
}

export class SecretRefused extends Error {}

export interface StepSettings extends Pick<AgentSettings, 'folders' | 'entryPoint' | 'secrets' | 'stopGraceMs'> {
  /** The variables of the image and of its task definition. */
  readonly environment: Readonly<Record<string, string>>;
  readonly pythonLibrary: string;
}

/** What a step is given, once its files are in place. */
interface Surroundings {
  readonly cwd: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  readonly localise: (text: string) => string;
  readonly stop: AbortSignal;
  readonly graceMs: number;
}

const OUT_OF_MEMORY: Ending = {
  cause: 'out_of_memory',
  detail: 'The kernel killed one of its processes for lack of memory. Raise memoryMiB.',
};

/** Runs the steps of one container, one at a time, and leaves nothing of one for the next. */
export class Steps {
  private readonly mark = randomUUID();
  private readonly python: PythonLaunchers;

  constructor(
    private readonly settings: StepSettings,
    private readonly ports: StepPorts,
  ) {
    process.env[MARK_VARIABLE] = this.mark;
    this.python = new PythonLaunchers(settings.pythonLibrary, (...given) => offeringFirst(() => startPiped(...given)));
  }

  /** It never rejects. */
  async run(step: Step): Promise<StepResult> {
    const { ports, settings } = this;
    const { request } = step;
    const log = new LogWriter(ports.openLog(request), request.environment.LEEWARD_OUTPUT, true);
    const scratch = join(settings.folders.scratch, request.token);
    const stop = new AbortController();
    const terminate = () => stop.abort({ cause: 'stopped' } satisfies Ending);
    const killsBefore = ports.memoryKills();
    let [startedAt, hasBegun] = [Date.now(), false];
    let cancelTimeout = () => {};
    let ending: Ending;
    onStop(ports.terminated, terminate);
    try {
      const surroundings = await this.prepare(request, scratch, log, stop.signal);
      stop.signal.throwIfAborted();
      [startedAt, hasBegun] = [Date.now(), true];
      if (step.timeoutMs !== undefined)
        cancelTimeout = after(step.timeoutMs, () => stop.abort({ cause: 'timeout' } satisfies Ending));
      ending = request.python
        ? await this.python.run(request.python, { ...surroundings, ask: (asked) => ports.ask(step, asked) }, log)
        : await this.runCommand(request, surroundings, log);
    } catch (error) {
      const cause = error instanceof SecretRefused ? 'missing_secret' : hasBegun ? 'lost' : 'failed_to_start';
      ending = { cause, detail: (error as Error).message };
    }
    cancelTimeout();
    ports.terminated.removeEventListener('abort', terminate);
    const at = Date.now();
    const isClean = await this.cleanUp(request, scratch);
    log.close();

    // As in a container of its own, a step can exit 0 when only its child was killed, and is still no success.
    if (ports.memoryKills() > killsBefore) ending = { ...OUT_OF_MEMORY, exitCode: ending.exitCode };
    if (stop.signal.aborted) ending = { ...(stop.signal.reason as Ending), exitCode: ending.exitCode };
    return {
      startedAt,
      exit: { ...ending, ...(ending.detail && { detail: log.masked(ending.detail) }), at },
      ...(request.environment.LEEWARD_OUTPUT && { outputLines: fitting(log.outputLines) }),
      ...(!isClean && { spoilsContainer: true }),
    };
  }

  close(): void {
    this.python.close();
  }

  private async prepare(request: ContainerRequest, scratch: string, log: LogWriter, stop: AbortSignal) {
    const { ports, settings } = this;
    const { environment, folders } = settings;
    log.mask(Object.fromEntries(settings.secrets.map((name) => [name, environment[name] ?? ''])));
    mkdirSync(scratch, { mode: 0o700 });
    const paths = pathsOf(request);
    const localise = (text: string) =>
      paths.reduce((rest, path) => rest.replaceAll(path, () => this.placeOf(path)), text);
    // Every fetch is waited for, so that none writes its file after the step has been cleaned up.
    const fetches = await Promise.allSettled([
      ...request.files.map(async ({ path, blob }) => writeFileSync(this.placeOf(path), await ports.getBlob(blob))),
      ...(request.secretFiles ?? []).map(async ({ path, name }) => {
        const text = await ports.getSecret(name);
        log.mask({ [name]: text });
        writeFileSync(this.placeOf(path), text);
      }),
    ]);
    for (const fetched of fetches) if (fetched.status === 'rejected') throw fetched.reason;
    const hash = request.python?.folder;
    const cwd = hash && (await unpackFolder(join(folders.scratch, 'folders'), hash, (key) => ports.getBlob(key)));
    const own = Object.entries(request.environment).map(([name, value]) => [name, localise(value)]);
    const env = { TMPDIR: scratch, ...environment, ...Object.fromEntries(own) };
    return { cwd, env, localise, stop, graceMs: settings.stopGraceMs } satisfies Surroundings;
  }

  private async runCommand(request: ContainerRequest, surroundings: Surroundings, log: LogWriter): Promise<Ending> {
    const { env, localise, stop, graceMs } = surroundings;
    const argv = [...(request.shell ? ['/bin/sh', '-c'] : this.settings.entryPoint), ...request.command].map(localise);
    let child: Child;
    try {
      child = await offeringFirst(() => startChild(argv, { env, hasOutput: request.hasOutput }, log));
    } catch (error) {
      const { code = '', syscall } = error as NodeJS.ErrnoException;
      if (!syscall?.startsWith('spawn') || ['ENOMEM', 'EAGAIN'].includes(code)) throw error;
      const advice = request.shell
        ? 'An sh task needs /bin/sh in its image.'
        : "Check that the image has this command and may execute it. A warm container does not use the image's ENTRYPOINT: set entryPoint on the Container.";
      return { cause: 'configuration', detail: `"${argv[0]}" could not be started (${code}). ${advice}` };
    }
    // What has left its group may hold its log open, so that is killed first.
    const finish = () => killLeftovers(this.mark).then(() => child.finish());
    const { exitCode, signal } = await seeOut({ ...child, finish }, stop, { graceMs });
    return { cause: 'exited', exitCode, ...(signal && { detail: `It was killed by ${signal}.` }) };
  }

  /** False if anything of the step remains. */
  private async cleanUp(request: ContainerRequest, scratch: string): Promise<boolean> {
    try {
      if (request.python) await killLeftovers(this.mark);
      for (const path of [...pathsOf(request).map((each) => this.placeOf(each)), scratch])
        rmSync(path, { recursive: true, force: true });
      // A process can shed every sign of where it came from, or become another user's. Directly under a container's
      // init process, any that is left is a step's, and only the container's end is sure to stop it.
      return process.ppid !== 1 || leftovers().length === 0;
    } catch {
      return false;
    }
  }

  private placeOf(path: string): string {
    return this.settings.folders.files + path.slice(FILES_DIRECTORY.length);
  }
}

function pathsOf({ files, secretFiles = [] }: ContainerRequest): string[] {
  return [...files, ...secretFiles].map(({ path }) => path);
}

/** As many candidates for the output as one report can carry. One that begins its line outranks the others. */
function fitting(lines: readonly string[]): string[] {
  const own = lines.find((line) => !line.startsWith(EARLIER_TEXT));
  let room = LIMITS.agentOutputBytes;
  return (own === undefined ? lines : [own]).filter((line, at) => {
    room -= Buffer.byteLength(line);
    return at === 0 || room >= 0;
  });
}

/** `setTimeout` fires at once when asked to wait for more than 24 days. */
function after(milliseconds: number, action: () => void): () => void {
  const dueAt = Date.now() + milliseconds;
  let timer: NodeJS.Timeout;
  const wait = () => {
    const left = dueAt - Date.now();
    timer = left > HOUR ? setTimeout(wait, HOUR) : setTimeout(action, left);
  };
  wait();
  return () => clearTimeout(timer);
}
