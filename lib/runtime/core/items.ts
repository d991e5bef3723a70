import { LRUCache } from 'lru-cache';
import type { Instant } from '../../spec/dag';
import { SECOND } from '../../spec/time';
import type { Item, Key, Ports } from '../ports';
import { nameOf } from '../store/keys';

const MOST_SEEN = 500;
/** After this long, another process has probably written it. */
const TRUSTED_FOR = 15 * SECOND;
/** Any commit may take this long between its read and its write, so a copy this new is as safe to write on as a read. */
const JUST_SEEN = 100;

/** An item as it was at some time, which is undefined if there was none. */
export interface Seen {
  readonly item: Item | undefined;
}

interface Sighting extends Seen {
  readonly at: Instant;
  /** The last time that this process looked, another had written it. */
  readonly isShared: boolean;
}

interface Reads {
  readonly keys: Map<string, Key>;
  readonly items: Promise<Map<string, Item | undefined>>;
}

/**
 * Reads and writes records' items, and remembers the latest. What it remembers is only ever a guess, which saves time
 * if it is right: whoever acts on one must confirm it, by a conditional write or by a read.
 */
export class Items {
  private readonly seen = new LRUCache<string, Sighting>({ max: MOST_SEEN });
  private reads: Reads | undefined;

  constructor(private readonly ports: Pick<Ports, 'store' | 'clock'>) {}

  /** A consistent read. Those that are asked for in the same turn share one call. */
  async read(key: Key): Promise<Item | undefined> {
    this.reads ??= this.startReads();
    const { keys, items } = this.reads;
    keys.set(nameOf(key), key);
    return (await items).get(nameOf(key));
  }

  /** Replaces or deletes the item that was loaded. False means that another is stored. */
  async write(key: Key, loaded: Item | undefined, item: Item | undefined): Promise<boolean> {
    const { store, clock } = this.ports;
    const name = nameOf(key);
    const isShared = this.seen.get(name)?.isShared === true;
    let isWritten = false;
    try {
      isWritten = await (item ? store.put(item) : store.delete(key, loaded?.revision));
      return isWritten;
    } finally {
      this.seen.set(name, { item: isWritten ? item : loaded, at: clock.now(), isShared: isShared || !isWritten });
    }
  }

  forget(key: Key): void {
    this.seen.delete(nameOf(key));
  }

  lastSeen(key: Key): Seen | undefined {
    return this.seen.get(nameOf(key));
  }

  /** The item, if it is so likely to be current that a write may be tried on it. A write that fails is still charged for. */
  trusted(key: Key): Item | undefined {
    const seen = this.seen.get(nameOf(key));
    return seen && !seen.isShared && this.ports.clock.now() - seen.at < TRUSTED_FOR ? seen.item : undefined;
  }

  isJustSeen(key: Key): boolean {
    return this.ports.clock.now() - (this.seen.get(nameOf(key))?.at ?? -Infinity) < JUST_SEEN;
  }

  private startReads(): Reads {
    const keys = new Map<string, Key>();
    return { keys, items: Promise.resolve().then(() => this.readAll(keys)) };
  }

  private async readAll(keys: ReadonlyMap<string, Key>): Promise<Map<string, Item | undefined>> {
    const { store, clock } = this.ports;
    this.reads = undefined;
    const at = clock.now();
    const all = [...keys.values()];
    const items = all.length === 1 && all[0] ? [await store.get(all[0])] : await store.getMany(all);
    const found = new Map([...keys.keys()].map((name, position) => [name, items[position]]));
    for (const [name, item] of found) {
      const before = this.seen.get(name);
      // This process may have written it again while the read was on its way.
      if (before?.item && item && before.item.revision > item.revision && before.at >= at) continue;
      this.seen.set(name, { item, at, isShared: before !== undefined && before.item?.revision !== item?.revision });
    }
    return found;
  }
}

/** Revisions start again when a record is deleted and made anew, so they alone do not show it. */
export function isSameItem(a: Item | undefined, b: Item | undefined): boolean {
  return a === b || (a?.revision === b?.revision && JSON.stringify(a?.body) === JSON.stringify(b?.body));
}
