import type { App } from './app';
import type { LocalInstallation } from './installation';
import { type Synthesis, synthesise } from './synthesis';
import { watchApp } from './watch';

/** How long a load may go on once the files that it read have changed. */
const PATIENCE_MS = 15_000;

export interface ReloadEvents {
  loaded(synthesis: Synthesis): void;
  failed(message: string): void;
  cannotWatch(error: Error): void;
}

/** Keeps an installation's DAGs those of the app's files. A version that does not load changes nothing. */
export class Reloader {
  /** Why the files as they now stand do not load. */
  error: string | undefined;
  private stopWatching: Promise<() => Promise<void>> | undefined;
  private loading: Promise<void> = Promise.resolve();
  private current: AbortController | undefined;
  private queued = false;
  private closed = false;

  constructor(
    private readonly app: App,
    private readonly register: LocalInstallation['load'],
    private readonly events: ReloadEvents,
  ) {}

  /** Resolves once the app is running for the first time. `loaded` settles once that has worked or failed. */
  async start(): Promise<{ loaded: Promise<void> }> {
    this.stopWatching = watchApp(this.app, () => this.reload(), this.events.cannotWatch);
    await this.stopWatching;
    this.reload();
    return { loaded: this.loading };
  }

  async close(): Promise<void> {
    this.closed = true;
    this.current?.abort();
    await (await this.stopWatching)?.();
    await this.loading;
  }

  /** One load at a time, and one more for all the changes made during it. */
  private reload(): void {
    if (this.queued) return;
    this.queued = true;
    const current = this.current;
    // A version that never finishes loading must not keep out the one that mends it.
    const impatience = setTimeout(() => current?.abort(), PATIENCE_MS);
    this.loading = this.loading.then(() => {
      clearTimeout(impatience);
      this.queued = false;
      return this.closed ? undefined : this.load();
    });
  }

  private async load(): Promise<void> {
    this.current = new AbortController();
    const { signal } = this.current;
    try {
      const synthesis = await synthesise(this.app, signal);
      await this.register(synthesis.manifests);
      this.error = undefined;
      this.events.loaded(synthesis);
    } catch (error) {
      if (signal.aborted) return;
      this.error = (error as Error).message;
      this.events.failed(this.error);
    }
  }
}
