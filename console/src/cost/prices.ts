import type { AttemptSpan } from '../../../lib/client';

// Fargate on x86, on demand, in us-east-1. Arm and Spot cost less.
const DOLLARS_PER_VCPU_HOUR = 0.04048;
const DOLLARS_PER_GB_HOUR = 0.004445;
const LEAST_BILLED_SECONDS = 60;

// Lambda, likewise. A function's size is not recorded, so it is taken to have a TaskFunction's default.
const DOLLARS_PER_GB_SECOND = 0.0000166667;
const DOLLARS_PER_CALL = 0.0000002;
export const FUNCTION_MEMORY_MIB = 512;

export type Billable = Pick<AttemptSpan, 'launchedAt' | 'startedAt' | 'endedAt' | 'cpu' | 'memoryMiB' | 'isFunction'>;

/** Fargate bills from the image pull. The launch is the nearest time that is recorded, so this errs high. */
export function costOf(attempt: Billable, now = Date.now()): number {
  const { launchedAt, startedAt, endedAt, cpu, memoryMiB } = attempt;
  const secondsSince = (time: string) => ((endedAt ? Date.parse(endedAt) : now) - Date.parse(time)) / 1000;
  if (attempt.isFunction)
    return startedAt
      ? DOLLARS_PER_CALL + secondsSince(startedAt) * (FUNCTION_MEMORY_MIB / 1024) * DOLLARS_PER_GB_SECOND
      : 0;
  const from = launchedAt ?? startedAt;
  if (!from || cpu === undefined || memoryMiB === undefined) return 0;
  const seconds = Math.ceil(secondsSince(from));
  const hourly = (cpu / 1024) * DOLLARS_PER_VCPU_HOUR + (memoryMiB / 1024) * DOLLARS_PER_GB_HOUR;
  return (hourly * Math.max(LEAST_BILLED_SECONDS, seconds)) / 3600;
}

export const totalCostOf = (attempts: readonly Billable[]): number =>
  attempts.reduce((sum, attempt) => sum + costOf(attempt), 0);

/** Cents, or two digits of an amount that cents would hide. */
export function formatCost(dollars: number): string {
  const digits = dollars > 0 && dollars < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString('en-US', { style: 'currency', currency: 'USD', ...digits });
}
