import type { AttemptId } from '../../engine/launch';
import type { RunRecord } from '../../engine/run/record';
import type { Instance } from '../../engine/run/states/instance';
import type { InstanceStates } from '../../engine/run/states/instance-states';
import { invalidField } from '../../spec/errors';
import { isId } from '../../spec/names';

/** A run, and the states of its tasks. */
export interface RunStates {
  readonly record: RunRecord;
  readonly states: InstanceStates;
}

/** Who asks. This comes from the channel that carried the question, and never from the question. */
export interface Asker extends RunStates {
  readonly attempt: AttemptId;
  readonly instance: Instance;
}

/** Checks one field of a question, which a user's code may have written. */
type Field<T> = (value: unknown, name: string) => T;

const field =
  <T>(wanted: string, fits: (value: unknown) => value is T): Field<T> =>
  (value, name) => {
    if (fits(value)) return value;
    throw invalidField(name, `must be ${wanted}.`);
  };

export const text = field('text', (value) => typeof value === 'string');
export const id = field('an id', isId);
export const integer = field('a whole number', (value): value is number => Number.isSafeInteger(value));
export const ids = field(
  'a list of ids',
  (value): value is string[] => Array.isArray(value) && value.every((each) => typeof each === 'string'),
);

export const optional =
  <T>(check: Field<T>): Field<T | undefined> =>
  (value, name) =>
    value === undefined || value === null ? undefined : check(value, name);

export type Question = (asker: Asker, given: object) => Promise<unknown>;

/** Declares a question by its fields. `answer` gives JSON, or throws a `Refusal`. It must be safe to repeat. */
export function question<Fields>(
  fields: { readonly [Name in keyof Fields]: Field<Fields[Name]> },
  answer: (asker: Asker, fields: Fields) => Promise<unknown>,
): Question {
  return (asker, given) => {
    const checked = Object.entries<Field<unknown>>(fields).map(([name, check]) => [
      name,
      check(Reflect.get(given, name), name),
    ]);
    return answer(asker, Object.fromEntries(checked));
  };
}
