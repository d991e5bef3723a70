import type { Duration } from 'aws-cdk-lib';
import type { Instant, Recurrence, ScheduleSpec } from '../../lib/spec/dag';
import { prefixed, ValueError } from '../../lib/spec/errors';
import { parseEnd, parseTime } from '../../lib/spec/schedule/dates';
import { checkSchedule } from '../../lib/spec/schedule/timetable';
import { SECOND } from '../../lib/spec/time';
import { flag, isDuration, listOf, milliseconds, oneOf, optional, text } from '../synthesis/checks';

export interface ScheduleProps {
  /**
   * A cron in Airflow's dialect, a preset such as `@daily` or `@once`, several crons, or a fixed interval.
   * @default - it runs only when triggered
   */
  readonly schedule?: string | readonly string[] | Duration;
  /**
   * `trigger` runs at each tick. `interval` runs at the end of each interval, with its start as the logical date.
   * @default 'trigger'
   */
  readonly scheduleMode?: 'trigger' | 'interval';
  /**
   * The first logical date. ISO text with no offset is read in the DAG's time zone. A fixed interval counts from it.
   * @default - no bound; a fixed interval counts from midnight UTC on 1 January 1970
   */
  readonly startDate?: string | Date;
  /**
   * The last logical date. A date with no time includes that whole day.
   * @default - no bound
   */
  readonly endDate?: string | Date;
  /**
   * Runs every slot since `startDate`, and those missed while paused.
   * @default false
   */
  readonly catchup?: boolean;
  /**
   * With `firstRun`, catch-up leaves out the slots before the DAG was first active, as when another system ran those.
   * @default 'startDate'
   */
  readonly catchupFrom?: 'startDate' | 'firstRun';
}

export const SCHEDULE_PROPS = ['schedule', 'scheduleMode', 'startDate', 'endDate', 'catchup', 'catchupFrom'] as const;

function instantOf(name: string, date: string | Date, timezone: string, parse = parseTime): Instant {
  return prefixed(`${name}: `, () =>
    parse(typeof date === 'object' && !Number.isNaN(date.getTime()) ? date.toISOString() : String(date), timezone),
  );
}

function recurrenceOf(schedule: string | readonly string[] | Duration, start: Instant | undefined): Recurrence {
  if (isDuration(schedule)) {
    const seconds = milliseconds('schedule', schedule, SECOND) / SECOND;
    if (!Number.isInteger(seconds)) throw new ValueError(`schedule is ${seconds} seconds. Use a whole number of them.`);
    return { kind: 'every', seconds };
  }
  if (schedule !== '@once') {
    const expressions = typeof schedule === 'string' ? [schedule] : listOf('schedule', schedule, 20);
    return { kind: 'cron', expressions: expressions.map((cron) => text('schedule', cron, 300)) };
  }
  if (start === undefined) throw new ValueError('@once runs at startDate, which is not set. Give one.');
  return { kind: 'once', at: start };
}

export function scheduleOf(props: ScheduleProps, timezone: string): ScheduleSpec | undefined {
  const { schedule, scheduleMode = 'trigger', startDate, endDate, catchup = false } = props;
  if (schedule === undefined) {
    const unused = SCHEDULE_PROPS.find((name) => props[name] !== undefined && props[name] !== false);
    if (unused) throw new ValueError(`${unused} is set, but schedule is not. Give a schedule, or remove it.`);
    return undefined;
  }
  const start = optional(startDate, (date) => instantOf('startDate', date, timezone));
  const end = optional(endDate, (date) => instantOf('endDate', date, timezone, parseEnd));
  if (flag('catchup', catchup) && start === undefined)
    throw new ValueError('catchup needs a startDate to catch up from. Give one.');
  if (start !== undefined && end !== undefined && end < start)
    throw new ValueError('endDate is before startDate. Swap them.');
  const recurrence = recurrenceOf(schedule, start);
  const mode = oneOf('scheduleMode', scheduleMode, ['trigger', 'interval']);
  // `@once` always catches up. Otherwise its only slot would never run once its time had passed.
  const spec = { recurrence, mode, start, end, catchup: catchup || recurrence.kind === 'once' };
  checkSchedule(spec, timezone);
  if (props.catchupFrom === undefined) return spec;
  if (!spec.catchup) throw new ValueError('catchupFrom is set, but catchup is not. Set catchup, or remove it.');
  const from = oneOf('catchupFrom', props.catchupFrom, ['startDate', 'firstRun']);
  return from === 'firstRun' ? { ...spec, catchupFrom: from } : spec;
}
