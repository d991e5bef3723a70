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
  /** Only on one that covers no time. Any other may yet be needed, by a wait or a backfill. */
  readonly expireAt?: Instant;
}

/** Who may want to hear of a partition: the runs that wait for it, or also the DAGs that get a run for each. */
export type Audience = 'subscribers' | 'all';

export type PartitionMessage =
  | { readonly type: 'written'; readonly update: AssetUpdate; readonly tell?: Audience }
  /** Its writer may have become stale or, with `mayLift`, have stopped being so without running. */
  | { readonly type: 'review'; readonly mayLift?: true }
  /** A repair found its writer stale at that time and cleared it at once, so a review would find nothing. */
  | { readonly type: 'outdated'; readonly run: RunId; readonly at: Instant }
  /** From itself, once a change is stored: tell a page of the DAGs that follow it, or of its subscribers. */
  | { readonly type: 'tellDags'; readonly after?: string }
  | { readonly type: 'tellSubscribers'; readonly after?: string };

const EARLIER_KEPT = 5;

export const partitionMachine: Machine<'partition', PartitionRecord> = {
  decide(id, record, message, context) {
    if (message.type === 'written') return onWritten(id, record, message, context);
    if (!record) return { record };
    const { fact } = context;
    switch (message.type) {
      case 'review': {
        const stale = (!message.mayLift && record.stale) || isWriterStale(id, record.update, fact) || undefined;
        return withStale(record, stale);
      }
      case 'outdated': {
        const { by, at } = record.update;
        if (typeof by === 'string' || !isSameRun(by.run, message.run) || at >= message.at) return { record };
        return withStale(record, true);
      }
      case 'tellDags':
        return { record, effects: tellDags(record, message.after, fact) };
      case 'tellSubscribers': {
        // A review that came between the reading of the writer and the storing of its update found nothing to mark.
        if (!record.stale && message.after === undefined && isWriterStale(id, record.update, fact))
          return withStale(record, true);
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
  check: ({ id, writes }) => ({
    'A partition does not end before it starts.': id.start <= id.end,
    'A partition has been written.': writes > 0,
  }),
};

function onWritten(
  id: PartitionId,
  record: PartitionRecord | undefined,
  { update: given, tell: audience }: PartitionMessage & { type: 'written' },
  { fact, now, settings: { retentionMs } }: Context,
): Decision<PartitionRecord> {
  if (record?.update.id === given.id || record?.earlier?.includes(given.id))
    return { record, effects: tell(id, audience) };
  // Updates can arrive out of order.
  const [update, other] = record && record.update.at > given.at ? [record.update, given] : [given, record?.update];
  return {
    record: {
      id,
      update,
      writes: (record?.writes ?? 0) + 1,
      earlier: other && [other.id, ...(record?.earlier ?? [])].slice(0, EARLIER_KEPT),
      stale: update === given ? isWriterStale(id, update, fact) || undefined : record?.stale,
      expireAt: id.start === id.end && retentionMs !== undefined ? now + retentionMs : undefined,
    },
    effects: tell(id, audience),
  };
}

/** Subscribers hear only of a change. */
function withStale(record: PartitionRecord, stale: true | undefined): Decision<PartitionRecord> {
  if (stale === record.stale) return { record };
  return { record: { ...record, stale }, effects: tell(record.id, 'subscribers') };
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

/** Any of the tasks that write the asset in that run. */
function isWriterStale({ asset }: PartitionId, { by }: AssetUpdate, fact: GetFact): boolean {
  if (typeof by === 'string') return false;
  const run = fact('run', by.run);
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
