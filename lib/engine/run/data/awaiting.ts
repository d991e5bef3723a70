import { describeAssets, isLeaf, only, partitionsIn, unmet, updatesIn } from '../../../spec/assets';
import type { AssetCondition, Instant } from '../../../spec/dag';
import { MINUTE } from '../../../spec/time';
import { producersOf, whyNever } from '../../data/coverage';
import { describeGaps, type Looking } from '../../data/gaps';
import { gapsIn, type Interval, intervalOf } from '../../data/interval';
import { subscribe, unsubscribe, updatesTo } from '../../data/subscriptions';
import { type Decision, type Effect, send } from '../../decision';
import type { GetFact } from '../../facts';
import { type Sentence, sentence } from '../../sentence';
import type { Blocker } from '../../why/blocker';
import type { RunRecord } from '../record';
import type { OpenRun } from '../run-scope';
import { type Input, readInput, subscriptionOf } from './inputs';

/** A run of a DAG that needs partitions asks for no slot until they cover its interval. */
export interface Awaiting {
  /** For each asset of which any update will do, how many updates earlier runs had used. A backfill needs none. */
  readonly used?: readonly (readonly [asset: string, count: number])[];
  /** When to ask, once, whether they can ever come. */
  readonly checkAt?: Instant;
}

/** The DAGs of one deploy take a moment to be linked to their assets, and until then some writers are not known. */
const LINK_DELAY = MINUTE;

/** Makes a new run follow the partitions of its interval. One that is started by hand does so without waiting. */
export function followPartitions(run: OpenRun): Decision<RunRecord> {
  const { record, version, fact } = run;
  const assets = partitionsIn(version.spec.assets);
  if (assets.length === 0) return { record };
  const interval = intervalOf(record, version.spec);
  const awaiting = record.awaiting ?? (record.type === 'backfill' ? {} : undefined);
  if (!awaiting && interval.start === interval.end) return { record };
  const inputs = assets.map((asset): Input => {
    const input = { source: { asset }, interval };
    return awaiting ? input : { ...input, ...readInput(input, fact).seen };
  });
  const wanted = [...inputs, ...(awaiting?.used?.length ? [updatesTo(record.id.dagId)] : [])];
  const deployedAt = fact('dag', record.id.dagId)?.versions[0]?.at ?? record.createdAt;
  const made = wanted.map((one) => subscribe(subscriptionOf(record, one)));
  return {
    record: { ...record, awaiting: awaiting && { ...awaiting, checkAt: deployedAt + LINK_DELAY }, inputs },
    rows: made.flatMap(({ rows }) => rows),
    effects: made.flatMap(({ effects }) => effects),
  };
}

function gapsOf(asset: string, interval: Interval, fact: GetFact): Interval[] {
  return gapsIn(
    interval,
    fact('partitions', { asset, ...interval }).map(({ id }) => id),
  );
}

/** The updates that have come since the run was made, or that no run had used by then. */
function freshFor({ record, fact }: OpenRun): [asset: string, count: number][] {
  return (record.awaiting?.used ?? []).flatMap(([name, used]): [string, number][] => {
    const { count = 0, fresh } = fact('dag', record.id.dagId)?.assetStates?.find(({ asset }) => asset === name) ?? {};
    return count > used || fresh ? [[name, count]] : [];
  });
}

function lacking(run: OpenRun): AssetCondition | undefined {
  const { record, version, fact } = run;
  const { assets } = version.spec;
  const waitsFor = (name: string) => record.awaiting?.used?.some(([asset]) => asset === name) ?? false;
  // A repair may have moved the run to a version with other assets, of which it would never hear.
  const follows = (name: string) =>
    record.inputs?.some(({ source }) => 'asset' in source && source.asset === name) ?? false;
  const needed =
    assets && only(assets, (leaf) => (typeof leaf === 'string' ? waitsFor(leaf) : follows(leaf.partitionsOf)));
  const fresh = new Map(freshFor(run));
  const interval = intervalOf(record, version.spec);
  return (
    needed &&
    unmet(needed, (leaf) =>
      typeof leaf === 'string' ? fresh.has(leaf) : gapsOf(leaf.partitionsOf, interval, fact).length === 0,
    )
  );
}

/** Why the partitions that a run lacks will never come. Undefined if they may, as they can from outside. */
export function whyNeverCovered(run: OpenRun): Sentence | undefined {
  const { record, version, fact } = run;
  const never = (part: AssetCondition): Sentence | undefined => {
    if (!isLeaf(part)) {
      const reasons = part.of.map(never);
      return part.needs === 'all' || reasons.every(Boolean) ? reasons.find(Boolean) : undefined;
    }
    if (typeof part === 'string') return undefined;
    const asset = part.partitionsOf;
    if (fact('asset', asset)?.updates.some(({ by, dates }) => typeof by === 'string' && dates)) return undefined;
    const dagIds = producersOf(asset, fact)?.map(({ dagId }) => dagId) ?? [];
    const reason = whyNever(gapsOf(asset, intervalOf(record, version.spec), fact), dagIds, fact);
    return (
      reason &&
      sentence`The partitions of ${asset} can never cover its interval. ${reason} Change that schedule, report the partitions and clear this run, or trigger its date to run without them.`
    );
  };
  const condition = record.awaiting && lacking(run);
  return condition ? never(condition) : undefined;
}

/** Ends the wait if the run's condition now holds. From then on it follows the partitions that it goes on to use. */
export function endWait(run: OpenRun, now: Instant): { record: RunRecord; effects: Effect[] } {
  const { record, version, fact } = run;
  if (!record.awaiting || lacking(run)) return { record, effects: [] };
  const inputs = record.inputs?.map((input) => {
    const { seen, isWhole } = readInput(input, fact);
    return isWhole ? { ...input, ...seen } : input;
  });
  const next = { ...record, awaiting: undefined, inputs };
  if (!record.awaiting.used?.length) return { record: next, effects: [] };
  const { dagId } = record.id;
  return {
    record: {
      ...next,
      updatesUsedAt: now,
      assetUpdates: version.spec.refersTo?.assetUpdates && fact('dag', dagId)?.assetUpdates,
    },
    effects: [
      send('dag', dagId, { type: 'updatesUsed', used: freshFor(run) }),
      unsubscribe(subscriptionOf(record, updatesTo(dagId))),
    ],
  };
}

export function awaitingBlocker(run: OpenRun, looking: Looking): Blocker | undefined {
  const { record, version, fact } = run;
  const condition = record.awaiting && lacking(run);
  if (!condition) return undefined;
  const interval = intervalOf(record, version.spec);
  const assets = partitionsIn(condition);
  const details = assets.slice(0, 3).reduce<Sentence>((before, asset) => {
    const producers = producersOf(asset, fact) ?? [];
    const gaps = describeGaps(interval, gapsOf(asset, interval, fact), producers, version.spec.timezone, looking);
    return sentence`${before} ${asset} has ${gaps}.`;
  }, '');
  const next = whyNeverCovered(run) ?? 'It starts when they are written, or trigger its date to run without them.';
  return {
    blocker: 'asset',
    see: { asset: assets[0] ?? updatesIn(condition)[0] },
    message: sentence`It waits for ${describeAssets(condition)}.${details} ${next}`,
  };
}
