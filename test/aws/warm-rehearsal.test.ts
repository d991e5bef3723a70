import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { pack, unpack } from '../../lib/agent/packing';
import type { Client, RunId } from '../../lib/client';
import type { AgentEvent, AgentResult, QuestionCall, WorkCall } from '../../lib/engine/fleet/protocol';
import { observing, PATIENCE, sha256, statesOf } from './rehearsal/observing';
import { Rehearsal } from './rehearsal/rehearsal';

const TOKEN = `é ${randomUUID()}\n`;
const AGENT_API = 'leeward-default-agent-api';

let aws: Rehearsal;
let api: Client;
const { clientOf, ended, logOf, takeComplaints } = observing(
  () => aws,
  () => api,
);

/** Starts a run. `containers` are the ECS tasks that have been launched since. */
async function start(dagId: string) {
  const before = aws.ecs.tasks.size;
  const run: RunId = { dagId, runId: (await api.trigger(dagId)).runId };
  return { run, containers: () => [...aws.ecs.tasks.values()].slice(before) };
}

const logBecomes = (run: RunId, instance: string, lines: unknown[]) =>
  expect.poll(() => logOf(run, instance).catch(() => []), PATIENCE).toEqual(lines);

beforeAll(async () => {
  aws = await Rehearsal.open();
  aws.images.named.set('tools', { directory: aws.scratch, environment: { NODE_OPTIONS: '--max-old-space-size=256' } });
  const secrets = new SecretsManagerClient({ endpoint: aws.moto.url });
  await secrets.send(new CreateSecretCommand({ Name: 'customers/acme', SecretString: TOKEN }));
  await aws.deploy(join(__dirname, 'apps/warm.ts'));
  api = await clientOf('default');
}, 900_000);

afterEach(async () => {
  // Their idle timeout is a minute, so these stop because their run has no more use for them.
  const running = () => [...aws.ecs.tasks.values()].filter(({ lastStatus }) => lastStatus !== 'STOPPED');
  await expect.poll(running, { timeout: 30_000 }).toEqual([]);
  expect(aws.troubles).toEqual([]);
  expect(takeComplaints()).toEqual([]);
});

afterAll(() => aws?.close());

test('a chain runs in one container, passes outputs on in files, and reads no log for them', async () => {
  const { run, containers } = await start('chain');
  const { state, tasks } = await ended(run);
  const [agent] = (tasks.step_1?.output ?? []) as number[];
  expect([state, tasks.step_4?.output]).toEqual(['success', [agent, agent, agent, agent]]);
  expect(containers()).toHaveLength(1);
  expect(aws.gateway.calls.map(({ action }) => action)).not.toContain('logs:GetLogEvents');
  await logBecomes(run, 'step_1', ['first', expect.stringContaining(`[${agent}]`)]);
});

test('a map shares its containers, and an output of 2 MB reaches a task that is not warm', async () => {
  const { run, containers } = await start('fan_out');
  expect((await ended(run)).state).toBe('success');
  await logBecomes(run, 'gather', ['[2,4,6,8,10]', '2000000']);
  const warm = containers().filter(({ taskDefinitionArn }) => taskDefinitionArn.includes('_Agent:'));
  expect(warm.length).toBeLessThanOrEqual(2);
  expect(containers()).toHaveLength(warm.length + 1);
});

test('very short items go out together, and an agent that is killed loses only the one that it was running', async () => {
  const { run, containers } = await start('batch');
  const { tasks } = await ended(run);
  expect([0, 1, 2, 3, 4, 5].map((item) => tasks[`each[${item}]`])).toMatchObject(
    [0, 1, 2, 3, 4, 5].map((output) =>
      output === 3 ? { state: 'failed', tries: 1 } : { state: 'success', tries: 1, output },
    ),
  );
  expect(aws.gateway.calls.filter(({ action, userId }) => userId && action === 'dynamodb:PutItem')).not.toEqual([]);
  expect((await api.warmContainers(run)).items.map(({ container }) => container).sort()).toEqual(
    containers()
      .map(({ taskArn }) => taskArn)
      .sort(),
  );
});

test('a task with a role of its own gets another container, and only that role reads its secret', async () => {
  const { run, containers } = await start('customer');
  expect((await ended(run)).state).toBe('success');
  await logBecomes(run, 'sync', [`${sha256(TOKEN)}  -`]);
  expect(
    containers()
      .map(({ overrides }) => /Acme/.test(overrides.taskRoleArn ?? ''))
      .sort(),
  ).toEqual([false, true]);
  const reads = aws.gateway.calls.filter(({ action }) => action === 'secretsmanager:GetSecretValue');
  expect(reads.map(({ role }) => role)).toEqual([expect.stringContaining('Acme')]);
  expect(JSON.stringify([...aws.ecs.tasks])).not.toContain(TOKEN.slice(2, -1));
});

test('a step that times out fails although it exits 0, and the next has a new container', async () => {
  const { run, containers } = await start('slow');
  expect(statesOf(await ended(run))).toEqual({ hung: 'failed', after: 'success' });
  expect((await api.attempts(run, 'hung')).items).toMatchObject([{ cause: 'timeout' }]);
  expect(containers()).toHaveLength(2);
});

test("one container's agent cannot end another's step, and a cancel stops the step and keeps its log", async () => {
  const before = aws.gateway.calls.length;
  const { run } = await start('endless');
  for (const instance of ['left', 'right']) await logBecomes(run, instance, ['begun']);
  const events: AgentEvent[] = aws.gateway.calls
    .slice(before)
    .flatMap(({ input }) => (input.FunctionName === AGENT_API ? JSON.parse(String(input.Payload)) : []));
  const [one, other] = new Map(events.map((event) => [event.container, event])).values();
  if (!one || !other) return expect.unreachable();
  const send = async (event: AgentEvent, call: WorkCall | QuestionCall) =>
    unpack((await aws.moto.invoke<AgentResult>(AGENT_API, { ...event, call: pack(call) })).reply);
  const stepOf = async (event: AgentEvent) => {
    const ids = ['0/1/left', '0/1/right', '1/1/left', '1/1/right'];
    const replies = await Promise.all(ids.map((step) => send(event, { type: 'question', step, question: null })));
    const answered = ids.filter((_, at) => !JSON.stringify(replies[at]).includes('not running that step'));
    expect(answered).toHaveLength(1);
    return String(answered[0]);
  };
  const [own, others] = [await stepOf(one), await stepOf(other)];
  const exit = { cause: 'exited', exitCode: 0, at: aws.now() } as const;
  const success: WorkCall = { type: 'work', ended: [{ id: others, startedAt: exit.at, exit }], returned: [] };
  await send(one, { ...success, running: own });
  expect(await send({ ...one, container: other.container }, success)).toEqual({
    type: 'exit',
    reason: expect.stringContaining('was not launched as this container'),
  });
  expect(statesOf(await api.result(run))).toEqual({ left: 'running', right: 'running' });

  await api.cancel(run);
  expect(statesOf(await ended(run))).toEqual({ left: 'failed', right: 'failed' });
  expect((await api.attempts(run, 'left')).items).toMatchObject([{ cause: 'cancelled' }]);
  await logBecomes(run, 'left', ['begun', 'tidied']);
});

test('a Python step on a container that is not warm gets an agent to itself', async () => {
  const { run, containers } = await start('python');
  expect((await ended(run)).tasks.capitalise).toMatchObject({ state: 'success', output: 'Warm And Dry' });
  expect(containers()).toHaveLength(1);
});

test('every call was allowed, and an agent may read only the bell and write only its own notes', async () => {
  const needs = await aws.needs();
  expect(await aws.policies.denied(needs)).toEqual([]);
  const ofAgent = needs.filter(({ principal }) => principal.includes('ToolsTaskRole'));
  const find = (wanted: string) => ofAgent.find(({ action }) => action === wanted) ?? expect.unreachable(wanted);
  const [bell, call, log] = [find('dynamodb:GetItem'), find('lambda:InvokeFunction'), find('logs:PutLogEvents')];
  const ofTable = (context: object) => ({ ...bell, context: { ...bell.context, ...context } });
  const note = needs.find(({ context }) => context?.['aws:userid']) ?? expect.unreachable('a note');
  const ofNotes = (context: object) => ({ ...note, context: { ...note.context, ...context } });
  const bucket = `arn:aws:s3:::${(await aws.variablesOf('default')).LEEWARD_BUCKET}`;
  const beyond = [
    ofTable({ 'dynamodb:LeadingKeys': ['run/any'] }),
    ofTable({ 'dynamodb:Attributes': ['pk', 'sk', 'body'] }),
    ofTable({ 'dynamodb:Attributes': ['pk', 'sk'], 'dynamodb:Select': 'ALL_ATTRIBUTES' }),
    { ...bell, action: 'dynamodb:PutItem' },
    ofNotes({ 'aws:userid': 'AROAREHEARSAL:another' }),
    ofNotes({ 'dynamodb:Attributes': ['pk', 'sk', 'wakeAt'] }),
    { ...note, action: 'dynamodb:DeleteItem' },
    { ...call, resource: call.resource.replace('agent-api', 'invoker') },
    { ...log, action: 'logs:GetLogEvents' },
    { ...log, resource: log.resource.replace('/step/', '/main/') },
    { ...call, action: 's3:GetObject', resource: `${bucket}/outputs/any` },
    { ...call, action: 's3:ListBucket', resource: bucket },
  ];
  expect(await aws.policies.denied(beyond)).toEqual(beyond);
});
