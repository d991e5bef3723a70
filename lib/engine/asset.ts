import { assetsIn, followedIn, partitionsIn } from '../spec/assets';
import type { DagSpec, Instant } from '../spec/dag';
import type { DagMessage } from './dag/record';
import type { Rewrite } from './data/rewrites';
import type { AssetUpdate } from './data/updates';
import { andThen, type Context, type Decision, type Machine, type OutboxEffect, send, wake } from './decision';
import { areDistinct } from './invariants';
import type { Audience, PartitionId } from './partition';

/** How one DAG relates to one asset. */
export interface AssetLink {
  readonly dagId: string;
  readonly startsIt: boolean;
  /** Each partition starts a run of it. */
  readonly followsIt?: true;
  readonly reads: readonly string[];
  readonly writes: readonly string[];
}

export interface AssetRecord {
  /** How many updates it has had. */
  readonly count: number;
  /** The latest, newest first. */
  readonly updates: readonly AssetUpdate[];
  /** Some DAG has needed its partitions. Until then, nobody is told of them. */
  readonly hasSubscribers?: true;
  /** While its DAGs are being notified, a page at a time: of which update, and the last DAG so far. */
  readonly notifying?: { readonly count: number; readonly after?: string };
}

export type AssetMessage =
  | { readonly type: 'update'; readonly update: AssetUpdate }
  /** From itself: tell a page of the DAGs that it starts. */
  | { readonly type: 'rewritten'; readonly rewrite: Rewrite; readonly after?: string }
  | { readonly type: 'link'; readonly dagId: string; readonly deployedAt: Instant };

const UPDATES_KEPT = 50;

export function assetsOf(spec: DagSpec): string[] {
  const used = spec.tasks.flatMap(({ reads = [], writes = [] }) => [...reads, ...writes]);
  return [...new Set([...assetsIn(spec.assets), ...used])];
}

export const assetMachine: Machine<'asset', AssetRecord> = {
  decide(name, stored, message, context) {
    const record = stored ?? { count: 0, updates: [] };
    switch (message.type) {
      case 'link': {
        // It reads the DAG rather than trust the message, and always writes, so the row ends up true in any order.
        const { link: value, needsIt } = linkOf(name, message.dagId, context);
        // An update can come between the deploy and this message.
        const wasMissed = value.startsIt && (record.updates[0]?.at ?? -Infinity) >= message.deployedAt;
        const effects: OutboxEffect[] = wasMissed ? [send('dag', message.dagId, updatedMessage(name, record))] : [];
        for (const update of record.updates) {
          // A partition that is still on its way would tell nobody, and a run may be waiting for it by the time it is stored.
          if (value.followsIt && update.at >= message.deployedAt) effects.push(...toPartition(name, update, 'all'));
          else if (needsIt && !record.hasSubscribers) effects.push(...toPartition(name, update, 'subscribers'));
        }
        const hasSubscribers = record.hasSubscribers || needsIt || undefined;
        return { record: { ...record, hasSubscribers }, rows: [{ kind: 'link', asset: name, value }], effects };
      }
      case 'rewritten': {
        const { links, more } = context.fact('links', { asset: name, after: message.after });
        const { rewrite } = message;
        const started = links.filter(({ startsIt }) => startsIt);
        const effects = started.map(({ dagId }) => send('dag', dagId, { type: 'rewritten', rewrite }));
        const rest = send('asset', name, { ...message, after: links.at(-1)?.dagId });
        return { record: stored, effects: more ? [...effects, rest] : effects };
      }
      case 'update': {
        if (record.updates.some(({ id }) => id === message.update.id)) return { record };
        const updated = {
          ...record,
          count: record.count + 1,
          updates: [message.update, ...record.updates].slice(0, UPDATES_KEPT),
        };
        const { links, more } = context.fact('links', { asset: name });
        const isFollowed = more || links.some(({ followsIt }) => followsIt);
        const { update } = message;
        const effects = toPartition(name, update, isFollowed ? 'all' : record.hasSubscribers && 'subscribers');
        const { by, firstAt, at } = update;
        if (firstAt !== undefined && typeof by !== 'string')
          effects.push(send('asset', name, { type: 'rewritten', rewrite: { asset: name, by: by.run, firstAt, at } }));
        const notifying = record.notifying ?? { count: updated.count };
        return andThen<AssetRecord>({ record: { ...updated, notifying }, effects }, (next) =>
          sendToDags(name, next, context),
        );
      }
      case 'wake':
        return stored?.notifying ? sendToDags(name, stored, context) : { record: stored };
    }
  },
  wakeAt: () => undefined,
  check: ({ count, updates }) => ({
    'An asset keeps its latest updates, and no more.': updates.length === Math.min(count, UPDATES_KEPT),
    'No update is counted twice.': areDistinct(updates.map(({ id }) => id)),
  }),
};

export function partitionOf(asset: string, { dates, early }: AssetUpdate): PartitionId | undefined {
  return dates && !early ? { asset, start: dates.intervalStart, end: dates.intervalEnd } : undefined;
}

/** An update with no interval covers nothing, so it is kept as a partition only where it starts a run. */
function toPartition(asset: string, update: AssetUpdate, tell: Audience | undefined): OutboxEffect[] {
  const id = partitionOf(asset, update);
  return id && (id.start < id.end || tell === 'all') ? [send('partition', id, { type: 'written', update, tell })] : [];
}

function updatedMessage(asset: string, { count, updates }: AssetRecord): DagMessage {
  const [last] = updates;
  // Updates can arrive out of order, so the last is not always the latest.
  const byTime = updates.toSorted((a, b) => b.at - a.at);
  const at = byTime[0]?.at;
  const write = last?.jointIn === undefined ? undefined : byTime.find(({ jointIn }) => jointIn !== undefined);
  const joint =
    write?.jointIn !== undefined && typeof write.by !== 'string'
      ? { version: write.jointIn, task: write.by.task, at: write.at }
      : undefined;
  return { type: 'assetUpdated', asset, count, at, ancestry: last?.ancestry ?? [], joint };
}

function linkOf(asset: string, dagId: string, { fact }: Context): { link: AssetLink; needsIt: boolean } {
  const dag = fact('dag', dagId);
  const spec = dag && !dag.retired ? fact('version', dag.version).spec : undefined;
  const tasksThat = (role: 'reads' | 'writes'): string[] =>
    (spec?.tasks ?? [])
      .filter((task) => task[role]?.includes(asset))
      .map(({ id }) => id)
      .slice(0, 50);
  const link = {
    dagId,
    startsIt: assetsIn(spec?.assets).includes(asset),
    followsIt: (!spec?.schedule && followedIn(spec?.assets).includes(asset)) || undefined,
    reads: tasksThat('reads'),
    writes: tasksThat('writes'),
  };
  return { link, needsIt: partitionsIn(spec?.assets).includes(asset) };
}

/** Notifies one page of DAGs. An update that comes meanwhile gets a round of its own afterwards. */
function sendToDags(name: string, record: AssetRecord, { fact }: Context): Decision<AssetRecord> {
  const { count, notifying } = record;
  const { links, more } = fact('links', { asset: name, after: notifying?.after });
  const message = updatedMessage(name, record);
  const effects = links.filter(({ startsIt }) => startsIt).map(({ dagId }) => send('dag', dagId, message));
  const again = notifying?.after !== undefined && notifying.count < count ? { count } : undefined;
  const next = more
    ? { count: notifying?.after === undefined ? count : notifying.count, after: links.at(-1)?.dagId }
    : again;
  return {
    record: { ...record, notifying: next },
    effects: next ? [...effects, wake({ kind: 'asset', id: name })] : effects,
  };
}
