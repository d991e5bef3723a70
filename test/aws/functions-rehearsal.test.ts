import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { CreateJobCommand, GetJobRunsCommand, GlueClient } from '@aws-sdk/client-glue';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { type Client, createClient, type RunId, type RunResult } from '../../lib/client';
import { build } from '../support/build';
import { Rehearsal } from './rehearsal/rehearsal';

let aws: Rehearsal;
let api: Client;

const logOf = async ({ dagId, runId }: RunId, instance: string, tryNumber = 1) =>
  (await api.log({ dagId, runId, instance, tryNumber })).lines.map(({ text }) => text);
const invocations = (type: string) =>
  aws.gateway.calls.filter(({ action, input }) => action === 'lambda:InvokeFunction' && input.InvocationType === type);

async function ended(run: RunId): Promise<RunResult> {
  const result = await vi.waitFor(
    async () => {
      const result = await api.result(run);
      expect(['queued', 'running'], JSON.stringify(result)).not.toContain(result.state);
      return result;
    },
    { timeout: 90_000, interval: 300 },
  );
  await aws.quiet();
  return result;
}

beforeAll(async () => {
  build('jobs');
  aws = await Rehearsal.open();
  await aws.deploy();
  await aws.deploy(join(__dirname, 'apps/functions.ts'));
  api = createClient({ origin: 'https://console.invalid', ...(await aws.signIn('default', ['Admin'])) });
}, 900_000);

afterEach(() => {
  expect(aws.troubles).toEqual([]);
  expect(aws.lambdas.lines.filter((line) => /"level":"(warn|error)"/.test(line))).toEqual([]);
});

afterAll(() => aws?.close());

test('the example runs on published versions, with no container and no read of a log', async () => {
  const run = await api.trigger('late_parcels', { logicalDate: '2025-05-04' });
  const { state, tasks } = await ended(run);
  expect(state).toBe('success');
  expect(tasks['track[0]']?.state).toBe('skipped');
  const [courier, freight] = (tasks.track?.output ?? []) as { late: number }[];
  expect(tasks.rank?.output).toMatchObject({ late: Number(courier?.late) + Number(freight?.late) });
  expect(aws.gateway.calls.filter(({ action }) => /^(ecs:\w+Task|logs:Get)/.test(action))).toEqual([]);
  expect(invocations('RequestResponse').map(({ input }) => input.FunctionName)).toEqual(
    Array(4).fill(expect.stringMatching(/:function:leeward_default_(Track|Rank)-\w+:1$/)),
  );
  expect(await logOf(run, 'track[1]')).toEqual([`courier was late with ${courier?.late} of 32 parcels on 2025-05-04`]);
});

test('a launch that Lambda delivers again calls nothing', async () => {
  const before = invocations('RequestResponse').length;
  for (const { input } of invocations('Event'))
    await aws.moto.invoke(String(input.FunctionName), JSON.parse(String(input.Payload)));
  expect(invocations('Event')).not.toEqual([]);
  expect(invocations('RequestResponse')).toHaveLength(before);
});

test('a large input arrives byte for byte', async () => {
  const text = `"\\ $HOME {{ ds }} \0 🐈 `.repeat(4000);
  const { tasks } = await ended(await api.trigger('digest', { params: { text } }));
  expect(tasks.digest?.output).toBe(createHash('sha256').update(text).digest('hex'));
});

test('an error is retried, with a log for each try, and a timeout ends the call', async () => {
  const run = await api.trigger('failing', {});
  const { tasks } = await ended(run);
  expect(tasks.read).toMatchObject({ state: 'failed', tries: 2, error: expect.stringContaining('It threw NoSuchKey') });
  expect(tasks.hang).toMatchObject({ state: 'failed', error: expect.stringContaining('passed its timeout') });
  const log = await logOf(run, 'read', 2);
  expect(log.filter((line) => line.startsWith('try '))).toEqual(['try 2 of read']);
  expect(log.join('\n')).toContain('NoSuchKey');
  expect(await logOf(run, 'hang')).toContain('try 1 of hang');
});

test("a user's own function gets its input as the event, and can skip", async () => {
  const run = await api.trigger('greet', { logicalDate: '2025-05-05' });
  const { tasks } = await ended(run);
  expect(tasks.greet?.output).toEqual([{ greeting: 'hello Ada', day: '2025-05-05' }]);
  expect(tasks['greet[1]']?.state).toBe('skipped');
  expect(await logOf(run, 'greet[0]')).toContain('greeting Ada');
});

test('an object is waited for, a Glue job runs once, and a function reads its connection', async () => {
  const [glue, s3] = [new GlueClient({ endpoint: aws.moto.url }), new S3Client({ endpoint: aws.moto.url })];
  await glue.send(new CreateJobCommand({ Name: 'orders', Role: 'glue', Command: { Name: 'glueetl' } }));
  await s3.send(new CreateBucketCommand({ Bucket: 'landing' }));
  await api.setConnection('db', { value: 'postgres://user:secret@warehouse/shop' });
  const run = await api.trigger('nightly_job', { logicalDate: '2025-05-06' });
  await expect.poll(async () => (await api.result(run)).tasks.landed?.tries).toBeGreaterThan(1);
  await s3.send(new PutObjectCommand({ Bucket: 'landing', Key: '2025-05-06', Body: 'x' }));
  const { state, tasks } = await ended(run);
  expect([state, tasks.connect?.output], JSON.stringify(tasks)).toEqual(['success', 'warehouse']);
  const { JobRuns = [] } = await glue.send(new GetJobRunsCommand({ JobName: 'orders' }));
  expect(JobRuns).toMatchObject([{ Arguments: { '--day': '2025-05-06' } }]);
  const id = JobRuns[0]?.Id ?? '';
  expect((await api.attempts(run, 'etl')).items).toMatchObject([{ job: { id, link: expect.stringContaining(id) } }]);
});

test("every call for a function task was allowed, and none of Leeward's would be to a task's role", async () => {
  const needs = await aws.needs();
  const own = needs.filter(
    ({ principal, action }) =>
      /Invoker|Step|Connected|leeward(glue|s3object)/.test(principal) || /^(lambda|logs):/.test(action),
  );
  expect(await aws.policies.denied(own)).toEqual([]);
  expect(own.map(({ action }) => action)).toEqual(
    expect.arrayContaining(['glue:StartJobRun', 'glue:GetJobRun', 's3:ListBucket', 'secretsmanager:GetSecretValue']),
  );

  const task = needs.find(({ resource }) => resource.endsWith('/absent'))?.principal ?? '';
  expect(task).toMatch(/StepRole/);
  const others = needs.filter(({ principal }) => principal !== task && principal.startsWith('arn:'));
  const kinds = new Map(others.map((need) => [need.action + need.resource.replace(/[\da-f]{32,}/g, ''), need]));
  const tries = [...kinds.values()].map((need) => ({ ...need, principal: task }));
  expect(tries.map(({ action }) => action)).toEqual(
    expect.arrayContaining(['dynamodb:Query', 'sqs:SendMessage', 'lambda:InvokeFunction', 'logs:PutLogEvents']),
  );
  expect(await aws.policies.denied(tries)).toEqual(tries);
});

test("the scheduler may call the invoker, and not a task's function", async () => {
  const calls = (await aws.needs()).filter(({ action }) => action === 'lambda:InvokeFunction');
  const { principal = '' } = calls.find(({ resource }) => resource.endsWith('-invoker')) ?? {};
  const tries = calls.filter((need) => need.principal !== principal).map((need) => ({ ...need, principal }));
  expect(principal).toMatch(/Scheduler/);
  expect(new Set(await aws.policies.denied(tries)).size).toBe(new Set(tries.map(({ resource }) => resource)).size);
});
