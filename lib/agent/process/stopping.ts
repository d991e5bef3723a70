import type { Child } from './child';
import { stopTree } from './processes';

/** Acts at once if the stop came while the command was starting. */
export function onStop(stop: AbortSignal, action: () => void): void {
  if (stop.aborted) action();
  else stop.addEventListener('abort', action);
}

export interface StopOptions {
  /** How long it has between the signal and KILL. */
  readonly graceMs: number;
  /** SIGTERM by default. */
  readonly signal?: NodeJS.Signals;
}

/** Waits until a child has exited or been stopped, nothing is left of its group, and its log has been read. */
export async function seeOut(child: Child, stop: AbortSignal, { graceMs, signal }: StopOptions): Child['exited'] {
  const { id } = child;
  let stopping: Promise<void> | undefined;
  onStop(stop, () => {
    stopping = id && stopTree(id, graceMs, signal);
  });
  const exit = await child.exited;
  await stopping;
  await child.finish();
  return exit;
}
