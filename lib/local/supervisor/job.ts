import type { LogWriter } from '../../agent/log/log-writer';
import type { startChild } from '../../agent/process/child';
import type { Ask } from '../../agent/python/call';
import type { CleanupTargets } from '../store/containers';
import type { Plan } from './plan';

/** One container, as the supervisor hands it to a runner. The runner resolves once nothing of it is left. */
export interface Job {
  readonly plan: Plan;
  readonly log: LogWriter;
  /** Holds the plan's files. */
  readonly filesFolder: string;
  /** Aborted when the container should stop. The supervisor then chooses the ending. */
  readonly stop: AbortSignal;
  readonly ask: Ask;
  /** For a task in the foreground: starts its commands on the terminal. */
  readonly attached?: typeof startChild;
  /** Call as the command begins. */
  running(cleanup: CleanupTargets | undefined, imageDigest?: string): void;
}
