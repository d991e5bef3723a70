import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { listen } from '../aws/support/listen';
import { appSource, project, start } from '../cli/project';
import { build, PATIENTLY } from '../local/support';

beforeAll(() => build('cli', 'library', 'jobs'));

const app = () =>
  project({
    'who.ts': `export const handler = (_: unknown, { ds, intervalEnd }) => ({ ds, intervalEnd, db: process.env.AIRFLOW_CONN_DB?.length ?? 0 });`,
    'app.ts': appSource(`
      import { glueJob, TaskFunction } from 'leeward';
      const entry = ${JSON.stringify(join(__dirname, 'fixtures/export.ts'))};
      const exporter = new TaskFunction(stack, 'Exporter', { orchestrator, entry });
      const own = dag('own');
      own.job('export', { function: exporter, input: { folder: process.cwd(), day: own.run.ds } });
      own.invoke('when', { function: new TaskFunction(stack, 'When', { orchestrator, entry: 'who.ts' }) });
      const aws = dag('aws');
      aws.job('etl', glueJob('orders', { arguments: { '--day': aws.run.ds } }));
      aws.invoke('who', { function: new TaskFunction(stack, 'Who', { orchestrator, entry: 'who.ts', connections: ['db'] }) });`),
  });

test('leeward run follows a job of your own, shows it, and cancels it at Ctrl-C', async () => {
  const { folder, leeward, start, write } = app();
  const marked = (suffix: string) => readdirSync(folder).filter((file) => file.endsWith(suffix));
  const interrupted = start('run', 'own', '--runner', 'process');
  await expect.poll(() => marked('.started'), PATIENTLY).toHaveLength(1);
  interrupted.child.kill('SIGINT');
  await interrupted.done;
  expect(marked('.cancelled')).toHaveLength(1);

  write({ done: '' });
  const { status, stdout, stderr } = await leeward(
    'run',
    'own',
    '--runner',
    'process',
    '--date',
    '2030-01-02',
    '--json',
  );
  expect(status, stderr).toBe(0);
  const { runId, tasks } = JSON.parse(stdout);
  expect(tasks.export.output).toEqual({ rows: 3, day: '2030-01-02' });
  const shown = await Promise.all(
    [['tasks', 'attempts'], ['why'], ['logs']].map(
      async (command) => (await leeward(...command, 'own', runId, 'export')).stdout,
    ),
  );
  expect(shown).toEqual([
    expect.stringMatching(/ ([\da-f]{32}) +Its job succeeded\. See https:\/\/exports\.example\.com\/\1/),
    expect.stringMatching(/Its job is ([\da-f]{32}): https:\/\/exports\.example\.com\/\1/),
    expect.stringContaining('Exporting 2030-01-02 for 2030-01-02'),
  ]);
});

test('a job that Leeward ships calls AWS only with --profile, and a function gets its connection and dates', async () => {
  const requests: unknown[] = [];
  const glue = createServer(async (request, response) => {
    requests.push(await json(request));
    response.end(JSON.stringify({ JobRunId: 'jr_1', JobRun: { JobRunState: 'SUCCEEDED' } }));
  });
  onTestFinished(() => void glue.close());
  const endpoint = `http://127.0.0.1:${await listen(glue)}`;
  const { folder, write } = app();
  write({
    config: `[profile lab]\nregion=us-east-1\nendpoint_url=${endpoint}\naws_access_key_id=a\naws_secret_access_key=b\n`,
  });
  const setting = start(folder, ['connections', 'set', 'db']);
  setting.child.stdin?.end('postgres://u:secret@host/db');
  await once(setting.child, 'close');
  const run = async (...more: string[]) => {
    const command = start(folder, ['run', 'aws', '--runner', 'process', '--date', '2030-01-02', '--json', ...more], {
      AWS_CONFIG_FILE: join(folder, 'config'),
    });
    return JSON.parse((await command.done).stdout).tasks;
  };

  expect(await run()).toMatchObject({
    etl: { state: 'failed', tries: 1, error: expect.stringContaining('only when it is given --profile NAME') },
    who: { output: { ds: '2030-01-02', intervalEnd: '2030-01-02T00:00:00.000Z', db: 27 } },
  });
  expect(requests).toEqual([]);
  expect((await run('--profile', 'lab')).etl).toMatchObject({ state: 'success', output: { id: 'jr_1' } });
  expect(requests).toMatchObject([{ JobName: 'orders', Arguments: { '--day': '2030-01-02' } }, { RunId: 'jr_1' }]);
});

test("leeward tasks test gives a function the run's dates that it is told, and refuses a job", async () => {
  const { leeward } = app();
  const job = await leeward('tasks', 'test', 'own', 'export', '--runner', 'process');
  expect([job.status === 0, job.stderr]).toEqual([false, expect.stringContaining('"export" is a job')]);
  const end = '2030-02-01T00:00:00Z';
  const { stdout } = await leeward(
    'tasks',
    'test',
    'own',
    'when',
    '--runner',
    'process',
    '--json',
    '--value',
    `run.intervalEnd=${end}`,
  );
  expect(JSON.parse(stdout).output).toMatchObject({ intervalEnd: end });
});
