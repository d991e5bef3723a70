import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { findApp } from '../../lib/local/app/app';
import { type AppInputs, synthesiseWatched } from '../../lib/local/app/app-inputs';
import { build, PATIENTLY, scratch, writeFiles } from '../local/support';
import { appSource, atEndOfFile, project } from './project';

beforeAll(() => build('cli', 'library'));

describe('what an app depends on', () => {
  const { folder } = project(
    {
      'app.ts': appSource(`
        const fs = require('node:fs');
        const { TaskFunction } = require('leeward');
        require('./required.json');
        fs.readFileSync('.env');
        fs.existsSync('optional.yaml');
        fs.readdirSync('sql');
        fs.readdirSync('models', { recursive: true });
        const d = dag('one');
        for (const runner of ['docker', 'process']) {
          const image = ContainerImage.fromAsset(runner);
          const own = new Container(stack, runner, { orchestrator, image, local: { runner } });
          d.task(runner, { container: own, command: ['true'] });
        }
        d.invoke('call', { function: new TaskFunction(stack, 'Call', { orchestrator, entry: 'call.ts' }) });`),
      'call.ts': "import rates from './rates.json'; export const handler = () => rates;",
      ...Object.fromEntries(['rates.json', 'required.json', 'out.json', '.env'].map((name) => [name, '{}'])),
      ...Object.fromEntries(['sql/a.sql', 'models/a/b.sql', 'process/out.csv'].map((name) => [name, ''])),
      'docker/Dockerfile': 'FROM scratch',
      'process/Dockerfile': 'FROM scratch',
    },
    atEndOfFile(),
  );
  let inputs: AppInputs;
  beforeAll(async () => {
    // The CDK behaves differently under test.
    vi.stubEnv('NODE_ENV', undefined);
    await synthesiseWatched(findApp({}, folder), { found: (found) => (inputs = found) });
    vi.unstubAllEnvs();
  });

  test.each([
    ['app.ts', 'changes', true],
    ['cdk.context.json', 'comes', true],
    ['required.json', 'changes', true],
    ['.env', 'changes', true],
    ['optional.yaml', 'comes', true],
    ['sql/b.sql', 'comes', true],
    ['models/a/c.sql', 'comes', true],
    ['rates.json', 'changes', true],
    ['docker/src/job.py', 'changes', true],
    ['sql/a.sql', 'changes', false],
    ['out.json', 'changes', false],
    ['new.csv', 'comes', false],
    ['process/out.csv', 'changes', false],
    ['process/new.csv', 'comes', false],
  ])('when %s %s, a reload is due: %s', (name, event, isDue) => {
    expect(inputs.isAffectedBy(join(folder, name), event === 'comes')).toBe(isDue);
  });
});

test('dev reloads for what the app reads, wherever that is, and not for what a task writes', async () => {
  const elsewhere = scratch({ 'name.txt': 'first' });
  const { dev, write } = project({
    'app.ts': appSource(`
      const fs = require('node:fs');
      dag(fs.readFileSync(${JSON.stringify(join(elsewhere, 'name.txt'))}, 'utf8')).task('write', {
        command: ['sh', '-c', 'mkdir out; date > out/a.json; date > b.csv'],
      });
      if (fs.existsSync('.more')) require('./more.json');`),
  });
  const { api, trigger, reaches, dagIds, output } = await dev('--runner', 'process');
  await reaches(await trigger('first'), 'success');
  // Far longer than a reload takes to begin. One that had begun would end before the next.
  await sleep(500);
  writeFiles(elsewhere, { 'name.txt': 'second' });
  await expect.poll(dagIds, PATIENTLY).toEqual(['second']);
  await expect.poll(() => output.stdout.match(/Loaded 1 DAG/g), PATIENTLY).toHaveLength(2);

  const error = async () => (await api('/status')).definitionError;
  write({ '.more': '' });
  await expect.poll(error, PATIENTLY).toContain('more.json');
  write({ 'more.json': '{}' });
  await expect.poll(error, PATIENTLY).toBeUndefined();
});
