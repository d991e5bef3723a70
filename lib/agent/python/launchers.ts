import { PassThrough } from 'node:stream';
import type { Exit, PythonRequest } from '../../engine/launch';
import { MINUTE } from '../../spec/time';
import type { LogWriter } from '../log/log-writer';
import { MARK_VARIABLE } from '../process/processes';
import { onStop, seeOut } from '../process/stopping';
import { type Ask, describeStep, findPython, launcherIn, withoutSecrets } from './call';
import { ForkServer, ServerLost, type ServerSetup, STEP_VARIABLES } from './fork-server';

/** Each holds its imports in memory, so only the most recently used are kept. */
const IDLE_SERVERS = 4;
const IDLE_MS = 10 * MINUTE;

export interface PythonStep {
  readonly cwd: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  /** Replaces the one that `env` leads to. */
  readonly interpreter?: string;
  readonly ask: Ask;
  /** Swaps the paths of the request's files for where they are. */
  readonly localise: (text: string) => string;
  readonly stop: AbortSignal;
  /** How long it has between the stop's signal and KILL. */
  readonly graceMs: number;
}

export type PythonEnding = Omit<Exit, 'at'>;

export const NO_PYTHON: PythonEnding = {
  cause: 'configuration',
  detail: 'There is no python3 on its PATH. A python() task needs Python 3.9 or later.',
};

/** Runs Python steps as forks. Steps share a server when nothing that an import could see differs between them. */
export class PythonLaunchers {
  /** The least recently used is first. */
  private readonly servers = new Map<string, ForkServer>();
  private readonly idleTimers = new WeakMap<ForkServer, NodeJS.Timeout>();

  /** `library` is a copy of this package's `python` folder. */
  constructor(private readonly library: string) {}

  /** Resolves once nothing is left of the step. */
  async run(request: PythonRequest, step: PythonStep, log: LogWriter): Promise<PythonEnding> {
    const { cwd, env, interpreter = findPython(env), stop, graceMs } = step;
    if (!interpreter) return NO_PYTHON;
    const variables = (areOwn: boolean) =>
      Object.fromEntries(Object.entries(env).filter(([name]) => STEP_VARIABLES.test(name) === areOwn));
    const setup: ServerSetup = {
      argv: [interpreter, launcherIn(this.library), 'serve'],
      cwd,
      env: { ...variables(false), [MARK_VARIABLE]: process.env[MARK_VARIABLE] },
      call: { function: request.function, preload: request.preload },
    };
    const key = JSON.stringify({ ...setup, call: [request.function.split(':')[0], request.preload] });
    const server = this.take(key, setup, log);
    try {
      const stopped = new Promise<undefined>((resolve) => onStop(stop, () => resolve(undefined)));
      const died = await Promise.race([server.started, stopped]);
      if (stop.aborted) return { cause: 'stopped' };
      if (died) {
        const detail = `Python ended before it had imported ${request.function}. Its log may say why.`;
        return { cause: 'exited', exitCode: died.exitCode || 1, detail };
      }
      const description = {
        ...describeStep(request, step.localise),
        function: request.function,
        variables: variables(true),
      };
      const fork = await server.fork(description, withoutSecrets(step.ask, log), log);
      const { exitCode, signal } = await seeOut(fork, stop, { graceMs, signal: request.stopSignal });
      const result = fork.conversation.result(exitCode, log);
      return { cause: 'exited', exitCode, result, ...(signal && { detail: `It was killed by ${signal}.` }) };
    } catch (error) {
      if (error instanceof ServerLost) return { cause: 'lost', detail: error.message };
      const { syscall, message } = error as NodeJS.ErrnoException;
      if (!syscall?.startsWith('spawn')) throw error;
      return { cause: 'configuration', detail: `Python could not be started: ${message}.` };
    } finally {
      this.release(key, server);
    }
  }

  close(): void {
    for (const [key, server] of this.servers) this.retire(key, server);
  }

  private take(key: string, setup: ServerSetup, log: LogWriter): ForkServer {
    let server = this.servers.get(key);
    if (server && !server.isCurrent) this.retire(key, server);
    if (!server || !this.servers.delete(key)) {
      const printed = new PassThrough();
      log.follow(printed);
      server = new ForkServer(setup, printed);
    }
    clearTimeout(this.idleTimers.get(server));
    server.users++;
    this.servers.set(key, server);
    return server;
  }

  private release(key: string, server: ForkServer): void {
    if (--server.users > 0) return;
    // An import that its last step gave up on may never end.
    if (this.servers.get(key) !== server || !server.isReady) this.retire(key, server);
    else this.idleTimers.set(server, setTimeout(() => this.retire(key, server), IDLE_MS).unref());
    const idle = [...this.servers].filter(([, { users }]) => users === 0);
    for (const [other, unused] of idle.slice(0, -IDLE_SERVERS)) this.retire(other, unused);
  }

  /** Gives it no more steps. It ends with the last that it has. */
  private retire(key: string, server: ForkServer): void {
    if (this.servers.get(key) === server) this.servers.delete(key);
    clearTimeout(this.idleTimers.get(server));
    if (server.users === 0) server.close();
  }
}
