import { LRUCache } from 'lru-cache';
import type { Item, Key } from '../../runtime/ports';
import { packText, unpackText } from '../../runtime/store/body';
import { nameOf } from '../../runtime/store/keys';

/** JSON, or JSON that has been deflated. */
export type StoredBody = string | ArrayBuffer;

/** A row of this size takes one page to write whether or not it is deflated, and deflating takes longer than that. */
const LONGEST_PLAIN = 3000;
const RECENT_BYTES = 1024 * 1024;

/** Turns bodies into what SQLite stores, and back. */
export class Bodies {
  /** Most reads find the very bytes that this process last wrote or read there, and those need no inflating. */
  private readonly recent = new LRUCache<string, { bytes: Buffer; text: string }>({
    maxSize: RECENT_BYTES,
    sizeCalculation: ({ bytes, text }) => bytes.length + text.length,
  });

  pack(item: Item): string | Buffer {
    const text = JSON.stringify(item.body);
    if (text.length <= LONGEST_PLAIN) return text;
    const bytes = Buffer.from(packText(text));
    this.recent.set(nameOf(item), { bytes, text });
    return bytes;
  }

  unpack(key: Key, stored: StoredBody): unknown {
    return JSON.parse(typeof stored === 'string' ? stored : this.inflate(nameOf(key), Buffer.from(stored)));
  }

  private inflate(name: string, bytes: Buffer): string {
    const known = this.recent.get(name);
    if (known?.bytes.equals(bytes)) return known.text;
    const text = unpackText(bytes);
    this.recent.set(name, { bytes, text });
    return text;
  }
}
