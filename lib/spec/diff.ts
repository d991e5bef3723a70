import { expressionAsWritten, fieldsAsWritten, schemaAsWritten, scriptAsWritten } from './as-written';
import { type DagSpec, type JsonSchema, outputSchemaOf, type TaskSpec } from './dag';
import type { DagVersion } from './deploy/manifest';
import { describeSchedule } from './schedule/timetable';
import { describeDuration, iso } from './time';
import type { Expression } from './values/expression';
import { isObject, type Json } from './values/json';

export interface Change {
  readonly kind: 'added' | 'removed' | 'changed';
  /** Absent for a change to the whole DAG. */
  readonly task?: string;
  /** One plain sentence. */
  readonly message: string;
  /** The two sides, when they are too long for the sentence. */
  readonly before?: string;
  readonly after?: string;
}

type Difference = Omit<Change, 'kind' | 'task'>;

const SHOWN_LENGTH = 120;

/** The names that people write, where the stored ones differ. */
const NAMES = new Map([
  ['after', 'upstream tasks'],
  ['runTimeoutMs', 'timeout'],
  ['retry.retries', 'retries'],
  ['retry.delayMs', 'retryDelay'],
  ['size.cpu', 'cpu'],
  ['size.memoryMiB', 'memoryMiB'],
  ['size.diskGiB', 'diskGiB'],
  ['pool.pool', 'pool'],
  ['schedule.recurrence', 'schedule'],
  ['schedule.start', 'startDate'],
  ['schedule.end', 'endDate'],
  ['schedule.catchup', 'catchup'],
]);

/** What changed from one definition of a DAG to another: first its own settings, and then its tasks. */
export function diffDags({ tasks: oldTasks, ...before }: DagSpec, { tasks, ...after }: DagSpec): Change[] {
  const was = new Map(oldTasks.map((task) => [task.id, task]));
  const kept = new Set(tasks.map(({ id }) => id));
  const own = differences(described(before), described(after), []).map(
    ({ message, ...sides }): Change => ({ kind: 'changed', message: `The DAG's ${message}.`, ...sides }),
  );
  const removed = oldTasks
    .filter(({ id }) => !kept.has(id))
    .map(({ id }): Change => ({ kind: 'removed', task: id, message: `Task "${id}" was removed.` }));
  return [...own, ...removed, ...tasks.flatMap((task) => diffTasks(was.get(task.id), task))];
}

/** Also what only a deployment knows: which images the containers run, and which deploy-time values differ. */
export function diffVersions(before: DagVersion, after: DagVersion): Change[] {
  const containers = Object.entries(after.bindings.containers).flatMap(([name, binding]) => {
    const old = before.bindings.containers[name];
    if (!old || isSame(old, binding)) return [];
    if (old.image === binding.image) return `Container "${name}" has other settings.`;
    return `Container "${name}" ran image ${old.image} and now runs ${binding.image}.`;
  });
  const values = Object.entries(after.bindings.values).some(
    ([name, value]) => Object.hasOwn(before.bindings.values, name) && !isSame(before.bindings.values[name], value),
  );
  const deployed = [...containers, ...(values ? ['A value that is known only at deploy time changed.'] : [])];
  return [
    ...diffDags(before.spec, after.spec),
    ...imagesOfMovedTasks(before, after),
    ...deployed.map((message): Change => ({ kind: 'changed', message })),
  ];
}

/** A task also gets another image by moving to another container. */
function imagesOfMovedTasks(before: DagVersion, after: DagVersion): Change[] {
  const containers = new Map(
    before.spec.tasks.flatMap((task) => ('container' in task ? [[task.id, task.container]] : [])),
  );
  return after.spec.tasks.flatMap((task): Change[] => {
    const old = containers.get(task.id);
    if (old === undefined || !('container' in task) || task.container === old) return [];
    const [from, to] = [before.bindings.containers[old]?.image, after.bindings.containers[task.container]?.image];
    const message = `Task "${task.id}": its image changed from ${from} to ${to}.`;
    return from === to ? [] : [{ kind: 'changed', task: task.id, message }];
  });
}

function diffTasks(before: TaskSpec | undefined, after: TaskSpec): Change[] {
  const task = after.id;
  if (!before) {
    const place = after.after.length > 0 ? `, after ${shown(after.after, 'after')}` : '';
    return [{ kind: 'added', task, message: `Task "${task}" was added${place}.` }];
  }
  const texts =
    before.type === after.type
      ? differences(describedTask(before), describedTask(after), [])
      : differences(before.type, after.type, ['type']);
  return texts.map(({ message, ...sides }) => ({
    kind: 'changed',
    task,
    message: `Task "${task}": its ${message}.`,
    ...sides,
  }));
}

/** Wraps text that is already formatted for a message. */
class Words {
  constructor(
    readonly text: string,
    /** What the text stands for, if it may leave something out. A change to that is still a change. */
    readonly whole?: unknown,
  ) {}
}

function describedTask(task: TaskSpec): object {
  // `uses` follows from the rest, and upstreams have no order.
  const common = { ...task, uses: undefined, after: [...task.after].sort(), shell: undefined };
  const schema = outputSchemaOf(task);
  const output = schema && { output: new Words(schemaAsWritten(schema), schema) };
  if (task.type !== 'container' || !task.shell) return { ...common, ...output };
  const { script, environment } = scriptAsWritten(task);
  return { ...common, ...output, command: new Words(script, task.command), environment };
}

/** Each parameter by its name, so that a change to one shows only that one. */
function describedParams(schema: JsonSchema): object {
  const { properties, required: _, ...rest } = schema;
  if (!isObject(properties)) return new Words(schemaAsWritten(schema), schema);
  const fields = [...fieldsAsWritten(schema)].map(([name, source]) => [name, new Words(source, properties[name])]);
  const others =
    rest.additionalProperties === false ? undefined : new Words(schemaAsWritten(rest.additionalProperties));
  return { ...Object.fromEntries(fields), '*': others };
}

function described({ schedule, access, refersTo: _derived, ...dag }: Omit<DagSpec, 'tasks'>): object {
  const time = (instant: number | undefined) => (instant === undefined ? undefined : new Words(iso(instant)));
  return {
    ...dag,
    tags: [...dag.tags].sort(),
    params: dag.params && describedParams(dag.params),
    access: new Words(
      access
        ? `only ${['Admin', ...access.write, ...access.read.map((role) => `${role} (to read)`)].join(', ')}`
        : 'every role',
    ),
    schedule: schedule && {
      ...schedule,
      recurrence: new Words(describeSchedule(schedule)),
      start: time(schedule.start),
      end: time(schedule.end),
      // Left out at their defaults, so that gaining a schedule is one change.
      mode: schedule.mode === 'trigger' ? undefined : schedule.mode,
      catchup: schedule.catchup || undefined,
    },
  };
}

const isExpression = (value: unknown): value is Expression =>
  isObject(value as Json) && typeof (value as Expression).op === 'string';

const hasFields = (value: unknown): value is Record<string, unknown> | undefined =>
  value === undefined || (isObject(value as Json) && !(value instanceof Words) && !isExpression(value));

/** It walks whatever fields there are, so an option that is added later cannot change unreported. */
function differences(before: unknown, after: unknown, path: readonly string[]): Difference[] {
  if (isSame(before, after)) return [];
  const field = path.join('.');
  const name = NAMES.get(field) ?? field.replace(/Ms$/, '');
  if (hasFields(before) && hasFields(after)) {
    const [from, to] = [new Map(Object.entries(before ?? {})), new Map(Object.entries(after ?? {}))];
    const keys = new Set([...from.keys(), ...to.keys()]);
    const inner = [...keys].flatMap((key) => differences(from.get(key), to.get(key), [...path, key]));
    if (inner.length > 0) return inner;
  }
  const [from, to] = [shown(before, field), shown(after, field)];
  const message = `${name} changed`;
  if (field === 'docs' || from === to) return [{ message }];
  const fits = [from, to].every((side) => side.length <= SHOWN_LENGTH && !side.includes('\n'));
  return [fits ? { message: `${message} from ${from} to ${to}` } : { message, before: from, after: to }];
}

function shown(value: unknown, field: string): string {
  if (value === undefined) return 'none';
  if (value instanceof Words) return value.text;
  if (typeof value === 'number' && field.endsWith('Ms')) return describeDuration(value);
  if (Array.isArray(value)) {
    const items = value.map((item) => shown(item, field)).join(', ');
    return field === 'command' ? `[${items}]` : items || 'none';
  }
  return isExpression(value) ? expressionAsWritten(value) : JSON.stringify(value);
}

/** The order of keys means nothing, and an undefined field is an absent one. */
function isSame(a: unknown, b: unknown): boolean {
  const canonical = (value: unknown): string | undefined =>
    JSON.stringify(value, (_key, inner: Json) =>
      isObject(inner) ? Object.fromEntries(Object.entries(inner).sort(([x], [y]) => (x < y ? -1 : 1))) : inner,
    );
  return canonical(a) === canonical(b);
}
