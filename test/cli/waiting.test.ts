import { beforeAll, expect, test } from 'vitest';
import { identify } from '../../lib/agent/process/processes';
import { build, PATIENTLY } from '../local/support';
import { appSource, gated, paste, printed, project, startOnTerminal } from './project';

beforeAll(() => build('cli', 'library'));

const note = (name: string) => `{ command: ['sh', '-c', 'echo ran >> ${name}.ran'] }`;

test('leeward run sees through the runs that its run triggers, awaited or not', async () => {
  const { start, started, write, lines, leeward } = project({
    'app.ts': appSource(`
      dag('grandchild', { startPaused: true }).task('note', ${note('grandchild')});
      dag('child').trigger('on', { dag: 'grandchild', wait: true });
      dag('loose').task('slow', { command: ${gated('loose')} });
      const parent = dag('parent');
      parent.trigger('last', { dag: 'loose', after: parent.trigger('first', { dag: 'child', wait: true }) });`),
  });
  const run = start('run', 'parent', '--json');
  await printed(run, 'DAG "grandchild" was paused');
  expect(await leeward('dags', 'unpause', 'grandchild')).toMatchObject({ status: 0 });
  await started('loose');
  await printed(run, 'loose: slow');
  write({ 'loose.go': '' });
  const { status, stdout, stderr } = await run.done;
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ dagId: 'parent', state: 'success' });
  expect(lines('grandchild.ran')).toEqual(['ran']);
  expect(stderr).toContain('loose success');
});

test("beside dev, a triggered run has its parent's options, and Ctrl-C cancels both", async () => {
  const { dev, start, started } = project({
    'app.ts': appSource(
      `dag('child').task('slow', { command: ${gated('child')} });
       dag('parent').trigger('on', { dag: 'child', wait: true });`,
      "local: { workingDirectory: '.' }",
    ),
    // If dev ever started the task, it would fail, and reach no real Docker.
    'bin/docker': '#!/bin/sh\nexit 1',
  });
  const { api } = await dev();
  const run = start('run', 'parent', '--runner', 'process');
  const pid = await started('child');
  await printed(run, 'of "child" to end');
  run.child.kill('SIGINT');
  expect((await run.done).status).toBe(1);
  expect(identify(pid)).toBeUndefined();
  expect((await api('/dags/child/runs')).items).toMatchObject([{ state: 'failed' }]);
});

const POOLED = appSource(`
  new (require('leeward').Pool)(stack, 'one', { orchestrator, slots: 1 });
  const d = dag('hog', { maxActiveTasks: 1 });
  d.map('each', [1, 2, 3], () => ({ command: ${gated('hog')}, pool: 'one' }));
  const exclusive = 'mkdir lock && sleep 0.5 && rmdir lock && echo ran >> guest.ran';
  dag('guest').map('each', [1, 2, 3], () => ({ command: ['sh', '-c', exclusive], pool: 'one' }));`);

test.each(['run', 'dev'])(
  'a run says who holds its pool, and how to free it once their %s has gone',
  async (command) => {
    const { dev, start, started, lines, write } = project({ 'app.ts': POOLED });
    const before = command === 'dev' ? await dev() : undefined;
    await before?.trigger('hog');
    const hog = before ?? start('run', 'hog');
    await started('hog');
    const guest = start('run', 'guest');
    await printed(guest, 'It waits for a slot in pool "one", held by "each[0]"');

    hog.child.kill(before ? 'SIGINT' : 'SIGKILL');
    await printed(guest, 'of "hog" was left unfinished, and nothing is moving it on. To free its slots, start this');
    expect([lines('guest.ran'), lines('hog.started').length]).toEqual([[], 1]);

    write({ 'hog.go': '' });
    const after = await dev();
    expect(await guest.done).toMatchObject({ status: 0 });
    expect(lines('guest.ran')).toHaveLength(3);
    await expect
      .poll(async () => (await after.api('/pools')).items, PATIENTLY)
      .toMatchObject([{ used: 0, waiting: [] }]);
  },
);

const ASKING = appSource(`
  const d = dag('ask');
  const form = z.object({ percent: z.number() });
  const yes = d.approval('first', { prompt: 'Ship \\x1b[2J it?', approvers: ['finance'], form });
  d.approval('second', { after: yes });
  dag('back').mapGroup('each', ['a'], (group) => { group.callback('done'); });`);

test('with no terminal it prints commands that answer, and they work with no dev', async () => {
  const { start, folder } = project({ 'other app.ts': ASKING });
  async function answer(run: ReturnType<typeof start>, verb: string, task: string) {
    const line = new RegExp(`leeward ${verb} .* '?${task}.*\\n`);
    await expect.poll(() => run.output.stderr, PATIENTLY).toMatch(line);
    const command = line.exec(run.output.stderr)?.[0].replace('JSON', `'{"percent":5}'`) ?? '';
    expect(await paste(folder, command)).toMatchObject({ status: 0 });
  }

  const run = start('run', 'ask', '--app', 'other app.ts', '--json');
  await printed(run, 'It waits for finance to approve or reject it.');
  expect(run.output.stderr).toContain('Ship \\x1b[2J it?');
  await answer(run, 'approve', 'first');
  await answer(run, 'reject', 'second');
  const { tasks } = JSON.parse((await run.done).stdout);
  expect(tasks).toMatchObject({ first: { output: { percent: 5 } }, second: { state: 'skipped' } });

  const mapped = start('run', 'back', '--app', 'other app.ts');
  await answer(mapped, 'callback', 'each.done');
  expect(await mapped.done).toMatchObject({ status: 0 });
});

test('on a terminal it asks, and asks again after an answer that does not suit', async () => {
  const run = startOnTerminal(project({ 'app.ts': ASKING }).folder, ['run', 'ask']);
  let seen = 0;
  async function reply(prompt: string, line: string) {
    await expect.poll(() => run.output.stdout.slice(seen), PATIENTLY).toContain(prompt);
    seen = run.output.stdout.length;
    run.child.stdin?.write(`${line}\n`);
  }
  await reply('Approve?', 'y');
  await reply('as JSON', '{"percent":"all"}');
  await reply('Approve?', 'yes');
  await reply('as JSON', '{"percent":7}');
  await reply('Approve?', 'n');
  const { status, stdout } = await run.done;
  expect(status, stdout).toBe(0);
  expect(stdout).toContain('The answer does not suit "first"');
  expect(stdout).toContain('first.output = {"percent":7}');
  expect(stdout).toMatch(/skipped.*second/);
});
