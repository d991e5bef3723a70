import { join } from 'node:path';
import { App, CfnParameter, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Dag, type DagProps, Orchestrator, type OrchestratorProps, TaskFunction } from 'leeward';
import { afterEach, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { RegisterOptions } from '../../lib/runtime/deploy/registration';
import { HOUR } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import type { StackTemplate } from './stand-in/stack-model';
import { Account, CLUSTER } from './support/account';
import { build } from './support/tools';

const ADA = 'ada@example.com';
const templates = new Map<string, StackTemplate>();
let aws: Account;

function synthesise(define: (stack: Stack) => unknown): StackTemplate {
  const stack = new Stack(new App(), 'Data');
  define(stack);
  return Template.fromStack(stack).toJSON() as StackTemplate;
}

function templateWith(props: OrchestratorProps = {}): StackTemplate {
  const key = JSON.stringify(props);
  const template = templates.get(key) ?? synthesise((stack) => new Orchestrator(stack, 'Leeward', props));
  templates.set(key, template);
  return structuredClone(template);
}

const deploy = (props?: OrchestratorProps) => aws.stack.deploy(templateWith(props));
const people = () => Object.fromEntries([...aws.people].map(([name, groups]) => [name, [...groups]]));

/** Release 0.1.0 had no custom resource of its own, other code, and no deletion policy on people or their groups. */
function deployLastRelease(props?: OrchestratorProps): Promise<void> {
  const { Resources, ...rest } = templateWith(props);
  for (const [id, resource] of Object.entries(Resources)) {
    if (resource.Type.startsWith('Custom::')) delete Resources[id];
    if (/UserPool(User|Group)/.test(resource.Type)) resource.DeletionPolicy = resource.UpdateReplacePolicy = undefined;
    if (resource.Type === 'AWS::Lambda::Function') resource.Properties = { ...resource.Properties, Code: '0.1.0' };
  }
  const putProviders = aws.ecs.putClusterCapacityProviders.bind(aws.ecs);
  aws.ecs.putClusterCapacityProviders = (input) => {
    aws.ecs.roleReadyAt = 0;
    return putProviders(input);
  };
  return aws.stack.deploy({ Resources, ...rest });
}

function launch(startedBy: string): void {
  aws.ecs.subnets.add('subnet');
  const containerDefinitions = [{ name: 'main', image: 'alpine' }];
  aws.ecs.definitions.set('job:1', { taskDefinitionArn: 'job:1', containerDefinitions });
  const networkConfiguration = { awsvpcConfiguration: { subnets: ['subnet'] } };
  const clientToken = `token-${aws.ecs.tasks.size}`;
  aws.ecs.runTask({
    cluster: CLUSTER,
    taskDefinition: 'job:1',
    launchType: 'FARGATE',
    networkConfiguration,
    clientToken,
    startedBy,
  });
  aws.clock.time += 5_000;
}

const desired = () => [...aws.ecs.tasks.values()].map(({ desiredStatus }) => desiredStatus);

function registerHourly(options?: RegisterOptions, schedule?: Partial<DagProps>): Promise<void> {
  const stack = new Stack(new App(), 'Team');
  const dag = new Dag(stack, 'hourly', {
    orchestrator: Orchestrator.fromName(stack, 'Leeward', 'default'),
    schedule: '@hourly',
    ...schedule,
  });
  dag.join('done');
  const { manifest, bindings } = compileDags([dag]);
  return aws.runtime.register('Team', manifest, bindings, options);
}

beforeAll(() => build('lambdas'));
beforeEach(async () => {
  aws = await new Account().open();
});
afterEach(() => aws.close());

describe('the first administrator', () => {
  test('outlasts a deploy that names nobody, or someone else', async () => {
    await deploy({ adminEmail: ADA });
    await deploy({ adminEmail: 'bo@example.com' });
    await deploy();
    expect(people()).toEqual({ [ADA]: ['Admin'], 'bo@example.com': ['Admin'] });
  });

  test('outlasts an upgrade that names them, and the deploy after it', async () => {
    await deployLastRelease({ adminEmail: ADA });
    await deploy({ adminEmail: ADA });
    await deploy();
    expect(people()).toEqual({ [ADA]: ['Admin'] });
  });

  test.each<OrchestratorProps>([
    {},
    { adminEmail: 'bo@example.com' },
    { oidc: { issuer: 'https://id.example.com', clientId: 'console' } },
  ])('stops an upgrade with %j before anything that writes has changed', async (props) => {
    await deployLastRelease({ adminEmail: ADA });
    const changed: string[] = [];
    aws.onFunction = (_, id) => changed.push(id);
    await expect(deploy(props)).rejects.toThrow(`-c adminEmail=${ADA}`);
    expect(people()).toEqual({ [ADA]: ['Admin'] });
    expect(changed).toEqual([expect.stringContaining('Registrar')]);
  });
});

test('the first deploy waits until ECS can assume its role', async () => {
  await deploy();
  expect(aws.ecs.capacityProviders.get(CLUSTER)).toEqual(['FARGATE', 'FARGATE_SPOT']);
});

test('a first deploy that fails leaves no table, bucket or user pool', async () => {
  aws.failing = 'AWS::SSM::Parameter';
  for (const folder of ['specs', 'folders', 'files', 'outputs']) aws.memory.texts.set(`${folder}/stored`, '{}');
  await expect(deploy()).rejects.toThrow('could be made');
  expect([...aws.stored]).toEqual([]);
});

test('an upgrade that fails stops no task and deletes nothing', async () => {
  await deployLastRelease();
  launch('leeward/default/a');
  aws.memory.texts.set('specs/registered.json', '{}');
  const template = templateWith();
  template.Resources.Broken = { Type: 'AWS::SNS::Topic' };
  aws.failing = 'AWS::SNS::Topic';
  await expect(aws.stack.deploy(template)).rejects.toThrow('could be made');
  expect([desired(), aws.memory.texts.size, aws.stored.size]).toEqual([['RUNNING'], 1, 3]);
  expect(aws.ecs.capacityProviders.get(CLUSTER)).toHaveLength(2);
});

test('a function task gets a new version when a deploy-time value changes, and only then', async () => {
  const template = synthesise((stack) => {
    const orchestrator = new Orchestrator(stack, 'Leeward');
    const environment = { TARGET: new CfnParameter(stack, 'Target').valueAsString };
    const step = new TaskFunction(stack, 'Step', {
      orchestrator,
      environment,
      entry: join(__dirname, 'apps/functions/step.ts'),
    });
    new Dag(stack, 'steps', { orchestrator }).invoke('call', { function: step });
  });
  const targetOfNewRuns = async (Target: string) => {
    await aws.stack.deploy(template, { Target });
    const [registration] = aws.stack.ofType('Custom::LeewardDags');
    const version = /"functionArn":"[^"]*:(\d+)"/.exec(JSON.stringify(registration?.properties))?.[1];
    return [version, JSON.stringify(aws.versions[Number(version) - 1]).match(/"TARGET":"(\w+)"/)?.[1]];
  };
  expect(await targetOfNewRuns('old')).toEqual(['1', 'old']);
  expect(await targetOfNewRuns('old')).toEqual(['1', 'old']);
  expect(await targetOfNewRuns('new')).toEqual(['2', 'new']);
  expect(await targetOfNewRuns('old')).toEqual(['3', 'old']);
});

describe('destroying the stack', () => {
  test("stops the tasks, the scheduler's last included, and keeps what is stored", async () => {
    await deploy({ adminEmail: ADA });
    await registerHourly();
    const objects = aws.memory.texts.size;
    launch('leeward/default/first');
    aws.onFunction = (_, id) => id.includes('Scheduler') && launch('leeward/default/last');
    await aws.stack.destroy();
    expect(desired()).toEqual(['STOPPED', 'STOPPED']);
    expect([aws.stored.size, aws.memory.texts.size, people()]).toEqual([3, objects, { [ADA]: ['Admin'] }]);
  });

  test("leaves other people's tasks alone", async () => {
    await deploy();
    launch('leeward/default-2/a');
    launch('leeward/default/a');
    await expect(aws.stack.destroy()).rejects.toThrow('Tasks are active');
    expect(desired()).toEqual(['RUNNING', 'STOPPED']);
  });
});

describe('adopting', () => {
  const adopt = { tableName: 'kept', bucketName: 'versions', logGroupName: 'logs', userPoolId: 'us-east-1_kept' };
  const runs = async () => (await aws.runtime.runs({ dagId: 'hourly', limit: 10 })).items;

  test('makes nothing that stores, and holds retired DAGs too', async () => {
    await registerHourly();
    await aws.runtime.unregister('Team');
    await deploy({ adopt });
    expect([...aws.stored]).toEqual([]);
    expect(aws.stack.ofType('AWS::Lambda::Function', 'Api')[0]?.properties.Environment).toMatchObject({
      Variables: {
        LEEWARD_TABLE: 'kept',
        LEEWARD_BUCKET: 'versions',
        LEEWARD_TASK_LOGS: 'logs',
        LEEWARD_COGNITO_POOL: adopt.userPoolId,
      },
    });
    await registerHourly();
    expect(await aws.runtime.dag('hourly')).toMatchObject({ pause: { holdsTasks: true, by: 'Leeward' } });
  });

  test('a restored table runs none of the slots since its copy was made, even when resumed', async () => {
    await deploy();
    await registerHourly();
    aws.clock.time += 3.5 * HOUR;
    aws.onFunction = (_, id) => id.includes('Scheduler') && aws.runtime.tick();
    await deploy({ adopt: { tableName: 'restored' } });
    await aws.runtime.resume('hourly', { name: 'ada', groups: [] });
    await aws.runtime.tick();
    await aws.runtime.settle();
    expect(await runs()).toEqual([]);

    // Later deploys pause nothing.
    await deploy({ adopt: { tableName: 'restored' }, adminEmail: ADA });
    aws.clock.time += HOUR;
    await aws.runtime.tick();
    await aws.runtime.settle();
    expect(await runs()).toHaveLength(1);
  });

  test('a DAG that is newer than the copy catches up only once it is resumed', async () => {
    const catchup = { catchup: true, startDate: new Date(aws.clock.now() - 3 * HOUR).toISOString() };
    await registerHourly({ pauseNew: 'The table has changed.' }, catchup);
    await aws.runtime.tick();
    await aws.runtime.settle();
    expect(await runs()).toEqual([]);
    await aws.runtime.resume('hourly', { name: 'ada', groups: [] });
    await registerHourly({ pauseNew: 'The table has changed.' }, { ...catchup, description: 'A second version' });
    await aws.runtime.tick();
    await aws.runtime.settle();
    expect([(await aws.runtime.dag('hourly')).pause, (await runs()).length > 0]).toEqual([undefined, true]);
  });

  test('a table is refused without its bucket', async () => {
    await registerHourly();
    aws.memory.texts.clear();
    await expect(deploy({ adopt: { tableName: 'restored' } })).rejects.toThrow('Set adopt.bucketName');
  });
});

test.each([
  ['aws', '.auth.'],
  ['aws-us-gov', '.auth-fips.'],
])('in the partition %s, people sign in at %s', async (partition, host) => {
  aws.close();
  aws = await new Account(partition).open();
  await deploy();
  expect(aws.stack.ofType('AWS::Lambda::Function', 'Api')[0]?.properties.Environment).toMatchObject({
    Variables: { LEEWARD_COGNITO_DOMAIN: expect.stringContaining(host) },
  });
});
