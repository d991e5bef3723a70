import type { Ports } from '../runtime/ports';
import { createRuntime } from '../runtime/runtime';
import type { Runtime, RuntimeOptions } from '../runtime/runtime-types';
import type { Instant } from '../spec/dag';
import type { Bindings, Manifest } from '../spec/deploy/manifest';
import { AlertRecorder } from './alerts';
import { FakeClock } from './fake-clock';
import { MemoryBlobs } from './memory-blobs';
import { MemoryStore } from './memory-store';
import { everyRunner, type StubHost, StubRunner } from './stub-runner';

/** The production runtime, on ports that keep everything in memory. */
export class World {
  readonly clock: FakeClock;
  readonly store = new MemoryStore();
  readonly blobs = new MemoryBlobs();
  readonly runner: StubRunner;
  readonly ports: Ports;
  readonly runtime: Runtime;
  readonly events: { readonly type: string; readonly detail: object }[] = [];
  readonly alerts = new AlertRecorder();
  /** The values of connections, by id. */
  readonly secrets = new Map<string, string>();
  private failure: { error: unknown } | undefined;

  constructor(now: Instant, settings: Omit<RuntimeOptions, 'role'>, stubFor: StubHost['stubFor']) {
    this.clock = new FakeClock(now);
    this.runner = new StubRunner({
      clock: this.clock,
      readFile: (blob) => this.blobs.texts.get(blob) ?? '',
      report: (attempt, report) => this.runtime.report(attempt, report),
      stubFor: (launch, request) => {
        try {
          return stubFor(launch, request);
        } catch (error) {
          // The runtime would take it for a platform fault, and try again.
          this.fail(error);
          return { exitCode: 1 };
        }
      },
    });
    this.ports = {
      clock: this.clock,
      store: this.store,
      runners: everyRunner(this.runner),
      blobs: this.blobs,
      // Time moves straight to each record's own wake-up, so timers are not needed.
      queue: { wake: async () => {} },
      events: {
        publish: async (events) => {
          this.events.push(...events);
          for (const { type, detail } of events) await this.alerts.route(type, detail, this.runtime);
        },
      },
      notifier: this.alerts,
      secrets: {
        put: async (id, value) => void this.secrets.set(id, value),
        delete: async (id) => void this.secrets.delete(id),
      },
      log: (level, message, fields) => {
        if (level !== 'info') this.fail(new Error(`${message}: ${JSON.stringify(fields)}`));
      },
    };
    this.runtime = createRuntime(this.ports, { ...settings, role: 'scheduler' });
  }

  deploy(manifest: Manifest, bindings: Bindings): Promise<void> {
    return this.runtime.register('test', manifest, bindings);
  }

  /** Keeps the first error that the runtime would swallow, for `runUntil` to throw. */
  protected fail(error: unknown): void {
    this.failure ??= { error };
  }

  /** Lets everything happen that is due by a time. It stops early, where it is, once `isDone`. */
  async runUntil(time: Instant, isDone: () => Promise<boolean> = async () => false): Promise<void> {
    for (;;) {
      await this.runtime.settle();
      if (this.failure) throw this.failure.error;
      if (await isDone()) return;
      const timer = this.clock.nextTimer();
      const wake = timer <= this.clock.now() ? Infinity : Math.ceil(this.store.nextWake());
      if (Math.min(timer, wake) > time) break;
      if (timer <= wake) await this.clock.takeTimer()?.();
      else {
        this.clock.moveTo(wake);
        for await (const key of this.store.due(this.clock.now())) await this.runtime.wake(key);
      }
    }
    this.clock.moveTo(time);
  }
}
