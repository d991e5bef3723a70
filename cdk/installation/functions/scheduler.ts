import { Duration, Stack } from 'aws-cdk-lib';
import type { ICluster } from 'aws-cdk-lib/aws-ecs';
import { type IEventBus, Rule, RuleTargetInput, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction, SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { type Function as Lambda, RecursiveLoop, SystemLogLevel } from 'aws-cdk-lib/aws-lambda';
import { SqsEventSource } from 'aws-cdk-lib/aws-lambda-event-sources';
import { Construct } from 'constructs';
import { EVENT_SOURCE, installationNames } from '../../../lib/spec/deploy/deployment';
import { arnOf } from '../grants';
import { SCHEDULER_TIMEOUT } from '../inbox';
import { bundledFunction, type FunctionDefaults } from './bundled-function';

/**
 * A new account has ten concurrent Lambda executions. These schedulers, the minute's sweep and two function tasks,
 * which take two each, leave one for the console and for a deploy.
 */
export const DEFAULT_SCHEDULERS = { concurrency: 4, memoryMiB: 512 } as const;

export interface SchedulerProps extends FunctionDefaults {
  readonly cluster: ICluster;
  readonly eventBus: IEventBus;
  readonly concurrency: number;
  readonly memoryMiB: number;
}

/** The scheduler's function, and the three things that wake it: the minute, its timers and ECS. */
export class Scheduler extends Construct {
  readonly handler: Lambda;
  private readonly functions: Lambda[] = [];

  constructor(
    scope: Construct,
    id: string,
    private readonly props: SchedulerProps,
  ) {
    super(scope, id);
    const { inbox, cluster } = props;
    const handler = bundledFunction(this, 'scheduler', props, {
      description: `Leeward ${props.installationName}: the scheduler`,
      timeout: SCHEDULER_TIMEOUT,
      memorySize: props.memoryMiB,
      // Lambda's own lines about each invocation would be nearly all of its log.
      systemLogLevelV2: SystemLogLevel.WARN,
      // One timer sets the next, and Lambda would cut that chain after about 16.
      recursiveLoop: RecursiveLoop.ALLOW,
      // The next minute's sweep is a better retry than a stale one.
      retryAttempts: 0,
      maxEventAge: Duration.minutes(1),
    });
    this.shareWorkWith(handler);

    handler.addEventSource(
      new SqsEventSource(inbox.queue, {
        batchSize: 10,
        reportBatchItemFailures: true,
        maxConcurrency: props.concurrency,
      }),
    );
    new Rule(this, 'Tick', {
      schedule: Schedule.rate(Duration.minutes(1)),
      targets: [
        new LambdaFunction(handler, {
          event: RuleTargetInput.fromObject({ sweep: true }),
          retryAttempts: 0,
          maxEventAge: Duration.minutes(1),
        }),
      ],
    });
    new Rule(this, 'TaskEvents', {
      eventPattern: {
        source: ['aws.ecs'],
        detailType: ['ECS Task State Change'],
        detail: {
          clusterArn: [cluster.clusterArn],
          startedBy: [{ prefix: installationNames(props.installationName).startedByPrefix }],
          // DEPROVISIONING already has the exit code, some twenty seconds before STOPPED.
          lastStatus: ['RUNNING', 'DEPROVISIONING', 'STOPPED'],
        },
      },
      targets: [new SqsQueue(inbox.queue, { deadLetterQueue: inbox.deadLetters })],
    });
    this.handler = handler;
  }

  /** Lets a function do all that the scheduler does. */
  shareWorkWith(handler: Lambda): void {
    const { props } = this;
    const { storage, inbox } = props;
    storage.grantRecords(handler);
    storage.grantPut(handler, 'files');
    storage.grantOutputs(handler, 'Get', 'Put', 'Delete');
    storage.grantReadTaskLogs(handler);
    inbox.grantSend(handler);
    for (const granted of this.statements(props)) handler.addToRolePolicy(granted);
    this.functions.push(handler);
  }

  /** Makes each published event carry a link to its page in this console. */
  linkEventsTo(consoleUrl: string): void {
    for (const handler of this.functions) handler.addEnvironment('LEEWARD_CONSOLE_URL', consoleUrl);
  }

  /**
   * The scheduler's permissions. They go by name prefix and role path, so the role does not grow as containers are
   * deployed.
   */
  private statements({ installationName, cluster, eventBus }: SchedulerProps): PolicyStatement[] {
    const { familyPrefix, notifierPrefix, rolePath } = installationNames(installationName);
    const stack = Stack.of(this);
    const ecs = (resource: string, resourceName: string) => stack.formatArn({ service: 'ecs', resource, resourceName });
    const tasks = ecs('task', `${cluster.clusterName}/*`);
    const inCluster = { ArnEquals: { 'ecs:cluster': cluster.clusterArn } };
    const roles = stack.formatArn({ service: 'iam', region: '', resource: `role${rolePath}*` });
    return [
      statement(['ecs:RunTask'], ecs('task-definition', `${familyPrefix}*:*`), inCluster),
      // IAM has no resource for listing a cluster's tasks, so the condition narrows it.
      statement(['ecs:ListTasks'], '*', inCluster),
      statement(['ecs:DescribeTasks', 'ecs:StopTask'], tasks),
      statement(['ecs:TagResource'], tasks, { StringEquals: { 'ecs:CreateAction': 'RunTask' } }),
      statement(['iam:PassRole'], roles, { StringEquals: { 'iam:PassedToService': 'ecs-tasks.amazonaws.com' } }),
      statement(['lambda:InvokeFunction'], arnOf(this, 'lambda', 'function', `${notifierPrefix}*`)),
      // The condition key has one value for each entry of a PutEvents call.
      statement(['events:PutEvents'], eventBus.eventBusArn, {
        'ForAllValues:StringEquals': { 'events:source': EVENT_SOURCE },
      }),
    ];
  }
}

function statement(actions: string[], resource: string, conditions?: Record<string, unknown>): PolicyStatement {
  return new PolicyStatement({ actions, resources: [resource], conditions });
}
