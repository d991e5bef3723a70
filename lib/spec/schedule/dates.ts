import type { Instant, ScheduleSpec } from '../dag';
import { ValueError } from '../errors';
import { excerpt } from '../values/json';
import { strftime } from './strftime';
import { scheduledWallTime } from './ticks';
import { DAY, MINUTE, type WallTime, type Zone, zoneNamed } from './zone';

/** Reads an ISO date or time. Without an offset it is local to the zone, and a date is the start of that day. */
export function parseTime(text: string, timezone: string): Instant {
  return instantOf(read(text), zoneNamed(timezone));
}

/** The date in the zone, as YYYY-MM-DD. */
export function localDate(instant: Instant, timezone: string): string {
  return iso(zoneNamed(timezone).wallTimeAt(inRange(instant))).slice(0, 10);
}

/**
 * Moves by calendar days, so a time keeps its local hour across a clock change. A date gives a date.
 * A slot of the schedule keeps the hour that it was scheduled for.
 */
export function addDays(text: string, days: number, timezone: string, schedule?: ScheduleSpec): string {
  if (!Number.isInteger(days)) throw new ValueError(`Cannot add ${days} days. Use a whole number, or add seconds.`);
  return onCalendar(text, timezone, schedule, (wall) => wall + days * DAY);
}

/** As `addDays`. A day that the month lacks becomes its last. */
export function addMonths(text: string, months: number, timezone: string, schedule?: ScheduleSpec): string {
  if (!Number.isInteger(months)) throw new ValueError(`Cannot add ${months} months. Use a whole number, or add days.`);
  return onCalendar(text, timezone, schedule, (wall) => {
    const date = new Date(wall);
    const lastDay = new Date(wall).setUTCMonth(date.getUTCMonth() + months + 1, 0);
    return Math.min(date.setUTCMonth(date.getUTCMonth() + months), lastDay);
  });
}

function onCalendar(
  text: string,
  timezone: string,
  schedule: ScheduleSpec | undefined,
  move: (wall: WallTime) => WallTime,
): string {
  const zone = zoneNamed(timezone);
  const written = read(text);
  if (written.isDate) return iso(move(written.wall)).slice(0, 10);
  const instant = instantOf(written, zone);
  const wall = scheduledWallTime(instant, zone, schedule);
  // Going by way of the wall clock would move the first of two repeated times to the second.
  return iso(move(wall) === wall ? instant : zone.instantAt(inRange(move(wall))));
}

export const CALENDAR_UNITS = ['hour', 'day', 'week', 'month', 'quarter', 'year'] as const;
export type CalendarUnit = (typeof CALENDAR_UNITS)[number];

/** When the unit around a date or time begins in the zone. A week begins on Monday. A date gives a date. */
export function startOf(text: string, unit: CalendarUnit, timezone: string): string {
  const zone = zoneNamed(timezone);
  const written = read(text);
  const instant = instantOf(written, zone);
  const wall = written.isDate ? written.wall : zone.wallTimeAt(instant);
  const hour = 60 * MINUTE;
  if (unit === 'hour' && !written.isDate) return iso(instant - (wall - Math.floor(wall / hour) * hour));
  const day = new Date(Math.floor(wall / DAY) * DAY);
  const month = day.getUTCMonth();
  if (unit === 'week') day.setUTCDate(day.getUTCDate() - ((day.getUTCDay() + 6) % 7));
  if (unit === 'month') day.setUTCDate(1);
  if (unit === 'quarter') day.setUTCMonth(month - (month % 3), 1);
  if (unit === 'year') day.setUTCMonth(0, 1);
  return written.isDate ? iso(day.getTime()).slice(0, 10) : iso(zone.instantsAt(day.getTime())[0]);
}

/** Moves by elapsed time, to the nearest millisecond. The result is always a time in UTC. */
export function addSeconds(text: string, seconds: number, timezone: string): string {
  if (!Number.isFinite(seconds)) throw new ValueError(`Cannot add ${seconds} seconds. Use a finite number.`);
  return iso(parseTime(text, timezone) + Math.round(seconds * 1000));
}

/** Writes a date or time as the zone's clocks show it, by strftime codes. */
export function formatDate(text: string, pattern: string, timezone: string): string {
  const instant = parseTime(text, timezone);
  return strftime(pattern, instant, zoneNamed(timezone).offsetAt(instant));
}

interface Written {
  readonly wall: WallTime;
  readonly isDate: boolean;
  readonly offset?: number;
}

const ISO =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:[.,](\d{1,9}))?)?(?:(Z)|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/i;

function read(text: string): Written {
  const match = ISO.exec(text);
  if (!match) {
    const problem = /^\d\d?[/.-]\d\d?[/.-]\d{2,4}\b/.test(text)
      ? 'does not say which number is the day and which the month'
      : 'is not an ISO date or time';
    throw new ValueError(
      `${excerpt(text)} ${problem}. Write it like 2026-01-31, 2026-01-31T06:00 or 2026-01-31T06:00:00+01:00.`,
    );
  }
  const [, date, time, seconds = ':00', fraction = '', utc, sign, offsetHours, offsetMinutes = 0] = match;
  const canonical = `${date}T${time ?? '00:00'}${seconds}.${fraction.padEnd(3, '0').slice(0, 3)}Z`;
  const wall = Date.parse(canonical);
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(wall) || new Date(wall).toISOString() !== canonical) {
    throw new ValueError(`${excerpt(text)} does not exist. Check it against the form YYYY-MM-DDTHH:MM:SS.`);
  }
  if (utc) return { wall, isDate: false, offset: 0 };
  if (!sign) return { wall, isDate: time === undefined };
  return {
    wall,
    isDate: false,
    offset: Number(`${sign}1`) * (Number(offsetHours) * 60 + Number(offsetMinutes)) * MINUTE,
  };
}

function instantOf({ wall, isDate, offset }: Written, zone: Zone): Instant {
  if (offset !== undefined) return wall - offset;
  // Where midnight comes twice, the day starts at the first.
  return isDate ? zone.instantsAt(wall)[0] : zone.instantAt(wall);
}

const EARLIEST = Date.parse('0000-01-01T00:00:00.000Z');
const LATEST = Date.parse('9999-12-31T23:59:59.999Z');

function inRange(time: number): number {
  if (time >= EARLIEST && time <= LATEST) return time;
  throw new ValueError('The date falls outside the years 0000 to 9999. Check the amount and its unit.');
}

function iso(time: number): string {
  return new Date(inRange(time)).toISOString();
}

/** The inclusive end of a range. A date with no time takes in its whole day. */
export function parseEnd(text: string, timezone: string): Instant {
  const instant = parseTime(text, timezone);
  return /^\d{4}-\d\d-\d\d$/.test(text.trim()) ? parseTime(addDays(text, 1, timezone), timezone) - 1 : instant;
}
