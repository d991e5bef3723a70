import { Duration } from 'aws-cdk-lib';
import { Role } from 'aws-cdk-lib/aws-iam';
import { orElse, Pool, python, variable } from 'leeward';
import { DagTest } from 'leeward/testing';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { pack, unpack } from '../../lib/agent/packing';
import type { WorkCall } from '../../lib/engine/fleet/protocol';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { ServiceError } from '../aws/stand-in/service-error';
import { chain, gapsOf, START_MS, takes, warmAccount, warmDag } from './account';

const endings = (attempts: { ending?: { outcome: string; cause: string } }[]) =>
  attempts.map(({ ending }) => `${ending?.outcome} ${ending?.cause}`);

test('steps share at most maxContainers, and why says what the others wait for', async () => {
  const { dag } = warmDag({ maxContainers: 2 });
  dag.map('each', [0, 1, 2, 3, 4], (item) => ({ command: [item] }));
  const { trigger, wait, observer, tasks, atRest } = await warmAccount([dag], () => takes(100));
  const run = await trigger(10 * SECOND);
  const messages = () =>
    Promise.all([0, 1, 2, 3, 4].map(async (n) => (await observer.attempts(run, `each[${n}]`, {})).items[0]?.message));
  expect((await messages()).filter((message) => message === 'Its container is starting.')).toHaveLength(2);
  await wait(MINUTE);
  expect(await messages()).toContain(
    "All 2 of its run's warm containers are taken, and 2 other steps are before it; it starts when one is free or warm.maxContainers is raised.",
  );
  await wait(HOUR);
  expect(atRest()).toHaveLength(5);
  expect(tasks()).toHaveLength(2);
});

test('two runs, and two sizes, never share a container', async () => {
  const { dag } = warmDag();
  dag.task('large', { command: ['true'], memoryMiB: 4096, after: dag.task('small', { command: ['true'] }) });
  const { trigger, cloud, atRest } = await warmAccount([dag], () => takes(1));
  await trigger(SECOND);
  await trigger();
  expect(atRest()).toHaveLength(4);
  expect(new Set(cloud.fargate.containers.map(({ task }) => task)).size).toBe(4);
});

test('a step with a role of its own gets a container with that role, even if it waits to read a variable', async () => {
  const { dag, stack } = warmDag();
  const arn = 'arn:aws:iam::123456789012:role/leeward/leeward/Loader';
  const taskRole = Role.fromRoleArn(stack, 'Loader', arn, { mutable: false });
  dag.task('load', {
    command: [orElse(variable('day'), 'none')],
    taskRole,
    after: dag.task('plain', { command: ['true'] }),
  });
  const { trigger, cloud, atRest, tasks } = await warmAccount([dag], () => takes(1));
  await trigger();
  expect(endings(atRest())).toEqual(Array(2).fill('success exited'));
  expect(cloud.fargate.containers.map(({ command, task }) => [command, task.overrides?.taskRoleArn])).toEqual([
    [['true'], undefined],
    [['none'], arn],
  ]);
  expect(tasks()).toHaveLength(2);
});

test('a pool limits steps, and an idle container holds none of its slots', async () => {
  const { dag, stack, orchestrator } = warmDag();
  new Pool(stack, 'one', { orchestrator, slots: 1 });
  dag.map('each', [0, 1, 2], (item) => ({ command: [item], pool: 'one' }));
  const { trigger, atRest, tasks, secondsOf } = await warmAccount([dag], () => takes(10));
  expect(await secondsOf(await trigger())).toBeCloseTo(62, -1);
  expect(atRest()).toHaveLength(3);
  expect(tasks()).toHaveLength(1);
});

test('after a timeout the retry gets a new container', async () => {
  const { dag } = warmDag();
  dag.task('slow', { command: ['true'], timeout: Duration.seconds(20), retries: 1, retryDelay: Duration.seconds(0) });
  const { trigger, atRest, cloud } = await warmAccount([dag], ({ attempt }) => takes(attempt.tryNumber === 1 ? 99 : 1));
  await trigger();
  expect(endings(atRest())).toEqual(['up_for_retry timeout', 'success exited']);
  expect(new Set(cloud.fargate.containers.map(({ task }) => task)).size).toBe(2);
});

test('a container that died unnoticed is lost, and not timed out, however late that is seen', async () => {
  const { dag } = warmDag();
  dag.task('work', { command: ['true'], timeout: Duration.minutes(1) });
  const { trigger, wait, atRest, cloud, tasks } = await warmAccount([dag], () => takes(50));
  await trigger(40 * SECOND);
  cloud.fargate.losesEvents = true;
  const outage = vi.spyOn(cloud.fargate.ecs, 'describeTasks').mockImplementation(() => {
    throw new ServiceError('ThrottlingException', 'Rate exceeded');
  });
  for (const task of tasks()) cloud.fargate.agents.get(task)?.die(0);
  await wait(10 * MINUTE);
  outage.mockRestore();
  await wait(HOUR);
  expect(endings(atRest())).toEqual(['failed lost']);
});

test('a cancel stops a running step and its container within seconds', async () => {
  const { dag } = warmDag();
  chain(dag, 2);
  const { trigger, ask, atRest, secondsOf } = await warmAccount([dag], () => takes(3_600));
  const run = await trigger(MINUTE);
  await ask((runtime) => runtime.cancel(run, TESTER, {}), 10 * MINUTE);
  expect(endings(atRest())).toEqual(['failed cancelled']);
  expect(await secondsOf(run)).toBeLessThan(70);
});

test('a Spot reclaim spends no retry, and the next try is on demand', async () => {
  const { dag } = warmDag();
  dag.task('work', { command: ['true'], spot: true });
  const { trigger, wait, atRest, cloud, tasks } = await warmAccount([dag], () => takes(100));
  await trigger(MINUTE);
  for (const task of tasks()) cloud.fargate.ecs.interrupt(task, 'SpotInterruption', 'Your Spot Task was interrupted.');
  await wait(HOUR);
  expect(endings(atRest())).toEqual(['up_for_retry spot_reclaim', 'success exited']);
  expect(tasks().map(({ capacityProviderName }) => capacityProviderName === 'FARGATE_SPOT')).toEqual([true, false]);
});

test("a sensor's checks share a container only while it is within its idle timeout", async () => {
  const containersFor = async (interval: Duration) => {
    const { dag } = warmDag();
    dag.task('ready', { command: ['true'], sensor: { interval } });
    const { trigger, atRest, tasks } = await warmAccount([dag], ({ attempt }) => ({
      ...takes(1),
      exitCode: attempt.tryNumber < 3 ? 75 : 0,
    }));
    await trigger();
    expect(atRest().at(-1)?.ending?.outcome).toBe('success');
    return tasks().length;
  };
  expect([await containersFor(Duration.seconds(30)), await containersFor(Duration.minutes(5))]).toEqual([1, 3]);
});

test('a Python step on a container that is not warm has an agent to itself, started when it is ready', async () => {
  const { dag, cold } = warmDag();
  const first = dag.task('first', { container: cold, command: python('jobs:first'), output: z.number() });
  dag.task('second', { container: cold, command: python('jobs:second', { n: first.output }) });
  const { trigger, atRest, tasks, secondsOf } = await warmAccount([dag], () => ({ ...takes(1), output: 7 }));
  expect(await secondsOf(await trigger())).toBeGreaterThan((2 * START_MS) / SECOND);
  expect(atRest().map(({ output }) => output)).toEqual([7, 7]);
  expect(tasks().map(({ taskDefinitionArn }) => taskDefinitionArn)).toEqual(['Agent:1', 'Agent:1']);
});

test('many containers are launched no faster than ECR Public lets them pull the agent', async () => {
  const { dag } = warmDag({ maxContainers: 40 });
  dag.map('each', [...Array(40).keys()], (item) => ({ command: [item] }));
  const { trigger, atRest, tasks } = await warmAccount([dag], () => takes(100));
  await trigger();
  expect(endings(atRest())).toEqual(Array(40).fill('success exited'));
  expect(tasks()).toHaveLength(40);
});

test('Python steps whose pulls were refused try again at a pace that ECR Public allows', async () => {
  const { dag, cold } = warmDag();
  dag.map('each', [...Array(40).keys()], (item) => ({ container: cold, command: python('jobs:each', { item }) }));
  const { trigger, atRest } = await warmAccount([dag], () => takes(1));
  await trigger();
  expect(Math.max(...atRest().map(({ id }) => id.tryNumber))).toBe(2);
});

test('after running out of memory, the retry gets a larger container', async () => {
  const { dag } = warmDag();
  dag.task('grow', { command: ['true'], memoryMiB: 512, maxMemoryMiB: 4096 });
  const { trigger, atRest, tasks } = await warmAccount([dag], ({ attempt }) => ({
    ...takes(1),
    fault: attempt.tryNumber === 1 ? 'out_of_memory' : undefined,
  }));
  await trigger();
  expect(endings(atRest())).toEqual(['up_for_retry out_of_memory', 'success exited']);
  expect(tasks().map(({ memory }) => memory)).toEqual(['512', '1024']);
});

test('a slow item hands back the quick ones that came with it, on the same try', async () => {
  const { dag } = warmDag({ maxContainers: 2 });
  dag.map('each', [...Array(40).keys()], (item) => ({ command: [item] }));
  const { trigger, wait, observer, atRest } = await warmAccount([dag], ({ command }) =>
    takes(command[0] === '5' ? 600 : 0.005),
  );
  const run = await trigger(MINUTE);
  expect((await observer.instances(run, 'each', { state: 'running' })).items).toMatchObject([{ id: 'each[5]' }]);
  await wait(HOUR);
  const attempts = atRest();
  expect(attempts.map(({ id }) => id.tryNumber)).toEqual(Array(40).fill(1));
  expect(attempts.some(({ launch }) => launch?.calls === 2)).toBe(true);
  const starts = attempts.map(({ execution }) => execution?.startedAt ?? Number.NaN);
  expect(Math.max(...starts) - Math.min(...starts)).toBeLessThan(5 * SECOND);
});

test('a step is given at once, although the same report calls for more containers', async () => {
  const { dag } = warmDag();
  const list = dag.task('list', { command: ['true'], output: z.array(z.number()) });
  dag.map('each', list.output, (item) => ({ command: [item] }));
  const { trigger, atRest, tasks } = await warmAccount([dag], () => ({ ...takes(100), output: [1, 2, 3] }));
  await trigger();
  expect(gapsOf(atRest().slice(0, 2))[0]).toBeLessThan(300);
  expect(tasks()).toHaveLength(3);
});

test('a step is given at once, although the same report starts a task that is not warm', async () => {
  const { dag, cold } = warmDag();
  const after = dag.task('first', { command: ['true'] });
  dag.task('cold', { container: cold, command: ['true'], after });
  dag.task('second', { command: ['true'], after });
  const { trigger, atRest } = await warmAccount([dag], () => takes(1));
  await trigger();
  const [first, second, last] = atRest();
  expect(gapsOf([first, second].flatMap((one) => one ?? []))[0]).toBeLessThan(200);
  expect((last?.execution?.startedAt ?? Infinity) - (first?.exit?.at ?? 0)).toBeLessThan(START_MS + 1.5 * SECOND);
});

test('a delay that a step asks for reaches its attempt', async () => {
  const { dag } = warmDag();
  dag.task('work', { command: python('jobs:work'), retries: 1 });
  const { trigger, cloud, atRest } = await warmAccount([dag], ({ attempt }) => ({
    ...takes(1),
    exitCode: attempt.tryNumber === 1 ? 1 : 0,
  }));
  const send = cloud.runAgentApi.bind(cloud);
  vi.spyOn(cloud, 'runAgentApi').mockImplementation((event) => {
    const call = unpack(event.call) as WorkCall;
    const result = { threw: 'Busy', message: '', delayMs: 7 * SECOND };
    const ended = call.ended.map((end) => (end.exit.exitCode ? { ...end, exit: { ...end.exit, result } } : end));
    return send({ ...event, call: pack({ ...call, ended }) });
  });
  await trigger();
  const [first] = atRest();
  expect((first?.next?.at ?? 0) - (first?.ending?.at ?? 0)).toBe(7 * SECOND);
});

test('an idle container gives way at the vCPU quota', async () => {
  const { dag, cold } = warmDag({ idleTimeout: Duration.minutes(30) });
  const first = dag.task('first', { command: ['true'] });
  dag.task('last', {
    command: ['true'],
    after: dag.task('cold', { container: cold, command: ['true'], after: first }),
  });
  const { trigger, atRest, secondsOf } = await warmAccount([dag], () => takes(1), 0.25);
  expect(await secondsOf(await trigger(HOUR))).toBeLessThan(4 * 60);
  expect(endings(atRest())).toEqual(Array(3).fill('success exited'));
});

test('an agent that cannot reach Leeward fails the attempt within minutes, and names the cause', async () => {
  const { dag } = warmDag();
  chain(dag, 1);
  const { trigger, atRest, cloud } = await warmAccount([dag], () => takes(1));
  cloud.down.agentApi = true;
  await trigger(HOUR);
  const attempts = atRest();
  expect((attempts[0]?.ending?.at ?? Infinity) - (attempts[0]?.createdAt ?? 0)).toBeLessThan(3 * MINUTE);
  expect(attempts.at(-1)?.ending).toMatchObject({
    outcome: 'failed',
    cause: 'failed_to_start',
    message: expect.stringMatching(/Its agent could not reach Leeward\. Check that the task's subnets reach Lambda/),
  });
});

test('a launch that can never work fails every step that waits for it', async () => {
  const { dag } = warmDag({ maxContainers: 2 });
  dag.map('each', [0, 1, 2, 3, 4], (item) => ({ command: [item] }));
  const { trigger, atRest, cloud } = await warmAccount([dag], () => takes(1));
  vi.spyOn(cloud.fargate.ecs, 'runTask').mockImplementation(() => {
    throw new ServiceError('AccessDeniedException', 'It is not authorized to perform: iam:PassRole');
  });
  await trigger();
  expect(endings(atRest())).toEqual(Array(5).fill('failed configuration'));
});

test.each([
  ['the scheduler', { scheduler: true }, 2 * MINUTE],
  ['all of Leeward', { scheduler: true, agentApi: true }, 3 * MINUTE],
])('an idle container exits by itself when %s is gone', async (_, down, withinMs) => {
  const { dag } = warmDag();
  const first = dag.task('first', { command: ['true'] });
  dag.task('last', { command: ['true'], after: dag.wait('long', { for: Duration.hours(5), after: first }) });
  const { trigger, wait, cloud } = await warmAccount([dag], () => takes(1));
  await trigger(40 * SECOND);
  expect(cloud.fargate.agents.size).toBe(1);
  Object.assign(cloud.down, down);
  await wait(withinMs);
  expect(cloud.fargate.agents.size).toBe(0);
});

test('each attempt has its own log, and its view names the container that it shared', async () => {
  const { dag } = warmDag();
  chain(dag, 2);
  const { trigger, atRest, cloud, observer, tasks } = await warmAccount([dag], () => takes(1));
  const run = await trigger();
  for (const { id, launch } of atRest())
    cloud.fargate.logs.open('tasks', `task/step/${launch?.request.token}`, 'blocking').write(`from ${id.instance}`);
  cloud.clock.moveTo(cloud.clock.now() + MINUTE);
  for (const instance of ['step0', 'step1']) {
    const { lines } = await observer.log(
      { dagId: run.dagId, runId: run.runId, instance, tryNumber: 1 },
      { limit: 10, fromStart: true },
    );
    expect(lines.map(({ text }) => text)).toEqual([`from ${instance}`]);
    const [view] = (await observer.attempts(run, instance, {})).items;
    expect(view?.agent).toEqual({ container: tasks()[0]?.taskArn, launchedAt: expect.any(String) });
  }
});

test('in DagTest, warm steps give the same results as any other', async () => {
  const { dag, other } = warmDag({ stepsPerContainer: 1 });
  const list = dag.task('list', { command: ['true'], output: z.array(z.number()) });
  dag.map('each', list.output, (item) => ({ container: other, command: [item], output: z.string() }));
  const subject = new DagTest(dag);
  subject.stub('list', { output: [1, 2] });
  subject.stub('each', ({ command }) => ({ output: command.join() }));
  const { state, tasks } = await (await subject.start()).finish();
  expect([state, tasks.each?.output]).toEqual(['success', ['1', '2']]);
});

test('an output of 4 MiB comes from the agent, and one that is missing fails the step at once', async () => {
  const { dag } = warmDag();
  const output = '"'.repeat(2 * 1024 * 1024 - 1);
  const large = dag.task('large', { command: ['true'], output: z.string() });
  dag.task('silent', { command: ['true'], after: large, output: z.string() });
  const { trigger, atRest, secondsOf } = await warmAccount([dag], ({ attempt }) => ({
    ...takes(1),
    output: attempt.instance === 'large' ? output : undefined,
  }));
  expect(await secondsOf(await trigger())).toBeLessThan(40);
  expect(endings(atRest())).toEqual(['success exited', 'failed output']);
  expect(atRest()[0]?.largeOutput?.bytes).toBe(4 * 1024 * 1024);
});
