import { iso } from '../../spec/time';
import type { Services } from '../core/commit';
import { keyOf } from '../store/keys';
import { isoIf, LISTS } from '../store/listings';
import { pagesOf } from '../store/paging';
import { recordsIn } from '../store/stored';
import type { DestinationView } from '../views/alerts';

export function createAlertQueries({ ports: { store } }: Services) {
  return {
    /** The Slack channels and webhooks that have had an alert, and how each is doing. */
    async alertDestinations(): Promise<{ items: DestinationView[] }> {
      const keys = [];
      for await (const { items } of pagesOf((after) =>
        store.listIndex('byParent', LISTS.destinations, { after, limit: 100 }),
      ))
        keys.push(...items.map(({ order: id }) => keyOf({ kind: 'destination', id })));
      const records = recordsIn<'destination'>(await store.getMany(keys));
      const items = records.map(({ label, queue, groups, deliveredAt, failing, lastTest }) => ({
        label,
        waiting: [...queue, ...groups.map(({ held }) => held)].reduce((sum, one) => sum + (one?.message.count ?? 0), 0),
        deliveredAt: isoIf(deliveredAt),
        failing: failing && { since: iso(failing.since), reason: failing.reason },
        lastTest,
      }));
      return { items };
    },
  };
}
