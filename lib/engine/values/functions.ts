import type { DagSpec } from '../../spec/dag';
import { ValueError } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import { addDays, addMonths, addSeconds, CALENDAR_UNITS, formatDate, startOf } from '../../spec/schedule/dates';
import type { FunctionName } from '../../spec/values/expression';
import { asText, excerpt, isList, isObject, type Json } from '../../spec/values/json';

/** A function that takes the values of all its arguments. The others are lazy, and `evaluate` handles them itself. */
export type PlainFunction = Exclude<
  FunctionName,
  'and' | 'or' | 'ifElse' | 'orElse' | 'orLocally' | 'file' | 'secretFile' | 'when' | 'each'
>;

/** The time zone and schedule that date functions use. */
export type Calendar = Pick<DagSpec, 'timezone' | 'schedule'>;

function wrongType(value: Json | undefined, wanted: string): never {
  throw new ValueError(`${excerpt(value ?? null)} is not ${wanted}`);
}

function number(value: Json | undefined): number {
  return typeof value === 'number' ? value : wrongType(value, 'a number');
}

function text(value: Json | undefined): string {
  return typeof value === 'string' ? value : wrongType(value, 'text');
}

export function list(value: Json | undefined): readonly Json[] {
  return isList(value) ? value : wrongType(value, 'a list');
}

export function truth(value: Json | undefined): boolean {
  return typeof value === 'boolean' ? value : wrongType(value, 'true or false');
}

function equal(a: Json | undefined, b: Json | undefined): boolean {
  if (isList(a) && isList(b)) return a.length === b.length && a.every((item, index) => equal(item, b[index]));
  if (!isObject(a) || !isObject(b)) return a === b;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && equal(a[key], b[key]));
}

/** Text is never compared with a number: "9" is above "10", and 9 is not. */
function compare([a, b]: readonly Json[]): number {
  const [left, right] = typeof a === 'string' ? [a, text(b)] : [number(a), number(b)];
  return left < right ? -1 : left > right ? 1 : 0;
}

function arithmetic(operate: (a: number, b: number) => number): (args: readonly Json[]) => number {
  return ([a, b]) => {
    const result = operate(number(a), number(b));
    if (!Number.isFinite(result)) throw new ValueError('the result is not a finite number');
    if (Number.isSafeInteger(a) && Number.isSafeInteger(b) && Math.abs(result) > Number.MAX_SAFE_INTEGER) {
      throw new ValueError('the result is too large to be exact');
    }
    return result;
  };
}

export const FUNCTIONS: Readonly<Record<PlainFunction, (args: readonly Json[], calendar: Calendar) => Json>> = {
  list: (args) => args,
  object: (args) =>
    Object.fromEntries(args.flatMap((key, at) => (at % 2 === 0 ? [[text(key), args[at + 1] ?? null]] : []))),
  text: (args) => args.map(asText).join(''),
  json: ([value]) => JSON.stringify(value),
  join: ([items, separator]) => list(items).map(asText).join(text(separator)),
  length: ([value]) => (typeof value === 'string' ? value : list(value)).length,
  contains: ([whole, part]) =>
    typeof whole === 'string' ? whole.includes(text(part)) : list(whole).some((item) => equal(item, part)),
  eq: ([a, b]) => equal(a, b),
  ne: ([a, b]) => !equal(a, b),
  gt: (args) => compare(args) > 0,
  gte: (args) => compare(args) >= 0,
  lt: (args) => compare(args) < 0,
  lte: (args) => compare(args) <= 0,
  not: ([value]) => !truth(value),
  add: arithmetic((a, b) => a + b),
  subtract: arithmetic((a, b) => a - b),
  multiply: arithmetic((a, b) => a * b),
  divide: arithmetic((a, b) => a / b),
  min: arithmetic(Math.min),
  max: arithmetic(Math.max),
  range([count]) {
    const length = number(count);
    if (length > LIMITS.mapItems) throw new ValueError(`it has ${length} items, and the limit is ${LIMITS.mapItems}`);
    return Array.from({ length }, (_, index) => index);
  },
  countWith: ([items, field]) =>
    list(items).filter((item) => isObject(item) && Object.hasOwn(item, text(field))).length,
  addDays: ([date, days], { timezone, schedule }) => addDays(text(date), number(days), timezone, schedule),
  addMonths: ([date, months], { timezone, schedule }) => addMonths(text(date), number(months), timezone, schedule),
  startOf: ([date, unit], { timezone }) =>
    startOf(text(date), CALENDAR_UNITS.find((known) => known === unit) ?? wrongType(unit, 'a unit'), timezone),
  addSeconds: ([date, seconds], { timezone }) => addSeconds(text(date), number(seconds), timezone),
  formatDate: ([date, pattern], { timezone }) => formatDate(text(date), text(pattern), timezone),
};
