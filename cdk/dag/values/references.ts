import { DefinitionError, ValueError } from '../../../lib/spec/errors';
import { LIMITS } from '../../../lib/spec/limits';
import { checkJson } from '../../../lib/spec/values/check-json';
import { describe, type Expression, literal, partsOf } from '../../../lib/spec/values/expression';
import type { Json } from '../../../lib/spec/values/json';
import {
  expressionOfReference,
  expressionOfText,
  isPlainObject,
  markerFor,
  noteReference,
  noteUse,
} from '../../synthesis/markers';
import { checkRead, type Read } from '../conditions/reads';

declare const valueType: unique symbol;

/** Stands for a value of type `T` that only a run will know. */
export interface Reference<T> {
  readonly [valueType]: T;
}

type Fields<T> = [T] extends [readonly (infer Item)[]]
  ? { readonly [index: number]: Ref<Item>; readonly length: Ref<number> }
  : [T] extends [object]
    ? { readonly [Key in keyof T]-?: Ref<Exclude<T[Key], undefined>> }
    : unknown;

/** A reference whose fields are references too. It has no methods. */
export type Ref<T> = Reference<T> & Fields<NonNullable<T>>;

/** A `T`, a reference to one, or a `T` with references inside it. */
export type Input<T> =
  | Reference<T>
  | (T extends readonly (infer Item)[]
      ? readonly Input<Item>[]
      : T extends object
        ? { readonly [Key in keyof T]: Input<T[Key]> }
        : T);

/** Any JSON value, with or without references in it. */
export type AnyInput =
  Reference<unknown> | null | boolean | number | string | readonly AnyInput[] | { readonly [key: string]: AnyInput };

/** The value that an input stands for. */
export type Resolved<T> = [AnyInput] extends [T]
  ? Json
  : T extends Reference<infer Value>
    ? Value
    : T extends object
      ? { -readonly [Key in keyof T]: Resolved<T[Key]> }
      : T;

const owners = new WeakMap<Expression, object>();

/** A reference to something in one DAG, which no other may use. */
export function ownReference<T>(dag: object, expression: Expression): Ref<T> {
  owners.set(expression, dag);
  return referenceTo(expression);
}

export function ownerOf(expression: Expression): object | undefined {
  return owners.get(expression);
}

/** Gives back a reference that the app has just read, unless the app goes on to use it as a JavaScript condition. */
export function checked<T>(read: Read, reference: Ref<T>): Ref<T> {
  checkRead(read, reference, (expression) => [...partsOf(expression)].map(ownerOf).find(Boolean));
  return reference;
}

export function referenceTo<T>(expression: Expression): Ref<T> {
  const misuse = (what: string, advice: string): never => {
    throw new DefinitionError(
      `${describe(expression)} ${what}: it is a reference, with no value until the run. ${advice}`,
    );
  };
  // The target is a function so that calling a method can be met with advice.
  const reference = new Proxy(() => undefined, {
    get: function get(_, key): unknown {
      if (typeof key === 'string') {
        const field = referenceTo(fieldOf(expression, /^(0|[1-9]\d{0,8})$/.test(key) ? Number(key) : key));
        return checked({ callee: get, frames: 1, name: key, kind: 'field' }, field);
      }
      if (key === Symbol.iterator)
        return () => misuse('cannot be looped over or spread', 'Use map() to run a task for each item.');
      if (key !== Symbol.toPrimitive) return undefined;
      return (hint: string) =>
        hint === 'number'
          ? misuse('cannot be used with an operator', 'Use gt(), add() and the like.')
          : markerFor(expression);
    },
    apply() {
      const method = expression.op === 'field' ? expression.path.at(-1) : undefined;
      if (method === 'toJSON') return misuse('was called by JSON.stringify', 'Use json() instead.');
      return misuse(
        'cannot be called',
        'References have fields and no methods. Use a template literal, or functions such as join() and formatDate().',
      );
    },
    ownKeys: () => misuse('cannot be spread or listed', 'Name each field, or pass it whole.'),
    set: () => misuse('cannot be changed', 'Build a new object around it.'),
  });
  noteReference(reference, expression);
  return reference as unknown as Ref<T>;
}

function fieldOf(of: Expression, step: string | number): Expression {
  return of.op === 'field' ? { ...of, path: [...of.path, step] } : { op: 'field', of, path: [step] };
}

/** Whatever a user wrote where a value goes, as a stored expression. */
export function expressionOf(input: unknown, depth = 0): Expression {
  const expression = translate(input, depth);
  if (sizeOf(expression) <= LIMITS.expressionParts) return expression;
  throw new ValueError(
    `a value has more than ${LIMITS.expressionParts} parts. A result is worked out again wherever it is used, so one that a loop uses twice doubles each time. Do that work in a function task.`,
  );
}

const sizes = new WeakMap<Expression, number>();

/** How many parts it has when it is written out. */
function sizeOf(expression: Expression): number {
  if (expression.op === 'field') return 1 + sizeOf(expression.of);
  if (expression.op !== 'call') return 1;
  const size = sizes.get(expression) ?? expression.args.reduce((sum, arg) => sum + sizeOf(arg), 1);
  sizes.set(expression, size);
  return size;
}

function translate(input: unknown, depth: number): Expression {
  const reference = expressionOfReference(input);
  if (reference) return noteUse(reference);
  if (typeof input === 'string') return expressionOfText(checkJson(input) as string);
  if (depth > LIMITS.valueNesting)
    throw new ValueError(`a value is nested more than ${LIMITS.valueNesting} deep, or contains itself. Flatten it.`);
  const values = (parts: readonly Expression[]): Json[] | undefined =>
    parts.every((part) => part.op === 'value') ? parts.map(({ value }) => value) : undefined;
  if (Array.isArray(input)) {
    const args = Array.from(input, (item) => expressionOf(item, depth + 1));
    const list = values(args);
    return list ? literal(list) : { op: 'call', fn: 'list', args };
  }
  if (!isPlainObject(input)) return literal(checkJson(input));
  const args = Object.entries(input).flatMap((pair) => pair.map((part) => expressionOf(part, depth + 1)));
  const flat = values(args);
  if (!flat) return { op: 'call', fn: 'object', args };
  return literal(Object.fromEntries(Object.keys(input).map((key, at) => [key, flat[at * 2 + 1] ?? null])));
}
