import { Duration } from 'aws-cdk-lib';
import { SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { ComputeProfile, type Dag, secretFile } from 'leeward';
import { expect, test, vi } from 'vitest';
import { AGENT_VARIABLES } from '../../lib/spec/deploy/agent';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { bindingFor } from '../simulation/cloud';
import { chain, takes, warmAccount, warmDag } from './account';

type Account = Awaited<ReturnType<typeof warmAccount>>;

/** Deploys again, with each container's binding changed as given. */
function redeploy({ ask, cloud }: Account, dag: Dag, revision: number, targets: object) {
  const binding = bindingFor(cloud.fargate, revision);
  const containers = Object.fromEntries(
    Object.entries(targets).map(([key, target]) => [key, { ...binding, target: { ...binding.target, ...target } }]),
  );
  return ask((runtime) => runtime.register('stack', compileDags([dag]).manifest, { values: {}, containers }));
}

const containersUsed = ({ cloud }: Account) => new Set(cloud.fargate.containers.map(({ task }) => task)).size;

test('a run that moves to a new version leaves its idle container for one with the new image', async () => {
  const { dag } = warmDag();
  const first = dag.task('first', { command: ['true'] });
  dag.task('last', { command: ['true'], after: dag.wait('pause', { for: Duration.seconds(50), after: first }) });
  const account = await warmAccount([dag], () => takes(1));
  const { trigger, ask, cloud } = account;
  const run = await trigger(35 * SECOND);
  await redeploy(account, dag, 2, { 'Data/Warm': {} });
  expect(cloud.fargate.agents.size).toBe(1);
  await ask((runtime) => runtime.clear(run, { tasks: ['first'], onLatestVersion: true }, TESTER), HOUR);
  expect(cloud.fargate.containers.map(({ attempt, revision }) => `${attempt.instance} ${revision}`)).toEqual([
    'first 1',
    'first 2',
    'last 2',
  ]);
});

test('steps of one image and size that differ in their network never share a container', async () => {
  const { dag, stack } = warmDag();
  const securityGroups = [SecurityGroup.fromSecurityGroupId(stack, 'Group', 'sg-database')];
  const compute = new ComputeProfile(stack, 'Database', { securityGroups });
  dag.task('load', { command: ['true'], compute, after: dag.task('plain', { command: ['true'] }) });
  const [plain = '', load = ''] = ['plain', 'load'].map((name) => {
    const task = compileDags([dag]).manifest.dags[0]?.tasks.find(({ id }) => id === name);
    return task?.type === 'container' ? task.container : '';
  });
  const earlier = warmDag().dag;
  chain(earlier, 1);
  const account = await warmAccount([earlier], () => takes(1));
  await redeploy(account, dag, 1, { [plain]: {}, [load]: { securityGroups: ['sg-database'] } });
  const launches = vi.spyOn(account.cloud.fargate.ecs, 'runTask');
  await account.trigger();
  expect(containersUsed(account)).toBe(2);
  expect(launches.mock.calls.map(([input]) => JSON.stringify(input).includes('sg-database')).sort()).toEqual([
    false,
    true,
  ]);
});

test.each([
  ['an out-of-memory kill replaces', { fault: 'out_of_memory' }, 2],
  ['an ordinary failure keeps', { exitCode: 1 }, 1],
] as const)('%s the container, for a next step of the same size', async (_, failure, containers) => {
  const { dag } = warmDag();
  dag.task('next', { command: ['true'], triggerRule: 'all_done', after: dag.task('fails', { command: ['true'] }) });
  const account = await warmAccount([dag], ({ attempt }) => ({
    ...takes(1),
    ...(attempt.instance === 'fails' && failure),
  }));
  await account.trigger();
  expect(account.atRest().map(({ ending }) => ending?.outcome)).toEqual(['failed', 'success']);
  expect(containersUsed(account)).toBe(containers);
});

test('a step that is stopped while its run goes on has its container replaced', async () => {
  const { dag } = warmDag();
  chain(dag, 1);
  const account = await warmAccount([dag], ({ attempt }) => takes(attempt.tryNumber === 1 ? 3_600 : 1));
  const run = await account.trigger(MINUTE);
  await account.ask((runtime) => runtime.clear(run, { tasks: ['step0'] }, TESTER), 10 * MINUTE);
  expect(account.atRest().at(-1)?.ending?.outcome).toBe('success');
  expect(containersUsed(account)).toBe(2);
});

test("a launch's overrides hold nothing of any step, and only name the container and the function to call", async () => {
  const { dag } = warmDag();
  dag.task('sync', { command: ['sync', secretFile('customers/acme')], environment: { SHOP: 'north' } });
  const { trigger, tasks } = await warmAccount([dag], () => takes(1));
  await trigger();
  const environment = Object.values(AGENT_VARIABLES).map((name) => ({ name, value: expect.any(String) }));
  expect(tasks().map(({ overrides }) => overrides?.containerOverrides)).toEqual([[{ name: 'main', environment }]]);
  expect(JSON.stringify(tasks())).not.toMatch(/acme|north/);
});
