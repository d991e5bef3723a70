import { CfnOutput, Fn, RemovalPolicy, type Stack } from 'aws-cdk-lib';
import type { Metric, MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import { type IVpc, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Cluster } from 'aws-cdk-lib/aws-ecs';
import { EventBus } from 'aws-cdk-lib/aws-events';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct, IConstruct } from 'constructs';
import type { InstallationVariables } from '../../lib/spec/deploy/deployment';
import type { MetricName } from '../../lib/spec/deploy/events';
import { rolesFrom } from '../../lib/spec/roles';
import { isLocalSynthesis } from '../synthesis/local-synthesis';
import { firstAdminId } from './access/sign-in';
import type { IRunEvents } from './alerts/run-events';
import { AgentApi } from './functions/agent-api';
import { Api } from './functions/api';
import { Invoker } from './functions/invoker';
import { Lifecycle } from './functions/lifecycle';
import { Registrar } from './functions/registrar';
import { DEFAULT_SCHEDULERS, Scheduler } from './functions/scheduler';
import { Inbox } from './inbox';
import { Monitoring } from './monitoring';
import { defaultVpc, outboundOnlyGroup, placeTasks, publicAddress } from './network';
import { OrchestratorBase } from './orchestrator-base';
import { checkName, checkProps, type OrchestratorProps, refuse, settingsOf } from './orchestrator-props';
import { deployedStackOf, publishValues, readValue, type SharedValues } from './shared-values';
import { Storage } from './storage';

/** An installation of Leeward, made in this app or found by its name. */
export interface IOrchestrator extends IConstruct, IRunEvents {
  readonly installationName: string;
  /** Where tasks run, unless their container says otherwise. Found by name, it has an id and no subnets. */
  readonly vpc: IVpc;
  /** One of the scheduler's CloudWatch metrics, over all DAGs. */
  metric(name: MetricName, options?: MetricOptions): Metric;
  /** Lets an IAM principal call the API in a role, such as `Viewer`, with requests signed by SigV4. */
  grantRole(grantee: IGrantable, role: string): Grant;
  /** @internal */
  readonly _roleNames?: readonly string[];
  /** @internal */
  _sharedValue(reader: Construct, key: keyof SharedValues): string;
}

/** An installation of Leeward: the scheduler, its records, a place to run tasks, the API and the console. */
export class Orchestrator extends OrchestratorBase {
  /** An installation that another app deployed to the same account and Region. */
  static fromName(scope: Construct, id: string, installationName: string): IOrchestrator {
    return new NamedOrchestrator(scope, id, installationName);
  }

  readonly installationName: string;
  /** The address of the console. The API is under `api/v1` there. */
  readonly consoleUrl: string;
  /** @internal */
  readonly _roleNames: readonly string[];
  private network?: IVpc;
  private shared?: SharedValues;

  constructor(scope: Construct, id: string, props: OrchestratorProps = {}) {
    super(scope, id);
    this.installationName = checkName(this, props.installationName ?? 'default');
    checkProps(this, props);
    this._roleNames = rolesFrom(props.roles).map(({ name }) => name);
    claimName(this);
    this.network = props.vpc ?? props.cluster?.vpc;
    this.consoleUrl = isLocalSynthesis() ? Fn.ref('the console of a deployment') : this.install(props);
  }

  get vpc(): IVpc {
    this.network ??= defaultVpc(this);
    return this.network;
  }

  /** @internal */
  _sharedValue(reader: Construct, key: keyof SharedValues): string {
    if (this.shared && deployedStackOf(reader) === deployedStackOf(this)) return this.shared[key];
    reader.node.addDependency(this);
    return readValue(reader, this.installationName, key);
  }

  private install(props: OrchestratorProps): string {
    const { installationName, vpc } = this;
    const { removalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE, logRetention = RetentionDays.THREE_MONTHS } =
      props;
    const storage = new Storage(this, 'Storage', { removalPolicy, logRetention, adopt: props.adopt });
    const inbox = new Inbox(this, 'Inbox', installationName);
    const cluster = props.cluster ?? new Cluster(this, 'Cluster', { vpc });
    const eventBus = props.eventBus ?? EventBus.fromEventBusName(this, 'EventBus', 'default');
    const { subnets, assignPublicIp } = {
      ...placeTasks(vpc, props.vpcSubnets),
      ...publicAddress(props.assignPublicIp),
    };

    const variables: InstallationVariables = {
      LEEWARD_INSTALLATION: installationName,
      LEEWARD_TABLE: storage.table.tableName,
      LEEWARD_BUCKET: storage.bucket.bucketName,
      LEEWARD_QUEUE_URL: inbox.queue.queueUrl,
      LEEWARD_DEAD_LETTERS_URL: inbox.deadLetters.queueUrl,
      LEEWARD_TASK_LOGS: storage.taskLogs.logGroupName,
      LEEWARD_EVENT_BUS: eventBus.eventBusName,
      LEEWARD_CLUSTER_ARN: cluster.clusterArn,
      LEEWARD_SUBNETS: Fn.join(',', [...subnets]),
      LEEWARD_SECURITY_GROUPS: outboundOnlyGroup(this, vpc).securityGroupId,
      LEEWARD_ASSIGN_PUBLIC_IP: assignPublicIp,
      LEEWARD_SETTINGS: JSON.stringify(settingsOf(props)),
    };
    const common = { installationName, storage, inbox, variables, logRetention };
    const {
      schedulerConcurrency: concurrency = DEFAULT_SCHEDULERS.concurrency,
      schedulerMemoryMiB: memoryMiB = DEFAULT_SCHEDULERS.memoryMiB,
    } = props;
    const scheduler = new Scheduler(this, 'Scheduler', { ...common, cluster, eventBus, concurrency, memoryMiB });
    const invoker = new Invoker(this, 'Invoker', common);
    const agentApi = new AgentApi(this, 'Agents', { ...common, scheduler });
    for (const { handler } of [scheduler, agentApi]) invoker.grantInvoke(handler);
    const dashboard = props.dashboard ?? false;
    this.monitoring = new Monitoring(this, 'Monitoring', {
      installationName,
      inbox,
      dashboard,
      scheduler: scheduler.handler,
      invoker: invoker.handler,
    });
    if (props.alarmTopic) this.monitoring.notify(props.alarmTopic);
    const registrar = new Registrar(this, 'Registrar', { ...common, assetBuckets: props.assetBuckets });
    const { adminEmail, requireMfa, oidc, roles } = props;
    const signIn = { adminEmail, requireMfa, oidc, roles, adoptedPoolId: props.adopt?.userPoolId };
    const api = new Api(this, 'Api', { ...common, ...signIn, removalPolicy });
    scheduler.linkEventsTo(api.url);
    const lifecycle = new Lifecycle(this, 'Lifecycle', {
      ...common,
      registrar,
      vpc,
      cluster,
      isNewCluster: !props.cluster,
      admin: { AdminResource: firstAdminId(api), AdminEmail: adminEmail },
    });
    for (const part of [scheduler, invoker, agentApi, api]) part.node.addDependency(lifecycle);

    this.shared = {
      'event-bus': eventBus.eventBusName,
      'vpc-id': vpc.vpcId,
      'api-id': api.apiId,
      'task-logs': storage.taskLogs.logGroupName,
      table: storage.table.tableName,
      bucket: storage.bucket.bucketName,
      'queue-arn': inbox.queue.queueArn,
      'dead-letters-arn': inbox.deadLetters.queueArn,
      'invoker-role-arn': invoker.roleArn,
    };
    publishValues(this, installationName, this.shared);
    new CfnOutput(this, 'ConsoleUrl', { value: api.url, description: 'The Leeward console' });
    if (api.signIn && adminEmail === undefined) {
      const description = 'Run this, with your own address, to invite the first administrator';
      new CfnOutput(this, 'InviteAdmin', { value: api.signIn.inviteCommand, description });
    }
    return api.url;
  }
}

class NamedOrchestrator extends OrchestratorBase {
  readonly installationName: string;
  private network?: IVpc;

  constructor(scope: Construct, id: string, installationName: string) {
    super(scope, id);
    this.installationName = checkName(this, installationName);
  }

  get vpc(): IVpc {
    this.network ??= Vpc.fromVpcAttributes(this, 'Vpc', {
      vpcId: this._sharedValue(this, 'vpc-id'),
      availabilityZones: [Fn.select(0, Fn.getAzs())],
    });
    return this.network;
  }

  _sharedValue(reader: Construct, key: keyof SharedValues): string {
    return readValue(reader, this.installationName, key);
  }
}

const installationsOf = new WeakMap<Stack, Map<string, Orchestrator>>();

/**
 * Refuses two installations with one name in a stack. Different stacks may go to different accounts, so they are not
 * compared.
 */
function claimName(orchestrator: Orchestrator): void {
  const stack = deployedStackOf(orchestrator);
  const installations = installationsOf.get(stack) ?? new Map<string, Orchestrator>();
  const other = installations.get(orchestrator.installationName);
  if (other) {
    refuse(
      orchestrator,
      `"${other.node.path}" is also named "${other.installationName}". Give one of them another installationName.`,
    );
  }
  installationsOf.set(stack, installations.set(orchestrator.installationName, orchestrator));
}
