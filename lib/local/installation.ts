import type { RunId } from '../engine/launch';
import type { Actor } from '../runtime/access/audit';
import type { Trigger } from '../runtime/commands/triggers';
import type { Log, Ports } from '../runtime/ports';
import { createRuntime } from '../runtime/runtime';
import type { Runtime } from '../runtime/runtime-types';
import { belongsTo } from '../runtime/store/lineage';
import type { RunSummary } from '../runtime/views/runs';
import type { LocalContainer, LocalManifest } from '../spec/deploy/assembly';
import { EVENT_TYPES } from '../spec/deploy/events';
import { Refusal } from '../spec/errors';
import { storeBundles } from './app/functions';
import { registerApp } from './app/registration';
import { localSettings, passiveRuntime } from './passive-runtime';
import { localPorts } from './ports';
import { Launcher } from './runner/launcher';
import { forSoleUser } from './sole-user';
import { Database } from './store/database';
import { isDiskFull } from './store/full-disk';
import { RunLocks } from './store/run-locks';
import { sqliteBlobs } from './store/sqlite-store';
import type { RunnerOptions } from './supervisor/plan';
import { Timers } from './timers';

/**
 * How often due records are looked for, which is how this process learns of timers that another set. It costs one index
 * read.
 */
const SWEEP_MS = 2000;

export interface InstallationOptions extends RunnerOptions {
  readonly stateFolder: string;
  /** `dev` looks after every run that nobody else does. `run` looks after only what it starts. */
  readonly command: 'dev' | 'run';
  readonly schedules: boolean;
  readonly log: Log;
  /** Replaces SQLite for the records, so that the benchmark can time another store. */
  readonly store?: Ports['store'];
}

/** The scheduler on the ports of a laptop. It starts nothing until `serve` or `runOnce` is called. */
export class LocalInstallation {
  readonly runtime: Runtime;
  private readonly database: Database;
  private readonly ports: Ports;
  private readonly locks: RunLocks;
  private readonly launcher: Launcher;
  private readonly timers = new Timers((key) => this.attempt(() => this.runtime.wake(key)));
  /** The only place that local secrets are kept. */
  private containers = new Map<string, LocalContainer>();
  private sweeper: NodeJS.Timeout | undefined;
  private readonly inProgress = new Set<Promise<void>>();
  private readonly ending = new AbortController();
  /** Aborted when this process ends the run that `runOnce` started. If another process ends it, only a poll shows that. */
  readonly ended: AbortSignal = this.ending.signal;

  constructor(private readonly options: InstallationOptions) {
    const { stateFolder, command, log } = options;
    const database = Database.inFolder(stateFolder);
    const blobs = sqliteBlobs(database);
    this.database = database;
    this.locks = new RunLocks(database);
    const holder = command === 'dev' ? this.locks.lockOtherRuns() : undefined;
    if (holder !== undefined) {
      throw new Refusal(
        'conflict',
        `leeward dev is already running on this app, as process ${holder}. ` +
          'Use that one, stop it, or give this one its own state with LEEWARD_HOME.',
      );
    }

    this.launcher = new Launcher({
      database,
      blobs,
      locks: this.locks,
      options,
      // A killed `dev` is started again and takes its tasks back. Nobody comes back for a killed `run`.
      whenOrphaned: command === 'dev' ? 'finish' : 'stop',
      latest: (path) => this.containers.get(path),
      report: (attempt, report) => this.runtime.report(attempt, report),
      log,
    });
    const ports = localPorts(database, {
      queue: this.timers,
      launcher: this.launcher,
      log: this.launcher.disk.log,
    });
    const events: Ports['events'] = { publish: async (all) => this.noticeEnd(all) };
    this.ports = { ...ports, events, store: options.store ?? ports.store };
    const schedules = this.locks.areSchedulesOn(options.schedules);
    this.runtime = forSoleUser(createRuntime(this.ports, { role: 'scheduler', ...localSettings(schedules) }));
    this.launcher.warmUp();
  }

  /** Makes these the app's DAGs. Runs in progress keep their own versions. */
  async load(manifests: readonly LocalManifest[]): Promise<void> {
    const containers = new Map(manifests.flatMap((manifest) => Object.entries(manifest.containers)));
    storeBundles(this.options.stateFolder, manifests);
    // Until it is known to have worked, a task could belong to either version.
    this.containers = new Map([...containers, ...this.containers]);
    await (this.options.command === 'dev' ? registerApp(this.runtime, manifests) : this.registerPassively(manifests));
    this.containers = containers;
  }

  /** Picks up where the last scheduler left off, and keeps every run moving. */
  serve(): void {
    this.keepSweeping(async () => void (await this.runtime.tick()));
    this.attempt(() => this.runtime.recover());
  }

  /** Starts a run now, whatever the DAG's pause, and keeps it and the runs that it triggers moving. */
  async runOnce(dagId: string, trigger: Trigger, actor: Actor): Promise<RunSummary> {
    const run = await this.locks.takeNewRun(dagId, () =>
      this.runtime.trigger(dagId, { ...trigger, immediately: true }, actor),
    );
    this.keepSweeping(async () => {
      const runs = this.runs();
      for await (const key of this.ports.store.due(Date.now())) {
        if (runs.some((id) => belongsTo(id, key))) await this.runtime.wake(key);
      }
    });
    return run;
  }

  /** The run that `runOnce` started, and then those that it has triggered. The last may not exist quite yet. */
  runs(): RunId[] {
    return this.locks.runs();
  }

  /** For a command that somebody is waiting for. Throws a `DiskFull` once the disk has been full for too long. */
  giveUpOnFullDisk(): void {
    this.launcher.disk.throwIfLongFull();
  }

  /** A run that a stopped command left behind is unattended, and keeps its slots until a `dev` takes it up. */
  isAttended(run: RunId): boolean {
    return this.locks.isAttended(run);
  }

  async close(): Promise<void> {
    clearInterval(this.sweeper);
    this.timers.close();
    await this.launcher.close(`leeward ${this.options.command} was stopped while the task ran.`);
    await Promise.all(this.inProgress);
    await this.runtime.settle();
    try {
      this.locks.release();
    } catch (error) {
      // A lock lapses with its process anyway.
      if (!isDiskFull(error)) throw error;
    }
    this.database.close();
  }

  /**
   * Registers the app and delivers the messages that follow, but sets no timers, since those may concern other runs.
   */
  private async registerPassively(manifests: readonly LocalManifest[]): Promise<void> {
    const runtime = passiveRuntime(this.database, this.options.log);
    await registerApp(runtime, manifests).finally(() => runtime.settle());
  }

  private noticeEnd(events: Parameters<Ports['events']['publish']>[0]): void {
    for (const { type, detail } of events) {
      const { runId, state } = detail as Partial<RunSummary>;
      if (type === EVENT_TYPES.run && state !== 'running' && runId === this.runs()[0]?.runId) this.ending.abort();
    }
  }

  private keepSweeping(sweep: () => Promise<void>): void {
    this.launcher.start();
    this.sweeper = setInterval(() => this.attempt(sweep), SWEEP_MS);
    this.attempt(sweep);
  }

  /** Whatever fails here is still due, so the next sweep tries it again. */
  private attempt(work: () => Promise<void>): void {
    const done: Promise<void> = work()
      .catch((error: Error) => this.launcher.disk.log('error', 'Could not wake a record', { error: error.message }))
      .finally(() => this.inProgress.delete(done));
    this.inProgress.add(done);
  }
}
