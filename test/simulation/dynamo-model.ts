import { type AttributeValue, ConditionalCheckFailedException } from '@aws-sdk/client-dynamodb';
import { TABLE_KEYS } from '../../lib/spec/deploy/deployment';
import { type Ordered, within } from '../../lib/testing/memory-store';

type Row = Record<string, AttributeValue>;
type Source = keyof typeof TABLE_KEYS;

interface Expressions {
  ConditionExpression?: string;
  ExpressionAttributeNames?: Record<string, string>;
  ExpressionAttributeValues?: Row;
}

export interface DynamoOptions {
  /** Runs an index's update now or later. Updates to one item keep their order. */
  readonly lag: (update: () => void) => void;
  /** Whether a batch read leaves its later keys unprocessed. */
  readonly cutShort: () => boolean;
  readonly onWrite?: (row: Row | undefined) => void;
}

/** Numbers are padded so that they sort as text. */
const textOf = (value: AttributeValue | undefined) =>
  value?.S ?? (value?.N && Number(value.N).toFixed(3).padStart(24, '0'));
const INDEXES = ['byWake', 'byParent', 'byState'] as const;

/** One DynamoDB table: atomic conditions, consistent reads, and indexes that lag. */
export class DynamoModel {
  private readonly partitions = new Map<string, Ordered<Row>>();
  private readonly indexed = new Map<string, Row>();
  private readonly lists = new Map<string, Ordered<Row>>();
  /** The items that want waking, as they are now rather than as the index has them. */
  readonly waking = new Set<Row>();

  constructor(private readonly options: DynamoOptions) {}

  GetItem({ Key }: { Key: Row }) {
    return { Item: this.read(Key) };
  }

  BatchGetItem({ RequestItems }: { RequestItems: Record<string, { Keys: Row[] }> }) {
    const [[table, { Keys }]] = Object.entries(RequestItems) as [[string, { Keys: Row[] }]];
    const read = Keys.length > 1 && this.options.cutShort() ? 1 : Keys.length;
    const items = Keys.slice(0, read)
      .map((key) => this.read(key))
      .filter((item) => item !== undefined);
    return { Responses: { [table]: items.reverse() }, UnprocessedKeys: { [table]: { Keys: Keys.slice(read) } } };
  }

  PutItem(input: Expressions & { Item: Row }) {
    return this.write(input.Item, input.Item, input);
  }

  DeleteItem(input: Expressions & { Key: Row }) {
    return this.write(input.Key, undefined, input);
  }

  Query(
    input: Expressions & {
      IndexName?: Source;
      KeyConditionExpression: string;
      ScanIndexForward?: boolean;
      Limit: number;
      ExclusiveStartKey?: Row;
    },
  ) {
    const source = input.IndexName ?? 'table';
    const value = (name: string | undefined) => textOf(input.ExpressionAttributeValues?.[name ?? '']);
    const [, partition, operator, first, second] =
      /^#\w+ = (:\w+)(?: AND #\w+ (<=|>=|BETWEEN) (:\w+)(?: AND (:\w+))?)?$/.exec(input.KeyConditionExpression) ?? [];
    if (!partition) throw new Error(`The model cannot read ${input.KeyConditionExpression}.`);
    const to = operator === '<=' ? value(first) : value(second);
    const rows =
      source === 'table' ? this.partitions.get(`${value(partition)}`) : this.lists.get(`${source} ${value(partition)}`);
    const { items = [], next } =
      rows?.page({
        from: operator === '<=' ? undefined : value(first),
        to: to !== undefined && source !== 'table' ? `${to}\x01` : to,
        reverse: input.ScanIndexForward === false,
        limit: input.Limit,
        after: input.ExclusiveStartKey && orderIn(source, input.ExclusiveStartKey),
      }) ?? {};
    return { Items: items, LastEvaluatedKey: next === undefined ? undefined : items.at(-1) };
  }

  all(): Row[] {
    return [...this.partitions.values()].flatMap((partition) => partition.page({ limit: Infinity }).items);
  }

  private read({ pk, sk }: Row): Row | undefined {
    return this.partitions.get(`${pk?.S}`)?.get(`${sk?.S}`);
  }

  private write(key: Row, row: Row | undefined, expressions: Expressions) {
    const old = this.read(key);
    if (!holds(expressions, old))
      throw new ConditionalCheckFailedException({ message: 'The conditional request failed', $metadata: {} });
    const partition = within(this.partitions, `${key.pk?.S}`);
    if (row) partition.set(`${key.sk?.S}`, row);
    else partition.delete(`${key.sk?.S}`);
    if (old) this.waking.delete(old);
    if (row?.wakeAt) this.waking.add(row);
    this.options.onWrite?.(row);
    this.options.lag(() => this.index(key));
    return {};
  }

  private index(key: Row): void {
    const name = `${key.pk?.S} ${key.sk?.S}`;
    const [old, row] = [this.indexed.get(name), this.read(key)];
    for (const index of INDEXES) {
      const listOf = (one: Row | undefined) =>
        one?.[TABLE_KEYS[index].partition] &&
        within(this.lists, `${index} ${textOf(one[TABLE_KEYS[index].partition])}`);
      if (old) listOf(old)?.delete(orderIn(index, old));
      if (row) listOf(row)?.set(orderIn(index, row), row);
    }
    if (row) this.indexed.set(name, row);
    else this.indexed.delete(name);
  }
}

function orderIn(source: Source, row: Row): string {
  return source === 'table' ? `${row.sk?.S}` : `${textOf(row[TABLE_KEYS[source].sort])}\0${row.pk?.S}\0${row.sk?.S}`;
}

function holds(
  { ConditionExpression, ExpressionAttributeNames: names = {}, ExpressionAttributeValues: values = {} }: Expressions,
  row: Row | undefined,
): boolean {
  const clause = (text: string) => {
    const [, absent, name, operator, value] =
      /^(?:attribute_not_exists\((#\w+)\)|(#\w+) ([=<]) (:\w+))$/.exec(text) ?? [];
    if (absent) return row?.[`${names[absent]}`] === undefined;
    if (!name) throw new Error(`The model cannot read ${text}.`);
    const [stored, given = ''] = [textOf(row?.[`${names[name]}`]), textOf(values[`${value}`])];
    return stored !== undefined && (operator === '=' ? stored === given : stored < given);
  };
  return ConditionExpression?.split(' OR ').some((part) => part.split(' AND ').every(clause)) ?? true;
}
