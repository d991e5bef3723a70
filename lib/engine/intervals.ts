import type { DagSpec, Instant, ScheduleSpec } from '../spec/dag';
import { invalidField } from '../spec/errors';
import { parseTime } from '../spec/schedule/dates';
import { ticksOf } from '../spec/schedule/ticks';
import { slotAtOrBefore, slotDueBy } from '../spec/schedule/timetable';
import { SECOND } from '../spec/time';
import type { NewRun } from './run/record';
import { refusingInvalid } from './values/evaluate';

export const YEARS = { first: Date.UTC(1900, 0), last: Date.UTC(3000, 0) };

/**
 * The dates of a run that is not a slot's. A chosen date gets the interval that it falls in.
 * With none, the run is dated now and gets the last interval that is complete, as in Airflow.
 * A schedule that infers intervals gives the last that had ended at `inferAt`.
 */
export function datesOf(
  { schedule, timezone }: Pick<DagSpec, 'schedule' | 'timezone'>,
  chosen: Instant | undefined,
  now: Instant,
  inferAt: Instant = chosen ?? now,
): Pick<NewRun, 'logicalDate' | 'runAfter' | 'intervalStart' | 'intervalEnd'> {
  const logicalDate = chosen ?? now;
  const unbounded = schedule?.mode === 'interval' ? { ...schedule, end: undefined } : undefined;
  const slot = unbounded?.infersIntervals
    ? inferredInterval(unbounded, timezone, inferAt)
    : unbounded && (chosen === undefined ? slotDueBy : slotAtOrBefore)(unbounded, timezone, logicalDate);
  return {
    logicalDate,
    runAfter: Math.max(now, logicalDate),
    intervalStart: slot?.intervalStart ?? logicalDate,
    intervalEnd: slot?.intervalEnd ?? logicalDate,
  };
}

/** Airflow's `infer_manual_data_interval`. It pays no heed to the schedule's start, nor to where a fixed interval's slots fall. */
function inferredInterval(schedule: ScheduleSpec, timezone: string, time: Instant) {
  const { recurrence } = schedule;
  if (recurrence.kind === 'every') return { intervalStart: time - recurrence.seconds * SECOND, intervalEnd: time };
  const ticks = ticksOf(schedule, timezone);
  const intervalEnd = ticks.atOrBefore(time) ?? time;
  return { intervalStart: ticks.atOrBefore(intervalEnd - 1) ?? intervalEnd, intervalEnd };
}

/** Reads a date in a request: an instant, or text in the DAG's time zone. It refuses one that is invalid. */
export function instantOf(time: Instant | string, timezone: string, field: string): Instant {
  const instant =
    typeof time === 'string' ? refusingInvalid(field, `${field}:`, () => parseTime(time, timezone)) : time;
  if (!(instant >= YEARS.first && instant < YEARS.last))
    throw invalidField(field, `${time} is not in the years 1900 to 2999.`);
  return Math.floor(instant);
}
