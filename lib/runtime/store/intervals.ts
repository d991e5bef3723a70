import { isPartOf, overlaps } from '../../engine/data/interval';
import type { News, Subscription } from '../../engine/data/subscriptions';
import type { Facts } from '../../engine/facts';
import type { PartitionId, PartitionRecord } from '../../engine/partition';
import type { Store } from '../ports';
import { intervalRanges, partitionsOf, subscriptionsTo } from './keys';
import { allItems } from './paging';
import { recordsIn, valueIn } from './stored';

// Finds the rows whose intervals overlap a given one. What that costs depends on the interval, and not on the history.

const SUBSCRIPTIONS_AT_ONCE = 25;

/** In order of their starts. */
export async function readPartitions(store: Store, { asset, ...wanted }: PartitionId): Promise<PartitionRecord[]> {
  const lists = await Promise.all(
    intervalRanges(wanted).map((range) => allItems(store, partitionsOf(asset), { ...range, limit: 1000 })),
  );
  return recordsIn<'partition'>(lists.flat())
    .filter((record) => record.update !== undefined)
    .filter(({ id }) => isPartOf(id, wanted))
    .sort((a, b) => a.id.start - b.id.start);
}

export async function readSubscriptions(
  store: Store,
  { source, interval, after }: News,
): Promise<Facts['subscriptions']['answer']> {
  const partition = subscriptionsTo(source);
  // Most sources have none, which one read shows.
  const first = await store.list(partition, { after, limit: 1 });
  if (first.items.length === 0 && first.next === undefined) return { subscriptions: [] };
  // Those of one source are nearly always of one length, so the first and the last rule out the other ranges.
  const last = await store.list(partition, { reverse: true, limit: 1 });
  const [lowest = after ?? '', highest = '\x7f'] = [first, last].map(({ items }) => items[0]?.sort);
  const ranges = intervalRanges(interval).filter(({ from, to }) => to >= lowest && from <= highest);
  const pages = await Promise.all(
    ranges.map((range) =>
      store.list(partition, {
        ...range,
        after: after !== undefined && after >= range.from ? after : undefined,
        limit: SUBSCRIPTIONS_AT_ONCE,
      }),
    ),
  );
  const cut = pages.findIndex(({ next }) => next !== undefined);
  const rows = pages.slice(0, cut < 0 ? undefined : cut + 1).flatMap(({ items }) => items);
  const subscriptions = rows.map(valueIn<Subscription>).filter((one) => overlaps(one.interval, interval));
  return { subscriptions, next: pages[cut]?.next };
}
