import { holds } from '../../spec/assets';
import type { Instant } from '../../spec/dag';
import { hashOf } from '../../spec/hash';
import { type Slot, slotAfter, slotDueAfter, slotDueBy } from '../../spec/schedule/timetable';
import { describeDuration, iso, MINUTE } from '../../spec/time';
import { loopError } from '../ancestry';
import { slotsAwaitAssets } from '../data/updates';
import { isPartial, runOfSlot } from '../date-runs';
import { andThen, type Context, type Decision, type Effect, send, wake } from '../decision';
import { datesOf } from '../intervals';
import { deadlineMissed } from '../run/deadlines';
import type { NewRun } from '../run/record';
import { expectRun, leadOf } from '../run/warm/expecting';
import { extraRunId, logicalDateOf } from '../run-id';
import { render } from '../sentence';
import { assetsReady, isFull } from './assets';
import { dagBlocker } from './blocker';
import { awaitingOf } from './partitions';
import type { DagRecord } from './record';

/** Slots started by one decision. The DAG wakes itself for more. */
const BATCH = 20;

/** A laptop's scheduler looks every few seconds, so one that is this late was stopped or asleep. */
const DOWNTIME = MINUTE;

function slotAtCursor({ schedule, timezone, cursor, retired }: DagRecord): Slot | undefined {
  if (!schedule || retired) return undefined;
  return cursor === undefined ? slotAfter(schedule, timezone, -Infinity) : slotDueAfter(schedule, timezone, cursor);
}

/** Moves the cursor past each range of dates that it has reached and that catch-up has already run. */
function skipCovered(record: DagRecord): DagRecord {
  const [range, ...rest] = record.covered ?? [];
  if (!range || (slotAtCursor(record)?.logicalDate ?? -Infinity) < range.from) return record;
  return skipCovered({
    ...record,
    cursor: Math.max(record.cursor ?? -Infinity, range.cursor),
    lastSlotRun: range.lastSlotRun ?? record.lastSlotRun,
    covered: rest.length > 0 ? rest : undefined,
  });
}

export function nextSlot(record: DagRecord): Slot | undefined {
  return slotAtCursor(skipCovered(record));
}

/** Whether slots that have gone by are still owed. */
export function catchesUp({ schedule, lastSlotRun }: DagRecord): boolean {
  return schedule?.catchup === true && (schedule.catchupFrom !== 'firstRun' || lastSlotRun !== undefined);
}

/** Passes over the slots due by a time, unless the DAG catches up. */
export function passOver(record: DagRecord, time: Instant): DagRecord {
  return catchesUp(record) || (record.cursor ?? -Infinity) >= time ? record : { ...record, cursor: time };
}

/** Starts whatever is due, and reports a deadline that has passed with no run to do so. */
export function startDueRuns(record: DagRecord, context: Context): Decision<DagRecord> {
  const { schedule, nextRunAt } = record;
  const slots: Decision<DagRecord> = schedule
    ? runDueSlots(record, context)
    : { record: nextRunAt === undefined ? record : { ...record, nextRunAt: undefined } };
  const started = andThen<DagRecord>(slots, (next) =>
    slotsAwaitAssets(next) ? { record: next } : runOnAssets(next, context),
  );
  return andThen(started, (next) => andThen(watchDeadline(next, context), (watched) => warmUp(watched, context)));
}

const lacksAssets = (record: DagRecord): boolean => slotsAwaitAssets(record) && !assetsReady(record);

/** Has containers started ahead of the next slot, once, if nothing yet stands in its way. */
function warmUp(record: DagRecord, context: Context): Decision<DagRecord> {
  const { id, version, nextRunAt, warmedFor } = record;
  const lead = record.hasWarmTasks && leadOf(context);
  const slot = lead && nextRunAt !== undefined && nextRunAt !== warmedFor ? nextSlot(record) : undefined;
  const warmAt = lead && slot && !lacksAssets(record) && !isFull(record) ? slot.runAfter - lead : undefined;
  if (!slot || warmAt === undefined || warmAt > context.now)
    return { record: warmAt === record.warmAt ? record : { ...record, warmAt } };
  const { runAfter, logicalDate } = slot;
  const run = { dagId: id, runId: runOfSlot(slot, []).runId };
  return {
    record: { ...record, warmAt: undefined, warmedFor: runAfter },
    effects: expectRun(run, { type: 'scheduled', logicalDate, version }, context, { runAfter, logicalDate }),
  };
}

function consumeAssets(record: DagRecord): DagRecord {
  return record.assetStates
    ? {
        ...record,
        assetUpdates: undefined,
        assetStates: record.assetStates.map((update) => ({ ...update, fresh: false, ancestry: [] })),
      }
    : record;
}

/** Passes over the slots that fell due while the scheduler was not running, where that counts as a pause. */
function afterDowntime(record: DagRecord, { now, settings }: Context): DagRecord {
  if (!settings.downtimeIsPause || !settings.schedules || record.pause) return record;
  // A slot that waits for its assets is late for a reason of its own, and has no timer.
  const dueAt = slotsAwaitAssets(record) ? record.nextRunAt : nextSlot(record)?.runAfter;
  return dueAt !== undefined && dueAt <= now - DOWNTIME ? passOver(record, now - DOWNTIME) : record;
}

/** Starts a run for each slot that has fallen due, however late. The cursor moves in the same write. */
function runDueSlots(start: DagRecord, context: Context): Decision<DagRecord> {
  const { now, settings, fact } = context;
  let record = skipCovered(afterDowntime(start, context));
  const effects: Effect[] = [];
  const isBlocked = (): boolean =>
    record.pause !== undefined || !settings.schedules || isFull(record) || lacksAssets(record);
  const usesAssets = slotsAwaitAssets(record);
  let slot = nextSlot(record);
  while (slot && slot.runAfter <= now && !isBlocked() && effects.length < BATCH) {
    const { schedule, timezone, lastSlotRun, version } = record;
    const awaiting = awaitingOf(record);
    // Assets that come late are for the latest slot. The ones that they missed stay missed.
    if (schedule && usesAssets && !awaiting && !schedule.catchup) slot = slotDueBy(schedule, timezone, now) ?? slot;
    // If the date has a run already, that run gets the message. It replies when it ends, and runs any tasks that it left out.
    const dated = fact('runsAt', { dagId: record.id, logicalDate: slot.logicalDate });
    const { runId, run: existing } = runOfSlot(slot, dated);
    const noDeadlines = slot.runAfter <= record.deadlineCursor || undefined;
    const run: NewRun = {
      ...slot,
      type: 'scheduled',
      version,
      previous: logicalDateOf(lastSlotRun ?? '') === slot.logicalDate ? undefined : lastSlotRun,
      noDeadlines,
      awaiting,
      assetUpdates: usesAssets ? record.assetUpdates : undefined,
    };
    effects.push(send('run', { dagId: record.id, runId }, { type: 'create', run }));
    const isOpen = !existing?.expiring && !record.open?.includes(runId);
    const open =
      schedule?.catchup || schedule?.startsOn ? [...(record.open ?? []), ...(isOpen ? [runId] : [])] : undefined;
    const deadlineCursor = Math.max(record.deadlineCursor, slot.runAfter);
    record = skipCovered({
      ...(!usesAssets || awaiting || (existing && !isPartial(existing)) ? record : consumeAssets(record)),
      cursor: slot.runAfter,
      lastSlotRun: runId,
      open,
      deadlineCursor,
      late: undefined,
    });
    slot = nextSlot(record);
  }
  if (effects.length === BATCH) effects.push(wake({ kind: 'dag', id: record.id }));
  const isOff = record.pause !== undefined || !settings.schedules;
  const nextRunAt = isOff || (slot && slot.runAfter <= now && isBlocked()) ? undefined : slot?.runAfter;
  return { record: nextRunAt === record.nextRunAt ? record : { ...record, nextRunAt }, effects };
}

/** Updates that come while the DAG is paused, or at its limit of runs, share the next run. */
function runOnAssets(record: DagRecord, { now, entropy, settings }: Context): Decision<DagRecord> {
  if (!settings.schedules || !record.assets || record.retired || record.pause || isFull(record) || !assetsReady(record))
    return { record };
  const fresh = record.assetStates?.filter((update) => update.fresh) ?? [];
  const fromElsewhere = fresh.filter(({ ancestry }) => !ancestry.includes(record.id));
  // It is a loop only if the run would not be due without the updates that the DAG itself led to.
  const isLoop = !holds(record.assets, (name) => fromElsewhere.some(({ asset }) => asset === name));
  const [ancestry = []] = (isLoop ? fresh.filter((update) => !fromElsewhere.includes(update)) : fromElsewhere)
    .map((update) => update.ancestry)
    .sort((a, b) => b.length - a.length);
  const triggeredBy = fresh.map(({ asset }) => asset).join(', ');
  const run: NewRun = {
    ...datesOf(record, undefined, now),
    type: 'asset',
    version: record.version,
    triggeredBy: triggeredBy.slice(0, 500),
    ancestry,
    assetUpdates: record.assetUpdates,
    refused: loopError(ancestry, record.id),
  };
  const runId = extraRunId('asset', now, hashOf(entropy));
  return {
    record: { ...consumeAssets(record), open: [...(record.open ?? []), runId] },
    effects: [send('run', { dagId: record.id, runId }, { type: 'create', run })],
  };
}

function watchDeadline(start: DagRecord, { now, fact, settings }: Context): Decision<DagRecord> {
  const { schedule, timezone, deadlineMs, id } = start;
  if (!schedule || deadlineMs === undefined || start.retired || !settings.schedules) {
    return { record: start.deadlineAt === undefined ? start : { ...start, deadlineAt: undefined } };
  }
  let record = start;
  const effects: Effect[] = [];
  // Slots that the DAG is about to start, as after an outage, are left to their runs.
  const isStarting = start.nextRunAt !== undefined && start.nextRunAt <= now;
  const overdue = isStarting ? undefined : slotDueBy(schedule, timezone, now - deadlineMs);
  if (overdue && overdue.runAfter > record.deadlineCursor) {
    record = { ...record, deadlineCursor: overdue.runAfter };
    if (!runOfSlot(overdue, fact('runsAt', { dagId: id, logicalDate: overdue.logicalDate })).run) {
      const logicalDate = iso(overdue.logicalDate);
      const message = `There was no run for ${logicalDate}, ${describeDuration(deadlineMs)} after it was due. ${render(dagBlocker(start, { now, settings }).message)}`;
      record = { ...record, late: message };
      effects.push(deadlineMissed({ dagId: id, logicalDate, message }));
    }
  }
  const next = slotDueAfter(schedule, timezone, record.deadlineCursor);
  const deadlineAt = next && !isStarting ? next.runAfter + deadlineMs : undefined;
  return { record: deadlineAt === record.deadlineAt ? record : { ...record, deadlineAt }, effects };
}
