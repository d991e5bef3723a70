import type { Interval } from './data/interval';
import { type News, tellSubscribers } from './data/subscriptions';
import type { AssetUpdate } from './data/updates';
import { type Context, type Decision, type Effect, type Machine, send } from './decision';
import type { GetFact } from './facts';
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
}

export type PartitionMessage =
  | { readonly type: 'written'; readonly update: AssetUpdate }
  /** Its writer may have become stale. */
  | { readonly type: 'review' }
  /** From itself, once a change is stored: tell a page of the DAGs that follow it, or of its subscribers. */
  | { readonly type: 'tellDags'; readonly after?: string }
  | { readonly type: 'tellSubscribers'; readonly after?: string };

const EARLIER_KEPT = 5;

export const partitionMachine: Machine<'partition', PartitionRecord> = {
  decide(id, record, message, context) {
    if (message.type === 'written') return onWritten(id, record, message.update, context);
    if (!record) return { record };
    const { fact } = context;
    switch (message.type) {
      case 'review':
        if (record.stale || !isWriterStale(id, record.update, fact)) return { record };
        return { record: { ...record, stale: true }, effects: [send('partition', id, { type: 'tellSubscribers' })] };
      case 'tellDags':
        return { record, effects: tellDags(record, message.after, fact) };
      case 'tellSubscribers': {
        const news = { source: { asset: id.asset }, interval: { start: id.start, end: id.end }, after: message.after };
        const goOn = ({ after }: News) => send('partition', id, { type: 'tellSubscribers', after });
        return { record, effects: tellSubscribers(news, fact, goOn) };
      }
      case 'wake':
        return { record };
    }
  },
  wakeAt: () => undefined,
  check: ({ id, writes }) => ({
    'A partition does not end before it starts.': id.start <= id.end,
    'A partition has been written.': writes > 0,
  }),
};

function onWritten(
  id: PartitionId,
  record: PartitionRecord | undefined,
  given: AssetUpdate,
  { fact }: Context,
): Decision<PartitionRecord> {
  if (record?.update.id === given.id || record?.earlier?.includes(given.id)) return { record };
  // Updates can arrive out of order.
  const [update, other] = record && record.update.at > given.at ? [record.update, given] : [given, record?.update];
  return {
    record: {
      id,
      update,
      writes: (record?.writes ?? 0) + 1,
      earlier: other && [other.id, ...(record?.earlier ?? [])].slice(0, EARLIER_KEPT),
      stale: update === given ? isWriterStale(id, update, fact) || undefined : record?.stale,
    },
    effects: [send('partition', id, { type: 'tellDags' }), send('partition', id, { type: 'tellSubscribers' })],
  };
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
