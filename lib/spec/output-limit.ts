import type { TaskSpec } from './dag';
import { LIMITS } from './limits';

/**
 * The most bytes of JSON that a task may output. It depends on how the output travels on AWS, and so holds everywhere
 * else too. An agent sends it directly, which carries far more than a line of a log.
 */
export function outputLimit(task: TaskSpec): number {
  const hasAgent = task.type === 'container' && (task.warm !== undefined || task.python !== undefined);
  return hasAgent ? LIMITS.agentOutputBytes : LIMITS.outputBytes;
}
