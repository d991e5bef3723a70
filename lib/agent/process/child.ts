import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { pipeline, type Readable, Transform } from 'node:stream';
import { finished } from 'node:stream/promises';
import type { LogWriter } from '../log/log-writer';
import { openPipe, type Pipe } from './pipes';
import { identify, MARK_VARIABLE, type ProcessId, signal } from './processes';

/** How long to go on reading after a command ends, in case something that escaped it holds its streams open. */
export const DRAIN_MS = 2000;

export interface Child {
  /** Absent if it has already exited. */
  readonly id: ProcessId | undefined;
  /** As a shell would give it: 128 plus the number of the signal, if one killed it. */
  readonly exited: Promise<{ exitCode: number; signal: NodeJS.Signals | null }>;
  /** Kills what is left of its group, as the end of a container would, and reads the last of its log. */
  finish(): Promise<void>;
}

export interface ChildOptions extends Pick<SpawnOptions, 'cwd' | 'env'> {
  /**
   * Gives standard error a pipe of its own. Only a shared pipe keeps the exact order of lines, but there a warning
   * could land in the middle of the line that carries the output.
   */
  readonly hasOutput?: boolean;
}

/** Starts a command in a process group of its own, printing to the log. Rejects if it cannot be started. */
export async function startChild(
  [command = '', ...args]: readonly string[],
  { cwd, env = process.env, hasOutput }: ChildOptions,
  log: LogWriter,
): Promise<Child> {
  const stdout = await openPipe();
  let stderr: Pipe | undefined;
  let child: ChildProcess;
  try {
    stderr = hasOutput ? await openPipe() : undefined;
    child = spawn(command, args, {
      cwd,
      env: { ...env, [MARK_VARIABLE]: process.env[MARK_VARIABLE] },
      detached: true,
      stdio: ['ignore', stdout.writer, (stderr ?? stdout).writer],
    });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
  } catch (error) {
    for (const pipe of [stdout, stderr]) pipe?.reader.destroy();
    throw error;
  } finally {
    for (const pipe of [stdout, stderr]) pipe?.closeWriter();
  }

  const { pid } = child;
  const streams = stderr ? [stdout.reader, lagging(stderr.reader)] : [stdout.reader];
  for (const stream of streams) log.follow(stream);
  const drained = Promise.allSettled(streams.map((stream) => finished(stream, { writable: false })));

  return {
    id: identify(pid),
    exited: exitOf(child),
    async finish() {
      signal(-pid, 'SIGKILL');
      const timer = setTimeout(() => {
        for (const stream of streams) stream.destroy();
      }, DRAIN_MS);
      await drained;
      clearTimeout(timer);
    },
  };
}

export function exitOf(child: ChildProcess): Child['exited'] {
  return new Promise((resolve) => {
    child.on('exit', (code, name) =>
      resolve({ exitCode: code ?? 128 + (name ? constants.signals[name] : 0), signal: name }),
    );
  });
}

/**
 * Delays each chunk by one poll of the event loop, so that whatever was printed earlier to another pipe is read first.
 */
function lagging(stream: Readable): Readable {
  const transform: Transform['_transform'] = (chunk, _, done) => setImmediate(() => setImmediate(done, null, chunk));
  return pipeline(stream, new Transform({ transform }), () => {});
}
