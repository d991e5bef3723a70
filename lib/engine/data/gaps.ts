import type { Instant } from '../../spec/dag';
import { strftime } from '../../spec/schedule/strftime';
import { type Ticks, ticksOf } from '../../spec/schedule/ticks';
import { zoneNamed } from '../../spec/schedule/zone';
import { DAY, HOUR, MINUTE } from '../../spec/time';
import type { GetFact } from '../facts';
import type { RunRecord } from '../run/record';
import { type Sentence, sentence } from '../sentence';
import { isFailure, type TaskState } from '../states';
import { type Producer, runsOver } from './coverage';
import { type Interval, overlaps } from './interval';

// Puts the gaps in an interval into words: "22 of 24 hours; 03:00 and 07:00 failed".

export interface Looking {
  readonly fact: GetFact;
  /** How far any run has got, as a whole or with one task. Undefined if it has no such task outside a map. */
  progressOf(run: RunRecord, task: string | undefined): TaskState | undefined;
}

/** Why a piece is missing, as said of one and of several. */
const REASONS = {
  running: ['is in progress', 'are in progress'],
  failed: ['failed', 'failed'],
  skipped: ['was skipped', 'were skipped'],
  unrecorded: ['left no partition', 'left no partition'],
  noRun: ['has no run', 'have no run'],
  unreported: ['is missing', 'are missing'],
} as const;
export type GapReason = keyof typeof REASONS;

const UNITS = [
  ['minute', MINUTE, MINUTE],
  ['hour', HOUR, HOUR],
  ['day', DAY - HOUR, DAY + HOUR],
  ['week', 7 * DAY - HOUR, 7 * DAY + HOUR],
  ['month', 28 * DAY - HOUR, 31 * DAY + HOUR],
] as const;
const MOST_PIECES = 50_000;
const STRETCHES_SHOWN = 4;

/** The producer's own slots where it has a schedule, and otherwise hours or days. */
function piecesOf(wanted: Interval, producers: readonly Producer[], timezone: string, fact: GetFact): Interval[] {
  const dag = producers.map(({ dagId }) => fact('dag', dagId)).find((one) => one?.schedule);
  const expressions = [wanted.end - wanted.start > 2 * DAY ? '0 0 * * *' : '0 * * * *'];
  const ticks: Ticks = dag?.schedule
    ? ticksOf(dag.schedule, dag.timezone)
    : ticksOf({ recurrence: { kind: 'cron', expressions }, mode: 'interval', catchup: false }, timezone);
  const pieces: Interval[] = [];
  for (let start = ticks.atOrBefore(wanted.start) ?? wanted.start; start < wanted.end || pieces.length === 0; ) {
    const end = (pieces.length < MOST_PIECES ? ticks.after(start) : undefined) ?? Math.max(wanted.end, start + 1);
    pieces.push({ start, end });
    start = end;
  }
  return pieces;
}

/** Gives what has become of any piece of an interval that has no data. It reads the producers' runs once. */
export function gapReasons(within: Interval, producers: readonly Producer[], { fact, progressOf }: Looking) {
  const tried = producers.flatMap(({ dagId, task }) =>
    runsOver(dagId, within, fact).map(({ run, ...interval }) => {
      const state = progressOf(run, task);
      const hasEnded = run.endedAt !== undefined;
      let reason: GapReason = hasEnded ? 'skipped' : 'running';
      if (state === 'success') reason = 'unrecorded';
      else if (state === 'skipped') reason = 'skipped';
      else if (state !== undefined && isFailure(state)) reason = 'failed';
      return { ...interval, reason };
    }),
  );
  const order = Object.keys(REASONS);
  tried.sort((a, b) => order.indexOf(a.reason) - order.indexOf(b.reason));
  return (piece: Interval): GapReason =>
    tried.find((one) => overlaps(one, piece))?.reason ?? (producers.length > 0 ? 'noRun' : 'unreported');
}

export function describeGaps(
  wanted: Interval,
  gaps: readonly Interval[],
  producers: readonly Producer[],
  timezone: string,
  looking: Looking,
): Sentence {
  const pieces = piecesOf(wanted, producers, timezone, looking.fact);
  const missing = pieces.filter((piece) => gaps.some((gap) => overlaps(gap, piece)));
  const [unit = 'slot', shortest = 0] =
    UNITS.find(([, least, most]) => pieces.every(({ start, end }) => end - start >= least && end - start <= most)) ??
    [];
  const pattern = shortest > HOUR ? '%F' : wanted.end - wanted.start <= DAY + HOUR ? '%R' : '%F %R';
  const zone = zoneNamed(timezone);
  const name = (time: Instant): string => {
    const isRepeated = zone.instantsAt(zone.wallTimeAt(time)).length > 1;
    return strftime(isRepeated ? `${pattern}%z` : pattern, time, zone.offsetAt(time));
  };
  const within = { start: missing[0]?.start ?? wanted.start, end: missing.at(-1)?.end ?? wanted.end };
  const reasons = missing.map(gapReasons(within, producers, looking));
  const clauses = Object.entries(REASONS).flatMap(([reason, verbs]) => {
    const some = missing.filter((_, at) => reasons[at] === reason);
    return some.length > 0 ? `${stretches(some, name)} ${verbs[some.length === 1 ? 0 : 1]}` : [];
  });
  const detail = { code: 'verbatim', text: clauses.join('; '), dagIds: producers.map(({ dagId }) => dagId) } as const;
  return sentence`${`${pieces.length - missing.length} of ${pieces.length} ${unit}${pieces.length === 1 ? '' : 's'}`}; ${detail}`;
}

/** Names each piece by its start, and three or more in a row by the first and the last. */
function stretches(pieces: readonly Interval[], name: (time: Instant) => string): string {
  const rows: Interval[][] = [];
  for (const piece of pieces) {
    const row = rows.at(-1);
    if (row?.at(-1)?.end === piece.start) row.push(piece);
    else rows.push([piece]);
  }
  const names = rows.flatMap((row) => {
    const starts = row.length > 2 ? [row[0], row.at(-1)] : row;
    const named = starts.map((piece) => name(piece?.start ?? 0));
    return row.length > 2 ? named.join(' to ') : named;
  });
  const shown = names.length > STRETCHES_SHOWN ? [...names.slice(0, STRETCHES_SHOWN), 'others'] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('');
}
