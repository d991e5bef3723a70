import { type ChildProcessWithoutNullStreams, type SpawnOptions, spawn } from 'node:child_process';

/** Where a server runs. */
export interface Site {
  /** False in a container, whose pids and paths mean nothing on this machine, and whose sources never change. */
  readonly isHere: boolean;
  /** Starts `leeward_launcher serve`, or a client that carries its standard streams. */
  start(): Promise<ChildProcessWithoutNullStreams>;
  /** Removes whatever the end of that process leaves. */
  remove?(): Promise<void>;
}

/** Starts a program in a group of its own. Rejects if it cannot be started. */
export function startPiped(
  [program = '', ...args]: readonly string[],
  { cwd, env }: Pick<SpawnOptions, 'cwd' | 'env'> = {},
): Promise<ChildProcessWithoutNullStreams> {
  return new Promise((resolve, reject) => {
    const child = spawn(program, args, { cwd, env, detached: true }).on('error', reject);
    if (child.pid !== undefined) resolve(child);
  });
}
