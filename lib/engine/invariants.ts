import type { Kind, Machine } from './decision';

/** A decision gave a record that its own machine says cannot exist. That is always a fault of Leeward's. */
export class BrokenInvariant extends Error {
  override readonly name = 'BrokenInvariant';
}

/** Makes a decision throw if its record breaks an invariant, so that the record is never written. */
export function withInvariants<K extends Kind, R>(machine: Machine<K, R>): Machine<K, R> {
  const brokenBy = (record: R | undefined): string[] => {
    const holds = (record && machine.check(record)) ?? {};
    return Object.keys(holds).filter((rule) => !holds[rule]);
  };
  return {
    ...machine,
    decide(id, before, message, context) {
      const decision = machine.decide(id, before, message, context);
      if (decision.record === before) return decision;
      // A rule that the stored record breaks already is let pass, or that record could never change again.
      const rule = brokenBy(decision.record).find((broken) => !brokenBy(before).includes(broken));
      if (rule !== undefined) throw new BrokenInvariant(`The message "${message.type}" would break this rule: ${rule}`);
      return decision;
    },
  };
}

export function areDistinct(values: readonly string[]): boolean {
  return new Set(values).size === values.length;
}
