import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { printed, project, start, startOnTerminal } from '../cli/project';
import { build, scratch } from '../local/support';
import { run } from '../support/tools';
import { source } from './support';

beforeAll(() => build('cli', 'library'));

const app = (body: string) => `
  import { App, Duration, Stack } from 'aws-cdk-lib';
  import { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
  import { Container, Dag, Orchestrator, TaskFunction, python, pythonImage } from 'leeward';
  import * as z from 'zod';
  const stack = new Stack(new App(), 'Data');
  const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'default');
  const container = new Container(stack, 'Jobs', { orchestrator, image: pythonImage('jobs'), local: { runner: 'process' } });
  const dag = new Dag(stack, 'sales', { orchestrator, defaults: { container } });
  ${body}`;

const SALES = source(`
  import os, leeward

  def shops(): return ["north", "south" * 2000]

  def score(shop, day):
      if shop == "north":
          return {"score": leeward.context.map_index, "day": day == leeward.context.ds}
      return {"score": len(shop), "day": leeward.context.logical_date.year == 2020}

  def landed():
      if not os.path.exists("checked"):
          open("checked", "w").close()
          raise leeward.NotReady()

  def optional(): raise leeward.Skip("No sales.")

  def total(scores):
      breakpoint()
      return sum(each["score"] for each in scores)

  def boom(scores):
      return scores[0]["revenue"]`);

const FILES = { 'jobs/requirements.txt': '', 'jobs/sales.py': SALES };

test('tasks, maps, sensors and a Lambda handler run, and why gives the exception', async () => {
  const { leeward } = project({
    ...FILES,
    'handler.py': source(`
      def lambda_handler(event, context):
          return [event, context.client_context.custom["LEEWARD_TASK_ID"]]`),
    'app.ts': app(`
      const shops = dag.task('shops', { command: python('sales:shops'), output: z.array(z.string()) });
      const scores = dag.map('score', shops.output, (shop) => ({ command: python('sales:score', { shop, day: dag.run.ds }) }));
      dag.task('landed', { command: python('sales:landed'), sensor: { interval: Duration.seconds(1) } });
      dag.task('optional', { command: python('sales:optional') });
      dag.task('boom', { command: python('sales:boom', { scores: scores.output }) });
      const lambda = Lambda.fromFunctionName(stack, 'Lambda', 'own');
      const own = new TaskFunction(stack, 'Own', { orchestrator, lambda, local: { entry: 'handler.py' } });
      dag.invoke('own', { function: own, input: { a: 1 }, output: z.unknown() });`),
  });
  const { stdout, stderr } = await leeward('run', 'sales', '--date', '2020-03-04', '--runner', 'process', '--json');
  expect(stdout, stderr).not.toBe('');
  const { runId, tasks } = JSON.parse(stdout);
  expect(tasks).toMatchObject({
    score: {
      output: [
        { score: 0, day: true },
        { score: 10_000, day: true },
      ],
    },
    landed: { state: 'success' },
    optional: { state: 'skipped' },
    own: { output: [{ a: 1 }, 'own'] },
    boom: { state: 'failed' },
  });
  const why = await leeward('why', 'sales', runId, 'boom');
  expect(why.stdout).toContain("It threw KeyError: 'revenue' (sales.py, line 22, in boom)");
});

test('tasks test gives a working pdb', async () => {
  const { folder } = project({
    ...FILES,
    'app.ts': app(`
      const scores = dag.task('scores', { command: python('sales:shops') });
      dag.task('total', { command: python('sales:total', { scores: scores.output }) });`),
  });
  const args = ['tasks', 'test', 'sales', 'total', '--runner', 'process', '--value', 'scores.output=[{"score":2}]'];
  const command = startOnTerminal(folder, args);
  await printed(command, '(Pdb)');
  command.child.stdin?.write('scores.append({"score": 40})\ncontinue\n');
  expect(await command.done).toMatchObject({ status: 0, stdout: expect.stringContaining('total.output = 42') });
});

test('validate finds a missing function or a wrong argument, and runs none of the code', async () => {
  const calls = {
    fine: "'sales:score', { shop: 'a', day: dag.run.ds }",
    wrapped: "'shop.steps:wrapped', { anything: 1 }",
    open: "'shop.steps:any_names', { anything: 1 }",
    misspelt: "'sales:score', { shp: dag.run.ds, day: 1 }",
    lacking: "'sales:score', { shop: 'a' }",
    unknown: "'sales:scor'",
    nowhere: "'shop.absent:f'",
    exported: "'shop:load', { tabel: 1 }",
    broken: "'broken:f'",
    supplied: "'shop.steps:supplied'",
    retried: "'shop.steps:retried', { tabel: 1 }",
  };
  const { leeward, folder } = project({
    ...FILES,
    'jobs/broken.py': 'def f(:',
    'jobs/shop/__init__.py': 'from .steps import load',
    'jobs/shop/steps.py': source(`
      open("ran", "w")
      import not_installed
      def load(table): ...
      def any_names(**given): ...
      @not_installed.retry
      def wrapped(session): ...
      from tenacity import retry as again
      def timed(function):
          def wrapper(*args, **kwargs): return function(*args, **kwargs)
          return wrapper
      def with_session(function):
          def wrapper(*args, **kwargs): return function(*args, session=1, **kwargs)
          return wrapper
      @with_session
      def supplied(session): ...
      @timed
      @again(stop=3)
      def retried(table): ...`),
    'app.ts': app(
      Object.entries(calls)
        .map(([id, call]) => `dag.task('${id}', { command: python(${call}) });`)
        .join('\n'),
    ),
  });
  const { status, stderr } = await leeward('validate');
  expect(status).toBe(2);
  expect(stderr.trim().split('\n')).toEqual([
    expect.stringMatching(
      /"misspelt": score\(\), at line 5 of .*sales\.py, has no argument shp\. Choose from: shop, day/,
    ),
    expect.stringMatching(/"lacking": .* needs the argument day/),
    expect.stringMatching(/"unknown": .*sales\.py has no function scor\. Choose from: shops, score/),
    expect.stringMatching(/"nowhere": there is no module shop\.absent/),
    expect.stringMatching(/"exported": load\(\), at line 3 of .*steps\.py, has no argument tabel/),
    expect.stringMatching(/"broken": Python 3\.\d+ cannot read line 1 of .*broken\.py/),
    expect.stringMatching(/"retried": retried\(\), .* has no argument tabel/),
  ]);
  expect(existsSync(join(folder, 'jobs/ran'))).toBe(false);
});

test('init --python makes a project that validates and runs, with the Python modules in its copy of Leeward', async () => {
  const made = scratch();
  expect(await start(made, ['init', '--python']).done).toMatchObject({ status: 0 });
  const packed = await run('sh', ['-c', 'tar -tzf "$0"/vendor/*.tgz', made]);
  expect(packed).toContain('package/python/leeward_launcher/__main__.py');
  expect(packed).toContain('package/python/leeward/py.typed');
  const paths = ['app.ts', 'dags/hello.ts', 'dags/hello.test.ts', 'jobs/greetings.py', 'jobs/requirements.txt'];
  const { leeward } = project(Object.fromEntries(paths.map((path) => [path, readFileSync(join(made, path), 'utf8')])));
  expect(await leeward('validate')).toMatchObject({ status: 0, stderr: '' });
  const { stdout } = await leeward('run', 'hello', '--runner', 'process', '--json');
  expect(JSON.parse(stdout)).toMatchObject({ state: 'success', tasks: { count: { output: { letters: 5 } } } });
});
