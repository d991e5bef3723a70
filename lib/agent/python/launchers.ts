import type { Exit, PythonRequest } from '../../engine/launch';
import type { LogWriter } from '../log/log-writer';
import { MARK_VARIABLE } from '../process/processes';
import { onStop } from '../process/stopping';
import { type Ask, describeStep, findPython, launcherIn, withoutSecrets } from './call';
import { ForkServer, ServerLost, STEP_VARIABLES } from './fork-server';
import { ServerPool } from './server-pool';
import { startPiped } from './site';

interface Supervision {
  readonly ask: Ask;
  readonly stop: AbortSignal;
  /** How long it has between the stop's signal and KILL. */
  readonly graceMs: number;
}

export interface PythonStep extends Supervision {
  readonly cwd: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  /** Replaces the one that `env` leads to. */
  readonly interpreter?: string;
  /** Swaps the paths of the request's files for where they are. */
  readonly localise: (text: string) => string;
}

export type PythonEnding = Omit<Exit, 'at'>;

export const NO_PYTHON: PythonEnding = {
  cause: 'configuration',
  detail: 'There is no python3 on its PATH. A python() task needs Python 3.9 or later.',
};

/** Parts the variables that a server is started with from those that each fork is given. */
export function splitVariables<T>(all: Readonly<Record<string, T>>): Record<'shared' | 'own', Record<string, T>> {
  const those = (areOwn: boolean) =>
    Object.fromEntries(Object.entries(all).filter(([name]) => STEP_VARIABLES.test(name) === areOwn));
  return { shared: those(false), own: those(true) };
}

/** Steps share a server when nothing that an import could see differs between them. */
export function serverKey(request: PythonRequest, surroundings: unknown): string {
  return JSON.stringify([request.function.split(':')[0], request.preload, surroundings]);
}

/** Runs one step as a fork of the server, once that has imported its module. Resolves once its group has gone. */
export async function runFork(
  server: ForkServer,
  request: PythonRequest,
  description: object,
  { ask, stop, graceMs }: Supervision,
  log: LogWriter,
): Promise<PythonEnding> {
  const stopped = new Promise<undefined>((resolve) => onStop(stop, () => resolve(undefined)));
  const died = await Promise.race([server.started, stopped]);
  if (stop.aborted) return { cause: 'stopped' };
  if (died) {
    const detail = `Python ended before it had imported ${request.function}. Its log may say why.`;
    return { cause: 'exited', exitCode: died.exitCode || 1, detail };
  }
  try {
    const stopping = { stop, graceMs, signal: request.stopSignal };
    const step = { ...description, function: request.function };
    const { exitCode, signal, conversation } = await server.run(step, withoutSecrets(ask, log), log, stopping);
    const result = conversation.result(exitCode, log);
    return { cause: 'exited', exitCode, result, ...(signal && { detail: `It was killed by ${signal}.` }) };
  } catch (error) {
    if (error instanceof ServerLost) return { cause: 'lost', detail: error.message };
    throw error;
  }
}

/** Runs Python steps as forks, on this machine. */
export class PythonLaunchers {
  private readonly servers = new ServerPool();

  /** `library` is a copy of this package's `python` folder. */
  constructor(
    private readonly library: string,
    private readonly startServer = startPiped,
  ) {}

  /** Resolves once nothing is left of the step. */
  async run(request: PythonRequest, step: PythonStep, log: LogWriter): Promise<PythonEnding> {
    const { cwd, interpreter = findPython(step.env) } = step;
    if (!interpreter) return NO_PYTHON;
    const { shared, own } = splitVariables(step.env);
    const env = { ...shared, [MARK_VARIABLE]: process.env[MARK_VARIABLE] };
    const start = () => this.startServer([interpreter, launcherIn(this.library), 'serve'], { cwd, env });
    try {
      return await this.servers.use(
        serverKey(request, [interpreter, cwd, env]),
        () => new ForkServer({ isHere: true, start }, request, log),
        (server) => runFork(server, request, { ...describeStep(request, step.localise), variables: own }, step, log),
      );
    } catch (error) {
      const { syscall, message } = error as NodeJS.ErrnoException;
      if (!syscall?.startsWith('spawn')) throw error;
      return { cause: 'configuration', detail: `Python could not be started: ${message}.` };
    }
  }

  close(): void {
    this.servers.close();
  }
}
