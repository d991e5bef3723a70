import type { Instant } from './dag';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const MOST_RECENT = 64;
/** A run's few dates are written again for each of its tasks, and that is slow. */
const recent = new Map<Instant, string>();

export function iso(instant: Instant): string {
  const known = recent.get(instant);
  if (known !== undefined) return known;
  if (recent.size >= MOST_RECENT) recent.clear();
  const text = new Date(instant).toISOString();
  recent.set(instant, text);
  return text;
}

export function earliest(...instants: readonly (Instant | undefined)[]): Instant | undefined {
  const known = instants.filter((instant) => instant !== undefined);
  return known.length > 0 ? Math.min(...known) : undefined;
}

/** `90 seconds`, `2 hours`: the largest unit that divides it. */
export function describeDuration(milliseconds: number): string {
  const units = [
    ['day', DAY],
    ['hour', HOUR],
    ['minute', MINUTE],
  ] as const;
  const [name, size] = units.find(([, size]) => milliseconds >= size && milliseconds % size === 0) ?? [
    'second',
    SECOND,
  ];
  const count = milliseconds / size;
  return `${count} ${name}${count === 1 ? '' : 's'}`;
}

/** A wake-up this late is a fault, to the alarm and to the status alike. */
export const LATE_WAKE_UP = 5 * MINUTE;
