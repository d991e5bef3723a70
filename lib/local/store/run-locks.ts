import { isAlive, type ProcessId, pidOf, thisProcess } from '../../agent/process/processes';
import type { RunId } from '../../engine/launch';
import type { Database } from './database';

/** The containers that one process starts and reports on, as a condition on the `containers` table. */
export interface LockedRuns {
  readonly where: string;
  readonly values: readonly string[];
}

/**
 * Any process may decide for any run, because every write is conditional. But a container needs the secrets and the
 * options of the command that asked for it, so `leeward run` locks its own run, with those that it triggers, and
 * `leeward dev` locks the rest. A lock lasts no longer than its process.
 */
export class RunLocks {
  scope: LockedRuns = { where: 'FALSE', values: [] };
  private readonly process = thisProcess();

  constructor(private readonly database: Database) {}

  /** Locks every run that no other command has locked. If another process already has them, returns its pid. */
  lockOtherRuns(): number | undefined {
    this.dropDeadLocks();
    const sql = "INSERT INTO claims (name, process) VALUES ('dev', ?) ON CONFLICT DO NOTHING";
    if (!this.database.change(sql, this.process)) {
      const holder = this.database.one<{ process: ProcessId }>("SELECT process FROM claims WHERE name = 'dev'");
      return holder ? pidOf(holder.process) : this.lockOtherRuns();
    }
    this.scope = {
      where: `NOT EXISTS (SELECT 1 FROM claims WHERE claims.dagId = containers.dagId
                          AND coalesce(claims.runId, containers.runId) = containers.runId)`,
      values: [],
    };
    return undefined;
  }

  /**
   * Schedulers on one store must agree on this, or one would cancel the timers that another has set.
   * So schedules are on for all of them for as long as any process that asked for them lives.
   */
  areSchedulesOn(wanted: boolean): boolean {
    this.dropDeadLocks();
    if (wanted) this.database.change("REPLACE INTO claims (name, process) VALUES ('schedules', ?)", this.process);
    return this.database.one("SELECT 1 FROM claims WHERE name = 'schedules'") !== undefined;
  }

  /** A run has no id until it exists, and by then its first task may be waiting. So the whole DAG is held meanwhile. */
  async takeNewRun<Run extends { runId: string }>(dagId: string, create: () => Promise<Run>): Promise<Run> {
    const name = `run ${this.process}`;
    this.database.change('REPLACE INTO claims VALUES (?, ?, ?, NULL)', name, this.process, dagId);
    const run = await create();
    this.database.change('UPDATE claims SET runId = ? WHERE name = ?', run.runId, name);
    this.scope = {
      where: `(dagId, runId) IN (SELECT dagId, runId FROM claims WHERE process = ?)`,
      values: [this.process],
    };
    return run;
  }

  /** Whoever has locked a run also gets the one that it triggers. */
  extend(parent: RunId, child: RunId): void {
    this.database.change(
      `INSERT OR IGNORE INTO claims SELECT ?, process, ?, ? FROM claims
       WHERE dagId = ? AND coalesce(runId, ?) = ?`,
      `triggered ${child.dagId} ${child.runId}`,
      child.dagId,
      child.runId,
      parent.dagId,
      parent.runId,
      parent.runId,
    );
  }

  /** Those that this process has locked by name, oldest first. */
  runs(): RunId[] {
    const sql = `SELECT dagId, runId FROM claims WHERE process = ? AND runId IS NOT NULL ORDER BY rowid`;
    return this.database.all<RunId>(sql, this.process);
  }

  /** Whether any command is looking after the run, and so will move it on. */
  isAttended({ dagId, runId }: RunId): boolean {
    const sql = "SELECT 1 FROM claims WHERE name = 'dev' OR (dagId = ? AND coalesce(runId, ?) = ?)";
    return this.database.one(sql, dagId, runId, runId) !== undefined;
  }

  dropDeadLocks(): void {
    const others = this.database.all<{ process: ProcessId }>(
      'SELECT process FROM claims WHERE process <> ?',
      this.process,
    );
    for (const { process } of others) if (!isAlive(process)) this.drop(process);
  }

  release(): void {
    this.drop(this.process);
  }

  private drop(process: ProcessId): void {
    this.database.change('DELETE FROM claims WHERE process = ?', process);
  }
}
