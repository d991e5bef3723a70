import type { Instant } from '../../spec/dag';
import { iso } from '../../spec/time';
import type { Item, Page, Range, Store } from '../ports';

export interface PageRequest {
  readonly limit?: number;
  readonly after?: string;
}

/** `from` and `to` are inclusive, and bound the time that the list is ordered by. */
export interface TimedPage extends PageRequest {
  readonly from?: Instant;
  readonly to?: Instant;
}

const DEFAULT_LIMIT = 50;
const MAX_LIMIT = 1000;
/** A filter that matches little gives a short page and a cursor, rather than reading on without bound. */
const MAX_ROWS_READ = 1250;

export function limitOf({ limit = DEFAULT_LIMIT }: PageRequest): number {
  return Math.max(1, Math.min(limit, MAX_LIMIT));
}

/** Each page of a list in turn, until the list ends or the caller stops asking. */
export async function* pagesOf<T>(read: (after: string | undefined) => Promise<Page<T>>): AsyncGenerator<Page<T>> {
  let after: string | undefined;
  do {
    const page = await read(after);
    yield page;
    after = page.next;
  } while (after !== undefined);
}

export async function allItems(store: Store, partition: string, range: Range = { limit: 500 }): Promise<Item[]> {
  const all: Item[] = [];
  for await (const { items } of pagesOf((after) => store.list(partition, { ...range, after }))) all.push(...items);
  return all;
}

/** Reads rows in order until a page of them have a value. */
export async function fillPage<Row extends { sort: string } | { order: string }, T>(
  request: PageRequest,
  read: (range: Pick<Range, 'after' | 'limit'>) => Promise<Page<Row>>,
  convert: (row: Row) => T | undefined,
  maxRows = MAX_ROWS_READ,
): Promise<Page<T>> {
  const limit = limitOf(request);
  const items: T[] = [];
  let { after } = request;
  for (let rowsRead = 0; rowsRead < maxRows; ) {
    // Enough for the rest at the rate of matches so far, with some to spare.
    const likely = Math.ceil((1.25 * (limit - items.length + 1) * rowsRead) / Math.max(items.length, 1));
    // One more than a page shows whether there is another.
    const page = await read({ after, limit: rowsRead === 0 ? limit + 1 : Math.min(likely, maxRows - rowsRead) });
    for (const row of page.items) {
      const value = convert(row);
      if (value !== undefined && items.length === limit) return { items, next: after };
      if (value !== undefined) items.push(value);
      after = 'sort' in row ? row.sort : row.order;
    }
    if (page.next === undefined) return { items };
    after = page.next;
    rowsRead += Math.max(page.items.length, 50);
    if (items.length === limit) break;
  }
  return { items, next: after };
}

export type IndexReader = (range: Pick<Range, 'after' | 'limit'>) => Promise<Page<{ order: string; summary: string }>>;

/** Bounds, both inclusive, for keys that start with a time and a slash. */
export function timeRange(from: Instant | undefined, to: Instant | undefined): Pick<Range, 'from' | 'to'> {
  return { from: from === undefined ? undefined : iso(from), to: to === undefined ? undefined : `${iso(to)}/\x7f` };
}

/** Several lists as one. Their orders must be comparable, so that one cursor serves for all. */
export function merged(readers: readonly IndexReader[], reverse: boolean): IndexReader {
  const compare = (a: string, b: string): number => (a === b ? 0 : a < b === reverse ? 1 : -1);
  return async (range) => {
    const pages = await Promise.all(readers.map((read) => read(range)));
    // Beyond where the first list was cut short, rows of that list could be missing.
    const [end] = pages.flatMap(({ next }) => next ?? []).sort(compare);
    const rows = pages
      .flatMap(({ items }) => items)
      .filter(({ order }) => end === undefined || compare(order, end) <= 0);
    // A row that is moving between two lists can show in both.
    const items = [...new Map(rows.map((row) => [row.order, row])).values()].sort((a, b) => compare(a.order, b.order));
    return items.length > range.limit
      ? { items: items.slice(0, range.limit), next: items[range.limit - 1]?.order }
      : { items, next: end };
  };
}
