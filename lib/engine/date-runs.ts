import { hashOf } from '../spec/hash';
import type { Slot } from '../spec/schedule/timetable';
import type { RunRecord } from './run/record';
import { extraRunId, slotRunId } from './run-id';

// The one meaning of "this date has a run", for schedules, backfills, missed slots and whatever waits for a date.

/**
 * Whether a run does the work of its logical date. One that was asked for by hand or by another DAG does, unless it
 * was due before its interval was complete, or was cancelled before it began.
 */
export function countsForDate(run: RunRecord): boolean {
  const { type, runAfter, logicalDate, intervalEnd, stopping, startedAt } = run;
  if (type === 'scheduled' || type === 'backfill') return true;
  if (type === 'asset' || type === 'event') return false;
  return runAfter >= Math.max(logicalDate, intervalEnd) && !(stopping && startedAt === undefined);
}

/** Whether what a run makes is all that its dates claim. One that ran before its interval was over has not seen it all. */
export function standsForItsDates(run: RunRecord): boolean {
  return run.type === 'asset' || run.type === 'event' || countsForDate(run);
}

/** A run of an earlier schedule can start when a slot does, and cover less. */
export function coversLess({ intervalStart, intervalEnd }: RunRecord, slot: Pick<Slot, 'intervalEnd'>): boolean {
  return intervalStart < intervalEnd && intervalEnd < slot.intervalEnd;
}

/** The id of a slot's run, when its usual one is taken by a run that covers less. */
export function longerRunId({ logicalDate, intervalEnd }: Pick<Slot, 'logicalDate' | 'intervalEnd'>): string {
  return extraRunId('scheduled', logicalDate, hashOf(String(intervalEnd)));
}

/** Whether a backfill of some tasks has left others out. */
export function isPartial({ states }: RunRecord): boolean {
  return states.palette.some(([{ by }, count]) => by === 'omitted' && count > 0);
}

/** Puts first the run that speaks for a date: one in progress, or else the most successful, the slot's own, the latest. */
export function byStanding(a: RunRecord, b: RunRecord): number {
  const rank = (run: RunRecord): number =>
    run.endedAt === undefined ? 0 : run.state === 'failed' ? 3 : isPartial(run) ? 2 : 1;
  const isOwn = ({ type }: RunRecord): number => Number(type === 'scheduled' || type === 'backfill');
  return rank(a) - rank(b) || isOwn(b) - isOwn(a) || b.createdAt - a.createdAt;
}

/** Given the runs with a slot's logical date: the one that it has, or else only the id that a new one takes. */
export function runOfSlot(slot: Slot, dated: readonly RunRecord[]): { runId: string; run?: RunRecord } {
  const [run] = dated.filter((one) => countsForDate(one) && !coversLess(one, slot)).sort(byStanding);
  if (run) return { runId: run.id.runId, run };
  const usual = slotRunId(slot.logicalDate);
  return { runId: dated.some(({ id }) => id.runId === usual) ? longerRunId(slot) : usual };
}
