import { execFileSync } from 'node:child_process';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { identify, signal } from '../../lib/agent/process/processes';
import { build, PATIENTLY } from '../local/support';
import { appSource, printed, project } from './project';

beforeAll(() => build('cli', 'library'));

const APP = appSource(`
  const d = dag('load');
  const script = 'echo $PPID > a.started; until [ -e a.go ]; do sleep 0.02; done; echo "$LEEWARD_OUTPUT" 7';
  const a = d.task('a', { command: ['sh', '-c', script], output: z.number() });
  d.task('b', { command: ['sh', '-c', 'echo $0 >> b.got', a.output] });`);

/** A run whose first task succeeds just after the disk has filled. A limit on file size stands in for the disk. */
async function runOutOfRoom() {
  const app = project({ 'app.ts': APP });
  const run = app.start('run', 'load', '--runner', 'process');
  const supervisor = await app.started('a');
  const id = identify(supervisor);
  onTestFinished(() => void (identify(supervisor) === id && signal(supervisor, 'SIGKILL')));
  const limit = (pid: number | undefined, bytes: string) =>
    execFileSync('prlimit', [`--pid=${pid}`, `--fsize=${bytes}:`]);
  await printed(run, 'running');
  for (const pid of [supervisor, run.child.pid]) limit(pid, '1');
  app.write({ 'a.go': '' });
  await printed(run, 'The disk is full');
  return { ...app, run, supervisor, free: (pid?: number) => limit(pid, 'unlimited') };
}

test('a run says that the disk is full, and succeeds once it has room', async () => {
  const { run, supervisor, free, lines } = await runOutOfRoom();
  free(run.child.pid);
  free(supervisor);
  const { status, stderr } = await run.done;
  expect([status, lines('b.got')], stderr).toEqual([0, ['7']]);
  expect(stderr.match(/The disk is full|error/g)).toEqual(['The disk is full']);
});

test('a run gives up on a disk that stays full, and dev later has the result of its task', async () => {
  const { run, supervisor, free, lines, dev } = await runOutOfRoom();
  const { status, stderr } = await run.done;
  expect(status, stderr).toBe(1);
  expect(stderr).toMatch(/has been full for 30 seconds.*leeward dev/);
  free(supervisor);
  await expect.poll(() => identify(supervisor), PATIENTLY).toBeUndefined();
  await dev('--runner', 'process');
  await expect.poll(() => lines('b.got'), PATIENTLY).toEqual(['7']);
});
