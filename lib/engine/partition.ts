import type { Instant } from '../spec/dag';
import { DAY } from '../spec/time';
import type { Interval } from './data/interval';
import { type News, tellSubscribers } from './data/subscriptions';
import type { AssetUpdate } from './data/updates';
import { type Context, type Decision, type Effect, type Machine, send } from './decision';
import type { GetFact } from './facts';
import type { RunId } from './launch';
import { isSameRun } from './repair';
import { staleIn } from './run/data/stale';
import { openRun } from './run/run-scope';

/** The part of an asset that covers one interval. It exists once it has been written, and outlasts its writer's run. */
export interface PartitionId extends Interval {
  readonly asset: string;
}

export interface PartitionRecord {
  readonly id: PartitionId;
  /** The latest that wrote it. */
  readonly update: AssetUpdate;
  readonly writes: number;
  /** The ids of a few other updates, so that a late repeat of one is not counted. */
  readonly earlier?: readonly string[];
  /** Its writer used a result that has since been redone. Only another update clears this. */
  readonly stale?: true;
  readonly outdated?: Outdated;
  /** Only on one that covers no time. Any other may yet be needed, by a wait or a backfill. */
  readonly expireAt?: Instant;
}

/** That run was stale at that time. So is any earlier update of it that arrives late, even if it has been cleared since. */
interface Outdated {
  readonly run: RunId;
  readonly at: Instant;
}

/** News of a writer has come before its update, which may be on its way. */
export interface UnwrittenPartition extends Pick<PartitionRecord, 'id' | 'outdated'> {
  readonly update?: undefined;
  readonly expireAt: Instant;
}

export type StoredPartition = PartitionRecord | UnwrittenPartition;

/** Who may want to hear of a partition: the runs that wait for it, or also the DAGs that get a run for each. */
export type Audience = 'subscribers' | 'all';

type WriterNews =
  /** That run may have become stale or, with `mayLift`, have stopped being so without running. */
  | { readonly type: 'review'; readonly run: RunId; readonly mayLift?: true }
  /** A repair found it stale and cleared it at once, so a review would find nothing. */
  | ({ readonly type: 'outdated' } & Outdated);

export type PartitionMessage =
  | { readonly type: 'written'; readonly update: AssetUpdate; readonly tell?: Audience }
  | WriterNews
  /** From itself, once a change is stored: tell a page of the DAGs that follow it, or of its subscribers. */
  | { readonly type: 'tellDags'; readonly after?: string }
  | { readonly type: 'tellSubscribers'; readonly after?: string };

const EARLIER_KEPT = 5;
/** Far longer than an update takes to arrive, even if it has to be sent again. */
const UNWRITTEN_KEPT = DAY;

export const partitionMachine: Machine<'partition', StoredPartition> = {
  decide(id, record, message, context) {
    if (message.type === 'written') return onWritten(id, record, message, context);
    if (message.type === 'review' || message.type === 'outdated') return onNews(id, record, message, context);
    if (!record?.update) return { record: record && record.expireAt > context.now ? record : undefined };
    const { fact } = context;
    switch (message.type) {
      case 'tellDags':
        return { record, effects: tellDags(record, message.after, fact) };
      case 'tellSubscribers': {
        const news = { source: { asset: id.asset }, interval: { start: id.start, end: id.end }, after: message.after };
        const goOn = ({ after }: News) => send('partition', id, { type: 'tellSubscribers', after });
        return { record, effects: tellSubscribers(news, fact, goOn) };
      }
      case 'wake':
        return (record.expireAt ?? Infinity) > context.now ? { record } : expire(record, context);
    }
  },
  wakeAt: ({ expireAt }) => expireAt,
  creates: (message) => message.type === 'written' && message.update.firstAt === undefined,
  check: (record) => ({
    'A partition does not end before it starts.': record.id.start <= record.id.end,
    'A partition with an update has been written.': !record.update || record.writes > 0,
  }),
};

function onWritten(
  id: PartitionId,
  stored: StoredPartition | undefined,
  { update: given, tell: audience }: PartitionMessage & { type: 'written' },
  { fact, now, settings: { retentionMs } }: Context,
): Decision<PartitionRecord> {
  const record = stored?.update && stored;
  if (record?.update.id === given.id || record?.earlier?.includes(given.id))
    return { record, effects: tell(id, audience) };
  // Updates can arrive out of order.
  const [update, other] = record && record.update.at > given.at ? [record.update, given] : [given, record?.update];
  const outdated = stored?.outdated && update.at < stored.outdated.at ? stored.outdated : undefined;
  return {
    record: {
      id,
      update,
      writes: (record?.writes ?? 0) + 1,
      earlier: other && [other.id, ...(record?.earlier ?? [])].slice(0, EARLIER_KEPT),
      stale:
        update === given ? isOutdated(update, outdated) || isWriterStale(id, update, fact) || undefined : record?.stale,
      outdated,
      expireAt: id.start === id.end && retentionMs !== undefined ? now + retentionMs : undefined,
    },
    effects: tell(id, audience),
  };
}

/** It always writes, so that a decision on an update which read the writer before this news is made again. */
function onNews(
  id: PartitionId,
  record: StoredPartition | undefined,
  news: WriterNews,
  context: Context,
): Decision<StoredPartition> {
  const outdated = outdatedAfter(id, record?.outdated, news, context);
  if (!record?.update) return { record: { id, outdated, expireAt: context.now + UNWRITTEN_KEPT } };
  const isStale =
    news.type === 'review'
      ? (!news.mayLift && record.stale) || isWriterStale(id, record.update, context.fact)
      : record.stale || isOutdated(record.update, news);
  const stale = isStale || undefined;
  return { record: { ...record, stale, outdated }, effects: stale === record.stale ? [] : tell(id, 'subscribers') };
}

function outdatedAfter(
  id: PartitionId,
  known: Outdated | undefined,
  news: WriterNews,
  { fact, now }: Context,
): Outdated | undefined {
  const { run } = news;
  if (news.type === 'outdated') return known && known.at > news.at ? known : { run, at: news.at };
  if (isRunStale(id, run, fact)) return { run, at: now };
  return news.mayLift && known && isSameRun(known.run, run) ? undefined : known;
}

function isOutdated({ by, at }: AssetUpdate, outdated: Outdated | undefined): boolean {
  return outdated !== undefined && typeof by !== 'string' && isSameRun(by.run, outdated.run) && at < outdated.at;
}

function tell(id: PartitionId, audience: Audience | undefined): Effect[] {
  const dags = audience === 'all' ? [send('partition', id, { type: 'tellDags' })] : [];
  return audience ? [...dags, send('partition', id, { type: 'tellSubscribers' })] : [];
}

/** It outlasts the runs that it started, to which its absence would look like a change. */
function expire(record: PartitionRecord, { now, fact }: Context): Decision<PartitionRecord> {
  const { asset, ...interval } = record.id;
  const { subscriptions, next } = fact('subscriptions', { source: { asset }, interval });
  return { record: subscriptions.length > 0 || next !== undefined ? { ...record, expireAt: now + DAY } : undefined };
}

function isWriterStale(id: PartitionId, { by }: AssetUpdate, fact: GetFact): boolean {
  return typeof by !== 'string' && isRunStale(id, by.run, fact);
}

/** Any of the tasks that write the asset in that run. */
function isRunStale({ asset }: PartitionId, runId: RunId, fact: GetFact): boolean {
  const run = fact('run', runId);
  if (!run?.stale) return false;
  return [...staleIn(openRun(run, fact)).values()].some(({ node }) => node.spec.writes?.includes(asset));
}

function tellDags({ id, update }: PartitionRecord, after: string | undefined, fact: GetFact): Effect[] {
  const { links, more } = fact('links', { asset: id.asset, after });
  const effects = links
    .filter(({ followsIt }) => followsIt)
    .map(({ dagId }) => send('dag', dagId, { type: 'partitionWritten', partition: id, update }));
  return more ? [...effects, send('partition', id, { type: 'tellDags', after: links.at(-1)?.dagId })] : effects;
}
