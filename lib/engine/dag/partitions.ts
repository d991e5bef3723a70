import { followedIn, needsPartitions, updatesIn } from '../../spec/assets';
import { hashOf } from '../../spec/hash';
import { loopError } from '../ancestry';
import { type Interval, intervalOf } from '../data/interval';
import { isDated, type Rewrite, userOf } from '../data/rewrites';
import { type News, type Subscription, tell, tellSubscribers } from '../data/subscriptions';
import { type Context, type Decision, type Effect, send } from '../decision';
import type { GetFact } from '../facts';
import type { Awaiting } from '../run/data/awaiting';
import type { NewRun } from '../run/record';
import { extraRunId, logicalDateOf } from '../run-id';
import type { DagMessage, DagRecord, RunStatus } from './record';

// A DAG that needs partitions makes its runs without waiting, and each run then waits for its own interval.
// So one date that lacks an hour holds up no other.

export function awaitingOf(record: DagRecord): Awaiting | undefined {
  if (!needsPartitions(record)) return undefined;
  const used = updatesIn(record.assets).map((name): [string, number] => {
    const { count = 0, fresh = false } = record.assetStates?.find(({ asset }) => asset === name) ?? {};
    return [name, count - Number(fresh)];
  });
  return { used };
}

/** It comes from the interval, so another update makes no second run. */
export function partitionRunId({ start, end }: Interval): string {
  return extraRunId('asset', start, hashOf(String(end)));
}

/** With no schedule, each partition gets a run. */
export function onPartitionWritten(
  record: DagRecord,
  { partition: { asset, start, end }, update }: DagMessage & { type: 'partitionWritten' },
  { now, settings }: Context,
): Decision<DagRecord> {
  const { id, schedule, assets, retired, version } = record;
  if (schedule || retired || !settings.schedules || !followedIn(assets).includes(asset)) return { record };
  const run: NewRun = {
    type: 'asset',
    version,
    runAfter: now,
    logicalDate: start,
    intervalStart: start,
    intervalEnd: end,
    triggeredBy: asset,
    ancestry: update.ancestry,
    refused: loopError(update.ancestry, id),
    awaiting: awaitingOf(record),
  };
  const runId = partitionRunId({ start, end });
  return { record, effects: [send('run', { dagId: id, runId }, { type: 'create', run })] };
}

/** A run that waited for partitions has started, and has used these updates. */
export function onUpdatesUsed(record: DagRecord, { used }: DagMessage & { type: 'updatesUsed' }): DagRecord {
  const counts = new Map(used);
  const assetStates = record.assetStates?.map((state) =>
    state.count <= (counts.get(state.asset) ?? -1) ? { ...state, fresh: false, ancestry: [] } : state,
  );
  const isFresh = (name: string) => assetStates?.some(({ asset, fresh }) => fresh && asset === name);
  return { ...record, assetStates, assetUpdates: record.assetUpdates?.filter(({ asset }) => isFresh(asset)) };
}

export function onRewritten(record: DagRecord, rewrite: Rewrite, fact: GetFact): Decision<DagRecord> {
  const user = userOf(record, rewrite, fact);
  if (!user) return { record };
  return {
    record: isDated(record) ? record : { ...record, outdatedRun: user.id.runId },
    effects: [send('run', user.id, { type: 'rewritten', rewrite })],
  };
}

export function replaceOutdated(record: DagRecord, { runId }: RunStatus): Decision<DagRecord> {
  const { id: dagId, outdatedRun } = record;
  if (outdatedRun === undefined || (logicalDateOf(runId) ?? 0) <= (logicalDateOf(outdatedRun) ?? 0)) return { record };
  const effects = [send('run', { dagId, runId: outdatedRun }, { type: 'replaced' })];
  return { record: { ...record, outdatedRun: undefined }, effects };
}

export function onSubscribed(record: DagRecord, subscription: Subscription): Decision<DagRecord> {
  const hasWaiters = record.hasWaiters || subscription.who.kind === 'attempt' || undefined;
  const isKnown = record.hasSubscribers && hasWaiters === record.hasWaiters;
  return {
    record: isKnown ? record : { ...record, hasSubscribers: true, hasWaiters },
    effects: [tell(subscription, subscription)],
  };
}

export function tellOf(dagId: string, news: News, fact: GetFact): Effect[] {
  return tellSubscribers(news, fact, (rest) => send('dag', dagId, { type: 'tellSubscribers', news: rest }));
}

/** Tells whatever waits for a run, or has used it, that its results have changed. */
export function tellOfRun({ id: dagId, hasSubscribers }: DagRecord, runId: string, fact: GetFact): Effect[] {
  const run = hasSubscribers && fact('run', { dagId, runId });
  if (!run) return [];
  const { start, end } = intervalOf(run, fact('version', run.version).spec);
  const interval = { start: Math.min(start, run.logicalDate), end: Math.max(end, run.logicalDate + 1) };
  return tellOf(dagId, { source: { dagId }, interval }, fact);
}
