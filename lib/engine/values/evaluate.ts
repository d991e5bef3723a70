import { fieldOf, Refusal, ValueError } from '../../spec/errors';
import { describe, type Expression, type Path } from '../../spec/values/expression';
import { asText, excerpt, isList, isObject, type Json } from '../../spec/values/json';
import { gather } from '../facts';
import { type Calendar, FUNCTIONS, truth } from './functions';

/** A value that is not there, which a default can stand in for. */
export class Absent extends ValueError {
  constructor(
    readonly reason: 'skipped' | 'failed' | 'missing' | 'undeployed',
    message: string,
  ) {
    super(message);
  }
}

/** How a value is asked for. */
export interface Asking {
  /** Only this part of it is wanted, so the rest may be left out. */
  readonly part?: Path;
  /** An `orElse` stands in for it if it is absent. */
  readonly hasDefault?: boolean;
}

/** Gives the values of an expression's references. */
export interface Scope extends Calendar {
  read(reference: Exclude<Expression, { op: 'value' | 'field' | 'call' }>, asking: Asking): Json;
  /** Stores the text, and gives the path at which the task will find it. */
  file(text: string): string;
  /** Gives the path at which the task will find the secret with this name. */
  secretFile(name: Json): string;
}

export function evaluate(expression: Expression, scope: Scope, asking: Asking = {}): Json {
  switch (expression.op) {
    case 'value':
      return expression.value;
    case 'field':
      return readField(expression, scope, asking);
    case 'call':
      return call(expression, scope, asking);
    default:
      return scope.read(expression, asking);
  }
}

function readField(expression: Expression & { op: 'field' }, scope: Scope, asking: Asking): Json {
  let value: Json;
  try {
    value = evaluate(expression.of, scope, { ...asking, part: [...expression.path, ...(asking.part ?? [])] });
  } catch (error) {
    if (!(error instanceof Absent) || expression.of.op !== 'output') throw error;
    throw new Absent(
      error.reason,
      error.message.replace(describe(expression.of), () => describe(expression)),
    );
  }
  for (const step of expression.path) {
    const next = stepInto(value, step);
    if (next === undefined) {
      throw new Absent(
        'missing',
        `${describe(expression)} has no value: there is no "${step}" in ${excerpt(value)}. Supply it, or give a default with orElse()`,
      );
    }
    value = next;
  }
  return value;
}

function stepInto(value: Json, step: string | number): Json | undefined {
  if (isObject(value)) return Object.hasOwn(value, step) ? value[step] : undefined;
  if (!isList(value)) return undefined;
  return step === 'length' ? value.length : typeof step === 'number' ? value[step] : undefined;
}

/** Of an object or a list that is being put together: which argument gives this step into it. Otherwise -1. */
function argumentFor({ fn, args }: Expression & { op: 'call' }, step: string | number | undefined): number {
  if (fn === 'list') return typeof step === 'number' ? step : -1;
  if (fn !== 'object' || step === undefined || args.some(({ op }, at) => at % 2 === 0 && op !== 'value')) return -1;
  const key = args.findLastIndex((arg, at) => at % 2 === 0 && arg.op === 'value' && arg.value === String(step));
  return key < 0 ? -1 : key + 1;
}

function call(expression: Expression & { op: 'call' }, scope: Scope, { part = [], hasDefault }: Asking): Json {
  const { fn, args } = expression;
  const argument = (at: number, asking: Asking = { hasDefault }): Json =>
    evaluate(args[at] ?? { op: 'value', value: null }, scope, asking);
  const naming = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      throw new ValueError(`${describe(expression)} cannot be worked out: ${error.message}`);
    }
  };
  const holds = (at: number): boolean => {
    const value = argument(at);
    return naming(() => truth(value));
  };
  switch (fn) {
    case 'and':
      return args.every((_, at) => holds(at));
    case 'or':
      return args.some((_, at) => holds(at));
    case 'ifElse':
      return argument(holds(0) ? 1 : 2);
    case 'orElse':
    case 'orLocally':
      try {
        return argument(0, { hasDefault: hasDefault || fn === 'orElse' });
      } catch (error) {
        if (error instanceof Absent && (error.reason === 'undeployed') === (fn === 'orLocally')) return argument(1);
        throw error;
      }
    case 'file':
      return scope.file(asText(argument(0)));
    case 'secretFile':
      return scope.secretFile(argument(0));
    case 'when':
    case 'each':
      throw new ValueError(`${fn}() works only directly in the list of a command`);
    default: {
      const wanted = argumentFor(expression, part[0]);
      const values = gather([...args.keys()], (at) => {
        if (at === wanted) return argument(at, { part: part.slice(1), hasDefault });
        return wanted < 0 || (fn === 'object' && at % 2 === 0) ? argument(at) : null;
      });
      return naming(() => FUNCTIONS[fn](values, scope));
    }
  }
}

/** A `ValueError`'s message as a sentence. Anything else is thrown on. */
export function sentenceOf(error: unknown): string {
  if (!(error instanceof ValueError)) throw error;
  return error.message.endsWith('.') ? error.message : `${error.message}.`;
}

/** Turns a check's `ValueError` into a refusal, whose message starts with `lead`. */
export function refusingInvalid<T>(field: string, lead: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw new Refusal('invalid', `${lead} ${sentenceOf(error)}`, fieldOf(error, field));
  }
}
