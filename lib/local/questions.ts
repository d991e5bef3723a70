// A supervisor loads this at a step's first question. It answers from the state itself, so a step that outlives its
// scheduler can still ask.
import type { Runtime } from '../runtime/runtime-types';
import { passiveRuntime } from './passive-runtime';
import { forSoleUser } from './sole-user';
import { Database } from './store/database';

export function openAnswerer(databaseFile: string): Runtime['answerStep'] {
  return forSoleUser(passiveRuntime(new Database(databaseFile), () => {})).answerStep;
}
