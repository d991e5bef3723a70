import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { identify } from '../../lib/agent/process/processes';
import { build, PATIENTLY } from '../local/support';
import { appSource, gated, project } from './project';

beforeAll(() => build('cli', 'library'));

const quick = (id: string, props = '{}', scope = 'stack') =>
  `dag('${id}', ${props}, ${scope}).task('note', { command: ['sh', '-c', 'echo ran >> ${id}.ran'] });`;

const TWO_STEPS = `
  const d = dag('steps');
  d.task('second', { command: ${gated('second')}, after: [d.task('first', { command: ${gated('first')} })] });`;

test('saving reloads; a broken file shows its error while the last good version runs', async () => {
  const other = "new Stack(app, 'Other')";
  const { dev, write } = project({ 'app.ts': appSource(quick('one') + quick('gone', '{}', other)) });
  const { api, trigger, reaches, dagIds, output } = await dev();
  expect(await dagIds()).toEqual(['gone', 'one']);

  write({ 'app.ts': appSource("throw new Error('a slip of the pen');") });
  await expect.poll(async () => (await api('/status')).definitionError, PATIENTLY).toContain('a slip of the pen');
  await expect.poll(() => output.stdout, PATIENTLY).toContain('a slip of the pen');
  await reaches(await trigger('one'), 'success');

  // One stack vanishes, and a DAG moves to a stack that is registered before its old one.
  write({ 'app.ts': appSource(quick('one', '{}', "new Stack(app, 'Early')") + quick('two')) });
  await expect.poll(async () => (await api('/status')).definitionError, PATIENTLY).toBeUndefined();
  expect(await dagIds()).toEqual(['one', 'two']);
  expect(await api('/dags/one')).toMatchObject({ source: 'Early', recentRuns: [{ state: 'success' }] });
});

test('a run that is triggered while a save is loading has the saved code', async () => {
  const { dev, write, lines } = project({ 'app.ts': appSource(quick('one')) });
  const { trigger, reaches } = await dev();
  const edited = `process.getBuiltinModule('fs').writeFileSync('.loading', 'yes');
    dag('one').task('note', { command: ['sh', '-c', 'echo edited >> one.ran'] });
    setTimeout(() => {}, 500);`;
  write({ 'app.ts': appSource(edited) });
  await expect.poll(() => lines('.loading'), PATIENTLY).toEqual(['yes']);
  await reaches(await trigger('one'), 'success');
  expect(lines('one.ran')).toEqual(['edited']);
});

test('the API needs the token, and a second dev on the same state or port is refused', async () => {
  const { dev, leeward } = project({ 'app.ts': appSource(quick('one')), 'other.ts': '' });
  const { origin, child } = await dev();
  expect((await fetch(`${origin}/api/v1/dags`)).status).toBe(401);
  expect(await leeward('dev', '--port', '0', '--app', 'app.ts')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(`already running on this app, as process ${child.pid}`),
  });
  expect(await leeward('dev', '--port', new URL(origin).port, '--app', 'other.ts')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('is in use'),
  });
});

test('schedules fire only with --schedules, and leeward run does not stop them', async () => {
  const ticking = quick('tick', '{ schedule: Duration.minutes(1), startPaused: false }');
  const { dev, leeward } = project({ 'app.ts': appSource(ticking + quick('other')) });
  const off = await dev();
  expect((await off.api('/dags/tick')).nextRunAt).toBeUndefined();
  off.child.kill('SIGINT');
  expect((await off.done).status).toBe(0);

  const on = await dev('--schedules');
  expect((await on.api('/dags/tick')).nextRunAt).toBeDefined();
  expect(await leeward('run', 'other')).toMatchObject({ status: 0 });
  expect((await on.api('/dags/tick')).nextRunAt).toBeDefined();
});

test("leeward run beside dev uses its own options, shows in the console, and leaves another app's DAGs alone", async () => {
  const { dev, leeward, start, started, lines } = project({
    'app.ts': appSource(quick('one') + TWO_STEPS, "local: { workingDirectory: '.' }"),
    'other.ts': appSource(quick('one') + quick('foreign')),
    // If dev ever started one of these tasks, it would fail, and reach no real Docker.
    'bin/docker': '#!/bin/sh\nexit 1',
  });
  const { api, dagIds } = await dev();
  expect(await leeward('run', 'one', '--runner', 'process')).toMatchObject({ status: 0 });
  expect(await leeward('run', 'one', '--app', 'other.ts')).toMatchObject({ status: 0 });
  expect(lines('one.ran')).toHaveLength(2);
  expect(await dagIds()).toEqual(['one', 'steps']);
  expect((await api('/dags/one/runs')).items).toMatchObject([{ state: 'success' }]);

  const { done } = start('run', 'steps', '--runner', 'process');
  const pid = await started('first');
  const [{ runId }] = (await api('/dags/steps/runs')).items;
  await api(`/dags/steps/runs/${encodeURIComponent(runId)}/cancel`, {});
  expect((await done).status).toBe(1);
  expect(identify(pid)).toBeUndefined();
});

test('after kill -9, tasks carry on, nothing else takes up the run, and the next dev finishes it', async () => {
  const { dev, leeward, started, write, lines } = project({ 'app.ts': appSource(TWO_STEPS + quick('other')) });
  const before = await dev();
  const run = await before.trigger('steps');
  const first = await started('first');
  before.child.kill('SIGKILL');
  await before.done;

  // The first task ends while nothing is listening.
  write({ 'first.go': '' });
  await expect.poll(() => identify(first), PATIENTLY).toBeUndefined();
  expect(await leeward('run', 'other')).toMatchObject({ status: 0 });
  expect(lines('second.started')).toEqual([]);

  // The second is still running when its scheduler is replaced.
  const between = await dev();
  await started('second');
  between.child.kill('SIGKILL');
  await between.done;
  const after = await dev();
  write({ 'second.go': '' });
  await after.reaches(run, 'success');
  expect([lines('first.started').length, lines('second.started').length]).toEqual([1, 1]);
  expect((await after.api(`${run}/instances/first/attempts/1/log`)).lines).toMatchObject([{ text: 'bye' }]);
});

test('Ctrl-C stops running tasks, and the next dev says so, even if the app is then broken', async () => {
  const { dev, started, folder } = project({ 'app.ts': appSource(TWO_STEPS) });
  const before = await dev();
  const run = await before.trigger('steps');
  const pid = await started('first');
  before.child.kill('SIGINT');
  expect((await before.done).status).toBe(0);
  expect(identify(pid)).toBeUndefined();

  rmSync(join(folder, 'app.ts'));
  const after = await dev();
  await after.reaches(run, 'failed');
  expect((await after.api(`${run}/instances/first/attempts`)).items[0].message).toContain('leeward dev was stopped');
});

test('Ctrl-C also stops the tasks that a killed dev left running', async () => {
  const { dev, started } = project({ 'app.ts': appSource(TWO_STEPS) });
  const killed = await dev();
  await killed.trigger('steps');
  const pid = await started('first');
  killed.child.kill('SIGKILL');
  await killed.done;

  const next = await dev();
  expect(identify(pid)).toBeDefined();
  next.child.kill('SIGINT');
  expect((await next.done).status).toBe(0);
  expect(identify(pid)).toBeUndefined();
});

test('two stacks can swap DAGs in one save', async () => {
  const swapped = (a: string, b: string) => appSource(quick(a) + quick(b, '{}', "new Stack(app, 'Other')"));
  const { dev, write } = project({ 'app.ts': swapped('one', 'two') });
  const { api } = await dev();
  write({ 'app.ts': swapped('two', 'one') });
  const owners = () => Promise.all(['one', 'two'].map((id) => api(`/dags/${id}`)));
  await expect.poll(owners, PATIENTLY).toMatchObject([
    { source: 'Other', retired: false },
    { source: 'Data', retired: false },
  ]);
});
