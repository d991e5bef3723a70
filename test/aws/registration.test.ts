import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { App, Fn, NestedStack, Stack, Stage } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Repository } from 'aws-cdk-lib/aws-ecr';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { Container, Dag, type IOrchestrator, Orchestrator, Pool, sh } from 'leeward';
import { afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { REGISTRAR_TIMEOUT } from '../../cdk/installation/functions/registrar';
import { LOCAL_MANIFEST_SUFFIX, LOCAL_SYNTH_VARIABLE, type LocalManifest } from '../../lib/spec/deploy/assembly';
import { type RegistrationProperties, VALUES_RESOURCE } from '../../lib/spec/deploy/deployment';
import type { Manifest } from '../../lib/spec/deploy/manifest';
import { propertiesOf } from './support/templates';
import { build } from './support/tools';

const image = ContainerImage.fromRegistry('tools');

beforeAll(() => build('lambdas'));
afterEach(() => vi.unstubAllEnvs());

function team(scope: Construct = new App(), id = 'Team') {
  const stack = new Stack(scope, id);
  const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'default');
  return { stack, orchestrator, container: new Container(stack, 'Tools', { orchestrator, image }) };
}

function addDag(scope: Construct, id: string, container: Container, argument = 'plain'): Dag {
  const dag = new Dag(scope, id, { orchestrator: container.orchestrator });
  dag.task('load', { container, command: [argument] });
  return dag;
}

function registered(stack: Stack): RegistrationProperties & { manifest: Manifest } {
  const [properties, ...others] = propertiesOf<RegistrationProperties>(
    Template.fromStack(stack),
    'Custom::LeewardDags',
  );
  if (!properties || others.length > 0) throw new Error(`${stack.stackName} should have one registration.`);
  const file = join(Stage.of(stack)?.outdir ?? '', `asset.${properties.Manifest.Key}`);
  return { ...properties, manifest: JSON.parse(readFileSync(file, 'utf8')) };
}

test('a stack has one resource for all its DAGs and pools, and its manifest holds no deploy-time value', () => {
  const { stack, orchestrator, container } = team();
  const bucket = new Bucket(stack, 'Views');
  for (let n = 0; n < 1_000; n++) addDag(stack, `customer_${n}`, container, `s3://${bucket.bucketName}/${n}`);
  new Pool(stack, 'warehouse', { orchestrator, slots: 4 });
  const { manifest, Texts, Source } = registered(stack);
  expect([Source, manifest.dags.length, manifest.pools]).toEqual(['Team', 1_000, { warehouse: 4 }]);
  expect(Object.values(Texts)).toEqual([stack.resolve(bucket.bucketName)]);
  expect(JSON.stringify(manifest)).not.toContain('Token[');
  expect(JSON.stringify(Template.fromStack(stack).toJSON()).length).toBeLessThan(10_000);
});

test('CloudFormation waits longer than the registrar can run, and far less than its default hour', () => {
  const { stack, container } = team();
  addDag(stack, 'orders', container);
  const [resource] = propertiesOf<{ ServiceTimeout: number }>(Template.fromStack(stack), 'Custom::LeewardDags');
  expect(resource?.ServiceTimeout).toBeGreaterThan(REGISTRAR_TIMEOUT.toSeconds());
  expect(resource?.ServiceTimeout).toBeLessThanOrEqual(20 * 60);
});

test("the manifest's hash follows its content, and not the order or place of DAGs", () => {
  const keyOf = (ids: string[], nested: boolean) => {
    const { stack, container } = team();
    const { bucketName } = new Bucket(stack, 'Views');
    for (const id of ids) addDag(nested ? new Construct(stack, `Around-${id}`) : stack, id, container, bucketName);
    return registered(stack).Manifest.Key;
  };
  expect(keyOf(['b', 'a'], true)).toBe(keyOf(['a', 'b'], false));
  expect(keyOf(['a', 'c'], false)).not.toBe(keyOf(['a', 'b'], false));
});

describe('across the stacks of one app', () => {
  function threeStacks() {
    const app = new App();
    const [platform, shared, dags] = ['Platform', 'Shared', 'Dags'].map((id) => new Stack(app, id)) as [
      Stack,
      Stack,
      Stack,
    ];
    const container = new Container(shared, 'Tools', { orchestrator: new Orchestrator(platform, 'Leeward'), image });
    addDag(dags, 'orders', container, new Bucket(shared, 'Views').bucketName);
    new Dag(new Stack(app, 'More'), 'more', { orchestrator: container.orchestrator }).task('t', {
      container,
      command: sh`true`,
    });
    return { app, platform, shared, dags };
  }

  test('values are imported, but never from the orchestrator and never a task definition', () => {
    const { platform, shared, dags } = threeStacks();
    expect(JSON.stringify(registered(dags).Texts)).toMatch(/Fn::(ImportValue|GetStackOutput)/);
    expect(dags.dependencies).toEqual(expect.arrayContaining([platform, shared]));
    expect(Template.fromStack(platform).findOutputs('*', { Export: {} })).toEqual({});
    Template.fromStack(shared).resourceCountIs('AWS::ECS::TaskDefinition', 0);
    Template.fromStack(dags).resourceCountIs('AWS::ECS::TaskDefinition', 1);
  });

  test('a second synthesis gives the same templates', () => {
    const { app } = threeStacks();
    const templates = () => JSON.stringify(app.synth({ force: true }).stacks.map(({ template }) => template));
    expect(templates()).toBe(templates());
  });

  test('a stack may take over only from those that synthesis has checked it against', () => {
    const app = new App();
    const { stack, orchestrator, container } = team(app);
    addDag(stack, 'orders', container);
    new Pool(stack, 'warehouse', { orchestrator, slots: 1 });
    const emptied = new Stack(new Construct(app, 'Around'), 'Emptied', { stackName: 'emptied' });
    new Stack(app, 'Far', { env: { region: 'eu-west-1' } });
    new Stack(new Stage(app, 'Prod'), 'Staged');
    expect(() => new Pool(emptied, 'warehouse', { orchestrator, slots: 1 })).toThrow(
      'Pool "warehouse" is declared in Team and in Around/Emptied',
    );
    emptied.node.tryRemoveChild('LeewardDags-default');
    for (const other of app.node.findAll().filter(Stack.isStack)) new Bucket(other, 'Something');
    expect(registered(stack).manifest.peers).toEqual(['emptied']);
  });

  test('values sent in parts wait for the registrar, and a second synthesis gives the same parts', () => {
    const app = new App();
    const stack = new Stack(app, 'Data');
    const container = new Container(stack, 'Tools', { orchestrator: new Orchestrator(stack, 'Leeward'), image });
    for (let n = 0; n < 200; n++) addDag(stack, `customer_${n}`, container, Fn.importValue(`bucket-${n}`));
    const parts = () =>
      Template.fromJSON(app.synth({ force: true }).getStackByName('Data').template).findResources(VALUES_RESOURCE);
    const waiting = { DependsOn: expect.arrayContaining([expect.stringContaining('RegistrarFunction')]) };
    expect(Object.values(parts())).toMatchObject([waiting, waiting]);
    expect(parts()).toEqual(parts());
  });

  test('a nested stack registers under its own name', () => {
    const { stack, container } = team();
    const nested = new NestedStack(stack, 'Nested');
    addDag(nested, 'orders', container);
    expect(JSON.stringify(registered(nested).Source)).toContain('AWS::Stack');
  });

  test('a DAG id is refused twice in an installation, but not in another installation, Region or stage', () => {
    const app = new App();
    addDag(new Stack(app, 'First'), 'orders', team(app).container);
    const again = (scope: Construct, find: (stack: Stack) => IOrchestrator, region?: string) => () => {
      const stack = new Stack(scope, `Stack${scope.node.children.length}`, { env: { region } });
      new Dag(stack, 'orders', { orchestrator: find(stack) });
    };
    const named = (name: string) => (stack: Stack) => Orchestrator.fromName(stack, 'Leeward', name);
    expect(again(app, named('default'))).toThrow('DAG "orders" is defined twice, at First/orders and at Stack2/orders');
    expect(again(app, named('staging'))).not.toThrow();
    expect(again(app, named('default'), 'eu-west-1')).not.toThrow();
    expect(again(new Stage(app, 'Prod'), named('default'))).not.toThrow();
  });
});

test('a token that cannot be filled in fails synthesis, naming the task', () => {
  const { stack, container } = team();
  addDag(stack, 'orders', container, `zones: ${Fn.getAzs()}`);
  expect(() => Template.fromStack(stack)).toThrow(
    /DAG "orders": task "load": command holds a deploy-time value.*Fn\.join/,
  );
});

test('a local synthesis stages nothing, keeps grants working, and says what only a deployment knows', () => {
  vi.stubEnv(LOCAL_SYNTH_VARIABLE, '1');
  const app = new App();
  const stack = new Stack(app, 'Data');
  const orchestrator = new Orchestrator(stack, 'Leeward');
  const bucket = new Bucket(stack, 'Views');
  const directory = join(__dirname, 'apps/image');
  const secret = Secret.fromSecretNameV2(stack, 'Db', 'db');
  const tools = new Container(stack, 'Tools', {
    orchestrator,
    image: ContainerImage.fromAsset(directory, { buildArgs: { A: '1' } }),
    architecture: 'arm64',
    environment: { MODE: 'fast', BUCKET: bucket.bucketName, ARN: bucket.bucketArn, HOST: 'dummy-value-for-/host' },
    secrets: { DB: secret, KEY: secret },
    local: { runner: 'process', environment: { BUCKET: 'here' }, secrets: { DB: 'local' } },
  });
  bucket.grantRead(tools);
  expect(tools.connections.securityGroups).toHaveLength(1);
  addDag(stack, 'a', tools, orchestrator.consoleUrl);
  addDag(stack, 'b', new Container(stack, 'Public', { orchestrator, image }));
  const ours = ContainerImage.fromEcrRepository(new Repository(stack, 'Images'));
  addDag(stack, 'c', new Container(stack, 'Ours', { orchestrator, image: ours }));

  const files = readdirSync(app.synth().directory);
  expect(files.filter((name) => name.startsWith('asset.'))).toEqual([]);
  const [file = ''] = files.filter((name) => name.endsWith(LOCAL_MANIFEST_SUFFIX));
  const local: LocalManifest = JSON.parse(readFileSync(join(app.outdir, file), 'utf8'));
  expect(local).toMatchObject({ source: 'Data', installation: 'default' });
  expect(local.manifest.dags[0]?.tasks).toMatchObject([{ command: [{ op: 'placeholder' }] }]);
  expect(local.containers['Data/Tools']).toEqual({
    connections: [],
    runner: 'process',
    image: { kind: 'asset', directory, hash: expect.stringMatching(/^[0-9a-f]{64}$/), buildArgs: { A: '1' } },
    platform: 'linux/arm64',
    workingDirectory: directory,
    environment: { MODE: 'fast' },
    overrides: { BUCKET: 'here' },
    secrets: { DB: 'local' },
    missing: { environment: ['ARN', 'HOST'], secrets: ['KEY'] },
  });
  expect(local.containers['Data/Public']).toMatchObject({
    runner: 'docker',
    image: { kind: 'registry', name: 'tools' },
  });
  expect(local.containers['Data/Ours']?.image.kind).toBe('deployed');
});

test('local values are never deployed', () => {
  const { stack, orchestrator } = team();
  const secrets = { DB: Secret.fromSecretNameV2(stack, 'Db', 'db') };
  addDag(
    stack,
    'a',
    new Container(stack, 'Private', { orchestrator, image, secrets, local: { secrets: { DB: 'hunter2' } } }),
  );
  const { directory } = Stage.of(stack)?.synth() ?? { directory: '' };
  const files = readdirSync(directory, { withFileTypes: true }).filter((entry) => entry.isFile());
  expect(files.length).toBeGreaterThan(3);
  expect(files.filter(({ name }) => readFileSync(join(directory, name), 'utf8').includes('hunter2'))).toEqual([]);
});
