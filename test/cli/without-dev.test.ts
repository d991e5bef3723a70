import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { build } from '../local/support';
import { appSource, atEndOfFile, project, start } from './project';

// What commands find in the state that one `leeward run` has left.

const LINES = 3000;
const line = (n: number) => String(n).padStart(2000, '0');

const APP = appSource(`
  dag('loud').task('print', { command: ['seq', '-f', '%02000.0f', '${LINES}'] });
  const steps = dag('steps');
  steps.task('second', { command: ['true'], after: steps.task('first', { command: ['true'] }) });
  dag('writer').task('write', { command: ['true'], writes: ['orders'] });
  dag('reader', { assets: ['orders'] }).task('read', { command: ['true'] });`);

const { leeward, folder } = project({ 'app.ts': APP }, atEndOfFile());
const json = async (...args: string[]) => JSON.parse((await leeward(...args, '--json')).stdout);

beforeAll(async () => {
  await build('cli', 'library');
  expect(await start(folder, ['run', 'loud'], {}, () => {}).done).toMatchObject({ status: 0 });
});

test('assets are known, with their DAGs', async () => {
  expect(await json('assets', 'list')).toMatchObject([{ name: 'orders' }]);
  expect((await json('assets', 'show', 'orders')).dags).toMatchObject([
    { dagId: 'reader', startsIt: true },
    { dagId: 'writer', writes: ['write'] },
  ]);
});

test('stale results are listed, previewed and refreshed, and an update takes dates', async () => {
  await leeward('run', 'steps');
  await leeward('tasks', 'clear', 'steps', 'latest', 'first', '--no-downstream');
  expect(await json('stale', 'list')).toMatchObject([{ dagId: 'steps', stale: 1 }]);
  expect((await leeward('runs', 'show', 'steps')).stdout).toMatch(/Stale.*1 task.*second +success +1 +stale/s);
  expect((await leeward('stale', 'refresh', '--dry-run')).stdout).toMatch(
    /1 +steps .* second.*1 run would run\. This was a dry run/s,
  );
  const { repair } = await json('stale', 'refresh');
  expect((await leeward('repairs', 'pause', repair.repairId)).stdout).toContain('is paused');
  expect(await json('repairs', 'list')).toMatchObject([{ state: 'paused', dagIds: ['steps'] }]);
  await leeward('assets', 'update', 'orders', '--interval-start', '2026-01-15', '--interval-end', '2026-01-16');
  expect((await json('assets', 'show', 'orders')).latest).toMatchObject([{ logicalDate: '2026-01-15T00:00:00.000Z' }]);
});

test('--tail gives every line that it was asked for, however long they are', async () => {
  const lines = (await leeward('logs', 'loud', '--tail', '2000')).stdout.trimEnd().split('\n');
  expect(lines.map(Number)).toEqual(Array.from({ length: 2000 }, (_, at) => LINES - 1999 + at));
  expect(lines[0]).toBe(line(LINES - 1999));
});

test('logs reads no further than its reader has come', async () => {
  const home = join(folder, '.leeward');
  const name = readdirSync(home, { recursive: true, encoding: 'utf8' }).find((path) => path.endsWith('.log'));
  const file = join(home, name ?? '');
  const whole = readFileSync(file, 'utf8');
  onTestFinished(() => writeFileSync(file, whole));

  const { child, done } = start(folder, ['logs', 'loud']);
  await once(child.stdout as Readable, 'data');
  child.stdout?.pause();
  // Time enough to read to the end, for a command that did not wait.
  await sleep(1500);
  writeFileSync(file, whole.replace(line(LINES), line(7)));
  child.stdout?.resume();
  const lines = (await done).stdout.trimEnd().split('\n').map(Number);
  expect([lines.length, lines.at(-1)]).toEqual([LINES, 7]);
});

test.each([
  [['tasks', 'clear'], 0, /^Usage: leeward tasks clear /],
  [[], 0, /^Usage: leeward .*\n {2}help \[command\.\.\.\]/s],
  [['tasks', 'claer'], 2, /Did you mean "clear"/],
])('help %j', async (words, status, text) => {
  const result = await leeward('help', ...words);
  expect([result.status, result.stdout + result.stderr]).toEqual([status, expect.stringMatching(text)]);
});
