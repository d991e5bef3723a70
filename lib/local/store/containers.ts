import type { ProcessId } from '../../agent/process/processes';
import type { AttemptId, ContainerReport, ContainerRequest, Exit } from '../../engine/launch';
import type { Database } from './database';
import type { LockedRuns } from './run-locks';

export interface ContainerEnding extends Omit<Exit, 'at'> {
  /** The lines that can decide its output, when its log could not be written whole. */
  readonly outputLines?: readonly string[];
}

/** What must be stopped or removed if a container's supervisor dies. It is stored in the column `footprint`. */
export interface CleanupTargets {
  /** What the supervisor passes on to every process that it starts. */
  readonly mark?: string;
  readonly process?: ProcessId;
  readonly dockerContainer?: string;
}

type ContainerPhase = 'waiting' | 'starting' | 'running' | 'stopped';

interface ContainerRow {
  readonly token: string;
  readonly phase: ContainerPhase;
  readonly startedAt: number | null;
  readonly imageDigest: string | null;
  readonly exit: string | null;
}

const STATUS = { waiting: 'pending', starting: 'pending', running: 'running', stopped: 'stopped' } as const;
const REPORT = "token, phase, startedAt, imageDigest, json_remove(exit, '$.outputLines') AS exit";
/** A container that ends sooner than this is reported once, with its start and its end together. */
const BRIEF_MS = 50;
const LIVE = "phase IN ('starting', 'running')";

/**
 * The laptop's stand-in for ECS's own records: a row for each launch token, which only ever moves forward from
 * `waiting` to `stopped`. Schedulers and supervisors share nothing else, so either may die at any point.
 */
export class Containers {
  constructor(private readonly database: Database) {}

  /** Does nothing for a token that is known. */
  add(request: ContainerRequest): void {
    this.database.change(
      `INSERT INTO containers (token, dagId, runId, request, phase, reportedPhase)
       VALUES (?, ?, ?, ?, 'waiting', 'waiting') ON CONFLICT DO NOTHING`,
      request.token,
      request.attempt.dagId,
      request.attempt.runId,
      JSON.stringify(request),
    );
  }

  request(token: string): ContainerRequest {
    const row = this.database.one<{ request: string }>('SELECT request FROM containers WHERE token = ?', token);
    if (!row) throw new Error(`No container has the token ${token}.`);
    return JSON.parse(row.request);
  }

  report(token: string): ContainerReport {
    const row = this.database.one<ContainerRow>(`SELECT ${REPORT} FROM containers WHERE token = ?`, token);
    return row ? toReport(row) : { token, handle: token, status: 'missing' };
  }

  outputLines(token: string): string[] | undefined {
    const sql = "SELECT exit -> 'outputLines' AS lines FROM containers WHERE token = ?";
    const lines = this.database.one<{ lines: string | null }>(sql, token)?.lines;
    return lines ? JSON.parse(lines) : undefined;
  }

  /** The waiting containers that fit under the limit, oldest first. One statement, so one consistent count. */
  nextToStart(scope: LockedRuns, limit: number): { tokens: string[]; isFull: boolean } {
    const rows = this.database.all<Pick<ContainerRow, 'token' | 'phase'>>(
      `SELECT token, phase FROM containers WHERE ${LIVE} AND ${scope.where} UNION ALL
       SELECT * FROM (SELECT token, phase FROM containers WHERE phase = 'waiting' AND ${scope.where} ORDER BY rowid LIMIT ?)`,
      ...scope.values,
      ...scope.values,
      limit,
    );
    const waiting = rows.filter(({ phase }) => phase === 'waiting').map(({ token }) => token);
    const room = Math.max(0, limit - (rows.length - waiting.length));
    return { tokens: waiting.slice(0, room), isFull: rows.length >= limit };
  }

  /** Moves a waiting container to `starting`. Only one caller gets true, so a token starts only one container. */
  take(token: string, supervisor: ProcessId, cleanup: CleanupTargets): boolean {
    return this.database.change(
      `UPDATE containers SET phase = 'starting', reportedPhase = 'starting', supervisor = ?, footprint = ?
       WHERE token = ? AND phase = 'waiting'`,
      supervisor,
      JSON.stringify(cleanup),
      token,
    );
  }

  markRunning(token: string, cleanup: CleanupTargets | undefined, imageDigest?: string, at = Date.now()): void {
    this.database.change(
      "UPDATE containers SET phase = 'running', startedAt = ?, footprint = ?, imageDigest = ? WHERE token = ?",
      at,
      cleanup ? JSON.stringify(cleanup) : null,
      imageDigest ?? null,
      token,
    );
  }

  /** Records how a container ended, unless an ending is already recorded. */
  end(token: string, ending: ContainerEnding, at = Date.now()): void {
    this.endWhere("phase <> 'stopped'", token, { ...ending, at });
  }

  endIfWaiting(token: string, ending: ContainerEnding): void {
    this.endWhere("phase = 'waiting'", token, { ...ending, at: Date.now() });
  }

  requestStop(token: string, reason: string): void {
    this.endIfWaiting(token, { cause: 'stopped', detail: reason });
    const sql = `UPDATE containers SET stopRequest = ? WHERE token = ? AND ${LIVE} AND stopRequest IS NULL`;
    this.database.change(sql, reason, token);
  }

  stopRequests(supervisor: ProcessId): { token: string; stopRequest: string }[] {
    const sql = `SELECT token, stopRequest FROM containers WHERE ${LIVE} AND supervisor = ? AND stopRequest IS NOT NULL`;
    return this.database.all(sql, supervisor);
  }

  live(): { token: string; supervisor: ProcessId; cleanup?: CleanupTargets }[] {
    return this.database
      .all<{ token: string; supervisor: ProcessId; footprint: string | null }>(
        `SELECT token, supervisor, footprint FROM containers WHERE ${LIVE}`,
      )
      .map(({ footprint, ...row }) => ({ ...row, cleanup: footprint ? JSON.parse(footprint) : undefined }));
  }

  supervisorsOf(scope: LockedRuns): ProcessId[] {
    const sql = `SELECT DISTINCT supervisor FROM containers WHERE ${LIVE} AND ${scope.where}`;
    return this.database.all<{ supervisor: ProcessId }>(sql, ...scope.values).map(({ supervisor }) => supervisor);
  }

  /** The starts and endings that no scheduler has stored yet. */
  unreported(scope: LockedRuns): { attempt: AttemptId; report: ContainerReport }[] {
    return this.database
      .all<ContainerRow & { attempt: string }>(
        `SELECT ${REPORT}, request -> 'attempt' AS attempt FROM containers INDEXED BY unreported
         WHERE phase <> reportedPhase AND (phase <> 'running' OR startedAt <= ?) AND ${scope.where}`,
        Date.now() - BRIEF_MS,
        ...scope.values,
      )
      .map((row) => ({ attempt: JSON.parse(row.attempt), report: toReport(row) }));
  }

  markReported({ token, status }: ContainerReport): void {
    this.database.change('UPDATE containers SET reportedPhase = phase WHERE token = ? AND phase = ?', token, status);
  }

  private endWhere(condition: string, token: string, exit: ContainerEnding & Exit): void {
    const sql = `UPDATE containers SET phase = 'stopped', exit = ? WHERE token = ? AND ${condition}`;
    this.database.change(sql, JSON.stringify(exit), token);
  }
}

function toReport({ token, phase, startedAt, imageDigest, exit }: ContainerRow): ContainerReport {
  return {
    token,
    handle: token,
    status: STATUS[phase],
    ...(startedAt !== null && { startedAt }),
    ...(imageDigest !== null && { imageDigest }),
    ...(exit !== null && { exit: JSON.parse(exit) }),
  };
}
