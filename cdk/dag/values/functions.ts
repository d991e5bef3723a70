import { Token } from 'aws-cdk-lib';
import { isSecretName, SECRET_NAME_RULE } from '../../../lib/spec/connections/names';
import { DefinitionError } from '../../../lib/spec/errors';
import { LIMITS } from '../../../lib/spec/limits';
import { CALENDAR_UNITS, type CalendarUnit, formatDate as checkPattern } from '../../../lib/spec/schedule/dates';
import type { FunctionName } from '../../../lib/spec/values/expression';
import { at, checkId, oneOf, text } from '../../synthesis/checks';
import type { Task } from '../tasks/task';
import {
  type AnyInput,
  checked,
  expressionOf,
  type Input,
  ownReference,
  type Ref,
  type Reference,
  type Resolved,
  referenceTo,
} from './references';

function call<T>(fn: FunctionName, ...inputs: readonly unknown[]): Ref<T> {
  const args = at(`${fn}()`, () => inputs.map((input) => expressionOf(input)));
  return checked({ callee: call, frames: 2, name: fn, kind: 'call' }, referenceTo({ op: 'call', fn, args }));
}

/** Two numbers, or two strings. */
interface Comparison {
  (a: Input<number>, b: Input<number>): Ref<boolean>;
  (a: Input<string>, b: Input<string>): Ref<boolean>;
}
type Arithmetic = (a: Input<number>, b: Input<number>) => Ref<number>;

/** Equal in type and value, all the way down. */
export const eq = (a: AnyInput, b: AnyInput): Ref<boolean> => call('eq', a, b);
export const ne = (a: AnyInput, b: AnyInput): Ref<boolean> => call('ne', a, b);
export const gt: Comparison = (a: unknown, b: unknown) => call<boolean>('gt', a, b);
export const gte: Comparison = (a: unknown, b: unknown) => call<boolean>('gte', a, b);
export const lt: Comparison = (a: unknown, b: unknown) => call<boolean>('lt', a, b);
export const lte: Comparison = (a: unknown, b: unknown) => call<boolean>('lte', a, b);

export const and = (...conditions: readonly Input<boolean>[]): Ref<boolean> => call('and', ...conditions);
export const or = (...conditions: readonly Input<boolean>[]): Ref<boolean> => call('or', ...conditions);
export const not = (condition: Input<boolean>): Ref<boolean> => call('not', condition);

export const add: Arithmetic = (a, b) => call('add', a, b);
export const subtract: Arithmetic = (a, b) => call('subtract', a, b);
export const multiply: Arithmetic = (a, b) => call('multiply', a, b);
export const divide: Arithmetic = (a, b) => call('divide', a, b);

/** Only the side that is chosen needs a value. */
export function ifElse<A extends AnyInput, B extends AnyInput>(
  condition: Input<boolean>,
  whenTrue: A,
  whenFalse: B,
): Ref<Resolved<A> | Resolved<B>> {
  return call('ifElse', condition, whenTrue, whenFalse);
}

/** The fallback stands in when the value's task did not succeed, or the field or variable is not there. */
export function orElse<T, Fallback extends AnyInput>(
  // Under noUncheckedIndexedAccess, the type of `list[0]` includes undefined.
  value: Reference<T> | undefined,
  fallback: Fallback,
): Ref<T | Resolved<Fallback>> {
  return call('orElse', value, fallback);
}

/** A deploy-time value, such as `bucket.bucketName`, and what to use for it on a laptop. */
export function orLocally(deployed: string, local: Input<string>): Ref<string>;
export function orLocally(deployed: number, local: Input<number>): Ref<number>;
export function orLocally(deployed: string[], local: Input<string[]>): Ref<string[]>;
export function orLocally(deployed: unknown, local: unknown): Ref<unknown> {
  return call('orLocally', deployed, local);
}

/** The value as JSON text. A string gets its quotes. */
export const json = (value: AnyInput): Ref<string> => call('json', value);

/** The path of a file that holds the value: a string as it is, anything else as JSON. */
export const file = (value: AnyInput): Ref<string> => call('file', value);

/**
 * The path of a file that holds the secret with this name in Secrets Manager. It is fetched with the task's role just
 * before the command starts, so tasks that share a container need not share their secrets.
 */
export function secretFile(name: Input<string>): Ref<string> {
  const given = at('secretFile()', () => expressionOf(name));
  if (given.op === 'value' && !Token.isUnresolved(given.value) && !isSecretName(given.value))
    throw new DefinitionError(`secretFile(): its argument must be ${SECRET_NAME_RULE}.`);
  return call('secretFile', name);
}

/**
 * A value that operators set without a deploy. It is read as each try of a task is created. `T` is not checked.
 * It is stored and shown like any argument, so it must not be a secret.
 */
export function variable<T = string>(key: string): Ref<T> {
  const reference = referenceTo<T>({ op: 'variable', key: checkId(key, 'variable') });
  return checked({ callee: variable, frames: 1, name: 'variable', kind: 'call' }, reference);
}

/**
 * A task's output from the latest run with an earlier logical date in which it succeeded. The first run has none, so
 * give a default with `orElse`. To read its own, a task gives its id, and then `T` is not checked.
 */
export function previousOutput<T = unknown>(task: string | Task<T>): Ref<T> {
  const id = at('previousOutput()', () =>
    text('its task', (task as Task<T> | undefined)?.id ?? (task as string), LIMITS.pathLength),
  );
  const expression = { op: 'previousOutput', task: id } as const;
  const reference =
    typeof task === 'string' ? referenceTo<T>(expression) : ownReference<T>(task._parent.dag, expression);
  return checked({ callee: previousOutput, frames: 1, name: 'previousOutput', kind: 'call' }, reference);
}

export function join(
  items: Reference<readonly unknown[]> | readonly AnyInput[],
  separator: Input<string>,
): Ref<string> {
  return call('join', items, separator);
}

export const length = (value: Reference<string | readonly unknown[]>): Ref<number> => call('length', value);

/** Whether a list has an item, or a string a part. */
export function contains(
  whole: Reference<string | readonly unknown[]> | string | readonly AnyInput[],
  part: AnyInput,
): Ref<boolean> {
  return call('contains', whole, part);
}

/** Calendar days in the DAG's time zone. A date gives a date, and a time a time. */
export const addDays = (date: Input<string>, days: Input<number>): Ref<string> => call('addDays', date, days);

/** As `addDays`. A day that the month lacks becomes its last, so 31 January and one month give 28 February. */
export const addMonths = (date: Input<string>, months: Input<number>): Ref<string> => call('addMonths', date, months);

/** In the DAG's time zone. A week starts on Monday. A date gives a date, and a time a time. */
export function startOf(date: Input<string>, unit: CalendarUnit): Ref<string> {
  at('startOf()', () => oneOf('its unit', unit, CALENDAR_UNITS));
  return call('startOf', date, unit);
}

export const addSeconds = (time: Input<string>, seconds: Input<number>): Ref<string> =>
  call('addSeconds', time, seconds);

/** In the DAG's time zone, with strftime codes such as `%Y/%m/%d`. */
export function formatDate(date: Input<string>, pattern: string): Ref<string> {
  at('formatDate()', () => checkPattern('2000-01-01', pattern, 'UTC'));
  return call('formatDate', date, pattern);
}
