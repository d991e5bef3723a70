import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Database } from '../../lib/local/store/database';
import { Refusal } from '../../lib/spec/errors';
import { scratch } from './support';

const PAGE = 4096;

/** A database whose last pages hold one blob. */
function healthy(): Buffer {
  const database = Database.inFolder(scratch());
  database.change('INSERT INTO blobs VALUES (?, ?)', 'key', Buffer.alloc(20 * PAGE, 1));
  database.all('PRAGMA wal_checkpoint(TRUNCATE)');
  database.close();
  return readFileSync(database.file);
}

function readBlob(folder: string): void {
  const database = Database.inFolder(folder);
  try {
    database.all('SELECT hex(bytes) FROM blobs');
  } finally {
    database.close();
  }
}

test.each<[string, (bytes: Buffer) => Buffer]>([
  ['is no database', () => Buffer.from('<<<<<<< HEAD\n'.repeat(100))],
  ['was cut short', (bytes) => bytes.subarray(0, 3 * PAGE)],
  ['has a bad page, which only a query meets', (bytes) => bytes.fill(0xff, bytes.length - 5 * PAGE)],
])('a state file that %s is refused with its path and a way out, and is left alone', (_what, damage) => {
  const folder = scratch();
  const [file, bytes] = [join(folder, 'state.db'), damage(healthy())];
  writeFileSync(file, bytes);
  expect(() => readBlob(folder)).toThrow(Refusal);
  expect(() => readBlob(folder)).toThrow(new RegExp(`${file} cannot be used: .* move ${folder} aside`));
  expect(readFileSync(file).equals(bytes)).toBe(true);
});

test('so is state that cannot be opened or made', () => {
  const folder = scratch({ file: '' });
  mkdirSync(join(folder, 'state.db'));
  expect(() => readBlob(folder)).toThrow(/state.db cannot be used: .*Check that it is a file/);
  expect(() => readBlob(join(folder, 'file/state'))).toThrow(/cannot be kept in .*LEEWARD_HOME/);
});

const HOLD_THE_LOCK = `
  const database = new (require('libsql'))(process.argv[1]);
  database.exec("BEGIN IMMEDIATE; INSERT INTO blobs VALUES ('other', '')");
  console.log('locked');
  setTimeout(() => database.exec('COMMIT'), 200);
`;
const ADD = "INSERT INTO blobs VALUES (?, '')";

test.each<[string, (database: Database) => unknown]>([
  ['by themselves', (database) => ['a', 'b'].map((key) => database.change(ADD, key))],
  ['in one transaction', (database) => Promise.all(['a', 'b'].map((key) => database.changeSoon(ADD, key)))],
])('writes %s wait for another process to finish its own', async (_how, write) => {
  const database = Database.inFolder(scratch());
  const other = spawn(process.execPath, ['-e', HOLD_THE_LOCK, database.file]);
  await once(other.stdout, 'data');
  expect(await write(database)).toEqual([true, true]);
  expect(database.all('SELECT key FROM blobs ORDER BY rowid')).toEqual([{ key: 'other' }, { key: 'a' }, { key: 'b' }]);
  database.close();
});

test('writes are stored again, and leave the lock free, after one has given up waiting for it', async () => {
  const wait = vi.spyOn(Atomics, 'wait').mockReturnValue('timed-out');
  onTestFinished(() => wait.mockRestore());
  const database = Database.inFolder(scratch());
  const other = new Sqlite(database.file);
  other.exec('BEGIN IMMEDIATE');
  expect(() => database.change(ADD, 'refused')).toThrow('database is locked');
  expect(database.all('SELECT key FROM blobs')).toEqual([]);
  other.exec('COMMIT');

  const replace = "REPLACE INTO blobs VALUES (?, '')";
  database.change(replace, 'a');
  other.exec("INSERT INTO blobs VALUES ('b', '')");
  await Promise.all(['c', 'd'].map((key) => database.changeSoon(replace, key)));
  expect(other.prepare('SELECT key FROM blobs ORDER BY rowid').pluck().all()).toEqual(['a', 'b', 'c', 'd']);
  other.close();
  database.close();
});
