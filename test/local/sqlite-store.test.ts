import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { Database } from '../../lib/local/store/database';
import { sqliteBlobs, sqliteStore } from '../../lib/local/store/sqlite-store';
import { storeContract } from '../support/store-contract';
import { scratch } from './support';

storeContract('SQLite', async () => sqliteStore(new Database(':memory:')));

test('two connections to one file see and exclude each other', async () => {
  const file = join(scratch(), 'state.db');
  const [first, second] = [new Database(file), new Database(file)];
  onTestFinished(() => [first, second].forEach((each) => void each.close()));
  const item = { partition: 'p', sort: 's', revision: 1, body: 'first' };
  expect(await sqliteStore(first).put(item)).toBe(true);
  expect(await sqliteStore(second).put({ ...item, body: 'second' })).toBe(false);
  expect(await sqliteStore(second).get(item)).toEqual(item);
});

test('a store sees what another has written since, as a body grows and shrinks under one revision', async () => {
  const file = join(scratch(), 'state.db');
  const [first, second] = [new Database(file), new Database(file)];
  onTestFinished(() => [first, second].forEach((each) => void each.close()));
  const [writer, reader] = [sqliteStore(first), sqliteStore(second)];
  for (const text of ['a', 'b', 'a'.repeat(100_000), 'b'.repeat(100_000), 'a']) {
    const item = { partition: 'p', sort: 's', revision: 1, body: { text } };
    await writer.overwrite(item);
    expect(await reader.get(item)).toEqual(item);
    expect(first.one<{ size: number }>('SELECT length(body) AS size FROM items')?.size).toBeLessThan(1000);
  }
});

test.each(['', 'nul \0 and 😀', '\ufeffmark\r\n'])('a blob of %j comes back as it was put', async (text) => {
  const blobs = sqliteBlobs(new Database(':memory:'));
  expect(await blobs.get('files/a')).toBeUndefined();
  await blobs.put('files/a', text);
  await blobs.put('files/a', text);
  expect(await blobs.get('files/a')).toBe(text);
});
