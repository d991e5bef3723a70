import { dirname, join } from 'node:path';
import Sqlite from 'libsql';
import { Refusal } from '../../spec/errors';
import { isLocked, whenUnlocked } from './busy';
import { DATABASE_FILE, makeStateFolder } from './state-folder';

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS items (
    partition TEXT NOT NULL, sort TEXT NOT NULL, revision INTEGER NOT NULL, body BLOB NOT NULL, wakeAt INTEGER,
    byParentList TEXT, byParentOrder TEXT, byStateList TEXT, byStateOrder TEXT, summary TEXT,
    PRIMARY KEY (partition, sort)
  );
  CREATE INDEX IF NOT EXISTS due ON items (wakeAt, partition, sort) WHERE wakeAt IS NOT NULL;
  CREATE INDEX IF NOT EXISTS byParent ON items (byParentList, byParentOrder) WHERE byParentList IS NOT NULL;
  CREATE INDEX IF NOT EXISTS byState ON items (byStateList, byStateOrder) WHERE byStateList IS NOT NULL;

  CREATE TABLE IF NOT EXISTS blobs (key TEXT PRIMARY KEY, bytes BLOB NOT NULL);

  CREATE TABLE IF NOT EXISTS containers (
    token TEXT PRIMARY KEY, dagId TEXT NOT NULL, runId TEXT NOT NULL, request TEXT NOT NULL,
    phase TEXT NOT NULL, reportedPhase TEXT NOT NULL,
    supervisor TEXT, footprint TEXT, startedAt INTEGER, imageDigest TEXT, stopRequest TEXT, exit TEXT
  );
  CREATE INDEX IF NOT EXISTS byPhase ON containers (phase);
  CREATE INDEX IF NOT EXISTS unreported ON containers (token) WHERE phase <> reportedPhase;

  CREATE TABLE IF NOT EXISTS claims (name TEXT PRIMARY KEY, process TEXT NOT NULL, dagId TEXT, runId TEXT);
`;

/** A checkpoint waits for the disk three times, and a task writes some 30 pages. SQLite's default is 1,000. */
const CHECKPOINT_PAGES = 8000;

/** With a write-ahead log, NORMAL loses nothing when a process dies, and spares each write a flush to disk. */
const SETTINGS = `
  PRAGMA busy_timeout = 0; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
  PRAGMA wal_autocheckpoint = ${CHECKPOINT_PAGES};
`;

/** SQLite's codes for a file that no retry will mend. */
const DAMAGED = /^SQLITE_(NOTADB|CORRUPT)/;

export type Value = string | number | Buffer | null;

const applyEach = (changes: (() => boolean)[]): boolean[] => changes.map((change) => change());

interface Connection {
  readonly sqlite: Sqlite.Database;
  readonly statements: Map<string, Sqlite.Statement<[Value[]]>>;
  readonly applyTogether: typeof applyEach;
}

/** One app's local state. Any number of processes may have it open. */
export class Database {
  private connection: Connection | undefined;
  private readonly pending: (() => boolean)[] = [];
  private committed: Promise<boolean[]> = Promise.resolve([]);

  constructor(readonly file: string) {
    this.connected();
  }

  /** Creates the app's state if it has none. */
  static inFolder(stateFolder: string): Database {
    makeStateFolder(stateFolder);
    return new Database(join(stateFolder, DATABASE_FILE));
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.execute(sql, (statement) => statement.all(values) as Row[]);
  }

  one<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.execute(sql, (statement) => statement.get(values) as Row | undefined);
  }

  /** True if any row changed. */
  change(sql: string, ...values: Value[]): boolean {
    return this.execute(sql, (statement) => statement.run(values).changes > 0);
  }

  /** Like `change`, but all that are asked for in one turn of the event loop share a transaction. */
  changeSoon(sql: string, ...values: Value[]): Promise<boolean> {
    if (this.pending.length === 0) {
      // A `nextTick` that is requested from a promise runs after every other promise that is ready.
      this.committed = Promise.resolve()
        .then(() => new Promise((resolve) => process.nextTick(resolve)))
        .then(() => this.commitPending());
    }
    const at = this.pending.push(() => this.change(sql, ...values)) - 1;
    return this.committed.then((changed) => changed[at] === true);
  }

  close(): void {
    this.connection?.statements.clear();
    this.connection?.sqlite.close();
  }

  private connected(): Connection {
    if (this.connection) return this.connection;
    try {
      const sqlite = new Sqlite(this.file);
      whenUnlocked(() => sqlite.exec(SETTINGS + SCHEMA));
      this.connection = { sqlite, statements: new Map(), applyTogether: sqlite.transaction(applyEach).immediate };
      return this.connection;
    } catch (error) {
      throw (
        this.damage(error) ??
        this.unusable(error, 'Check that it is a file, and that you may write to it and its folder.')
      );
    }
  }

  private commitPending(): boolean[] {
    const changes = this.pending.splice(0);
    return changes.length === 1 ? applyEach(changes) : whenUnlocked(() => this.connected().applyTogether(changes));
  }

  private execute<T>(sql: string, use: (statement: Sqlite.Statement<[Value[]]>) => T): T {
    const { sqlite, statements } = this.connected();
    try {
      return whenUnlocked(() => {
        const statement = statements.get(sql) ?? sqlite.prepare<[Value[]]>(sql);
        statements.set(sql, statement);
        return use(statement);
      });
    } catch (error) {
      // libsql cannot end a statement that was refused the lock. While it is in progress, its connection commits nothing.
      if (isLocked(error)) {
        this.close();
        this.connection = undefined;
      }
      throw this.damage(error) ?? error;
    }
  }

  private damage(error: unknown): Refusal | undefined {
    if (!DAMAGED.test((error as { code?: string }).code ?? '')) return undefined;
    const advice = `Stop Leeward, and restore the file or move ${dirname(this.file)} aside. That starts afresh, with no history, variables or connections.`;
    return this.unusable(error, advice);
  }

  private unusable(error: unknown, advice: string): Refusal {
    return new Refusal(
      'conflict',
      `The local state in ${this.file} cannot be used: ${(error as Error).message}. ${advice}`,
    );
  }
}
