import { LRUCache } from 'lru-cache';
import type { Address } from '../engine/decision';
import type { Instant } from '../spec/dag';
import type { Clock } from './ports';

/** How long it may take for one process to heed a hold that another has stored. */
export const ALL_CLEAR_MS = 100;

/**
 * Every task asks whether its DAG is held and whether launches wait in line, and nearly always hears no. Tasks that
 * start within a moment share that answer. A yes is never kept.
 */
export class AllClear {
  private readonly answers = new LRUCache<string, { at: Instant; hold: Promise<unknown> }>({ max: 500 });

  constructor(private readonly clock: Clock) {}

  async holdIn(address: Address<'dag' | 'line'>, read: () => Promise<unknown>): Promise<unknown> {
    const [name, now] = [nameOf(address), this.clock.now()];
    const known = this.answers.get(name);
    const answer = known && now - known.at < ALL_CLEAR_MS ? known : { at: now, hold: read() };
    this.answers.set(name, answer);
    let isClear = false;
    try {
      const hold = await answer.hold;
      isClear = hold === undefined;
      return hold;
    } finally {
      if (!isClear) this.answers.delete(name);
    }
  }

  /** This process has written the record. */
  forget(address: Address): void {
    if (address.kind === 'dag' || address.kind === 'line') this.answers.delete(nameOf(address));
  }
}

function nameOf({ kind, id }: Address<'dag' | 'line'>): string {
  return `${kind} ${typeof id === 'string' ? id : id.name}`;
}
