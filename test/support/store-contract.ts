import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, test } from 'vitest';
import { INDEXES, type Item, type Key, type Page, type Range, type Store } from '../../lib/runtime/ports';

/** In the order of their UTF-8 bytes. UTF-16 would put the emoji before U+FF5E, and a locale would mix the cases. */
const ORDERED = ['#', '10', '9', 'B', 'a', 'a b', 'a#', 'a%', 'a_', 'ab', 'é', '～', '😀'];

const RANGES: [string, Omit<Range, 'limit'>, string[]][] = [
  ['no bounds', {}, ORDERED],
  ['an inclusive lower bound', { from: 'ab' }, ['ab', 'é', '～', '😀']],
  ['an inclusive upper bound', { to: '9' }, ['#', '10', '9']],
  ['both bounds', { from: 'a', to: 'a%' }, ['a', 'a b', 'a#', 'a%']],
  ['bounds that are not keys', { from: 'A', to: 'a!' }, ['B', 'a', 'a b']],
  ['equal bounds', { from: 'a_', to: 'a_' }, ['a_']],
  ['bounds with nothing between', { from: 'c', to: 'd' }, []],
];

async function readAll<T>(read: (range: Range) => Promise<Page<T>>, range: Range): Promise<T[]> {
  const items: T[] = [];
  let after = range.after;
  do {
    const page = await read(after === undefined ? range : { ...range, after });
    expect(page.items.length).toBeLessThanOrEqual(range.limit);
    items.push(...page.items);
    after = page.next;
  } while (after !== undefined);
  return items;
}

/** What every `Store` promises. `open` is called for each test, and may return a store that has been used before. */
export function storeContract(name: string, open: () => Promise<Store>): void {
  describe(`the store contract on ${name}`, () => {
    let store: Store;
    let partition: string;

    beforeEach(async () => {
      store = await open();
      partition = randomUUID();
    });

    const key = (sort: string): Key => ({ partition, sort });
    const item = (sort: string, rest: Partial<Item> = {}): Item => ({ ...key(sort), revision: 1, body: {}, ...rest });
    const putAll = (items: Item[]) => Promise.all(items.map((each) => store.put(each)));
    const sorts = async (range: Range) =>
      (await readAll((page) => store.list(partition, page), range)).map(({ sort }) => sort);

    describe('reading', () => {
      test('an absent item is undefined', async () => {
        expect(await store.get(key('a'))).toBeUndefined();
      });

      test('every field comes back from every read', async () => {
        const full = item('a', {
          body: { text: 'nul \0 quote \' " lone \ud800 😀', empty: '', list: [0.1, -1, 2 ** 53 - 1, null, false] },
          wakeAt: 1_800_000_000_123.5,
          byParent: { list: partition, order: 'one' },
          byState: { list: `${partition}/state`, order: 'two' },
          summary: '{"é":1}',
        });
        await store.put(full);
        expect(await store.get(key('a'))).toEqual(full);
        expect(await store.getMany([key('a')])).toEqual([full]);
        expect((await store.list(partition, { limit: 5 })).items).toEqual([full]);
      });

      test.each([[null], [0], [false], [''], [[]]])('a body of %j is kept', async (body) => {
        await store.put(item('a', { body }));
        expect(await store.get(key('a'))).toEqual(item('a', { body }));
      });

      test('a large body that compresses well is kept', async () => {
        const body = Array.from({ length: 100_000 }, () => 'success');
        await store.put(item('a', { body }));
        expect((await store.get(key('a')))?.body).toEqual(body);
      });

      test('the stored body is a copy', async () => {
        const body = { count: 1 };
        await store.put(item('a', { body }));
        body.count = 2;
        expect((await store.get(key('a')))?.body).toEqual({ count: 1 });
      });

      test('keys that differ in case, or in where they divide, are different keys', async () => {
        const items = [item('a#b'), item('A#b'), item('b', { partition: `${partition}#a` })];
        expect(await putAll(items)).toEqual([true, true, true]);
        expect(await store.getMany(items)).toEqual(items);
      });

      test('getMany keeps the order and the gaps of any number of keys', async () => {
        const names = Array.from({ length: 250 }, (_, index) => String(250 - index));
        const expected = names.map((sort, index) => (index % 3 === 0 ? undefined : item(sort, { body: index })));
        await putAll(expected.filter((each) => each !== undefined));
        expect(await store.getMany(names.map(key))).toEqual(expected);
        expect(await store.getMany([])).toEqual([]);
      });
    });

    describe('writing', () => {
      test('only revision 1 creates an item', async () => {
        expect(await store.put(item('a', { revision: 2 }))).toBe(false);
        expect(await store.get(key('a'))).toBeUndefined();
        expect(await store.put(item('a'))).toBe(true);
      });

      test('only the next revision replaces one', async () => {
        await store.put(item('a'));
        expect(await store.put(item('a', { revision: 2, body: 'kept' }))).toBe(true);
        for (const revision of [1, 2, 4]) expect(await store.put(item('a', { revision, body: 'no' }))).toBe(false);
        expect(await store.get(key('a'))).toEqual(item('a', { revision: 2, body: 'kept' }));
      });

      test('of many racing writers, exactly one wins', async () => {
        for (const revision of [1, 2]) {
          const won = await putAll(Array.from({ length: 20 }, (_, body) => item('a', { revision, body })));
          expect(won.filter(Boolean)).toHaveLength(1);
          expect((await store.get(key('a')))?.body).toBe(won.indexOf(true));
        }
      });

      test('a write removes the fields that it leaves out', async () => {
        const listing = { list: partition, order: 'a' };
        await store.put(item('a', { wakeAt: 5, byParent: listing, byState: listing, summary: '1' }));
        await store.put(item('a', { revision: 2 }));
        expect(await store.get(key('a'))).toEqual(item('a', { revision: 2 }));
      });

      test('overwrite takes no notice of what is there', async () => {
        await store.overwrite(item('a', { revision: 7, wakeAt: 5 }));
        expect(await store.put(item('a', { revision: 8, wakeAt: 6 }))).toBe(true);
        await store.overwrite(item('a', { body: 'new' }));
        expect(await store.get(key('a'))).toEqual(item('a', { body: 'new' }));
      });

      test('delete with a revision takes only that revision', async () => {
        await store.put(item('a'));
        expect(await store.delete(key('a'), 2)).toBe(false);
        expect(await store.get(key('a'))).toEqual(item('a'));
        expect(await store.delete(key('a'), 1)).toBe(true);
        expect(await store.get(key('a'))).toBeUndefined();
      });

      test('an absent item counts as deleted', async () => {
        expect(await store.delete(key('a'))).toBe(true);
        expect(await store.delete(key('a'), 3)).toBe(true);
      });

      test('a deleted item starts again at revision 1, and its neighbours stay', async () => {
        await putAll([item('a'), item('b')]);
        expect(await store.delete(key('a'))).toBe(true);
        expect(await sorts({ limit: 5 })).toEqual(['b']);
        expect(await store.put(item('a', { revision: 2 }))).toBe(false);
        expect(await store.put(item('a'))).toBe(true);
      });
    });

    describe('listing a partition', () => {
      beforeEach(async () => {
        await putAll([...ORDERED.toReversed().map((sort) => item(sort)), item('x', { partition: `${partition}x` })]);
      });

      test.each(RANGES)('with %s, in both directions and at any page size', async (_, bounds, expected) => {
        for (const limit of [1, 2, 100]) {
          expect(await sorts({ ...bounds, limit })).toEqual(expected);
          expect(await sorts({ ...bounds, limit, reverse: true })).toEqual(expected.toReversed());
        }
      });

      test('the cursor is the last key read, and outlives that item', async () => {
        expect((await store.list(partition, { limit: 2 })).next).toBe('10');
        await store.delete(key('10'));
        expect(await sorts({ limit: 5, after: '10' })).toEqual(ORDERED.slice(2));
      });

      test('an unknown partition is empty', async () => {
        expect(await store.list(randomUUID(), { limit: 5 })).toEqual({ items: [] });
      });
    });

    describe.each(INDEXES)('the index %s', (index) => {
      const listed = (sort: string, list: string, order: string, revision = 1) =>
        item(sort, { revision, [index]: { list, order }, summary: JSON.stringify([order, revision]) });
      const rows = (list: string, range: Range = { limit: 10 }, from = index) =>
        readAll((page) => store.listIndex(from, list, page), range);

      test.each(RANGES)('with %s, in both directions and at any page size', async (_, bounds, orders) => {
        // Spread over partitions, and in another order there, so that a cursor cannot lean on the item's own key.
        await putAll(
          ORDERED.map((order, at) => ({ ...listed(`${99 - at}`, partition, order), partition: partition + (at % 3) })),
        );
        const expected = orders.map((order) => ({ order, summary: JSON.stringify([order, 1]) }));
        await expect.poll(() => rows(partition)).toHaveLength(ORDERED.length);
        for (const limit of [1, 2, 100]) {
          expect(await rows(partition, { ...bounds, limit })).toEqual(expected);
          expect(await rows(partition, { ...bounds, limit, reverse: true })).toEqual(expected.toReversed());
        }
      });

      test('holds only the items that name it', async () => {
        await putAll([listed('a', partition, 'x'), item('b')]);
        await expect.poll(() => rows(partition)).toHaveLength(1);
        expect(await rows(partition, { limit: 10 }, index === 'byParent' ? 'byState' : 'byParent')).toEqual([]);
      });

      test('follows an item as it changes, moves and leaves', async () => {
        const other = `${partition}/other`;
        await store.put(listed('a', partition, 'x'));
        await store.put(listed('a', partition, 'x', 2));
        await expect.poll(() => rows(partition)).toEqual([{ order: 'x', summary: '["x",2]' }]);
        await store.put(listed('a', other, 'y', 3));
        await expect.poll(() => rows(other)).toEqual([{ order: 'y', summary: '["y",3]' }]);
        await expect.poll(() => rows(partition)).toEqual([]);
        await store.put(item('a', { revision: 4 }));
        await expect.poll(() => rows(other)).toEqual([]);
      });

      test('gains an overwritten row and loses a deleted one', async () => {
        await store.overwrite(listed('a', partition, 'x'));
        await expect.poll(() => rows(partition)).toHaveLength(1);
        await store.delete(key('a'));
        await expect.poll(() => rows(partition)).toEqual([]);
      });
    });

    describe('due items', () => {
      async function due(until: number): Promise<[string, number][]> {
        const found: [string, number][] = [];
        for await (const each of store.due(until))
          if (each.partition === partition) found.push([each.sort, each.wakeAt]);
        return found.sort(([, a], [, b]) => a - b);
      }

      test('are those at or before the time, compared as numbers', async () => {
        await putAll([0, 9, 9.5, 100, 100.5, 1000].map((wakeAt) => item(`at ${wakeAt}`, { wakeAt })));
        await store.put(item('never'));
        await expect.poll(() => due(100)).toEqual([0, 9, 9.5, 100].map((wakeAt) => [`at ${wakeAt}`, wakeAt]));
      });

      test('follow a wake-up that is moved, cleared or deleted', async () => {
        await putAll(['moved', 'cleared', 'deleted'].map((sort) => item(sort, { wakeAt: 10 })));
        await putAll([item('moved', { revision: 2, wakeAt: 30 }), item('cleared', { revision: 2 })]);
        await store.delete(key('deleted'));
        await expect.poll(() => due(30)).toEqual([['moved', 30]]);
        expect(await due(29)).toEqual([]);
      });

      test('all come once, however many share a time, while the caller clears them', async () => {
        const names = Array.from({ length: 600 }, (_, index) => String(index));
        await putAll(names.map((sort) => item(sort, { wakeAt: 7 })));
        await expect.poll(() => due(7)).toHaveLength(names.length);
        const seen: string[] = [];
        for await (const each of store.due(7)) {
          if (each.partition !== partition) continue;
          seen.push(each.sort);
          await store.put(item(each.sort, { revision: 2 }));
        }
        expect(seen.sort()).toEqual(names.sort());
      });
    });
  });
}
