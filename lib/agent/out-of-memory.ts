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

/** Has the kernel kill this process, and those that it goes on to start, sooner than the agent that reports on them. */
export function offerFirst(pid: number): void {
  try {
    writeFileSync(`/proc/${pid}/oom_score_adj`, '1000');
  } catch {
    // It has already exited.
  }
}
