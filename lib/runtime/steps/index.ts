import type { AttemptId } from '../../engine/launch';
import { parseInstance } from '../../engine/run/states/instance';
import { Refusal } from '../../spec/errors';
import type { Json } from '../../spec/values/json';
import type { Commands } from '../commands';
import type { Services } from '../core/commit';
import { findRun } from '../store/find';
import { assetQuestions } from './assets';
import type { Asker, Question } from './question';
import { withStates } from './reach';
import { runQuestions } from './runs';
import { stateQuestions } from './state';
import { variableQuestions } from './variables';
import { xcomQuestions } from './xcoms';

export type StepReply = { readonly answer: Json } | { readonly refused: string };

export interface StepQuestions {
  /**
   * Answers what a running step asks: `{ ask: NAME, ...fields }`. The caller vouches for the attempt, and this decides
   * what that attempt may see and change. It throws only if the store does, and a question is then safe to repeat.
   */
  answerStep(attempt: AttemptId, question: unknown): Promise<StepReply>;
}

export function createStepQuestions(services: Services, commands: Commands): StepQuestions {
  const questions = new Map<unknown, Question>(
    Object.entries({
      ...runQuestions(services),
      ...xcomQuestions(services),
      ...assetQuestions(services),
      ...stateQuestions(services),
      ...variableQuestions(services, commands),
    }),
  );

  async function askerOf(attempt: AttemptId): Promise<Asker> {
    const { dagId, runId, tryNumber } = attempt;
    const run = await withStates(services, await findRun(services.ports.store, { dagId, runId }));
    const instance = parseInstance(run.states.graph, attempt.instance);
    const status = instance && run.states.get(instance);
    if (!instance || !status?.inFlight || status.tries !== tryNumber)
      throw new Refusal('conflict', `Try ${tryNumber} of "${attempt.instance}" is no longer running.`);
    return { ...run, attempt, instance };
  }

  return {
    async answerStep(attempt, asked) {
      const given: { ask?: unknown } = Object(asked);
      const question = questions.get(given.ask);
      if (!question) return { refused: `A step can ask only: ${[...questions.keys()].join(', ')}.` };
      try {
        return { answer: ((await question(await askerOf(attempt), given)) ?? null) as Json };
      } catch (error) {
        if (error instanceof Refusal) return { refused: error.message };
        throw error;
      }
    },
  };
}
