import { INDEXES, type IndexName, type Item, type Key, type Page, type Range, type Store } from '../runtime/ports';
import type { Instant } from '../spec/dag';

/** The store, for tests. Items are never changed in place, so it keeps them without copying. */
export class MemoryStore implements Store {
  private readonly partitions = new Map<string, Ordered<Item>>();
  private readonly lists = new Map<string, Ordered<{ order: string; summary: string }>>();
  /** By the time of their wake-ups, and then in the order in which they were written. */
  private readonly waking: { readonly wakeAt: Instant; readonly write: number; readonly key: Key }[] = [];
  private readonly writeOf = new WeakMap<Item, number>();
  private writes = 0;

  async get(key: Key): Promise<Item | undefined> {
    return this.read(key);
  }

  async getMany(keys: readonly Key[]): Promise<(Item | undefined)[]> {
    return keys.map((key) => this.read(key));
  }

  async put(item: Item): Promise<boolean> {
    if ((this.read(item)?.revision ?? 0) !== item.revision - 1) return false;
    this.replace(item, item);
    return true;
  }

  async overwrite(item: Item): Promise<void> {
    this.replace(item, item);
  }

  async delete(key: Key, revision?: number): Promise<boolean> {
    const stored = this.read(key);
    if (stored && revision !== undefined && stored.revision !== revision) return false;
    this.replace(key, undefined);
    return true;
  }

  async list(partition: string, range: Range): Promise<Page<Item>> {
    return within(this.partitions, partition).page(range);
  }

  async listIndex(index: IndexName, list: string, range: Range): Promise<Page<{ order: string; summary: string }>> {
    return within(this.lists, `${index} ${list}`).page(range);
  }

  async *due(until: Instant): AsyncIterable<Key & { wakeAt: Instant }> {
    yield* this.waking.slice(0, this.wakePosition(until, Infinity)).map(({ key, wakeAt }) => ({ ...key, wakeAt }));
  }

  /** The earliest time at which any item is due to be woken. */
  nextWake(): Instant {
    return this.waking[0]?.wakeAt ?? Infinity;
  }

  /** Every item, for checks that look at the whole table. */
  all(): Item[] {
    return [...this.partitions.values()].flatMap((partition) => partition.page({ limit: Infinity }).items);
  }

  private read({ partition, sort }: Key): Item | undefined {
    return this.partitions.get(partition)?.get(sort);
  }

  private wakePosition(wakeAt: Instant, write: number): number {
    return countWhile(this.waking, (one) => one.wakeAt < wakeAt || (one.wakeAt === wakeAt && one.write < write));
  }

  private replace(key: Key, item: Item | undefined): void {
    const old = this.read(key);
    if (old?.wakeAt !== undefined) this.waking.splice(this.wakePosition(old.wakeAt, this.writeOf.get(old) ?? 0), 1);
    if (item?.wakeAt !== undefined) {
      const { wakeAt, partition, sort } = item;
      const write = this.writes++;
      this.writeOf.set(item, write);
      this.waking.splice(this.wakePosition(wakeAt, write), 0, { wakeAt, write, key: { partition, sort } });
    }
    for (const index of INDEXES) {
      const [was, is] = [old?.[index], item?.[index]];
      if (was && (was.list !== is?.list || was.order !== is.order))
        within(this.lists, `${index} ${was.list}`).delete(was.order);
      if (is)
        within(this.lists, `${index} ${is.list}`).set(is.order, { order: is.order, summary: item?.summary ?? '' });
    }
    if (item) within(this.partitions, key.partition).set(key.sort, item);
    else this.partitions.get(key.partition)?.delete(key.sort);
  }
}

/** Values in the order of their keys' UTF-8 bytes. */
export class Ordered<T> {
  private readonly keys: string[] = [];
  private readonly values = new Map<string, T>();

  get(key: string): T | undefined {
    return this.values.get(key);
  }

  set(key: string, value: T): void {
    if (!this.values.has(key)) this.keys.splice(this.firstFrom(key), 0, key);
    this.values.set(key, value);
  }

  delete(key: string): void {
    if (this.values.delete(key)) this.keys.splice(this.firstFrom(key), 1);
  }

  page({ from, to, reverse, limit, after }: Range): Page<T> {
    let low = from === undefined ? 0 : this.firstFrom(from);
    let high = to === undefined ? this.keys.length : this.firstFrom(`${to}\0`);
    if (after !== undefined && reverse) high = Math.min(high, this.firstFrom(after));
    if (after !== undefined && !reverse) low = Math.max(low, this.firstFrom(`${after}\0`));
    const keys = reverse
      ? this.keys.slice(Math.max(low, high - limit), high).reverse()
      : this.keys.slice(low, Math.min(high, low + limit));
    return { items: keys.map((key) => this.values.get(key) as T), next: high - low > limit ? keys.at(-1) : undefined };
  }

  private firstFrom(key: string): number {
    // JavaScript's own order is that of UTF-8, unless both strings have characters from the surrogates upwards.
    if (!/[\uD800-\uFFFF]/.test(key)) return countWhile(this.keys, (other) => other < key);
    const bytes = Buffer.from(key);
    return countWhile(this.keys, (other) => Buffer.compare(Buffer.from(other), bytes) < 0);
  }
}

/** How many of a sorted list pass a test that holds only for its start. */
function countWhile<T>(sorted: readonly T[], passes: (value: T) => boolean): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(sorted[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function within<T>(lists: Map<string, Ordered<T>>, name: string): Ordered<T> {
  const list = lists.get(name) ?? new Ordered<T>();
  lists.set(name, list);
  return list;
}
