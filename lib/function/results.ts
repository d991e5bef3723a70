import type { FunctionResult } from '../spec/deploy/functions';
import { LIMITS } from '../spec/limits';
import { checkJson } from '../spec/values/check-json';

/** An error that says something other than "I failed", and so is not logged. */
export class Signal extends Error {
  constructor(
    override readonly name: string,
    reason = '',
  ) {
    super(reason);
  }
}

export function thrown(error: unknown): FunctionResult {
  if (!(error instanceof Signal)) console.error(error);
  const { name, message } = error instanceof Error ? error : new Error(String(error));
  return { threw: String(name), message: String(message).slice(0, 2000) };
}

export function outputOf(value: unknown): FunctionResult {
  try {
    // JSON.stringify would turn NaN into null, and a Map into {}, without a word.
    return { returned: JSON.stringify(checkJson(value ?? null)).slice(0, LIMITS.outputBytes + 1) };
  } catch (error) {
    return { threw: 'InvalidOutput', message: (error as Error).message };
  }
}
