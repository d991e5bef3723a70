import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { build, filesHolding, PATIENTLY } from '../local/support';
import { atEndOfFile, paste, printed, project } from './project';
import { SHOP } from './shop';

// These share one `leeward dev`, and each leaves it as another would expect to find it.
const atEnd = atEndOfFile();
const { leeward, start, started, write, folder, ...shop } = project(
  { 'app.ts': SHOP, 'regions.json': `{"regions": ["eu", "it's $HOME"]}` },
  atEnd,
);
let dev: Awaited<ReturnType<typeof shop.dev>>;

beforeAll(async () => {
  build('cli', 'library');
  dev = await shop.dev();
});

async function text(...args: string[]): Promise<string> {
  const { status, stdout, stderr } = await leeward(...args);
  expect(status, stderr).toBe(0);
  return stdout;
}
const json = async (...args: string[]) => JSON.parse(await text(...args, '--json'));
const paused = async () => (await dev.api('/dags?state=paused')).items.map(({ id }: { id: string }) => id);

test('the token is kept in one file, which only its owner can read', () => {
  const state = join(folder, '.leeward');
  const files = filesHolding(state, /#token=(\S+)/.exec(dev.output.stdout)?.[1] ?? '');
  expect(files.map((file) => statSync(join(state, file)).mode & 0o777)).toEqual([0o600]);
});

test('DAGs are listed and shown, with their text as text', async () => {
  expect(await text('dags', 'list', 'sales_*', '--owner', 'finance')).toMatch(
    /^DAG +STATE +SCHEDULE +.*\nsales_daily +active +0 0 \* \* \* .*finance +sales\n$/,
  );
  expect(await text('dags', 'show', 'sales_daily')).toContain('Red \\x1b[31m and more\n');
  expect(await text('dags', 'next-runs', 'sales_daily')).toMatch(/T2[23]:00:00Z .* at 00:00\n/);
});

test.each([
  ['dags pause sales_dayly', 'Did you mean "sales_daily"?'],
  ['dags trigger sales_daily --param limt=1', 'Did you mean "limit"?'],
  ['dags pause', 'Say which DAGs'],
  ['dags pause --tag a --tag b', 'It takes one value'],
  ['runs cancel sales_daily', 'Name a DAG and a run'],
  ['runs clear sales_* --all', '--all needs --from'],
  ['dags list --role Admin', '--role is for AWS'],
  ['users list', 'keeps no users here'],
])('leeward %s exits 2 and says why', async (line, advice) => {
  expect(await leeward(...line.split(' '))).toEqual({ status: 2, stdout: '', stderr: expect.stringContaining(advice) });
});

test('a bulk pause has a dry run, an audit trail, and an undo that keeps earlier pauses', async () => {
  await text('dags', 'pause', 'sales_weekly', '--until', '2h');
  expect(await text('dags', 'pause', '--tag', 'sales', '--dry-run')).toContain('1 would change, 1 unchanged.');
  expect(await paused()).toEqual(['sales_weekly']);

  const { stderr } = await leeward('dags', 'pause', 'sales_*', '--note', 'Moving house');
  expect(await paused()).toEqual(['sales_daily', 'sales_weekly']);
  expect(await text('why', 'sales_daily')).toMatch(/Moving house.*\nNext: leeward dags unpause sales_daily/);
  expect(await text('audit', 'sales_daily', '--action', 'pause', '--from', '1h')).toMatch(/pause .*Moving house/);
  expect(await paste(folder, /leeward dags unpause .*/.exec(stderr)?.[0] ?? '')).toMatchObject({ status: 0 });
  expect(await paused()).toEqual(['sales_weekly']);

  // The DAG that exists is still resumed.
  expect(await leeward('dags', 'unpause', 'sales_weekly', 'gone')).toMatchObject({ status: 1 });
  expect(await paused()).toEqual([]);
});

test('a failed run is found, read, reproduced and repaired', async () => {
  write({ broken: '' });
  const failed = await leeward(
    ...'dags trigger sales_daily --date 2025-03-01 --param code=007 --wait --json'.split(' '),
  );
  expect(failed.status).toBe(1);
  const { runId } = JSON.parse(failed.stdout);
  expect(await json('runs', 'list', '--state', 'failed', '--tag', 'sales')).toMatchObject([{ runId }]);
  // Its id has the day before, since the DAG is in Berlin.
  const run = ['sales_daily', '2025-03-01'];
  expect(await text('runs', 'show', ...run)).toMatch(/report +failed +2 failed/);
  expect(await text('tasks', 'list', 'sales_daily', runId.slice(-10), 'report')).toMatch(
    /report\[1\] +failed +1 +it's/,
  );
  const log = await text('logs', ...run, 'report[1]');
  expect(log).toBe(`it's $HOME|kg|007|2025-03-01|${runId}|report[1]|\n`);
  expect((await leeward('logs', ...run, 'reprot')).stderr).toContain('Did you mean "report"?');

  rmSync(join(folder, 'broken'));
  write({ 'regions.json': '{"regions": ["eu", "asia"]}' });
  const { count, digest } = await json('runs', 'clear', ...run, '--dry-run');
  expect(count).toBe(3);
  expect(await text('tasks', 'mark', ...run, 'report[0]', '--state', 'skipped')).toMatch(/failed +skipped/);
  const onlyFailed = await text('tasks', 'clear', ...run, 'report', '--only-failed', '--dry-run');
  expect(onlyFailed.match(/report\[\d\]/g)).toEqual(['report[1]']);
  expect(await leeward('runs', 'clear', ...run, '--if-preview', digest)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('has changed since its preview'),
  });
  const { stderr: hint } = await leeward('tasks', 'clear', ...run, 'pull', '--dry-run');
  await text('tasks', 'clear', ...run, 'pull', ...hint.trim().split(' ').slice(-2));
  expect(await json('runs', 'watch', ...run)).toMatchObject({ state: 'success' });
  expect(await text('tasks', 'attempts', ...run, 'report[1]')).toMatch(/\n2 +success.*\n1 +failed/);
  expect(await text('assets', 'show', 'orders')).toContain(runId);

  // The first try is repeated with what `pull` gave then, and adds nothing to the history.
  const command = await text('tasks', 'reproduce', ...run, 'report[1]', '--try', '1');
  expect(await paste(folder, command)).toMatchObject({ status: 0, stdout: log });
  expect((await dev.api('/dags/sales_daily/runs')).items).toHaveLength(1);
});

test('logs --follow prints lines as they come, through a retry, and ends with the task', async () => {
  await dev.trigger('noisy');
  const following = start('logs', 'noisy', '--follow');
  await printed(following, 'try 1');
  write({ 'noisy.go': '' });
  expect(await following.done).toMatchObject({ status: 0, stdout: 'try 1 \\x1b[2J\nover\ntry 2 \\x1b[2J\nover\n' });
  expect(await json('logs', 'noisy', '--tail', '1', '--try', '1')).toEqual({ at: expect.any(String), text: 'over' });
});

test('an approval and a callback are answered', async () => {
  const run = await dev.trigger('release');
  await expect.poll(() => text('approvals'), PATIENTLY).toMatch(/sign_off .*Ship it\?/);
  const approve = ['approve', 'release', 'latest', 'sign_off', '--value'];
  expect(await leeward(...approve, '{"percent":"all"}')).toMatchObject({ status: 2 });
  await text(...approve, '{"percent":25}');
  await expect.poll(async () => (await dev.api(`${run}/result`)).tasks.landed.state, PATIENTLY).toBe('deferred');
  await text('callback', 'release', 'latest', 'landed');
  await dev.reaches(run, 'success');
  expect(await text('logs', 'release')).toBe('25\n');
});

test('a backfill is previewed and awaited, and its failures are cleared in bulk', async () => {
  const range = ['history', '--from', '2025-01-01', '--to', '2025-01-04'];
  expect(await text('backfill', 'preview', ...range)).toContain('4 of 4 slots would run.');
  const { status, stdout } = await leeward('backfill', 'start', ...range, '--wait');
  expect([status, stdout]).toEqual([1, expect.stringContaining('3 succeeded, 1 failed')]);
  const some = await leeward('runs', 'list', 'history', '--limit', '3', '--json');
  expect([JSON.parse(some.stdout).length, some.stderr]).toEqual([3, expect.stringContaining('There are more')]);
  expect((await leeward('runs', 'show', 'history', 'scheduled')).stderr).toContain('fits several runs');
  expect((await json('runs', 'clear', 'hist*', '--all', '--from', '1h')).items).toMatchObject([
    { runId: 'scheduled__2025-01-03T06:00:00+00:00', outcome: 'changed' },
  ]);
});

test('a backfill is steered, a wait for its pool is explained, and runs are cancelled', async () => {
  const range = ['held', '--from', '2025-01-01', '--to', '2025-01-09', '--concurrency', '1'];
  const { backfillId } = await json('backfill', 'start', ...range);
  await started('held');
  expect(await json('backfill', 'pause', 'held', backfillId)).toMatchObject({ state: 'paused' });
  expect(await text('backfill', 'list')).toMatch(new RegExp(`${backfillId} +paused`));
  expect(await json('backfill', 'resume', 'held', backfillId)).toMatchObject({ state: 'running' });

  const waiting = await dev.trigger('held');
  await expect.poll(() => text('why', 'held', 'latest', 'hold'), PATIENTLY).toContain('a slot in pool "warehouse"');
  await text('runs', 'cancel', 'held', 'latest');
  await dev.reaches(waiting, 'failed');
  expect(await json('backfill', 'cancel', 'held', backfillId)).toMatchObject({ state: 'cancelled' });
});

test('status exits 0 when all is well, and 1 when the app is broken or dev has gone', async () => {
  expect(await text('status')).toMatch(/Health +well/);
  write({ 'app.ts': "throw new Error('a slip of the pen');" });
  await printed(dev, 'a slip of the pen');
  expect(await leeward('status')).toMatchObject({ status: 1, stdout: expect.stringContaining('a slip of the pen') });

  // Killed, it leaves its address behind. Its state can still be read.
  dev.child.kill('SIGKILL');
  await dev.done;
  expect(await leeward('status')).toMatchObject({ status: 1, stdout: expect.stringContaining('is not running') });
  expect(await json('dags', 'list', '--tag', 'sales')).toHaveLength(2);
  expect(await leeward('dags', 'trigger', 'sales_weekly', '--wait')).toMatchObject({ status: 2 });
});
