import { Duration } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, type Dag, file } from 'leeward';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { createApp } from '../../lib/api/app';
import { createClient } from '../../lib/client';
import { FactLoader } from '../../lib/runtime/core/fact-loader';
import { Items } from '../../lib/runtime/core/items';
import { LIMITS } from '../../lib/spec/limits';
import { everyRunner } from '../../lib/testing/stub-runner';
import { ORIGIN, TOKEN } from '../api/installation';
import { newDag, workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';

function warmDag(): Dag {
  const { stack, orchestrator, dag } = workshop();
  const container = new Container(stack, 'Warm', {
    orchestrator,
    image: ContainerImage.fromRegistry('tools'),
    warm: true,
  });
  return dag('demo', { defaults: { container } });
}

const textOf = (bytes: number) => 'x'.repeat(bytes - 2);
const KEYS = Array.from({ length: 60 }, (_, n) => `${n}/${textOf(5000)}`);
const outputsIn = ({ texts }: { texts: Map<string, string> }) =>
  [...texts.keys()].filter((key) => /^outputs\//.test(key));

test.each([
  ['with an agent', warmDag, LIMITS.agentOutputBytes],
  ['without one', newDag, LIMITS.outputBytes],
])('a task %s outputs up to its limit, and no more', async (_, makeDag, limit) => {
  const dag = makeDag();
  const [fits, over] = [
    dag.task('fits', { command: ['run'], output: z.string() }),
    dag.task('over', { command: ['run'], output: z.string() }),
  ];
  const subject = engineTest(dag).stub(fits, { output: textOf(limit) });
  const { tasks } = await subject.stub(over, { output: textOf(limit + 1) }).run();
  expect(tasks.fits?.output === textOf(limit)).toBe(true);
  expect(tasks.over?.error).toContain(`over the limit of ${limit} bytes`);
});

test('a large output is mapped over, handed on by a group, and collected into a file', async () => {
  const dag = warmDag();
  const listing = dag.group(
    'listing',
    (group) => group.task('list', { command: ['run'], output: z.array(z.string()) }).output,
  );
  const copy = dag.map('copy', listing.output, (key) => ({ command: [key], output: z.string() }));
  dag.task('report', { command: [file(listing.output), file(copy.output)] });
  const copied = (key = '') => (key.startsWith('7/') ? textOf(300_000) : key);
  const subject = engineTest(dag)
    .stub('listing.list', { output: KEYS })
    .stub(copy, ({ command }) => ({ output: copied(command[0]) }));
  const get = vi.spyOn(subject.blobs, 'get');

  const { state, launches } = await subject.run();
  expect(state).toBe('success');
  const files = Object.values(launches.at(-1)?.files ?? {});
  expect(files.map((text) => JSON.parse(text))).toEqual([KEYS, KEYS.map(copied)]);
  expect(get.mock.calls.flat().sort()).toEqual(outputsIn(subject.blobs).sort());
  expect(get).toHaveBeenCalledTimes(2);
});

test('a map runs over 10,000 keys that come to nearly 4 MiB', async () => {
  const keys = Array.from({ length: LIMITS.mapItems }, (_, n) => `${n}/${textOf(400)}`);
  const dag = warmDag();
  const list = dag.task('list', { command: ['run'], output: z.array(z.string()) });
  dag.map('copy', list.output, (key) => ({ command: [key] }));
  const { state, launches } = await engineTest(dag).stub(list, { output: keys }).run();
  expect(state).toBe('success');
  expect(launches.slice(1).map(({ command }) => command[0])).toEqual(keys);
});

test('items that start together in a new process share one read of their list', async () => {
  const dag = warmDag();
  const list = dag.task('list', { command: ['run'], output: z.array(z.string()) });
  const subject = engineTest(dag).stub(list, { output: KEYS });
  await subject.run();
  const [key = ''] = outputsIn(subject.blobs);
  const get = vi.spyOn(subject.blobs, 'get');
  const loader = new FactLoader({ ...subject, runners: everyRunner(subject.runner) }, new Items(subject));
  const read = await Promise.all(KEYS.map(() => loader.withFacts((fact) => fact('largeOutput', key).value)));
  expect(read.at(-1)).toEqual(KEYS);
  expect(get).toHaveBeenCalledOnce();
});

test('outputs that are too large together are refused before any is read', async () => {
  const dag = warmDag();
  const parts = dag.map('parts', [1, 2, 3, 4, 5, 6, 7, 8, 9], () => ({ command: ['run'], output: z.string() }));
  dag.task('report', { command: [file(parts.output)] });
  const subject = engineTest(dag).stub(parts, { output: textOf(LIMITS.agentOutputBytes) });
  const get = vi.spyOn(subject.blobs, 'get');
  const { id } = await subject.start();
  await subject.advance(Duration.minutes(1));
  expect((await subject.runtime.run(id)).error).toContain('come to more than 32 MiB together');
  expect(get).not.toHaveBeenCalled();
});

test('the large outputs of every try are deleted with their run', async () => {
  const dag = warmDag();
  const list = dag.task('list', { command: ['run'], output: z.array(z.string()) });
  const subject = engineTest(dag, { historyRetention: Duration.days(1) }).stub(list, { output: KEYS });
  const run = await subject.start();
  await run.finish();
  await run.clear('all');
  await run.finish();
  expect(outputsIn(subject.blobs)).toHaveLength(2);
  await subject.advance(Duration.days(3));
  expect(await subject.runs()).toEqual([]);
  expect(outputsIn(subject.blobs)).toEqual([]);
});

test('the API leaves a large output out of lists, and gives it by itself', async () => {
  const dag = warmDag();
  const parts = dag.map('parts', [1, 2], () => ({ command: ['run'], output: z.string() }));
  const whole = dag.map('whole', [1, 2], () => ({ command: ['run'], output: z.string() }));
  const large = textOf(LIMITS.agentOutputBytes * 0.6);
  const subject = engineTest(dag).stub(parts, { output: 'small' }).stub('parts[1]', { output: large });
  const { runId } = await subject.stub(whole, { output: large }).run();
  const run = { dagId: dag.id, runId };
  const app = createApp({
    runtime: subject.runtime,
    signIn: { kind: 'token', token: TOKEN, user: 'ada' },
    consoleDirectory: import.meta.dirname,
  });
  const client = createClient({ origin: ORIGIN, token: TOKEN, fetch: app.fetch });

  expect((await client.result(run)).tasks).toMatchObject({
    parts: { output: null, outputLeftOut: true },
    'parts[0]': { output: 'small' },
    'parts[1]': { output: null, outputLeftOut: true },
  });
  const [attempt] = (await client.attempts(run, 'parts[1]')).items;
  expect([attempt?.output, attempt?.outputLeftOut]).toEqual([undefined, true]);
  expect(await client.output(run, 'parts[1]', { tryNumber: 1 })).toEqual({ output: large });
  expect(await client.output(run, 'parts')).toEqual({ output: ['small', large] });
  await expect(client.output(run, 'whole')).rejects.toThrow('is over 4 MiB');
  await expect(client.output(run, 'parts[1]', { tryNumber: 2 })).rejects.toThrow('has no try 2');
});
