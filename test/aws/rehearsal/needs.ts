import type { RunTaskInput, TaskDefinition } from '../stand-in/ecs-shapes';
import type { Delivery } from './deliveries';
import type { AwsCall } from './gateway';

export const ACCOUNT = '123456789012';

/** One question that IAM is asked. A call can raise several. */
export interface Need {
  /** A role's ARN, or a service's name. */
  readonly principal: string;
  readonly action: string;
  readonly resource: string;
  readonly context?: Readonly<Record<string, string | string[]>>;
}

export interface Account {
  readonly definitions: ReadonlyMap<string, TaskDefinition>;
  /** IAM is asked about a secret's full ARN, however the call names it. */
  secretArn(id: string): Promise<string>;
}

export const arnOf = (service: string, resource: string) => `arn:aws:${service}:us-east-1:${ACCOUNT}:${resource}`;

/** What a call needs, as the Service Authorization Reference gives it. It throws for a service that it does not know. */
export async function needsOf({ role: principal, userId, action, input }: AwsCall, account: Account): Promise<Need[]> {
  const on = (...resources: string[]) => resources.map((resource) => ({ principal, action, resource }));
  switch (action.split(':')[0]) {
    case 'dynamodb': {
      const tables = input.RequestItems ? Object.keys(input.RequestItems) : [input.TableName];
      const index = input.IndexName ? `/index/${input.IndexName}` : '';
      const needs = on(...tables.map((table) => arnOf('dynamodb', `table/${table}${index}`)));
      if (action === 'dynamodb:PutItem' && userId)
        return needs.map((need) => ({ ...need, context: writeContext(input, userId) }));
      return action === 'dynamodb:GetItem' ? needs.map((need) => ({ ...need, context: itemContext(input) })) : needs;
    }
    case 'cloudformation':
      return on(String(input.StackName));
    case 'glue':
      return on(arnOf('glue', `job/${input.JobName}`));
    case 's3':
      if (action === 's3:ListBucket') return on(`arn:aws:s3:::${input.Bucket}`);
      return on(`arn:aws:s3:::${input.Bucket}/${input.Key}`);
    case 'sqs':
      return on(arnOf('sqs', String(input.QueueUrl).split('/').at(-1) ?? ''));
    case 'lambda': {
      const name = String(input.FunctionName);
      return on(name.startsWith('arn:') ? name : arnOf('lambda', `function:${name}`));
    }
    case 'logs':
      return on(arnOf('logs', `log-group:${input.logGroupName}:log-stream:${input.logStreamName ?? ''}`));
    case 'secretsmanager':
      return on(await account.secretArn(String(input.SecretId ?? input.Name)));
    case 'events':
      return (input.Entries as { EventBusName: string; Source: string }[]).map(({ EventBusName, Source }) => ({
        principal,
        action,
        resource: arnOf('events', `event-bus/${EventBusName}`),
        context: { 'events:source': Source },
      }));
    case 'ecs':
      if (action === 'ecs:RunTask') return launchNeeds(principal, input as unknown as Launch, account);
      return on(...((input.tasks ?? input.clusters ?? [input.task ?? input.cluster]) as string[]));
    default:
      throw new Error(`Say which resources ${action} needs.`);
  }
}

/** What a policy can know of a GetItem: its partition, and the attributes that it names. */
function itemContext(input: AwsCall['input']): Need['context'] {
  const {
    Key,
    ProjectionExpression,
    ExpressionAttributeNames = {},
  } = input as {
    Key: Record<string, { S: string }>;
    ProjectionExpression?: string;
    ExpressionAttributeNames?: Record<string, string>;
  };
  const projected = ProjectionExpression?.split(/,\s*/).map((name) => ExpressionAttributeNames[name] ?? name);
  return {
    // Only the first part of a key is asked about, so that thousands of reads are a few questions.
    'dynamodb:LeadingKeys': [Key.pk?.S.replace(/\/.*/s, '/any') ?? ''],
    'dynamodb:Attributes': [...Object.keys(Key), ...(projected ?? [])],
    'dynamodb:Select': projected ? 'SPECIFIC_ATTRIBUTES' : 'ALL_ATTRIBUTES',
  };
}

/** What a policy can know of a task's PutItem. Attributes that its condition names count too. */
function writeContext(input: AwsCall['input'], userId: string): Need['context'] {
  const { Item, ExpressionAttributeNames = {} } = input as {
    Item: Record<string, { S?: string }>;
    ExpressionAttributeNames?: Record<string, string>;
  };
  return {
    'aws:userid': userId,
    'dynamodb:LeadingKeys': [Item.pk?.S ?? ''],
    'dynamodb:Attributes': [...Object.keys(Item), ...Object.values(ExpressionAttributeNames)],
  };
}

export function deliveryNeed({ ruleArn, target }: Delivery): Need {
  return {
    principal: 'events.amazonaws.com',
    action: target.Arn.includes(':sns:') ? 'sns:Publish' : 'sqs:SendMessage',
    resource: target.Arn,
    context: { 'aws:SourceArn': ruleArn, 'aws:SourceAccount': ACCOUNT },
  };
}

type Launch = RunTaskInput & {
  readonly cluster: string;
  readonly overrides?: Pick<TaskDefinition, 'taskRoleArn' | 'executionRoleArn'>;
};

/** The caller's needs, and those of the execution role, with which ECS pulls the image and writes the log. */
function launchNeeds(
  principal: string,
  { cluster, taskDefinition, overrides, tags }: Launch,
  account: Account,
): Need[] {
  const definition = account.definitions.get(taskDefinition);
  if (!definition) throw new Error(`${taskDefinition} was never deployed.`);
  const taskRole = overrides?.taskRoleArn ?? definition.taskRoleArn ?? '';
  const executionRole = overrides?.executionRoleArn ?? definition.executionRoleArn ?? '';
  const task = `${cluster.replace(':cluster/', ':task/')}/0123456789abcdef`;
  const asEcs = (resource: string, ...actions: string[]) =>
    actions.map((action) => ({ principal: executionRole, action, resource }));
  return [
    { principal, action: 'ecs:RunTask', resource: taskDefinition, context: { 'ecs:cluster': cluster } },
    ...(tags
      ? [{ principal, action: 'ecs:TagResource', resource: task, context: { 'ecs:CreateAction': 'RunTask' } }]
      : []),
    ...[taskRole, executionRole].map((resource) => ({
      principal,
      action: 'iam:PassRole',
      resource,
      context: { 'iam:PassedToService': 'ecs-tasks.amazonaws.com' },
    })),
    ...definition.containerDefinitions.flatMap(({ image, logConfiguration }) => {
      const stream = arnOf('logs', `log-group:${logConfiguration?.options['awslogs-group']}:log-stream:any`);
      const repository = /\.dkr\.ecr\.[^/]+\/([^:@]+)/.exec(image)?.[1];
      const pull = repository && [
        ...asEcs('*', 'ecr:GetAuthorizationToken'),
        ...asEcs(arnOf('ecr', `repository/${repository}`), 'ecr:BatchGetImage', 'ecr:GetDownloadUrlForLayer'),
      ];
      return [...asEcs(stream, 'logs:CreateLogStream', 'logs:PutLogEvents'), ...(pull || [])];
    }),
  ];
}
