import { join } from 'node:path';
import { App, Stack, Validations } from 'aws-cdk-lib';
import { Port } from 'aws-cdk-lib/aws-ec2';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { CfnQueue } from 'aws-cdk-lib/aws-sqs';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Container, Dag, file, Orchestrator } from 'leeward';
import { beforeAll, expect, test } from 'vitest';
import { CatViews } from '../../examples/cat-views/cat-views';
import { LateParcels } from '../../examples/late-parcels/late-parcels';
import { OrdersReview } from '../../examples/orders-review/orders-review';
import { ShopVisits } from '../../examples/shop-visits/shop-visits';
import { build, pythonTool, run } from './support/tools';

const wildcard = (resource: string) => `IAM5[Resource::${resource}]`;
const arn = (service: string, rest: string) => `arn:<AWS::Partition>:${service}:<AWS::Region>:<AWS::AccountId>:${rest}`;
const BUCKET = 'LeewardStorageBucket2876AD67';

const INSTALLATION_SUPPRESSIONS = {
  VPC7: 'Flow logs are billed by volume. Those who need them bring their own vpc.',
  ECS4: 'Container Insights bills custom metrics for each task definition. Those who need it bring their own cluster.',
  S1: 'The bucket holds only DAG versions and task files, and access logs would need a second bucket.',
  L1: 'The newer Node runtime is a preview, and the bundles are rehearsed on Node 24.',
  COG2: 'The prop requireMfa requires it, and new projects set that. As a default, it would change how existing users sign in.',
  COG8: 'The Plus plan has no free allowance.',
  APIG4: 'The function checks every token itself, because the sign-in page must load without one.',
  [wildcard('<LeewardStorageTable1EAC65C1.Arn>/index/*')]: "Queries on the table's own three indexes.",
  [wildcard(`<${BUCKET}.Arn>/specs/*`)]: 'DAG versions are named by their hashes.',
  [wildcard(`<${BUCKET}.Arn>/outputs/*`)]: 'Large outputs are named by their hashes.',
  [wildcard(`<${BUCKET}.Arn>/folders/*`)]: "A DAG's folders are named by their hashes.",
  [wildcard(`<${BUCKET}.Arn>/files/*`)]: 'Task files are named at run time.',
  [wildcard(arn('ecs', 'task-definition/leeward_default_*:*'))]:
    'Other stacks add families, and runs keep old revisions.',
  [wildcard(arn('ecs', 'task/<LeewardClusterDB1BFC2B>/*'))]:
    'Tasks are named at run time. Only this cluster is covered.',
  [wildcard('*')]: 'Only ListTasks, which takes no resource. A condition keeps it to this cluster.',
  [wildcard('arn:<AWS::Partition>:iam::<AWS::AccountId>:role/leeward/default/*')]:
    'Other stacks add roles under this path, and they can be passed only to ECS.',
  [wildcard('arn:<AWS::Partition>:s3:::cdk-*-assets-<AWS::AccountId>-<AWS::Region>/*.json')]:
    'Manifests are named by their hashes, in a bucket with any bootstrap qualifier.',
  [wildcard(arn('lambda', 'function:leeward-alerts_default_*'))]: 'Other stacks add the functions that send alerts.',
  [wildcard(arn('lambda', 'function:leeward_default_*'))]: 'Other stacks add functions, and runs keep old versions.',
  [wildcard(arn('logs', 'log-group:<LeewardStorageTaskLogs67E01DCE>:log-stream:task/function/*'))]:
    'The invoker writes a new stream for each call.',
  [wildcard(arn('secretsmanager', 'secret:*'))]:
    'Only DescribeSecret, which returns no value. Other stacks name the secrets.',
  [wildcard(arn('secretsmanager', 'secret:leeward/default/connections/*'))]:
    'People name connections at run time. The API can write these secrets, and cannot read them.',
};

const CONTAINER_SUPPRESSIONS = {
  L1: INSTALLATION_SUPPRESSIONS.L1,
  [wildcard(arn('logs', 'log-group:<LeewardStorageTaskLogs67E01DCE>:log-stream:2*'))]:
    "Lambda names a function's streams at run time, starting with the date.",
  ECS2: 'These variables are not secret. Synthesis refuses one that is.',
  [wildcard('*')]: 'ecr:GetAuthorizationToken takes no resource.',
  [wildcard(`arn:<AWS::Partition>:s3:::<${BUCKET}>/files/*`)]:
    'A task cannot list files, and reads only keys it is given.',
  [wildcard(arn('logs', 'log-group:<LeewardStorageTaskLogs67E01DCE>:*'))]:
    'Each task writes a new stream in one group.',
  [wildcard(arn('logs', 'log-group:<LeewardStorageTaskLogs67E01DCE>:log-stream:task/step/*'))]:
    'The agent writes a new stream for each step.',
  [wildcard(`arn:<AWS::Partition>:s3:::<${BUCKET}>/folders/*`)]:
    'The folders of Python steps are named by their hashes.',
  [wildcard('arn:<AWS::Partition>:s3:::cdk-hnb659fds-assets-<AWS::AccountId>-<AWS::Region>/*.leeward-agent')]:
    'Runs keep the version of the agent that they began with.',
};

/** It says that a DependsOn repeats a reference. The CDK writes those itself, and they do no harm. */
const CFN_LINT_SUPPRESSION = 'W3005';

function strictApp() {
  const app = new App({ context: { '@aws-cdk/core:validateAgainstDefaultRules': true } });
  const stack = new Stack(app, 'Leeward');
  const orchestrator = new Orchestrator(stack, 'Leeward', { adminEmail: 'ada@example.com' });
  const examples = [
    new CatViews(stack, 'CatViews', { orchestrator }),
    new LateParcels(stack, 'LateParcels', { orchestrator }),
    new OrdersReview(stack, 'OrdersReview', { orchestrator }),
    new ShopVisits(stack, 'ShopVisits', { orchestrator }),
  ];
  const warm = new Container(stack, 'Warm', { orchestrator, image: ContainerImage.fromRegistry('tools'), warm: true });
  new Dag(stack, 'warm', { orchestrator }).task('step', { container: warm, command: ['true'] });
  return { app, stack, orchestrator, examples: [...examples, warm] };
}

function naggedApp() {
  const { app, stack, orchestrator, examples } = strictApp();
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  for (const scope of [orchestrator, ...examples]) {
    const suppressions = scope === orchestrator ? INSTALLATION_SUPPRESSIONS : CONTAINER_SUPPRESSIONS;
    for (const [rule, reason] of Object.entries(suppressions)) {
      Validations.of(scope).acknowledge({ id: `AwsSolutions::AwsSolutions-${rule}`, reason });
    }
  }
  return { app, stack };
}

beforeAll(() => Promise.all([build('lambdas'), pythonTool('cfn-lint')]), 600_000);

test("an installation and another team's stack pass strict validation and cfn-lint", async () => {
  const { app } = strictApp();
  const team = new Stack(app, 'Team');
  const orchestrator = Orchestrator.fromName(team, 'Leeward', 'default');
  const container = new Container(team, 'Tools', {
    orchestrator,
    image: ContainerImage.fromRegistry('tools'),
    secrets: { DB: Secret.fromSecretNameV2(team, 'Db', 'team/db') },
  });
  container.connections.allowInternally(Port.POSTGRES);
  new Dag(team, 'report', { orchestrator }).task('report', { container, command: [file(team.region)] });

  const { directory, stacks } = app.synth();
  const templates = stacks.map(({ templateFile }) => join(directory, templateFile));
  expect(templates).toHaveLength(2);
  const findings = await run(await pythonTool('cfn-lint'), [
    '--ignore-checks',
    CFN_LINT_SUPPRESSION,
    '--',
    ...templates,
  ]);
  expect(findings).toBe('');
});

test('an installation and the examples pass cdk-nag', () => {
  expect(() => naggedApp().app.synth()).not.toThrow();
});

test('strict validation and cdk-nag both catch a planted fault', () => {
  const { app, stack } = naggedApp();
  new CfnQueue(stack, 'Planted', { delaySeconds: 901 });
  expect(() => app.synth()).toThrow(/^(?=.*AwsSolutions-SQS3)(?=.*DelaySeconds)/s);
});
