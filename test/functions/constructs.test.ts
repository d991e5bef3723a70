import { join } from 'node:path';
import { App, Duration, SecretValue, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Code, Function as Lambda, Runtime } from 'aws-cdk-lib/aws-lambda';
import { type BundledFunctionProps, Dag, file, Orchestrator, TaskFunction } from 'leeward';
import { expect, test } from 'vitest';
import { scratch } from '../local/support';

const HANDLER = 'export const handler = (input: { n: number }) => input.n;';

function setUp(source = HANDLER) {
  const folder = scratch({ 'step.ts': source });
  const app = new App({ outdir: join(folder, 'cdk.out') });
  const stack = new Stack(app, 'Data');
  const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'default');
  const bundled = (props: Partial<BundledFunctionProps> = {}) =>
    new TaskFunction(stack, 'Step', { orchestrator, entry: join(folder, 'step.ts'), ...props });
  return { app, stack, orchestrator, bundled, dag: (scope = stack) => new Dag(scope, 'demo', { orchestrator }) };
}

function versionsOf(source: string) {
  const { stack, bundled, dag } = setUp(source);
  dag().invoke('step', { function: bundled() });
  return Template.fromStack(stack).findResources('AWS::Lambda::Version');
}

test('new code makes a new version, and the old one stays for the runs that use it', () => {
  const [before, after] = [versionsOf(HANDLER), versionsOf(HANDLER.replace('input.n', 'input.n + 1'))];
  expect(Object.values(before)).toMatchObject([{ DeletionPolicy: 'Retain' }]);
  expect(Object.keys(after)).not.toEqual(Object.keys(before));
  expect(Object.keys(versionsOf(HANDLER))).toEqual(Object.keys(before));
});

test('a DAG in another stack imports only the role, whose ARN never changes', () => {
  const { app, stack, bundled, dag } = setUp();
  const other = new Stack(app, 'Other');
  dag(other).invoke('step', { function: bundled() });
  Template.fromStack(other).resourceCountIs('AWS::Lambda::Function', 1);
  expect(Object.keys(Template.fromStack(stack).findOutputs('*'))).toEqual([expect.stringContaining('StepRole')]);
});

test('a function in a VPC gets the subnets and groups given, and a role that may make its interfaces', () => {
  const { stack, bundled, dag } = setUp();
  const vpc = new Vpc(stack, 'Network');
  const securityGroups = [new SecurityGroup(stack, 'Database', { vpc })];
  dag().invoke('step', {
    function: bundled({ vpc, vpcSubnets: { subnets: vpc.privateSubnets.slice(1) }, securityGroups }),
  });
  const template = Template.fromStack(stack);
  template.hasResourceProperties('AWS::Lambda::Function', {
    VpcConfig: {
      SubnetIds: [stack.resolve(vpc.privateSubnets[1]?.subnetId)],
      SecurityGroupIds: [stack.resolve(securityGroups[0]?.securityGroupId)],
    },
  });
  expect(JSON.stringify(template.toJSON())).toMatch(/AWSLambdaVPCAccessExecutionRole|ec2:CreateNetworkInterface/);
});

test("a user's own function gains one permission, and keeps its destinations and its role's policies", () => {
  const { stack, orchestrator, dag } = setUp();
  const code = Code.fromInline('def handler(event, context): pass');
  const lambda = new Lambda(stack, 'Own', { runtime: Runtime.PYTHON_3_13, code, handler: 'index.handler' });
  dag().invoke('step', { function: new TaskFunction(stack, 'Step', { orchestrator, lambda }) });
  const resources: { Type: string }[] = Object.values(Template.fromStack(stack).toJSON().Resources);
  expect(resources.map(({ Type }) => Type).sort()).toEqual([
    'AWS::IAM::Role',
    'AWS::Lambda::Function',
    'AWS::Lambda::Permission',
    'Custom::LeewardDags',
  ]);
});

const secret = SecretValue.secretsManager('token').unsafeUnwrap();

test.each<[string, { source?: string; props?: object; task?: object }]>([
  ['which does not exist', { props: { entry: 'absent.ts' } }],
  ['has no export named handler', { source: 'export const main = () => 1;' }],
  ['step.ts:1: Could not resolve "absent"', { source: `import 'absent'; ${HANDLER}` }],
  ['brings in leeward', { source: "import { sh } from 'leeward'; export const handler = () => sh;" }],
  ['up to 14 minutes', { props: { timeout: Duration.minutes(15) } }],
  ['"memorySize" is not an option', { props: { memorySize: 256 } }],
  ['vpc is not', { props: { securityGroups: [] } }],
  ['Step", TOKEN:', { props: { environment: { TOKEN: secret } } }],
  ["Raise the function's timeout", { task: { timeout: Duration.minutes(2) } }],
  ['"cpu" is not an option', { task: { cpu: 1024 } }],
  ['It must be a TaskFunction', { task: { function: undefined } }],
  ['file() works only in a container', { task: { input: file('text') } }],
])('synthesis refuses with: %s', (words, { source, props, task }) => {
  const { app, bundled, dag } = setUp(source);
  expect(() => {
    dag().invoke('step', { function: bundled(props), ...task });
    app.synth();
  }).toThrow(words);
});
