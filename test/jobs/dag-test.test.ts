import { Duration } from 'aws-cdk-lib';
import { athenaQuery, glueJob, Pool, stateMachine, variable } from 'leeward';
import { DagTest } from 'leeward/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { newDag, workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';

const HOUR = Duration.hours(1);

test('a job is given its references, starts no container, and hands on its output', async () => {
  const dag = newDag();
  const etl = dag.job('etl', glueJob('orders', { arguments: { '--day': dag.run.ds } }));
  const flow = dag.job('flow', stateMachine('tidy', { output: z.object({ rows: z.number() }) }), { after: etl });
  dag.task('publish', { command: ['publish', flow.output.rows] });
  const subject = new DagTest(dag).stub(flow, { output: { rows: 7 }, takes: Duration.minutes(10) });
  expect((await subject.run()).state).toBe('success');
  expect(subject.launches.map(({ task, input, command }) => [task, input ?? command])).toEqual([
    ['etl', { job: 'orders', arguments: { '--day': '2030-01-01' } }],
    ['flow', expect.objectContaining({ hasOutput: true })],
    ['publish', ['publish', '7']],
  ]);
});

test("a retry starts the job again, and each attempt keeps its own job's id and reason", async () => {
  const dag = newDag();
  dag.job('etl', glueJob('orders'), { retries: 2 });
  const subject = engineTest(dag);
  subject.stub('etl', [{ fails: 'FAILED: No such table' }, { fails: 'ERROR: Out of memory' }]);
  const run = await subject.start();
  expect((await run.finish()).tasks.etl).toMatchObject({ state: 'failed', tries: 3 });
  const { items } = await subject.runtime.attempts(run.id, 'etl', {});
  expect(items.map(({ job, message }) => [job?.id, job?.reason, message])).toEqual([
    ['job-3', 'ERROR: Out of memory', 'Its job failed. ERROR: Out of memory.'],
    ['job-2', 'ERROR: Out of memory', 'Its job failed. ERROR: Out of memory.'],
    ['job-1', 'FAILED: No such table', 'Its job failed. FAILED: No such table.'],
  ]);
  expect(items[0]?.function).toBeUndefined();
  expect((await run.why('etl')).message).toMatch(/Out of memory\. Its job is job-3: https:\S+$/);
});

test.each(['cancel', 'clear', 'timeout'])('%s stops the job, which keeps its slot until it has ended', async (how) => {
  const shop = workshop();
  const pool = new Pool(shop.stack, 'cluster', { orchestrator: shop.orchestrator, slots: 1 });
  const [dag, other] = [shop.dag('first'), shop.dag('second')];
  dag.job('etl', glueJob('orders'), { pool, timeout: how === 'timeout' ? Duration.minutes(3) : undefined });
  other.task('next', { command: ['true'], pool });
  const subject = new DagTest(dag, { others: [other] }).stub('etl', [{ takes: HOUR }, {}]);
  const run = await subject.start();
  await subject.start({ dag: 'second' });
  await subject.advance(Duration.minutes(2));
  expect((await run.why('etl')).message).toBe('It is running. Its job is job-1: https://jobs.invalid/job-1');
  if (how === 'cancel') await run.cancel();
  if (how === 'clear') await run.clear(['etl']);
  await subject.advance(Duration.minutes(2));
  const [job, next] = subject.launches;
  expect([job?.stopped, next?.task]).toEqual([true, 'next']);
  expect(Number(next?.startedAt)).toBeGreaterThanOrEqual(Number(job?.endedAt));
  const { etl } = (await run.finish()).tasks;
  expect(etl?.state).toBe(how === 'clear' ? 'success' : 'failed');
  if (how === 'timeout') expect(etl?.error).toBe('It passed its timeout of 3 minutes and was stopped.');
});

test('a job that ends within its timeout succeeds, though no check came in between', async () => {
  const dag = newDag();
  dag.job('etl', glueJob('orders'), { timeout: Duration.seconds(600) });
  expect((await new DagTest(dag).stub('etl', { takes: Duration.seconds(599) }).run()).state).toBe('success');
});

test('mapped jobs read their items and the variables', async () => {
  const dag = newDag();
  const sql = 'SELECT ?, ?';
  dag.mapJob('count', ['a', 'b'], (shop) => athenaQuery('primary', { sql, parameters: [shop, variable<number>('n')] }));
  const subject = new DagTest(dag, { variables: { n: 4 } });
  expect((await subject.run()).state).toBe('success');
  expect(subject.launches.map(({ input }) => input)).toEqual(
    expect.arrayContaining(['a', 'b'].map((shop) => ({ sql, workGroup: 'primary', parameters: [shop, 4] }))),
  );
});

test('waitForObject is a sensor with no output to stub', async () => {
  const dag = newDag();
  dag.waitForObject('landed', { bucket: 'in', key: `${dag.run.ds}/_SUCCESS`, interval: Duration.minutes(1) });
  expect((await new DagTest(dag).run()).state).toBe('success');
  const subject = new DagTest(dag).stub('landed', [{ notReady: true }, { notReady: true }, {}]);
  expect((await subject.run()).tasks.landed).toMatchObject({ state: 'success', tries: 3 });
  expect(subject.launches[0]?.input).toEqual({ bucket: 'in', key: '2030-01-01/_SUCCESS' });
});

test('waitForObject holds no slot between its checks', async () => {
  const dag = newDag({ maxActiveTasks: 1 });
  const ids = ['a', 'b', 'c'];
  for (const id of ids) dag.waitForObject(id, { bucket: 'in', key: id, interval: Duration.minutes(10) });
  const subject = new DagTest(dag, { maxActiveFunctions: 1 });
  for (const id of ids) subject.stub(id, { notReady: true });
  await subject.start();
  await subject.advance(Duration.minutes(1));
  expect(subject.launches.map(({ task }) => task)).toEqual(ids);
});

test('a stub that does not suit a job says what does', async () => {
  const dag = newDag();
  dag.job('etl', glueJob('orders'));
  await expect(new DagTest(dag).stub('etl', { exitCode: 1 }).run()).rejects.toThrow(/is a job.*\{ fails: '...' \}/);
});
