import type { FleetRecord } from '../../fleet/record';

// Very short items go out together. A call for each would need more Lambda concurrency than a new account has, and
// more writes than one run's record can take. If their container dies, its agent's notes say which of them had begun.

export const BATCH = { steps: 25, ms: 500 };
export const QUICK_MS = BATCH.ms / 2;
/** More containers than this on quick steps would only contend for the run's record, and take every Lambda execution. */
export const MAX_QUICK_CONTAINERS = 10;
/** A batch for each of those, and the next one ready. */
export const MOST_QUICK_STEPS = 2 * MAX_QUICK_CONTAINERS * BATCH.steps;

/** How long the latest items of a mapped task took, if any have ended. */
export function latestDuration({ durations }: FleetRecord, task: string): number | undefined {
  return durations?.find((one) => one.task === task)?.ms;
}

export function isQuick(record: FleetRecord, task: string): boolean {
  return (latestDuration(record, task) ?? Infinity) <= QUICK_MS;
}
