import type { StepEnd } from '../../fleet/protocol';
import type { FleetRecord } from '../../fleet/record';

// Very short items go out together. A call for each would need more Lambda concurrency than a new account has, and
// more writes than one run's record can take. If their container dies, its agent's notes say which of them had begun.

/** `resultsLength` keeps the notes small, since each repeats what is still to be reported. */
export const BATCH = { steps: 25, ms: 500, resultsLength: 16 * 1024 };
export const QUICK_MS = BATCH.ms / 2;
/** More containers than this on quick steps would only contend for the run's record, and take every Lambda execution. */
export const MAX_QUICK_CONTAINERS = 10;
/** A batch for each of those, and the next one ready. */
export const MOST_QUICK_STEPS = 2 * MAX_QUICK_CONTAINERS * BATCH.steps;

/** How long a step counts as having taken. A large result fills a batch as time does. */
export function countedMs(end: StepEnd): number {
  const share = Math.min(1, JSON.stringify(end).length / BATCH.resultsLength);
  return Math.max(end.exit.at - end.startedAt, Math.ceil(share * BATCH.ms));
}

/** How long the latest items of a mapped task took, if any have ended. */
export function latestDuration({ durations }: FleetRecord, task: string): number | undefined {
  return durations?.find((one) => one.task === task)?.ms;
}

export function isQuick(record: FleetRecord, task: string): boolean {
  return (latestDuration(record, task) ?? Infinity) <= QUICK_MS;
}
