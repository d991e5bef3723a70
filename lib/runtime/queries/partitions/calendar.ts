import type { DagRecord } from '../../../engine/dag/record';
import { runsOver } from '../../../engine/data/coverage';
import { gapsIn, type Interval, overlaps, sweep } from '../../../engine/data/interval';
import { type GetFact, gather } from '../../../engine/facts';
import { instantOf } from '../../../engine/intervals';
import type { RunId } from '../../../engine/launch';
import { isSameRun } from '../../../engine/repair';
import { progressOf } from '../../../engine/run/run-scope';
import { isFailure, isFinal } from '../../../engine/states';
import type { Instant } from '../../../spec/dag';
import { addMonths, formatDate, localDate, parseTime } from '../../../spec/schedule/dates';
import { ticksOf } from '../../../spec/schedule/ticks';
import { slotAtOrBefore, slotDueBy } from '../../../spec/schedule/timetable';
import { DAY, HOUR, iso } from '../../../spec/time';
import type { Visibility } from '../../access/visibility';
import type { Services } from '../../core/commit';
import type { PartitionCalendar } from '../../views/assets';
import { findAsset } from '../assets';
import { pacerOf, type Sees, writersOf } from './writers';

// A calendar shows one page of time, so what it costs does not depend on how much history there is.

type Unit = PartitionCalendar['unit'];
type Cell = PartitionCalendar['cells'][number];

/** For each length of cell: when cells start, how many months a page has, and the first day of a date's page. */
const PAGES: Record<Unit, { cron: string; months: number; startOf(date: string): string }> = {
  hour: { cron: '0 * * * *', months: 1, startOf: (date) => `${date.slice(0, 7)}-01` },
  day: { cron: '0 0 * * *', months: 12, startOf: (date) => `${date.slice(0, 4)}-01-01` },
  month: { cron: '0 0 1 * *', months: 120, startOf: (date) => `${date.slice(0, 3)}0-01-01` },
};

export function createCalendar({ ports: { store, clock }, factLoader }: Services, visibility: Visibility) {
  const sees: Sees = (dag) => visibility.sees(dag);
  return {
    /** The page that holds `date`. By default, that of the latest data. */
    async partitions(name: string, { date }: { readonly date?: string } = {}): Promise<PartitionCalendar> {
      const now = clock.now();
      const { updates } = await findAsset(store, name);
      const written = updates.flatMap(({ dates }) => (dates && dates.intervalStart < dates.intervalEnd ? dates : []));
      const pacer = await factLoader.withFacts((fact) => pacerOf(name, sees, fact));
      const timezone = pacer?.timezone ?? 'UTC';
      const lengths = pacer ? slotLengths(pacer, now) : written.map((one) => one.intervalEnd - one.intervalStart);
      const unit = unitFor(Math.min(...lengths));
      const lastDue = (pacer?.schedule && slotDueBy(pacer.schedule, timezone, now)?.logicalDate) ?? now;
      const latest = written.length > 0 ? Math.max(...written.map(({ intervalStart }) => intervalStart)) : lastDue;
      const { months, startOf } = PAGES[unit];
      const from = startOf(localDate(date === undefined ? latest : instantOf(date, timezone, 'date'), timezone));
      const [earlier, later] = [addMonths(from, -months, timezone), addMonths(from, months, timezone)];
      const page = { start: parseTime(from, timezone), end: parseTime(later, timezone) };
      const pieces = pacer || written.length > 0 ? piecesOf(page, unit, pacer) : [];
      const cells = await factLoader.withFacts((fact) => cellsOf(name, pieces, { pacer, now, sees }, fact));
      return { name, timezone, unit, from, earlier, later, cells };
    },
  };
}

function slotLengths({ schedule, timezone }: DagRecord, now: Instant): number[] {
  const ticks = schedule && ticksOf(schedule, timezone);
  const lengths: number[] = [];
  for (let at = ticks?.after(now); at !== undefined && lengths.length < 8; ) {
    const next = ticks?.after(at);
    if (next !== undefined) lengths.push(next - at);
    at = next;
  }
  return lengths;
}

function unitFor(shortest: number): Unit {
  return shortest < DAY - HOUR ? 'hour' : shortest < 27 * DAY ? 'day' : 'month';
}

/** Cuts a page by the clock, and moves each cut to the next slot, so that no partition lies in two cells. */
function piecesOf({ start, end }: Interval, unit: Unit, pacer: DagRecord | undefined): Interval[] {
  const timezone = pacer?.timezone ?? 'UTC';
  const recurrence = { kind: 'cron', expressions: [PAGES[unit].cron] } as const;
  const clock = ticksOf({ recurrence, mode: 'interval', catchup: false }, timezone);
  const slots = pacer?.schedule ? ticksOf(pacer.schedule, timezone) : clock;
  const pieces: Interval[] = [];
  for (let at = slots.after(start - 1); at !== undefined && at < end; ) {
    const next = slots.after((clock.after(at) ?? end) - 1);
    if (next !== undefined) pieces.push({ start: at, end: next });
    at = next;
  }
  return pieces;
}

function cellsOf(
  asset: string,
  pieces: readonly Interval[],
  { pacer, now, sees }: { pacer: DagRecord | undefined; now: Instant; sees: Sees },
  fact: GetFact,
): Cell[] {
  const [first, last] = [pieces[0], pieces.at(-1)];
  if (!first || !last) return [];
  const page = { start: first.start, end: last.end };
  const writers = writersOf(asset, sees, fact);
  const tries = gather(writers, ({ dag, tasks }) =>
    runsOver(dag.id, page, fact).flatMap(({ run, ...interval }) =>
      tasks.flatMap((task) => {
        const progress = progressOf(run, task, fact);
        if (progress === undefined) return [];
        const isRunning = run.endedAt === undefined && !run.awaiting && !isFinal(progress);
        return { ...interval, run: run.id, isRunning, hasFailed: isFailure(progress) };
      }),
    ),
  ).flat();
  const partitionsIn = sweep(fact('partitions', { asset, ...page }).map((one) => ({ ...one, ...one.id })));
  const triesIn = sweep(tries);
  const { schedule, timezone = 'UTC' } = pacer ?? {};
  const isDue = ({ start, end }: Interval): boolean => {
    if (!schedule) return end <= now;
    const slot = slotAtOrBefore(schedule, timezone, end - 1);
    return slot !== undefined && slot.logicalDate >= start && slot.runAfter <= now;
  };

  return pieces.flatMap((piece): Cell[] => {
    const own = partitionsIn(piece);
    const tried = triesIn(piece);
    if (own.length + tried.length === 0 && !isDue(piece)) return [];
    const gaps = gapsIn(piece, own).filter(({ start }) => start <= now || start === piece.start);
    const inGaps = tried.filter((one) => gaps.some((gap) => overlaps(gap, one)));
    const cell = (state: Cell['state'], run: RunId | undefined): Cell[] => {
      const local = formatDate(iso(piece.start), '%FT%R%z', timezone);
      return [{ start: iso(piece.start), end: iso(piece.end), local, state, run }];
    };
    const running = tried.find(({ isRunning }) => isRunning);
    if (running) return cell('running', running.run);
    const failed = inGaps.find(({ hasFailed }) => hasFailed);
    if (failed) return cell('failed', failed.run);
    if (gaps.length > 0) return cell('missing', inGaps[0]?.run);
    const { stale, update } = own.find((one) => one.stale) ?? own[0] ?? {};
    // Its run may have passed the retention.
    const by = typeof update?.by === 'object' ? update.by.run : undefined;
    return cell(stale ? 'stale' : 'present', tried.find(({ run }) => by && isSameRun(run, by))?.run);
  });
}
