import type { AssetLink, AssetRecord } from '../../engine/asset';
import type { Dates } from '../../engine/data/interval';
import { datesAsText } from '../../engine/data/updates';
import { instantOf } from '../../engine/intervals';
import { invalidField, Refusal } from '../../spec/errors';
import { isAssetName } from '../../spec/names';
import { iso } from '../../spec/time';
import type { Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import type { Page, Store } from '../ports';
import { assetPartition, LINKS, startingWith } from '../store/keys';
import { isoIf, LISTS } from '../store/listings';
import { fillPage, type PageRequest } from '../store/paging';
import { readRecord, valueIn } from '../store/stored';
import type { AssetSummary, AssetView } from '../views/assets';

export async function findAsset(store: Store, name: string): Promise<AssetRecord> {
  const asset = isAssetName(name) ? await readRecord(store, 'asset', name) : undefined;
  if (!asset) throw new Refusal('not_found', `No DAG reads, writes or starts on an asset "${name.slice(0, 300)}".`);
  return asset;
}

/** The dates of an update from outside, as ISO text. With no offset, they are in UTC. */
export type GivenDates = Partial<Record<keyof Dates, string>>;

export function readDates(given: GivenDates): Dates | undefined {
  const [date, start, end] = (['logicalDate', 'intervalStart', 'intervalEnd'] as const).map((field) =>
    given[field] === undefined ? undefined : instantOf(given[field], 'UTC', field),
  );
  if (start === undefined && end === undefined)
    return date === undefined ? undefined : { logicalDate: date, intervalStart: date, intervalEnd: date };
  if (start === undefined || end === undefined)
    throw invalidField(
      start === undefined ? 'intervalStart' : 'intervalEnd',
      'An interval needs both a start and an end.',
    );
  if (end <= start)
    throw invalidField('intervalEnd', 'It must be after intervalStart. An interval leaves out its end.');
  return { logicalDate: date ?? start, intervalStart: start, intervalEnd: end };
}

export function createAssetQueries({ ports: { store } }: Services, visibility: Visibility) {
  return {
    assets: ({ search = '', ...page }: PageRequest & { search?: string }): Promise<Page<AssetSummary>> =>
      fillPage(
        page,
        (range) => store.listIndex('byParent', LISTS.assets, range),
        ({ order, summary }) => (order.toLowerCase().includes(search.toLowerCase()) ? JSON.parse(summary) : undefined),
      ),

    /** With one page of the DAGs that read it, write it or start on it. */
    async asset(name: string, request: PageRequest): Promise<AssetView> {
      const { count, updates } = await findAsset(store, name);
      const { items, next } = await visibility.sealed(request, (page) =>
        fillPage(
          page,
          (range) => store.list(assetPartition(name), { ...range, ...startingWith(LINKS) }),
          (row) => {
            const link = valueIn<AssetLink>(row);
            const current = link.startsIt || link.reads.length + link.writes.length > 0;
            return current ? { ...link, reads: [...link.reads], writes: [...link.writes] } : undefined;
          },
        ),
      );
      const latest: AssetView['latest'] = updates.map(({ at, by, dates }) => ({
        at: iso(at),
        ...datesAsText(dates),
        ...(typeof by === 'string' ? { by } : { ...by.run, task: by.task }),
      }));
      const hidden = await visibility.hidden([...items, ...latest].map(({ dagId }) => dagId));
      return {
        name,
        updates: count,
        updatedAt: isoIf(updates[0]?.at),
        latest: latest.map(({ dagId, runId, task, ...rest }) =>
          hidden.has(dagId) ? rest : { ...rest, dagId, runId, task },
        ),
        dags: items.filter(({ dagId }) => !hidden.has(dagId)),
        next,
      };
    },
  };
}
