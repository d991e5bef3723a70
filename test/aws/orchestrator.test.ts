import { App, Duration, RemovalPolicy, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { Cluster } from 'aws-cdk-lib/aws-ecs';
import { EventBus } from 'aws-cdk-lib/aws-events';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Orchestrator } from '../../cdk/installation/orchestrator';
import type { OrchestratorProps } from '../../cdk/installation/orchestrator-props';
import { propertiesOf, statementsOf } from './support/templates';
import { build } from './support/tools';

const newStack = () => new Stack(new App(), 'Data');

function templateWith(props: (stack: Stack) => OrchestratorProps): Template {
  const stack = newStack();
  new Orchestrator(stack, 'Leeward', props(stack));
  return Template.fromStack(stack);
}

beforeAll(() => build('lambdas'));

describe('with no props', () => {
  let template: Template;
  beforeAll(() => {
    template = templateWith(() => ({}));
  });

  test("function tasks may hold only four of a new account's ten executions, two for each", () => {
    const settings = Match.serializedJson(Match.objectLike({ maxActiveFunctions: 2 }));
    template.allResourcesProperties('AWS::Lambda::Function', {
      Environment: { Variables: { LEEWARD_SETTINGS: settings } },
    });
  });

  test('nothing is billed by the hour, reserved, exported or open inbound', () => {
    for (const type of ['NatGateway', 'VPCEndpoint', 'EIP', 'SecurityGroupIngress']) {
      template.resourceCountIs(`AWS::EC2::${type}`, 0);
    }
    template.allResourcesProperties('AWS::EC2::SecurityGroup', { SecurityGroupIngress: Match.absent() });
    template.allResourcesProperties('AWS::Lambda::Function', {
      Runtime: 'nodejs24.x',
      ReservedConcurrentExecutions: Match.absent(),
    });
    expect(template.findOutputs('*', { Export: Match.anyValue() })).toEqual({});
  });

  test('history survives the stack, under ids that must never change', () => {
    const resources: [string, { DeletionPolicy?: string; UpdateReplacePolicy?: string }][] = Object.entries(
      template.toJSON().Resources,
    );
    const kept = resources.filter(
      ([, each]) => each.DeletionPolicy === 'RetainExceptOnCreate' && each.UpdateReplacePolicy === 'Retain',
    );
    expect(kept.map(([id]) => id.slice(0, -8))).toEqual([
      'LeewardStorageTable',
      'LeewardStorageBucket',
      'LeewardStorageTaskLogs',
      'LeewardApiSignInUsers',
      ...['Admin', 'Op', 'User', 'Viewer'].map((role) => `LeewardApiSignIn${role}`),
    ]);
    template.hasResourceProperties('AWS::DynamoDB::Table', {
      BillingMode: 'PAY_PER_REQUEST',
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
      TimeToLiveSpecification: Match.absent(),
    });
    template.hasResourceProperties('AWS::S3::Bucket', {
      LifecycleConfiguration: { Rules: [{ Prefix: 'files/', ExpirationInDays: 30, Status: 'Enabled' }] },
    });
  });

  test('the scheduler may loop, reports failed messages and is not retried on a stale tick', () => {
    template.hasResourceProperties('AWS::Lambda::Function', { RecursiveLoop: 'Allow', Timeout: 60 });
    template.hasResourceProperties('AWS::Lambda::EventSourceMapping', {
      BatchSize: 10,
      MaximumBatchingWindowInSeconds: Match.absent(),
      FunctionResponseTypes: ['ReportBatchItemFailures'],
      ScalingConfig: { MaximumConcurrency: 4 },
    });
    for (const part of ['Scheduler', 'Registrar']) {
      expect(propertiesOf(template, 'AWS::Lambda::EventInvokeConfig', part)).toMatchObject([
        { MaximumRetryAttempts: 0 },
      ]);
    }
    template.hasResourceProperties('AWS::Events::Rule', {
      ScheduleExpression: 'rate(1 minute)',
      State: 'ENABLED',
      Targets: [Match.objectLike({ RetryPolicy: { MaximumEventAgeInSeconds: 60, MaximumRetryAttempts: 0 } })],
    });
    template.hasResourceProperties('AWS::Lambda::Permission', { Principal: 'events.amazonaws.com' });
  });

  test('task events can reach the queue, or else the dead letters', () => {
    template.allResourcesProperties('AWS::SQS::Queue', { SqsManagedSseEnabled: true, KmsMasterKeyId: Match.absent() });
    template.hasResourceProperties('AWS::SQS::Queue', {
      VisibilityTimeout: 360,
      RedrivePolicy: { maxReceiveCount: 5 },
    });
    template.resourceCountIs('AWS::SQS::QueuePolicy', 2);
    const fromRule = {
      Effect: 'Allow',
      Principal: { Service: 'events.amazonaws.com' },
      Condition: { ArnEquals: Match.anyValue() },
    };
    template.allResourcesProperties('AWS::SQS::QueuePolicy', {
      PolicyDocument: { Statement: Match.arrayWith([Match.objectLike(fromRule)]) },
    });
    template.hasResourceProperties('AWS::Events::Rule', {
      EventPattern: {
        detail: {
          clusterArn: [Match.anyValue()],
          startedBy: [{ prefix: 'leeward/default/' }],
          lastStatus: ['RUNNING', 'DEPROVISIONING', 'STOPPED'],
        },
      },
      Targets: [Match.objectLike({ DeadLetterConfig: Match.anyValue() })],
    });
    template.hasResourceProperties('AWS::ECS::ClusterCapacityProviderAssociations', {
      CapacityProviders: ['FARGATE', 'FARGATE_SPOT'],
    });
  });

  test('nobody can sign themselves up, and the console uses only the code flow', () => {
    template.hasResourceProperties('AWS::Cognito::UserPool', {
      AdminCreateUserConfig: { AllowAdminCreateUserOnly: true },
      MfaConfiguration: 'OPTIONAL',
    });
    const url = Object.entries(template.findOutputs('*')).find(([id]) => id.includes('ConsoleUrl'))?.[1].Value;
    template.hasResourceProperties('AWS::Cognito::UserPoolClient', {
      AllowedOAuthFlows: ['code'],
      AllowedOAuthScopes: ['openid', 'email', 'profile'],
      CallbackURLs: [url],
      LogoutURLs: [url],
      GenerateSecret: Match.absent(),
    });
    const groups = propertiesOf(template, 'AWS::Cognito::UserPoolGroup').map(({ GroupName }) => GroupName);
    expect(groups).toEqual(['Admin', 'Op', 'User', 'Viewer']);
    template.resourceCountIs('AWS::Cognito::UserPoolUser', 0);
  });

  test('every path reaches the API function, at a bounded rate', () => {
    template.hasResourceProperties('AWS::ApiGatewayV2::Route', { RouteKey: '$default' });
    template.hasResource('AWS::Logs::LogGroup', {
      Properties: { LogGroupName: '/aws/vendedlogs/leeward/default/access' },
      UpdateReplacePolicy: 'Retain',
    });
    template.hasResourceProperties('AWS::ApiGatewayV2::Integration', { PayloadFormatVersion: '2.0' });
    template.hasResourceProperties('AWS::ApiGatewayV2::Stage', {
      StageName: '$default',
      AutoDeploy: true,
      DefaultRouteSettings: { ThrottlingRateLimit: 100 },
    });
  });

  test('only the scheduler and the agent API start tasks, and only those of their own installation', () => {
    const granting = (role: string, action: string) =>
      JSON.stringify(statementsOf(template, role).filter(({ Action }) => [Action].flat().includes(action)));
    expect(granting('Scheduler', 'ecs:RunTask')).toMatch(/:task-definition\/leeward_default_\*:\*"/);
    expect(granting('Scheduler', 'ecs:RunTask')).toContain('ecs:cluster');
    expect(granting('Scheduler', 'iam:PassRole')).toMatch(/:role\/leeward\/default\/\*"/);
    expect(granting('Scheduler', 'iam:PassRole')).toContain('"iam:PassedToService":"ecs-tasks.amazonaws.com"');
    for (const action of ['ecs:RunTask', 'iam:PassRole'])
      expect(granting('Agents', action)).toBe(granting('Scheduler', action));
    expect(JSON.stringify(statementsOf(template, 'Api'))).not.toMatch(/"(ecs|iam):/);
    expect(JSON.stringify(statementsOf(template, 'Registrar'))).not.toMatch(/"(ecs:(Run|Start)Task|iam:)/);
    expect(JSON.stringify(statementsOf(template, ''))).not.toMatch(/dynamodb:Scan|GetSecretValue|"\w+:\w*\*"/);
    expect(statementsOf(template, '').filter(({ Resource }) => Resource === '*')).toMatchObject(
      Array(3).fill({ Action: 'ecs:ListTasks', Condition: { ArnEquals: { 'ecs:cluster': expect.anything() } } }),
    );
  });
});

test('adminEmail invites an admin, in place of the printed command, and requireMfa requires an authenticator app', () => {
  const template = templateWith(() => ({ adminEmail: 'ada@example.com', requireMfa: true }));
  template.hasResourceProperties('AWS::Cognito::UserPool', {
    MfaConfiguration: 'ON',
    EnabledMfas: ['SOFTWARE_TOKEN_MFA'],
  });
  template.hasResourceProperties('AWS::Cognito::UserPoolUser', {
    Username: 'ada@example.com',
    DesiredDeliveryMediums: ['EMAIL'],
  });
  template.hasResource('AWS::Cognito::UserPoolUserToGroupAttachment', {
    Properties: { GroupName: 'Admin' },
    DependsOn: Match.arrayWith([Match.stringLikeRegexp('SignInAdmin')]),
  });
  expect(Object.keys(template.findOutputs('*'))).toEqual([expect.stringContaining('ConsoleUrl')]);
});

test("the user's own cluster, network, bus, topic and buckets are used", () => {
  const template = templateWith((stack) => ({
    cluster: new Cluster(stack, 'Mine', { vpc: new Vpc(stack, 'Network') }),
    eventBus: new EventBus(stack, 'Bus'),
    alarmTopic: new Topic(stack, 'Pager'),
    assetBuckets: [Bucket.fromBucketName(stack, 'Assets', 'our-assets')],
    schedulerConcurrency: 50,
    schedulerMemoryMiB: 2048,
    logRetention: 7,
    removalPolicy: RemovalPolicy.DESTROY,
  }));
  template.resourceCountIs('AWS::ECS::Cluster', 1);
  template.resourceCountIs('AWS::EC2::VPC', 1);
  template.hasResourceProperties('AWS::Lambda::Function', {
    MemorySize: 2048,
    Environment: {
      Variables: {
        LEEWARD_ASSIGN_PUBLIC_IP: 'DISABLED',
        LEEWARD_SUBNETS: { 'Fn::Join': [',', Match.arrayWith([{ Ref: Match.stringLikeRegexp('Private') }])] },
        LEEWARD_EVENT_BUS: { Ref: Match.stringLikeRegexp('^Bus') },
      },
    },
  });
  template.allResourcesProperties('AWS::CloudWatch::Alarm', {
    AlarmActions: [{ Ref: Match.stringLikeRegexp('^Pager') }],
  });
  template.allResourcesProperties('AWS::Logs::LogGroup', { RetentionInDays: 7 });
  template.hasResourceProperties('AWS::Lambda::EventSourceMapping', { ScalingConfig: { MaximumConcurrency: 50 } });
  expect(JSON.stringify(statementsOf(template, 'Registrar'))).toContain(':s3:::our-assets/*.json');
  expect(JSON.stringify(template.toJSON())).not.toContain('"Retain"');
});

test.each([
  [{}, 'ENABLED'],
  [{ assignPublicIp: false }, 'DISABLED'],
])('with %j, tasks run in the public subnets and their public address is %s', (props, LEEWARD_ASSIGN_PUBLIC_IP) => {
  const subnets = [1, 2].map((zone) => ({ Ref: Match.stringLikeRegexp(`VpcTasksSubnet${zone}`) }));
  templateWith(() => props).allResourcesProperties('AWS::Lambda::Function', {
    Environment: { Variables: { LEEWARD_ASSIGN_PUBLIC_IP, LEEWARD_SUBNETS: { 'Fn::Join': [',', subnets] } } },
  });
});

const LOOKUP = 'availability-zones:account=111111111111:region=ap-northeast-1';
const ANY_ZONES = [0, 1].map((index) => ({ 'Fn::Select': [index, { 'Fn::GetAZs': '' }] }));
const KNOWN_ZONES = ['ap-northeast-1a', 'ap-northeast-1c'];

test.each([
  ['no credentials needs no lookup', {}, undefined, ANY_ZONES, undefined],
  ['a saved lookup keeps its zones', { [LOOKUP]: KNOWN_ZONES }, undefined, KNOWN_ZONES, undefined],
  ['credentials looks its zones up', {}, '111111111111', ['dummy1a', 'dummy1b'], [LOOKUP]],
])('a stack with an account and %s', (_, context, caller, zones, missing) => {
  vi.stubEnv('CDK_DEFAULT_ACCOUNT', caller);
  onTestFinished(() => void vi.unstubAllEnvs());
  const app = new App({ context });
  const stack = new Stack(app, 'Data', { env: { account: '111111111111', region: 'ap-northeast-1' } });
  new Orchestrator(stack, 'Leeward');
  const subnets = propertiesOf(Template.fromStack(stack), 'AWS::EC2::Subnet', 'Tasks');
  expect(subnets.map(({ AvailabilityZone }) => AvailabilityZone)).toEqual(zones);
  expect(app.synth().manifest.missing?.map(({ key }) => key)).toEqual(missing);
});

test("the engine's options reach every function alike", () => {
  const template = templateWith(() => ({ maxActiveRuns: 40, historyRetention: Duration.days(30) }));
  const settings = Match.serializedJson(Match.objectLike({ maxActiveRuns: 40, retentionMs: 30 * 86_400_000 }));
  template.allResourcesProperties('AWS::Lambda::Function', {
    Environment: { Variables: { LEEWARD_SETTINGS: settings } },
  });
});

test('two installations share no fixed name', () => {
  const stack = newStack();
  for (const installationName of ['team', 'team-b']) new Orchestrator(stack, installationName, { installationName });
  const template = Template.fromStack(stack);
  const names = [
    ...propertiesOf(template, 'AWS::Lambda::Function').map(({ FunctionName }) => FunctionName),
    ...propertiesOf(template, 'AWS::SSM::Parameter').map(({ Name }) => Name),
    ...propertiesOf(template, 'AWS::Cognito::UserPoolDomain').map(({ Domain }) => JSON.stringify(Domain)),
  ].filter(Boolean);
  expect([names.length, new Set(names).size]).toEqual([26, 26]);
  expect(() => new Orchestrator(stack, 'Again', { installationName: 'team' })).toThrow(
    '"Data/team" is also named "team"',
  );
});

test.each<[object, string]>([
  [{ name: 'team' }, '"name" is not an option here'],
  [{ installationName: 'Team_A' }, 'the installation\'s name is "Team_A"'],
  [{ adminEmail: 'ada' }, 'adminEmail is "ada"'],
  [{ schedulerConcurrency: 1 }, 'from 2 to 1,000'],
  [{ schedulerMemoryMiB: 128 }, 'from 512 to 10240'],
  [{ maxActiveRuns: 0 }, 'maxActiveRuns'],
  [{ historyRetention: Duration.hours(1) }, 'historyRetention'],
  [{ requireMfa: true, oidc: { issuer: 'https://id.example.com', clientId: 'a' } }, 'requireMfa is for Cognito'],
  [{ adopt: { table: 'kept' } }, '"table" is not an option here'],
  [{ adopt: { bucketName: 'arn:aws:s3:::kept' } }, 'not its ARN'],
  [{ adopt: { userPoolId: 'us-east-1_a' }, requireMfa: true }, 'requireMfa cannot apply'],
  [{ dashboard: 'yes' }, 'dashboard'],
])('%j is refused', (props, message) => {
  expect(() => new Orchestrator(newStack(), 'Leeward', props)).toThrow(message);
});
