import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { Container, Dag, Orchestrator, python, pythonImage, variable } from 'leeward';
import { DagTest } from 'leeward/testing';
import { beforeAll, expect, test } from 'vitest';
import * as z from 'zod';
import { build, scratch } from '../local/support';
import { newDag } from '../support/dags';
import { engineTest } from '../support/engine-test';

beforeAll(() => build('agent'));

test('DagTest shows the arguments, and stubs a result, an exception, a wait or an exit', async () => {
  const dag = newDag();
  const count = dag.task('count', { command: python('sales:count'), output: z.string(), retries: 2 });
  dag.task('landed', { command: python('sales:landed'), sensor: { interval: Duration.minutes(1) } });
  dag.task('report', { command: python('sales:report', { text: count.output, day: dag.run.ds }) });
  const text = 'x'.repeat(300_000);
  const tested = new DagTest(dag)
    .stub('count', [{ throws: 'No.' }, { exitCode: 3 }, { output: text }])
    .stub('landed', [{ notReady: true }, {}]);
  expect((await tested.run({ logicalDate: '2029-05-06' })).state).toBe('success');
  expect(
    tested.launches
      .map(({ task }) => task)
      .sort()
      .join(),
  ).toBe('count,count,count,landed,landed,report');
  expect(tested.launches.at(-1)).toMatchObject({ python: 'sales:report', input: { text, day: '2029-05-06' } });
});

test('an attempt shows its call, and its exception reaches the event', async () => {
  const dag = newDag();
  dag.task('score', { command: python('sales:score', { shop: variable('shop') }) });
  const tested = engineTest(dag, { variables: { shop: 'north' } });
  const { id } = await tested.stub('score', { throws: 'No.' }).start();
  await tested.advance(Duration.minutes(1));
  const [attempt] = (await tested.runtime.attempts(id, 'score', { limit: 1 })).items;
  expect(attempt?.container?.python).toEqual({ function: 'sales:score', arguments: { shop: 'north' } });
  expect(tested.events.map(({ detail }) => detail)).toContainEqual(
    expect.objectContaining({ instance: 'score', message: 'It threw Error: No.' }),
  );
});

test.each([
  [() => python('sales.score'), /a module, a colon and a function/],
  [() => python('jobs/sales.py:score'), /a module, a colon and a function/],
  [() => python('sales:score', ['north'] as never), /an object of keyword arguments/],
  [() => pythonImage(scratch()), /has no requirements\.txt or pyproject\.toml/],
  [() => pythonImage(scratch({ 'requirements.txt': '' }), { version: '3.8' }), /Python 3\.9 or later/],
  [() => pythonImage(scratch({ 'pyproject.toml': '', 'poetry.lock': '' })), /Export them to requirements\.txt/],
])('a wrong definition is refused: %#', (define, message) => {
  expect(define).toThrow(message);
});

/** The build context that a deploy would publish. */
function contextOf(files: Record<string, string>) {
  const [folder, outdir] = [scratch(files), scratch()];
  const app = new App({ outdir });
  const stack = new Stack(app, 'Data');
  const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'default');
  const container = new Container(stack, 'Jobs', { orchestrator, image: pythonImage(folder) });
  new Dag(stack, 'sales', { orchestrator }).task('score', { container, command: python('sales:score') });
  app.synth();
  const { dockerImages } = JSON.parse(readFileSync(join(outdir, 'Data.assets.json'), 'utf8'));
  const contexts = Object.values<{ source: { directory: string } }>(dockerImages).map(({ source }) =>
    join(outdir, source.directory),
  );
  const context = contexts.find((each) => readdirSync(each).includes('sales.py')) ?? '';
  expect(readdirSync(folder)).not.toContain('Dockerfile');
  return { names: readdirSync(context).sort(), dockerfile: readFileSync(join(context, 'Dockerfile'), 'utf8') };
}

test('pythonImage publishes the code and a Dockerfile, and leaves out what is private or ignored', () => {
  const { names, dockerfile } = contextOf({
    'sales.py': '',
    'requirements.txt': 'pandas==3.1.2\n',
    '.python-version': '3.12\n',
    '.dockerignore': 'data\n',
    '.env': 'TOKEN=1',
    '.venv/bin/python': '',
    'data/big.csv': '',
  });
  expect(names).toEqual(['.dockerignore', '.python-version', 'Dockerfile', 'requirements.txt', 'sales.py']);
  expect(dockerfile).toMatch(/python:3\.12-slim\n.*COPY requirements\.txt \.\nRUN pip install .*\nCOPY \. \.\n$/s);
});

test('pythonImage leaves out what is private, whatever .dockerignore lets back in', () => {
  const files = {
    'sales.py': '',
    'requirements.txt': '',
    '.env': 'TOKEN=1',
    '.dockerignore': '*\n!*.py\n!*.txt\n!.e*\n',
  };
  expect(contextOf(files).names).not.toContain('.env');
});

test.each([
  [{ 'requirements.txt': '-r base.txt' }, /--requirement requirements.txt/],
  // Only uv takes each package from the index that the project names for it.
  [{ 'pyproject.toml': '[project]' }, /&& uv pip install [^&]*--requirement pyproject.toml\n/],
  [{ 'pyproject.toml': '[build-system]' }, /&& uv pip install [^&]*--editable \.\n/],
  [{ 'pyproject.toml': '[project]', 'uv.lock': '' }, /--locked .*&& uv pip install [^&]*--requirement pylock.toml\n/],
])('pythonImage copies the whole folder before it installs %j', (files, command) => {
  const [, after] = contextOf({ 'sales.py': '', ...files }).dockerfile.split('COPY . .\nRUN ');
  expect(after).toMatch(command);
});
