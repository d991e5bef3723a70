import { Refusal } from '../spec/errors';
import type { Context, Decision, IdOf, Kind, Machine, MessageOf } from './decision';
import { MissingFacts } from './facts';

/** How a record ends once a decision about it has thrown. Undefined means that nothing can be done. */
export type LastResort<K extends Kind, R> = (
  failure: {
    readonly id: IdOf<K>;
    readonly record: R | undefined;
    readonly message: MessageOf<K>;
    readonly why: string;
  },
  context: Context,
) => Decision<R> | undefined;

/** A caller waits for the answer to these, so an error is reported and not retried. */
const COMMANDS: readonly string[] = ['repair', 'answer'];

/** Gives undefined for work that throws. `MissingFacts` is no failure, and goes on to the runtime. */
export function unlessItThrows<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (thrown) {
    if (thrown instanceof MissingFacts) throw thrown;
    return undefined;
  }
}

/**
 * Decisions are pure, so one that throws would throw again each time that its message was repeated. The record ends
 * instead, and says why. Failures that pass, such as the store's, arise outside a decision and are still retried.
 */
export function withLastResort<K extends Kind, R>(machine: Machine<K, R>, resort: LastResort<K, R>): Machine<K, R> {
  return {
    ...machine,
    decide(id, record, message, context) {
      try {
        return machine.decide(id, record, message, context);
      } catch (error) {
        if (error instanceof MissingFacts || COMMANDS.includes(message.type)) throw error;
        const why =
          error instanceof Refusal
            ? error.message
            : `Leeward could not go on with it, because of a fault of its own: ${String(error).slice(0, 500).toWellFormed()}`;
        const decision = resort({ id, record, message, why }, context);
        if (!decision) throw error;
        if (error instanceof Refusal) return decision;
        const stack = error instanceof Error ? error.stack : undefined;
        const fields = { id, on: message.type, error: stack ?? String(error) };
        const fault = { do: 'logFault', message: 'A decision threw, so its record was ended', fields } as const;
        return { ...decision, effects: [...(decision.effects ?? []), fault] };
      }
    },
  };
}
