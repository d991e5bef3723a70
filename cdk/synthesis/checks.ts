import { type Duration, Token } from 'aws-cdk-lib';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import { ID_RULE, isId } from '../../lib/spec/names';

import { DAY } from '../../lib/spec/time';
import { referenceFault, refuseReferences } from './markers';

// Apps often run without a type check, as under tsx, so options are checked as values.

const MAX_DURATION = 3650 * DAY;

/**
 * Runs a check. If it throws a `ValueError`, this throws a `DefinitionError` that also names the construct at fault.
 */
export function at<T>(where: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof ValueError ? new DefinitionError(`${where}: ${error.message}`) : error;
  }
}

function shown(value: unknown): string {
  if (typeof value === 'function') return 'a function';
  if (Token.isUnresolved(value)) return 'a deploy-time value';
  if (typeof value === 'string') return JSON.stringify(value.slice(0, 120));
  return typeof value === 'object' && value !== null ? `a ${value.constructor?.name ?? 'plain object'}` : String(value);
}

export function wrong(name: string, value: unknown, wanted: string): ValueError {
  return new ValueError(referenceFault(value, name) ?? `${name} is ${shown(value)}. It must be ${wanted}.`);
}

export function checkId(id: string, what: string): string {
  refuseReferences(id, `The id of a ${what}`);
  if (isId(id)) return id;
  throw new DefinitionError(`The id of a ${what} is ${shown(id)}. Use ${ID_RULE}.`);
}

/** The options that can hold a value of the run. Every other is fixed at synthesis. */
const RUN_VALUES = new Set([
  'command',
  'environment',
  'input',
  'with',
  'logicalDate',
  'until',
  'prompt',
  'when',
  'on',
  'vars',
  'fullRefresh',
]);
/** These hold options of their own, which are checked in turn. */
const NESTED = new Set(['defaults', 'cases']);

/** Refuses an unknown option, and a reference in one that takes none. */
export function knownOnly(options: object, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) throw wrong('its options', options, 'an object');
  for (const [name, value] of Object.entries(options)) {
    if (!known.includes(name)) {
      fixed('the name of an option', name);
      throw new ValueError(`"${name}" is not an option here. Choose from: ${known.join(', ')}.`);
    }
    if (!RUN_VALUES.has(name) && !(NESTED.has(name) && typeof value === 'object')) fixed(name, value);
  }
}

/** A value that is needed at synthesis, and so can hold no reference. */
export function fixed<T>(name: string, value: T): T {
  const fault = referenceFault(value, name);
  if (fault) throw new ValueError(fault);
  return value;
}

export function wholeNumber(name: string, value: number, least: number, most: number): number {
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  throw wrong(name, value, `a whole number from ${least} to ${most}`);
}

export function numberBetween(name: string, value: number, least: number, most: number): number {
  if (typeof value === 'number' && value >= least && value <= most) return value;
  throw wrong(name, value, `a number from ${least} to ${most}`);
}

export function flag(name: string, value: boolean): boolean {
  if (typeof value === 'boolean') return value;
  throw wrong(name, value, 'true or false');
}

export function oneOf<T extends string>(name: string, value: T, choices: readonly T[]): T {
  if (choices.includes(value)) return value;
  throw wrong(name, value, `one of ${choices.join(', ')}`);
}

export function text(name: string, value: string, maxLength: number): string {
  fixed(name, value);
  if (typeof value === 'string' && value.length <= maxLength && value.isWellFormed()) return value;
  throw wrong(name, value, `text of at most ${maxLength} characters`);
}

export function listOf<T>(name: string, value: readonly T[], maxLength = Infinity): readonly T[] {
  if (Array.isArray(value) && value.length <= maxLength) return value;
  throw wrong(name, value, maxLength === Infinity ? 'a list' : `a list of at most ${maxLength}`);
}

export function isDuration(value: unknown): value is Duration {
  return typeof value === 'object' && typeof (value as Duration | null)?.toMilliseconds === 'function';
}

export function milliseconds(name: string, duration: Duration, least = 1): number {
  if (!isDuration(duration) || duration.isUnresolved())
    throw wrong(name, duration, 'a Duration, such as Duration.minutes(5)');
  const value = Math.round(duration.toMilliseconds({ integral: false }));
  if (value >= least && value <= MAX_DURATION) return value;
  throw new ValueError(`${name} is ${value} ms. It must be from ${least} ms to ten years.`);
}

/** Applies a check to an option that may be left out. */
export function optional<T, U>(value: T | undefined, check: (value: T) => U): U | undefined {
  return value === undefined ? undefined : check(value);
}
