import type { Notes } from '../../../engine/fleet/protocol';
import type { AgentNotes, Key, Store } from '../../../runtime/ports';
import { NOTES } from '../../../spec/deploy/agent';
import { agentNotes } from './agent-input';

const NONE: Notes = { ended: [] };
const CLOSED = { [NOTES.closedBy]: 'closed' };

const keyOf = (name: string): Key => ({ partition: NOTES.partitionPrefix + name, sort: NOTES.sort });

/** Agents write their notes straight to the table, on condition that they have not been closed. */
export class StoredNotes implements AgentNotes {
  constructor(private readonly store: Store) {}

  async read(name: string, mayBeAlive: boolean): Promise<Notes | undefined> {
    const key = keyOf(name);
    const { body = NONE, revision = 0, summary } = (await this.store.get(key)) ?? {};
    const isFinal =
      !mayBeAlive ||
      summary !== undefined ||
      (await this.store.put({ ...key, ...CLOSED, revision: revision + 1, body }));
    if (!isFinal) throw new Error(`${key.partition} was written again while it was being closed.`);
    return agentNotes.safeParse(body).data;
  }

  /** An agent that comes back must still find them closed, so an empty item stays for each that may. */
  async drop(name: string, mayBeAlive: boolean): Promise<void> {
    const key = keyOf(name);
    await (mayBeAlive ? this.store.overwrite({ ...key, ...CLOSED, revision: 1, body: NONE }) : this.store.delete(key));
  }
}
