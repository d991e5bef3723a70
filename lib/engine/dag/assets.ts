import { holds, needsPartitions, updatesIn } from '../../spec/assets';
import { LIMITS } from '../../spec/limits';
import { isFresh, type UsedUpdate, usedUpdate } from '../data/updates';
import type { GetFact } from '../facts';
import type { DagMessage, DagRecord } from './record';

/**
 * Records an update to an asset. A task that writes several assets causes one message for each, so the first message
 * makes them all fresh. The rest change nothing, since a run that started in between saw all that the task wrote.
 */
export function onAssetUpdated(
  record: DagRecord,
  { asset, count, at, ancestry, joint }: DagMessage & { type: 'assetUpdated' },
  fact: GetFact,
): DagRecord {
  const wanted = new Set(updatesIn(record.assets));
  const assetStates = new Map(record.assetStates?.map((update) => [update.asset, update]));
  const known = assetStates.get(asset);
  if (count <= (known?.count ?? 0) || !wanted.has(asset)) return record;
  const written =
    joint && wanted.size > 1
      ? (fact('version', joint.version).spec.tasks.find(({ id }) => id === joint.task)?.writes ?? [])
      : [];
  const others = written.filter((name) => name !== asset && wanted.has(name));
  const isRepeat = known?.at !== undefined && at !== undefined && at <= known.at && written.length > 0;
  assetStates.set(asset, isRepeat ? { ...known, count } : { asset, count, at, fresh: true, ancestry });
  for (const name of others) {
    const other = assetStates.get(name);
    if (joint && joint.at > (other?.at ?? -Infinity))
      assetStates.set(name, { asset: name, count: other?.count ?? 0, at: joint.at, fresh: true, ancestry });
  }
  const next = { ...record, assetStates: [...assetStates.values()] };
  return record.keepsUpdates ? { ...next, assetUpdates: unusedUpdates(record, next, fact) } : next;
}

/** Adds the updates that have just made assets fresh. One message can stand for several. */
function unusedUpdates(before: DagRecord, after: DagRecord, fact: GetFact): UsedUpdate[] {
  const stateIn = ({ assetStates }: DagRecord, name: string) => assetStates?.find(({ asset }) => asset === name);
  const changed = (after.assetStates ?? []).filter((state) => state.fresh && state !== stateIn(before, state.asset));
  const heard = changed.flatMap(({ asset, count }) => {
    const known = stateIn(before, asset)?.count ?? 0;
    const { count: total = 0, updates = [] } = (count > known && fact('asset', asset)) || {};
    // The first that it hears of an asset is the count of all time.
    const since = known === 0 ? (before.versions.at(-1)?.at ?? 0) : -Infinity;
    const news = updates.slice(total - count, total - known).filter(({ at }, index) => index === 0 || at >= since);
    return news.map((update) => usedUpdate(asset, update));
  });
  // An asset that a task wrote together with another may not have had its own message yet.
  const joint = changed.flatMap(({ asset, at, count }) =>
    count > (stateIn(before, asset)?.count ?? 0)
      ? []
      : heard.filter((update) => update.at === at).map((update) => usedUpdate(asset, update)),
  );
  const all = [...(before.assetUpdates ?? []), ...heard.reverse(), ...joint];
  const distinct = new Map(all.map((update) => [`${update.id} ${update.asset}`, update]));
  return [...distinct.values()].sort((a, b) => a.at - b.at).slice(-LIMITS.updatesOfRun);
}

/** A slot that needs partitions gets its run at once, and that run does the waiting. */
export function assetsReady(record: DagRecord): boolean {
  if (record.schedule && needsPartitions(record)) return true;
  return record.assets === undefined || holds(record.assets, (name) => isFresh(record, name));
}

export function isFull({ open = [], maxActiveRuns }: DagRecord): boolean {
  return open.length >= maxActiveRuns;
}
