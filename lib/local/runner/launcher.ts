import { rmSync } from 'node:fs';
import { dirname } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { askToEnd, isAlive, stopMarked } from '../../agent/process/processes';
import type { Blobs, Log } from '../../runtime/ports';
import type { Scheduler } from '../../runtime/runtime-types';
import type { LocalContainer } from '../../spec/deploy/assembly';
import { targetOf } from '../app/target';
import { LocalConnections } from '../store/connections';
import { type ContainerEnding, Containers } from '../store/containers';
import type { Database } from '../store/database';
import { DiskWatch } from '../store/disk-watch';
import type { RunLocks } from '../store/run-locks';
import { removeContainer } from '../supervisor/docker';
import { SupervisorLink, type WhenOrphaned } from '../supervisor/link';
import { filesFolderOf, planFor, type RunnerOptions } from '../supervisor/plan';

/** How often the launcher polls for changes that other processes made. Its own supervisor notifies it at once. */
const POLL_MS = 250;

export interface LauncherSetup {
  readonly database: Database;
  readonly blobs: Blobs;
  readonly locks: RunLocks;
  readonly options: RunnerOptions;
  readonly whenOrphaned: WhenOrphaned;
  /** A container as the app last defined it, secrets included. */
  readonly latest: (path: string) => LocalContainer | undefined;
  readonly report: Scheduler['report'];
  readonly log: Log;
}

/** Hands the waiting containers of the locked runs to a supervisor, and reports what becomes of them. */
export class Launcher {
  readonly disk: DiskWatch;
  private readonly containers: Containers;
  private supervisor: SupervisorLink | undefined;
  /** The tokens of containers that were sent to the supervisor, which has not yet taken them. */
  private offered = new Set<string>();
  /** As many containers as may run at once have been offered or are running, so an ending may make room. */
  private isFull = false;
  private isOfferDue = false;
  /** Work in progress by name, so that a second check does not begin it again. */
  private readonly inProgress = new Map<string, Promise<void>>();
  private poll: NodeJS.Timeout | undefined;
  private pendingCheck: NodeJS.Immediate | undefined;

  constructor(private readonly setup: LauncherSetup) {
    this.containers = new Containers(setup.database);
    this.disk = new DiskWatch(setup.database, setup.log);
  }

  /** Has the supervisor load now, rather than when the first task is waiting for it. */
  warmUp(): SupervisorLink {
    this.supervisor ??= new SupervisorLink(this.setup.database.file, this.setup.whenOrphaned, {
      changed: () => this.notice(),
      diskFull: () => void (this.poll && this.disk.suspect()),
      died: () => {
        this.supervisor = undefined;
        if (!this.poll) return;
        const detail = "Leeward's supervisor process ended before it could start the task.";
        for (const token of this.offered)
          this.begin(`refuse ${token}`, async () => this.refuse(token, { cause: 'failed_to_start', detail }));
      },
    });
    return this.supervisor;
  }

  start(): void {
    const poll = () => {
      this.disk.recheck();
      this.begin('drop locks', async () => this.setup.locks.dropDeadLocks());
      this.stopOrphans();
      this.offerWaiting();
      this.reportChanges();
    };
    this.poll = setInterval(poll, POLL_MS);
    poll();
  }

  /** Call this when a container may have started or ended. */
  notice(): void {
    if (!this.poll) return;
    this.pendingCheck ??= setImmediate(() => {
      this.pendingCheck = undefined;
      if (this.isFull) this.offerWaiting();
      this.reportChanges();
    });
  }

  /** Offers a new container at once, so that it starts while the scheduler is still storing what follows its launch. */
  noticeLaunch(): void {
    if (this.isOfferDue) return;
    this.isOfferDue = true;
    // The launches of one turn share one look at the table.
    queueMicrotask(() => {
      this.isOfferDue = false;
      if (this.poll) this.offerWaiting();
    });
  }

  noticeStop(): void {
    this.supervisor?.send({ type: 'check stops' });
    this.notice();
  }

  /** Stops the containers that it has been looking after. Their endings wait in the table for the next scheduler. */
  async close(reason: string): Promise<void> {
    const hasStarted = this.poll !== undefined;
    clearInterval(this.poll);
    clearImmediate(this.pendingCheck);
    this.poll = undefined;
    await Promise.all(this.inProgress.values());
    await this.supervisor?.close(reason);
    // Any that are left are with the supervisor of a scheduler that was killed.
    const inherited = hasStarted ? this.containers.supervisorsOf(this.setup.locks.scope) : [];
    // On a full disk, one stays until it can record its endings.
    const deadline = Date.now() + this.setup.options.stopGraceMs;
    await Promise.all(inherited.map((id) => askToEnd(id, () => Date.now() > deadline && this.disk.suspect())));
    // A supervisor may have been killed since the last poll.
    if (hasStarted) this.stopOrphans();
    await Promise.all(this.inProgress.values());
  }

  private offerWaiting(): void {
    const { locks, options, latest, blobs, database } = this.setup;
    const stateFolder = dirname(database.file);
    const sources = { blobs, stateFolder, connections: new LocalConnections(stateFolder) };
    const before = this.offered;
    const { tokens, isFull } = this.containers.nextToStart(locks.scope, options.parallelism);
    this.offered = new Set(tokens);
    this.isFull = isFull;
    for (const token of this.offered) {
      if (before.has(token)) continue;
      this.begin(`start ${token}`, async () => {
        const request = this.containers.request(token);
        const plan = await planFor(request, latest(targetOf(request).path), sources, options).catch(
          (error: Error): ContainerEnding => ({ cause: 'failed_to_start', detail: error.message }),
        );
        if (!('cause' in plan)) return this.warmUp().send({ type: 'start', plan });
        this.refuse(token, plan);
      });
    }
  }

  private refuse(token: string, ending: ContainerEnding): void {
    // If this write fails, the container is offered again.
    this.offered.delete(token);
    this.containers.endIfWaiting(token, ending);
    this.notice();
  }

  private reportChanges(): void {
    for (const { attempt, report } of this.containers.unreported(this.setup.locks.scope)) {
      this.begin(`report ${report.token} ${report.status}`, async () => {
        await this.setup.report(attempt, report);
        // The next task's launch goes first.
        await nextTurn();
        this.containers.markReported(report);
      });
    }
  }

  /** Stops the containers whose supervisor has died, since their exit codes and logs can no longer be recorded. */
  private stopOrphans(): void {
    const live = this.containers.live();
    const dead = [...new Set(live.map(({ supervisor }) => supervisor))].filter((supervisor) => !isAlive(supervisor));
    for (const supervisor of dead) {
      this.begin(`stop orphans of ${supervisor}`, async () => {
        // It may have taken more between the reading above and its death.
        const orphans = this.containers.live().filter((container) => container.supervisor === supervisor);
        const targets = orphans.map(({ cleanup }) => cleanup ?? {});
        await stopMarked(
          [...new Set(targets.flatMap(({ mark }) => mark ?? []))],
          targets.flatMap(({ process }) => process ?? []),
          this.setup.options.stopGraceMs,
        );
        await Promise.all(targets.flatMap(({ dockerContainer }) => dockerContainer ?? []).map(removeContainer));
        const detail = "Leeward's supervisor process was killed, or the machine restarted, while the task ran.";
        for (const { token } of orphans) {
          rmSync(filesFolderOf(dirname(this.setup.database.file), token), { recursive: true, force: true });
          this.containers.end(token, { cause: 'lost', detail });
        }
        this.notice();
      });
    }
  }

  private begin(name: string, work: () => Promise<void>): void {
    if (this.inProgress.has(name)) return;
    const done = work()
      .catch((error: Error) =>
        this.disk.log('error', 'Could not attend to a container', { name, error: error.message }),
      )
      .finally(() => this.inProgress.delete(name));
    this.inProgress.set(name, done);
  }
}
