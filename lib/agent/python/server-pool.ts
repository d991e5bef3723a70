import { MINUTE, SECOND } from '../../spec/time';
import type { ForkServer } from './fork-server';
import type { Site } from './site';

/** Each holds its imports in memory, so only the most recently used are kept. */
const IDLE_SERVERS = 4;
const IDLE_MS = 10 * MINUTE;
/** The containers of a wide map are all idle for a moment, between one item and the next. */
const SURPLUS_IDLE_MS = 10 * SECOND;

interface Entry<S extends Site> {
  readonly key: string;
  readonly server: ForkServer<S>;
  /** The steps that it has, or that wait for it. */
  users: number;
  idleTimer?: NodeJS.Timeout;
}

/** Keeps servers between their steps. */
export class ServerPool<S extends Site = Site> {
  /** Those that may be given more steps. The least recently used is first. */
  private readonly entries = new Set<Entry<S>>();

  constructor(private readonly stepsAtOnce = Infinity) {}

  /** Lends `work` a server that was made under the same key, or else a new one. */
  async use<T>(key: string, make: () => ForkServer<S>, work: (server: ForkServer<S>) => Promise<T>): Promise<T> {
    const entry = this.find(key) ?? { key, server: make(), users: 0 };
    clearTimeout(entry.idleTimer);
    entry.users++;
    this.entries.delete(entry);
    this.entries.add(entry);
    try {
      return await work(entry.server);
    } finally {
      await this.release(entry);
    }
  }

  close(): void {
    for (const entry of this.entries) void this.retire(entry);
  }

  private find(key: string): Entry<S> | undefined {
    for (const entry of [...this.entries].reverse()) {
      if (entry.key !== key || entry.users >= this.stepsAtOnce) continue;
      if (entry.server.isCurrent) return entry;
      void this.retire(entry);
    }
    return undefined;
  }

  private async release(entry: Entry<S>): Promise<void> {
    if (--entry.users > 0) return;
    // An import that its last step gave up on may never end.
    if (!this.entries.has(entry) || !entry.server.isReady) return this.retire(entry);
    this.retireAfter(entry, IDLE_MS);
    const idle = [...this.entries].filter(({ users }) => users === 0);
    for (const surplus of idle.slice(0, -IDLE_SERVERS)) {
      if (surplus.key === entry.key) this.retireAfter(surplus, SURPLUS_IDLE_MS);
      else void this.retire(surplus);
    }
  }

  private retireAfter(entry: Entry<S>, idleMs: number): void {
    clearTimeout(entry.idleTimer);
    entry.idleTimer = setTimeout(() => this.retire(entry), idleMs).unref();
  }

  /** Gives it no more steps. It ends with the last that it has. */
  private async retire(entry: Entry<S>): Promise<void> {
    this.entries.delete(entry);
    clearTimeout(entry.idleTimer);
    if (entry.users === 0) await entry.server.close();
  }
}
