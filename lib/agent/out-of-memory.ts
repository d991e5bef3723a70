import { readFileSync, writeFileSync } from 'node:fs';

/**
 * How many processes the kernel has killed for lack of memory. A Fargate task has a kernel to itself, so the machine's
 * count is the task's, whichever version of cgroups holds the limit.
 */
export function memoryKills(): number {
  try {
    return Number(/^oom_kill (\d+)$/m.exec(readFileSync('/proc/vmstat', 'latin1'))?.[1] ?? 0);
  } catch {
    return 0;
  }
}

const SCORE = '/proc/self/oom_score_adj';

/**
 * Has the kernel kill what `start` starts sooner than the agent that reports on it. The score is inherited, because a
 * process may have children of its own by the time that its pid is known.
 */
export async function offeringFirst<T>(start: () => Promise<T>): Promise<T> {
  let usual: Buffer;
  try {
    usual = readFileSync(SCORE);
    writeFileSync(SCORE, '1000');
  } catch {
    return start();
  }
  return start().finally(() => writeFileSync(SCORE, usual));
}
