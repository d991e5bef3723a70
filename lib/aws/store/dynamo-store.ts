import {
  BatchGetItemCommand,
  DeleteItemCommand,
  type DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
} from '@aws-sdk/client-dynamodb';
import type { Clock, IndexName, Item, Key, Page, Range, Store } from '../../runtime/ports';
import type { Instant } from '../../spec/dag';
import { TABLE_KEYS } from '../../spec/deploy/deployment';
import { chunks } from '../chunks';
import { ignoring } from '../client-config';
import { type Attributes, keyAttributes, textOf, toAttributes, toItem, toKey, WAKE_SHARDS } from './dynamo-items';
import { WritePacer } from './write-pacer';

const BATCH_GET_KEYS = 100;
const BATCH_GET_TRIES = 8;
const WAKE_PAGE = 100;

type Due = Key & { wakeAt: Instant };

export class DynamoStore implements Store {
  private readonly pacer: WritePacer;

  constructor(
    private readonly client: DynamoDBClient,
    private readonly table: string,
    private readonly clock: Clock,
  ) {
    this.pacer = new WritePacer(clock);
  }

  async get(key: Key): Promise<Item | undefined> {
    const { Item: found } = await this.client.send(
      new GetItemCommand({ TableName: this.table, Key: keyAttributes(key), ConsistentRead: true }),
    );
    return found && toItem(found);
  }

  async getMany(keys: readonly Key[]): Promise<(Item | undefined)[]> {
    const nameOf = ({ partition, sort }: Key) => JSON.stringify([partition, sort]);
    const found = new Map<string, Item>();
    for (const wave of chunks(chunks(keys, BATCH_GET_KEYS), 8)) {
      const batches = await Promise.all(wave.map((batch) => this.getBatch(batch)));
      for (const item of batches.flat()) found.set(nameOf(item), item);
    }
    return keys.map((key) => found.get(nameOf(key)));
  }

  async put(item: Item): Promise<boolean> {
    // If the write lands and its reply is lost, the SDK sends it again. The stamp lets that repeat succeed.
    const stamp = { S: this.clock.entropy().slice(0, 16) };
    const creates = item.revision === 1;
    const attributes = toAttributes(item);
    const isWritten = await conditionHolds(
      this.client.send(
        new PutItemCommand({
          TableName: this.table,
          Item: { ...attributes, stamp },
          ConditionExpression: `${creates ? 'attribute_not_exists(#revision)' : '#revision = :previous'} OR #stamp = :stamp`,
          ExpressionAttributeNames: { '#revision': 'revision', '#stamp': 'stamp' },
          ExpressionAttributeValues: {
            ':stamp': stamp,
            ...(!creates && { ':previous': { N: String(item.revision - 1) } }),
          },
        }),
      ),
    );
    await this.pacer.after(item, attributes.body?.B?.length ?? 0);
    return isWritten;
  }

  async overwrite(item: Item): Promise<void> {
    await this.client.send(new PutItemCommand({ TableName: this.table, Item: toAttributes(item) }));
  }

  delete(key: Key, revision?: number): Promise<boolean> {
    const condition = revision !== undefined && {
      ConditionExpression: 'attribute_not_exists(#revision) OR #revision = :revision',
      ExpressionAttributeNames: { '#revision': 'revision' },
      ExpressionAttributeValues: { ':revision': { N: String(revision) } },
    };
    return conditionHolds(
      this.client.send(new DeleteItemCommand({ TableName: this.table, Key: keyAttributes(key), ...condition })),
    );
  }

  async list(partition: string, range: Range): Promise<Page<Item>> {
    const page = await this.query('table', partition, range);
    return { ...page, items: page.items.map(toItem) };
  }

  async listIndex(index: IndexName, list: string, range: Range): Promise<Page<{ order: string; summary: string }>> {
    const page = await this.query(index, list, range);
    const { sort } = TABLE_KEYS[index];
    return { ...page, items: page.items.map((row) => ({ order: textOf(row, sort), summary: textOf(row, 'summary') })) };
  }

  async *due(until: Instant): AsyncIterable<Due> {
    let open: { shard: string; from?: Attributes }[] = WAKE_SHARDS.map((shard) => ({ shard }));
    while (open.length > 0) {
      const pages = await Promise.all(open.map(({ shard, from }) => this.dueIn(shard, until, from)));
      yield* pages.flatMap(({ rows }) => rows).sort((a, b) => a.wakeAt - b.wakeAt);
      open = pages.filter(({ from }) => from !== undefined);
    }
  }

  private async dueIn(shard: string, until: Instant, from: Attributes | undefined) {
    const { partition, sort } = TABLE_KEYS.byWake;
    const { Items = [], LastEvaluatedKey } = await this.client.send(
      new QueryCommand({
        TableName: this.table,
        IndexName: 'byWake',
        KeyConditionExpression: '#shard = :shard AND #at <= :until',
        ExpressionAttributeNames: { '#shard': partition, '#at': sort },
        ExpressionAttributeValues: { ':shard': { S: shard }, ':until': { N: String(until) } },
        ExclusiveStartKey: from,
        Limit: WAKE_PAGE,
      }),
    );
    const rows: Due[] = Items.map((row) => ({ ...toKey(row), wakeAt: Number(row[sort]?.N) }));
    return { shard, rows, from: LastEvaluatedKey };
  }

  /** A successful reply may leave keys unread, and the SDK does not ask again. */
  private async getBatch(keys: readonly Key[]): Promise<Item[]> {
    const items: Item[] = [];
    let unread = keys.map(keyAttributes);
    for (let fruitless = 0; fruitless < BATCH_GET_TRIES; ) {
      const { Responses, UnprocessedKeys } = await this.client.send(
        new BatchGetItemCommand({ RequestItems: { [this.table]: { Keys: unread, ConsistentRead: true } } }),
      );
      const read = Responses?.[this.table] ?? [];
      items.push(...read.map(toItem));
      const left = UnprocessedKeys?.[this.table]?.Keys ?? [];
      if (left.length === 0) return items;
      if (left.length === unread.length) fruitless += 1;
      unread = left;
      await this.clock.sleep(10 * 2 ** fruitless);
    }
    throw new Error(`DynamoDB left ${unread.length} items unread, ${BATCH_GET_TRIES} times over.`);
  }

  /**
   * An index's own cursor needs the item's key too. Ours is only the order, so it becomes one of the bounds, which
   * are inclusive: one more row is read, and the cursor's own is dropped.
   */
  private async query(source: 'table' | IndexName, partition: string, range: Range): Promise<Page<Attributes>> {
    const { reverse = false, limit, after } = range;
    const from = reverse ? range.from : extreme(1, range.from, after);
    const to = reverse ? extreme(-1, range.to, after) : range.to;
    if (to === '' || (from && to && compare(from, to) > 0)) return { items: [] };

    const keys = TABLE_KEYS[source];
    const bound = from && to ? 'BETWEEN :from AND :to' : from ? '>= :from' : to && '<= :to';
    const { Items = [], LastEvaluatedKey } = await this.client.send(
      new QueryCommand({
        TableName: this.table,
        ...(source === 'table' ? { ConsistentRead: true } : { IndexName: source }),
        KeyConditionExpression: `#partition = :partition${bound ? ` AND #sort ${bound}` : ''}`,
        ExpressionAttributeNames: { '#partition': keys.partition, ...(bound && { '#sort': keys.sort }) },
        ExpressionAttributeValues: {
          ':partition': { S: partition },
          ...(from && { ':from': { S: from } }),
          ...(to && { ':to': { S: to } }),
        },
        ScanIndexForward: !reverse,
        // One row beyond the page shows whether another page follows.
        Limit: limit + (after === undefined ? 1 : 2),
      }),
    );
    const rows = Items.filter((row) => textOf(row, keys.sort) !== after);
    const items = rows.slice(0, limit);
    const last = rows.length > limit ? items.at(-1) : LastEvaluatedKey;
    return last ? { items, next: textOf(last, keys.sort) } : { items };
  }
}

async function conditionHolds(write: Promise<unknown>): Promise<boolean> {
  return (await write.catch(ignoring('ConditionalCheckFailedException'))) !== undefined;
}

function compare(a: string, b: string): number {
  return Buffer.compare(Buffer.from(a), Buffer.from(b));
}

/** Returns the later (1) or the earlier (-1) of two bounds, either of which may be absent. */
function extreme(direction: 1 | -1, a: string | undefined, b: string | undefined): string | undefined {
  if (a === undefined || b === undefined) return a ?? b;
  return compare(a, b) === direction ? a : b;
}
