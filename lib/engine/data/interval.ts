import type { DagSpec, Instant } from '../../spec/dag';
import { ticksOf } from '../../spec/schedule/ticks';

/** A stretch of time, without its end. One that ends where it starts stands for that instant. */
export interface Interval {
  readonly start: Instant;
  readonly end: Instant;
}

/** The dates of a run, or of an asset update. */
export interface Dates {
  readonly logicalDate: Instant;
  readonly intervalStart: Instant;
  readonly intervalEnd: Instant;
}

/** The time that a run stands for. In trigger mode its own interval is empty, so it is from its slot to the next. */
export function intervalOf(
  { logicalDate, intervalStart: start, intervalEnd: end }: Dates,
  { schedule, timezone }: Pick<DagSpec, 'schedule' | 'timezone'>,
): Interval {
  if (start < end || !schedule) return { start, end };
  const ticks = ticksOf(schedule, timezone);
  const isSlot = ticks.atOrBefore(logicalDate) === logicalDate;
  return { start: logicalDate, end: (isSlot ? ticks.after(logicalDate) : undefined) ?? logicalDate };
}

const endOf = ({ start, end }: Interval): Instant => Math.max(end, start + 1);

export function overlaps(a: Interval, b: Interval): boolean {
  return a.start < endOf(b) && b.start < endOf(a);
}

/** An instant is no part of any stretch of time. */
export function isPartOf(partition: Interval, wanted: Interval): boolean {
  return overlaps(partition, wanted) && (partition.start < partition.end || wanted.start === wanted.end);
}

/** The parts of an interval that none of the others cover, in order. */
export function gapsIn(wanted: Interval, others: readonly Interval[]): Interval[] {
  const gaps: Interval[] = [];
  let reached = wanted.start;
  for (const other of others.filter((one) => overlaps(one, wanted)).sort((a, b) => a.start - b.start)) {
    if (other.start > reached) gaps.push({ start: reached, end: other.start });
    reached = Math.max(reached, endOf(other));
  }
  return reached < endOf(wanted) ? [...gaps, { start: reached, end: wanted.end }] : gaps;
}

/** Gives those that overlap each piece, in one pass. The pieces must be asked for in order. */
export function sweep<T extends Interval>(all: readonly T[]): (piece: Interval) => T[] {
  const ahead = all.toSorted((a, b) => b.start - a.start);
  let open: T[] = [];
  return (piece) => {
    const reached = ahead.splice(ahead.findLastIndex(({ start }) => start >= piece.end) + 1);
    open = [...open, ...reached.reverse()].filter((one) => overlaps(one, piece));
    return open;
  };
}
