import type { Call, Effect, OutboxEffect } from '../../engine/decision';
import { HOUR, MINUTE } from '../../spec/time';
import type { OutboxEntry } from '../store/stored';

// A record's outbox holds the effects that must happen at least once. An entry is stored in the same write as the
// change that causes it, is performed afterwards, and is repeated until a later write acknowledges it.

export type Outbox = readonly OutboxEntry[];

/** How long the process that stored an entry has to perform it, before a sweep repeats it. */
const FIRST_WAIT = MINUTE;
/** An entry is repeated promptly this many times, so that a short outage is soon made up for. Then the waits double. */
const PROMPT_REPEATS = 15;
export const LONGEST_BACKOFF = HOUR;

const STORED: Record<OutboxEffect['do'], true> = {
  send: true,
  publish: true,
  deleteWaiter: true,
  deleteRow: true,
  dropNotes: true,
};

export function isOutboxEffect(effect: Effect): effect is OutboxEffect {
  return effect.do in STORED;
}

export function isCall(effect: Effect): effect is Call {
  return !isOutboxEffect(effect);
}

interface OutboxChange {
  readonly acknowledged: ReadonlySet<string>;
  readonly effects: readonly OutboxEffect[];
  /** The record's time in the wake index has passed, so the entries that are left have failed once more. */
  readonly isOverdue: boolean;
  /** Makes the ids of the new entries unique. */
  readonly idPrefix: string;
}

/** The outbox after one write, which is the same array if nothing has changed, and the entries that are new in it. */
export function nextOutbox(before: Outbox, change: OutboxChange): { outbox: Outbox; added: Outbox } {
  const { acknowledged, effects, isOverdue, idPrefix } = change;
  const left = before.filter(({ id }) => !acknowledged.has(id));
  if (left.length === before.length && effects.length === 0 && !isOverdue) return { outbox: before, added: [] };

  const old = isOverdue ? left.map((entry) => ({ ...entry, repeats: (entry.repeats ?? 0) + 1 })) : left;
  // A wake-up may ask again for the very effect that keeps failing, and that must not reset the back-off.
  const repeats = new Map(isOverdue ? old.map((entry) => [contentOf(entry), entry.repeats]) : []);
  const added = withoutDuplicates(effects.map((effect, at) => ({ id: `${idPrefix}${at}`, effect }))).map((entry) =>
    isOverdue ? { ...entry, repeats: repeats.get(contentOf(entry)) } : entry,
  );
  return { outbox: withoutDuplicates([...old, ...added]), added };
}

/**
 * Keeps the last of the entries that ask for the same thing. They would otherwise pile up while an effect keeps
 * failing, until no invocation could get through them. Two events that read the same are still two events.
 */
function withoutDuplicates(entries: Outbox): Outbox {
  if (entries.length < 2) return entries;
  const keyed = entries.map((entry) => [entry.effect.do === 'publish' ? entry.id : contentOf(entry), entry] as const);
  return [...new Map(keyed).values()];
}

function contentOf({ effect }: OutboxEntry): string {
  return JSON.stringify(effect);
}

/** How long to wait before repeating the entries. The newest sets the pace, so one that keeps failing delays no other. */
export function backoff(outbox: Outbox): number {
  const fewest = outbox.reduce((least, { repeats = 0 }) => Math.min(least, repeats), Infinity);
  return Math.min(LONGEST_BACKOFF, FIRST_WAIT * 2 ** Math.max(0, fewest - PROMPT_REPEATS));
}
