import { setTimeout as sleep } from 'node:timers/promises';
import type { LocalInstallation } from '../installation';
import type { RunnerOptions } from '../supervisor/plan';
import type { App } from './app';
import { synthesiseWatched } from './app-inputs';
import type { Synthesis } from './synthesis';
import { AppWatcher } from './watch';

/** How long a load may go on once the files that it read have changed. */
const STALE_LOAD_MS = 15_000;

export interface ReloadEvents {
  loaded(synthesis: Synthesis): void;
  failed(message: string): void;
  cannotWatch(error: Error): void;
}

/** Reloads the app's DAGs when its files change. A version that does not load changes nothing. */
export class Reloader {
  /** Why the files as they now stand do not load. */
  error: string | undefined;
  private readonly watcher: AppWatcher;
  private loading: Promise<void> = Promise.resolve();
  private current: AbortController | undefined;
  private queued = false;
  private closed = false;

  constructor(
    private readonly app: App,
    private readonly runner: RunnerOptions['runner'],
    private readonly register: LocalInstallation['load'],
    private readonly events: ReloadEvents,
  ) {
    this.watcher = new AppWatcher(app, () => this.reload(), events.cannotWatch);
  }

  /** Resolves once the app is running for the first time. `loaded` settles once that has worked or failed. */
  async start(): Promise<{ loaded: Promise<void> }> {
    await this.watcher.ready;
    this.reload();
    return { loaded: this.loading };
  }

  /** Resolves once what has been saved has loaded or failed to, unless that takes so long that the load may have hung. */
  settled(): Promise<void> {
    return Promise.race([this.loading, sleep(STALE_LOAD_MS, undefined, { ref: false })]);
  }

  async close(): Promise<void> {
    this.closed = true;
    this.current?.abort();
    await this.loading;
    await this.watcher.close();
  }

  /** One load at a time, and one more for all the changes made during it. */
  private reload(): void {
    if (this.queued || this.closed) return;
    this.queued = true;
    const current = this.current;
    // Abort a load that hangs, so that it cannot block the edit that fixes it.
    const staleTimer = setTimeout(() => current?.abort(), STALE_LOAD_MS);
    this.loading = this.loading.then(() => {
      clearTimeout(staleTimer);
      this.queued = false;
      return this.closed ? undefined : this.load();
    });
  }

  private async load(): Promise<void> {
    this.current = new AbortController();
    const { signal } = this.current;
    const { app, runner, watcher } = this;
    watcher.loadStarted();
    try {
      const synthesis = await synthesiseWatched(app, { runner, signal, found: (inputs) => watcher.follow(inputs) });
      await this.register(synthesis.manifests);
      this.error = undefined;
      watcher.isBroken = false;
      this.events.loaded(synthesis);
    } catch (error) {
      if (signal.aborted) return;
      this.error = (error as Error).message;
      watcher.isBroken = true;
      this.events.failed(this.error);
    }
  }
}
