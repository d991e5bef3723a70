import { needsPartitions, updatesIn } from '../../spec/assets';
import type { DagSpec, Instant } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import { zoneNamed } from '../../spec/schedule/zone';
import { earliest, HOUR } from '../../spec/time';
import { noteRecovery, testAlert } from '../alerts/announcements';
import { assetsOf } from '../asset';
import { updatesTo } from '../data/subscriptions';
import { andThen, type Context, type Decision, type Effect, hint, type Machine, send, wake } from '../decision';
import { areDistinct } from '../invariants';
import { deadlinesOf } from '../run/deadlines';
import { hasWarmTasks } from '../run/warm/expecting';
import { logicalDateOf } from '../run-id';
import { withWatcher } from '../watchers';
import { onAssetUpdated } from './assets';
import {
  onPartitionWritten,
  onRewritten,
  onSubscribed,
  onUpdatesUsed,
  replaceOutdated,
  tellOf,
  tellOfRun,
} from './partitions';
import type { DagMessage, DagOutline, DagRecord, RunStatus } from './record';
import { catchesUp, passOver, startDueRuns } from './schedule';

const RECENT_RUNS = 10;
const RECENT_VERSIONS = 10;
/** A DAG that is back within this time was being moved or rolled back, so the slots in between still run. */
const MOVING_TIME = HOUR;

export const dagMachine: Machine<'dag', DagRecord> = {
  decide(id, record, message, context) {
    const schedule = (next: DagRecord): Decision<DagRecord> => startDueRuns(next, context);
    if (message.type === 'register') return andThen(register(id, record, message, context), schedule);
    if (!record) {
      if (message.type === 'pause' || message.type === 'resume')
        throw new Refusal('not_found', `There is no DAG "${id}".`);
      return { record };
    }
    switch (message.type) {
      case 'retire':
        // Another stack may have taken it over since.
        if (record.stack !== message.stack || record.retired) return { record };
        return andThen(
          {
            record: { ...record, retired: true, retiredAt: context.now },
            effects: relink(id, [record.version], context),
          },
          schedule,
        );
      case 'assetUpdated': {
        const next = onAssetUpdated(record, message, context.fact);
        if (next === record) return { record };
        const effects = needsPartitions(record)
          ? [send('dag', id, { type: 'tellSubscribers', news: updatesTo(id) })]
          : [];
        return andThen({ record: next, effects }, schedule);
      }
      case 'partitionWritten':
        return onPartitionWritten(record, message, context);
      case 'updatesUsed':
        return { record: onUpdatesUsed(record, message) };
      case 'rewritten':
        return onRewritten(record, message.rewrite, context.fact);
      case 'subscribed':
        return onSubscribed(record, message.subscription);
      case 'tellSubscribers':
        return { record, effects: tellOf(id, message.news, context.fact) };
      case 'resultsChanged':
        return { record, effects: tellOfRun(record, message.runId, context.fact) };
      case 'expire': {
        // A run that was dated in the future, and cancelled, says nothing about the dates before it.
        const past = Math.min(
          (logicalDateOf(message.runId) ?? 0) + 1,
          context.now - (context.settings.retentionMs ?? 0),
        );
        const expiredBefore = Math.max(record.expiredBefore ?? -Infinity, past);
        const recentRuns = record.recentRuns.filter(({ runId }) => runId !== message.runId);
        const lastEnded = record.lastEnded?.runId === message.runId ? undefined : record.lastEnded;
        return {
          record: { ...record, expiredBefore, recentRuns, lastEnded },
          effects: [hint('run', { dagId: id, runId: message.runId }, { type: 'purge', remaining: true })],
        };
      }
      case 'pause': {
        if (record.pause && message.pause.batchId !== undefined)
          throw new Refusal('conflict', `It was already paused, by ${record.pause.by}.`);
        const paused = (current: DagRecord): Decision<DagRecord> => {
          const next = { ...current, pause: { ...message.pause, at: context.now } };
          return message.pause.holdsTasks ? { record: next } : wakeWatchers(next);
        };
        // A slot that was already due is not lost to the pause. Its run waits for the resume.
        return andThen(andThen(message.missesDueSlots ? { record } : schedule(record), paused), schedule);
      }
      case 'resume': {
        const { pause } = record;
        const { undoing = pause?.batchId, pausedAt = pause?.at } = message;
        if (pause && (pause.batchId !== undoing || pause.at !== pausedAt))
          throw new Refusal('conflict', `It has since been paused again, by ${pause.by}.`);
        return andThen(resume(record, context.now), schedule);
      }
      case 'runChanged': {
        const replaced = andThen<DagRecord>(noteRecovery(record, message), (noted) =>
          replaceOutdated(noted, message.run),
        );
        return andThen(replaced, (noted) => {
          const next = onRunChanged(withLastEnded(noted, message), message.run);
          // Neither the making of a run nor its start changes a result.
          const isNews = message.run.sequence === 0 ? record.hasWaiters : message.run.state !== 'running';
          const told = { record: next, effects: isNews ? tellOfRun(record, message.run.runId, context.fact) : [] };
          return next.open === record.open ? told : andThen(told, schedule);
        });
      }
      case 'testAlert':
        return { record, effects: [testAlert(record.id, message)] };
      case 'watch': {
        if (!record.pause?.holdsTasks) return { record, effects: [wake(message.watcher.who)] };
        const watchers = withWatcher(record.watchers, message.watcher);
        return { record: watchers === record.watchers ? record : { ...record, watchers } };
      }
      case 'wake': {
        const until = record.pause?.until;
        return andThen(until !== undefined && until <= context.now ? resume(record, until) : { record }, schedule);
      }
    }
  },
  wakeAt: (record) => earliest(record.nextRunAt, record.warmAt, record.pause?.until, record.deadlineAt),
  check: ({ pause, nextRunAt, open = [], recentRuns }) => ({
    'A paused DAG has no timer for a slot.': !pause || nextRunAt === undefined,
    'No unfinished run is counted twice.': areDistinct(open),
    'No recent run is listed twice.': areDistinct(recentRuns.map(({ runId }) => runId)),
  }),
};

function wakeWatchers(record: DagRecord): Decision<DagRecord> {
  return { record: { ...record, watchers: undefined }, effects: record.watchers?.map(({ who }) => wake(who)) };
}

function wakePool(scope: 'dagRuns' | 'dagTasks', name: string): Effect {
  return wake({ kind: 'pool', id: { scope, name } });
}

function resume(record: DagRecord, at: Instant): Decision<DagRecord> {
  if (!record.pause) return { record };
  const resumed = passOver({ ...record, pause: undefined }, at);
  return andThen({ record: resumed, effects: [wakePool('dagRuns', record.id)] }, wakeWatchers);
}

/** Has every asset of these versions update its link to the DAG. */
function relink(dagId: string, versions: readonly string[], { fact, now }: Context): Effect[] {
  const assets = new Set(versions.flatMap((version) => assetsOf(fact('version', version).spec)));
  return [...assets].map((asset) => send('asset', asset, { type: 'link', dagId, deployedAt: now }));
}

function outlineOf(spec: DagSpec): DagOutline {
  const { description, owner, tags, timezone, schedule, assets, maxActiveRuns, maxActiveTasks } = spec;
  const deadlineMs = deadlinesOf(spec).reduce<number | undefined>(
    (first, { afterMs }) => earliest(first, afterMs),
    undefined,
  );
  return {
    description,
    owner,
    access: spec.access,
    tags,
    timezone,
    schedule,
    assets,
    keepsUpdates: assets === undefined ? undefined : spec.refersTo?.assetUpdates,
    onEvent: spec.event && true,
    hasWarmTasks: hasWarmTasks(spec) || undefined,
    deadlineMs,
    maxActiveRuns,
    maxActiveTasks,
  };
}

function register(
  id: string,
  stored: DagRecord | undefined,
  { stack, version, from, pauseNew }: DagMessage & { type: 'register' },
  context: Context,
): Decision<DagRecord> {
  const { now, fact, settings } = context;
  if (stored && !stored.retired && stored.stack !== stack && stored.stack !== from)
    throw claimedElsewhere(stored, stack);
  // With schedules off, as on a laptop, slots go by and are not run later.
  const wasOff =
    stored?.schedule !== undefined &&
    stored.nextRunAt === undefined &&
    !stored.pause &&
    !stored.assets &&
    settings.schedules;
  if (stored?.version === version && stored.stack === stack && !stored.retired)
    return { record: wasOff ? passOver(stored, now) : stored };

  const { spec } = fact('version', version);
  const outline = outlineOf(spec);
  const versions = [{ version, at: now }, ...(stored?.versions ?? [])].slice(0, RECENT_VERSIONS);
  const links = relink(id, stored ? [stored.version, version] : [version], context);
  const fromNow = { scheduledSince: now, deadlineCursor: now, late: undefined };
  if (!stored) {
    const reason = spec.startPaused ? 'It deploys paused.' : pauseNew;
    const pause = reason === undefined ? undefined : { by: stack, at: now, reason, holdsTasks: false };
    return {
      record: passOver({ id, stack, version, versions, ...outline, ...fromNow, pause, recentRuns: [] }, now),
      effects: links,
    };
  }
  const timing = ({ schedule, timezone }: DagOutline): string => JSON.stringify([schedule, timezone]);
  const unbroken = stored.retired ? now - (stored.retiredAt ?? -Infinity) <= MOVING_TIME : !wasOff;
  const sameSchedule = unbroken && timing(stored) === timing(outline);
  // The old schedule first starts what was due. The new one counts from now, and so invents no earlier slot.
  return andThen(sameSchedule ? { record: stored } : startDueRuns(stored, context), (settled) => {
    const assetStates = settled.assetStates?.filter(({ asset }) => updatesIn(spec.assets).includes(asset));
    const deadlineCursor = settled.deadlineMs === undefined ? now : settled.deadlineCursor;
    const record: DagRecord = {
      ...settled,
      ...outline,
      stack,
      version,
      versions,
      assetStates,
      deadlineCursor,
      retired: undefined,
      retiredAt: undefined,
    };
    const effects = [
      ...links,
      ...(outline.maxActiveRuns === stored.maxActiveRuns ? [] : [wakePool('dagRuns', id)]),
      ...(outline.maxActiveTasks === stored.maxActiveTasks ? [] : [wakePool('dagTasks', id)]),
    ];
    return { record: sameSchedule ? record : restart({ ...record, ...fromNow }, settled, now), effects };
  });
}

/** Where a changed schedule starts. Catch-up goes on from where it was, or from the start if it has run nothing. */
function restart(record: DagRecord, before: DagRecord, now: Instant): DagRecord {
  if (!catchesUp(record)) return { ...passOver(record, now), open: undefined, covered: undefined };
  if (record.lastSlotRun === undefined) return { ...record, cursor: undefined };
  const wasBehind = before.schedule?.catchup === true && (before.nextRunAt === undefined || before.nextRunAt <= now);
  return rewind(wasBehind ? record : { ...record, cursor: Math.max(record.cursor ?? now, now) }, before);
}

/** When `startDate` has moved back, catch-up runs the new dates and then goes on from where it was. */
function rewind(record: DagRecord, before: DagRecord): DagRecord {
  const { schedule, timezone, cursor, lastSlotRun, covered = [] } = record;
  const start = before.schedule?.start;
  if (schedule?.start === undefined || schedule.recurrence.kind === 'once' || start === undefined) return record;
  if (schedule.catchupFrom === 'firstRun') return record;
  // The same date in another zone is another instant, and yet no new date.
  const from =
    timezone === before.timezone ? start : zoneNamed(timezone).instantAt(zoneNamed(before.timezone).wallTimeAt(start));
  if (schedule.start >= from || cursor === undefined) return record;
  return { ...record, cursor: undefined, lastSlotRun: undefined, covered: [{ from, cursor, lastSlotRun }, ...covered] };
}

export function claimedElsewhere({ id, stack }: Pick<DagRecord, 'id' | 'stack'>, claimant: string): Refusal {
  return new Refusal(
    'conflict',
    `DAG "${id}" belongs to stack "${stack}", so "${claimant}" cannot deploy it. Rename one of them. To move it, with its history, deploy "${stack}" without it first.`,
  );
}

function withLastEnded(record: DagRecord, { run, endedAt }: DagMessage & { type: 'runChanged' }): DagRecord {
  const last = record.lastEnded;
  if (last?.runId === run.runId)
    return run.sequence > last.sequence ? { ...record, lastEnded: { ...run, at: endedAt ?? last.at } } : record;
  if (endedAt === undefined || run.cancelled) return record;
  // Messages come in any order. Of two runs that ended together, a failure counts.
  const isLater =
    !last || endedAt > last.at || (endedAt === last.at && run.state === 'failed' && last.state !== 'failed');
  return isLater ? { ...record, lastEnded: { ...run, at: endedAt } } : record;
}

function onRunChanged(record: DagRecord, run: RunStatus): DagRecord {
  let next = record;
  if ((run.state === 'success' || run.state === 'failed') && record.open?.includes(run.runId)) {
    next = { ...next, open: record.open.filter((runId) => runId !== run.runId) };
  }
  const known = record.recentRuns.find(({ runId }) => runId === run.runId);
  if (known && known.sequence >= run.sequence) return next;
  const recentRuns = [run, ...record.recentRuns.filter((other) => other !== known)]
    .sort((a, b) => (logicalDateOf(b.runId) ?? 0) - (logicalDateOf(a.runId) ?? 0))
    .slice(0, RECENT_RUNS);
  return recentRuns.includes(run) ? { ...next, recentRuns } : next;
}
