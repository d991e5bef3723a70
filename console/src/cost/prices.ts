import type { AttemptSpan, WarmContainer } from '../../../lib/client';

// Fargate on x86, on demand, in us-east-1. Arm and Spot cost less.
const DOLLARS_PER_VCPU_HOUR = 0.04048;
const DOLLARS_PER_GB_HOUR = 0.004445;
const LEAST_BILLED_SECONDS = 60;

// Lambda, likewise. A function's size is not recorded, so it is taken to have a TaskFunction's default.
const DOLLARS_PER_GB_SECOND = 0.0000166667;
const DOLLARS_PER_CALL = 0.0000002;
export const FUNCTION_MEMORY_MIB = 512;

export type Billable = Pick<
  AttemptSpan,
  'launchedAt' | 'startedAt' | 'endedAt' | 'cpu' | 'memoryMiB' | 'isFunction' | 'agent'
>;

/** Whether it ran in a warm container that was launched before it, for another step or ahead of time. */
export function foundContainerUp({ agent, launchedAt }: Billable): boolean {
  return agent !== undefined && launchedAt !== undefined && agent.launchedAt < launchedAt;
}

/**
 * Fargate bills from the image pull. The launch is the nearest time that is recorded, so this errs high. A step that
 * found its container up adds only its own time.
 */
export function costOf(attempt: Billable, now = Date.now()): number {
  const { launchedAt, startedAt, endedAt, cpu, memoryMiB } = attempt;
  const secondsSince = (time: string) => ((endedAt ? Date.parse(endedAt) : now) - Date.parse(time)) / 1000;
  if (attempt.isFunction)
    return startedAt
      ? DOLLARS_PER_CALL + secondsSince(startedAt) * (FUNCTION_MEMORY_MIB / 1024) * DOLLARS_PER_GB_SECOND
      : 0;
  const isShare = foundContainerUp(attempt);
  const from = isShare ? startedAt : (launchedAt ?? startedAt);
  if (!from || cpu === undefined || memoryMiB === undefined) return 0;
  const seconds = isShare ? secondsSince(from) : Math.max(LEAST_BILLED_SECONDS, Math.ceil(secondsSince(from)));
  const hourly = (cpu / 1024) * DOLLARS_PER_VCPU_HOUR + (memoryMiB / 1024) * DOLLARS_PER_GB_HOUR;
  return (hourly * seconds) / 3600;
}

/** Each container that ran an agent. One that is not listed is taken to have ended with its last step. */
export function warmContainersOf(attempts: readonly Billable[], listed: readonly WarmContainer[]): Billable[] {
  const containers = new Map<string, Billable>();
  for (const { agent, endedAt, cpu, memoryMiB } of attempts) {
    if (!agent) continue;
    const known = containers.get(agent.container);
    const isLatest = !known || endedAt === undefined || (known.endedAt !== undefined && endedAt > known.endedAt);
    if (isLatest) containers.set(agent.container, { launchedAt: agent.launchedAt, endedAt, cpu, memoryMiB });
  }
  for (const one of listed) containers.set(one.container, one);
  return [...containers.values()];
}

export function totalCostOf(attempts: readonly Billable[], listed: readonly WarmContainer[] = []): number {
  const billed = [...attempts.filter(({ agent }) => !agent), ...warmContainersOf(attempts, listed)];
  return billed.reduce((sum, one) => sum + costOf(one), 0);
}

/** Cents, or two digits of an amount that cents would hide. */
export function formatCost(dollars: number): string {
  const digits = dollars > 0 && dollars < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString('en-US', { style: 'currency', currency: 'USD', ...digits });
}
