import type { Blobs, Item, Key, Page, Range, Store } from '../../runtime/ports';
import { Bodies, type StoredBody } from './bodies';
import type { Database, Value } from './database';

interface ItemRow extends Key {
  readonly revision: number;
  readonly body: StoredBody;
  readonly wakeAt: number | null;
  readonly byParentList: string | null;
  readonly byParentOrder: string;
  readonly byStateList: string | null;
  readonly byStateOrder: string;
  readonly summary: string | null;
}

const FIELDS = 'revision, body, wakeAt, byParentList, byParentOrder, byStateList, byStateOrder, summary';
const INTO_ITEMS = `INTO items (${FIELDS}, partition, sort) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
const AT_KEY = 'partition = ? AND sort = ?';
const UPDATE = `UPDATE items SET (${FIELDS}) = (?, ?, ?, ?, ?, ?, ?, ?) WHERE ${AT_KEY} AND revision = ?`;
const DUE_PAGE = 500;

export function sqliteStore(database: Database): Store {
  const bodies = new Bodies();

  function read({ partition, sort }: Key): Item | undefined {
    const row = database.one<ItemRow>(`SELECT * FROM items WHERE ${AT_KEY}`, partition, sort);
    return row && toItem(row, bodies);
  }

  /** SQLite's default collation compares UTF-8 bytes, which is the order that the port promises. */
  function page<T extends { order: string }>(
    fields: string,
    by: [string, string],
    list: string,
    range: Range,
  ): Page<T> {
    const [listColumn, orderColumn] = by;
    const bounds = [
      ['>=', range.from],
      ['<=', range.to],
      [range.reverse ? '<' : '>', range.after],
    ].filter((bound): bound is [string, string] => bound[1] !== undefined);
    const rows = database.all<T>(
      `SELECT ${fields}, ${orderColumn} AS "order" FROM items
       WHERE ${listColumn} = ? ${bounds.map(([operator]) => `AND ${orderColumn} ${operator} ?`).join(' ')}
       ORDER BY ${orderColumn} ${range.reverse ? 'DESC' : 'ASC'} LIMIT ?`,
      list,
      ...bounds.map(([, value]) => value),
      range.limit + 1,
    );
    const items = rows.slice(0, range.limit);
    return rows.length > range.limit ? { items, next: items.at(-1)?.order } : { items };
  }

  return {
    get: async (key) => read(key),
    getMany: async (keys) => keys.map(read),

    async put(item) {
      return item.revision === 1
        ? database.changeSoon(`INSERT ${INTO_ITEMS} ON CONFLICT DO NOTHING`, ...toValues(item, bodies))
        : database.changeSoon(UPDATE, ...toValues(item, bodies), item.revision - 1);
    },

    async overwrite(item) {
      database.change(`REPLACE ${INTO_ITEMS}`, ...toValues(item, bodies));
    },

    async delete(key, revision) {
      const sql = `DELETE FROM items WHERE ${AT_KEY} AND revision = coalesce(?, revision)`;
      return database.change(sql, key.partition, key.sort, revision ?? null) || revision === undefined || !read(key);
    },

    async list(partition, range) {
      const rows = page<ItemRow & { order: string }>('*', ['partition', 'sort'], partition, range);
      return { ...rows, items: rows.items.map((row) => toItem(row, bodies)) };
    },

    listIndex: async (index, list, range) => page('summary', [`${index}List`, `${index}Order`], list, range),

    async *due(until) {
      let last = { wakeAt: Number.MIN_SAFE_INTEGER, partition: '', sort: '' };
      for (;;) {
        const rows = database.all<typeof last>(
          `SELECT partition, sort, wakeAt FROM items WHERE wakeAt <= ? AND (wakeAt, partition, sort) > (?, ?, ?)
           ORDER BY wakeAt, partition, sort LIMIT ${DUE_PAGE}`,
          until,
          last.wakeAt,
          last.partition,
          last.sort,
        );
        for (last of rows) yield last;
        if (rows.length < DUE_PAGE) return;
      }
    },
  };
}

/** Held as bytes, because SQLite's text ends at a NUL. */
export function sqliteBlobs(database: Database): Blobs {
  return {
    async put(key, text) {
      await database.changeSoon('INSERT INTO blobs VALUES (?, ?) ON CONFLICT DO NOTHING', key, Buffer.from(text));
    },
    async get(key) {
      const row = database.one<{ bytes: ArrayBuffer }>('SELECT bytes FROM blobs WHERE key = ?', key);
      return row && Buffer.from(row.bytes).toString();
    },
    async delete(key) {
      await database.changeSoon('DELETE FROM blobs WHERE key = ?', key);
    },
  };
}

function toValues(item: Item, bodies: Bodies): Value[] {
  return [
    item.revision,
    bodies.pack(item),
    item.wakeAt ?? null,
    item.byParent?.list ?? null,
    item.byParent?.order ?? null,
    item.byState?.list ?? null,
    item.byState?.order ?? null,
    item.summary ?? null,
    item.partition,
    item.sort,
  ];
}

function toItem(row: ItemRow, bodies: Bodies): Item {
  return {
    partition: row.partition,
    sort: row.sort,
    revision: row.revision,
    body: bodies.unpack(row, row.body),
    ...(row.wakeAt !== null && { wakeAt: row.wakeAt }),
    ...(row.byParentList !== null && { byParent: { list: row.byParentList, order: row.byParentOrder } }),
    ...(row.byStateList !== null && { byState: { list: row.byStateList, order: row.byStateOrder } }),
    ...(row.summary !== null && { summary: row.summary }),
  };
}
