import { type Duration, type RemovalPolicy, Token } from 'aws-cdk-lib';
import type { IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { ICluster } from 'aws-cdk-lib/aws-ecs';
import type { IEventBus } from 'aws-cdk-lib/aws-events';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import type { InstallationSettings } from '../../lib/spec/deploy/deployment';
import { DefinitionError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import type { RoleSettings } from '../../lib/spec/roles';
import { DAY } from '../../lib/spec/time';
import { at, flag, knownOnly, milliseconds, optional, wholeNumber } from '../synthesis/checks';
import { refuseReferences } from '../synthesis/markers';
import { type OidcProps, oidcVariables } from './access/oidc';
import { checkRoles } from './access/roles';
import { type AdoptProps, checkAdoption } from './adoption';

export interface OrchestratorProps {
  /**
   * Tells installations in one account and Region apart. Other apps give it to `Orchestrator.fromName`.
   * @default 'default'
   */
  readonly installationName?: string;

  /**
   * Who is invited, by email, as the first administrator. They must have no account yet. Changing it removes nobody.
   * @default - nobody; the deploy prints the command that invites one
   */
  readonly adminEmail?: string;

  /**
   * Requires a code from an authenticator app at each sign-in. Whoever has none sets one up as they next sign in.
   * @default false
   */
  readonly requireMfa?: boolean;

  /**
   * Your own OpenID Connect provider, such as Okta, Entra ID or Keycloak.
   * @default - a Cognito user pool
   */
  readonly oidc?: OidcProps;

  /**
   * Custom roles by name and, with `oidc`, the groups that hold each role.
   * @default - Admin, Op, User and Viewer, each held by the group of its name
   */
  readonly roles?: RoleSettings;

  /**
   * Where tasks run.
   * @default - the VPC of `cluster`, or else a new one in two zones with no NAT gateway
   */
  readonly vpc?: IVpc;

  /**
   * The subnets for tasks. In public ones a task gets a public address, with no inbound port.
   * @default - private subnets with a way out if there are any, or else public ones
   */
  readonly vpcSubnets?: SubnetSelection;

  /**
   * Whether tasks get a public address. Set it for subnets given by id, whose kind the CDK does not know.
   * @default - only in public subnets
   */
  readonly assignPublicIp?: boolean;

  /**
   * The cluster for tasks. For `spot`, it needs the FARGATE_SPOT capacity provider.
   * @default - a new cluster
   */
  readonly cluster?: ICluster;

  /**
   * Where run and task events go, with the source `leeward`.
   * @default - the account's default bus
   */
  readonly eventBus?: IEventBus;

  /**
   * Told when the scheduler is silent, failing, late or running away, or gives up on a message, and when function tasks
   * cannot be called.
   * @default - the alarms show in CloudWatch only
   */
  readonly alarmTopic?: ITopic;

  /**
   * Adds a CloudWatch dashboard, which costs $3 a month once an account has three.
   * @default false
   */
  readonly dashboard?: boolean;

  /**
   * How long the logs of tasks, and Leeward's own, are kept.
   * @default RetentionDays.THREE_MONTHS
   */
  readonly logRetention?: RetentionDays;

  /**
   * How many schedulers may work on the queue at once, from 2 to 1,000.
   * @default 4 - which leaves room for the console among the ten executions that a new account has
   */
  readonly schedulerConcurrency?: number;

  /**
   * From 512 to 10,240. Lambda gives processor time in proportion, so more speeds up runs of thousands of tasks.
   * @default 512 - the scheduler mostly waits for other services, and Lambda charges for that by its memory
   */
  readonly schedulerMemoryMiB?: number;

  /**
   * The buckets to which stacks of DAGs publish their CDK assets.
   * @default - those that `cdk bootstrap` names, with any qualifier
   */
  readonly assetBuckets?: readonly IBucket[];

  /**
   * Runs in progress at once, across all DAGs. Backfills take at most half.
   * @default - no limit
   */
  readonly maxActiveRuns?: number;

  /**
   * Function tasks in progress at once, across all DAGs. Each takes two of the account's concurrent Lambda executions.
   * @default 2 - which leaves six of the ten that a new account has
   */
  readonly maxActiveFunctions?: number;

  /**
   * How long a run stays after it has ended. A shorter time applies to runs that end from then on.
   * @default - for ever
   */
  readonly historyRetention?: Duration;

  /**
   * What deleting the stack does to run history, task logs and users.
   * @default RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE - they survive and are still billed, unless the first deploy fails
   */
  readonly removalPolicy?: RemovalPolicy;

  /**
   * Existing run history, task logs and users, such as those of a destroyed stack or a restored table.
   * @default - the stack makes its own
   */
  readonly adopt?: AdoptProps;
}

export function refuse(orchestrator: Construct, problem: string): never {
  throw new DefinitionError(`Orchestrator "${orchestrator.node.path}": ${problem}`);
}

export function checkName(orchestrator: Construct, name: string): string {
  refuseReferences(name, `Orchestrator "${orchestrator.node.path}": the installation's name`);
  if (/^[a-z][a-z0-9-]{0,31}$/.test(name)) return name;
  const given = Token.isUnresolved(name) ? 'a deploy-time value' : `"${name}"`;
  return refuse(
    orchestrator,
    `the installation's name is ${given}. Write up to 32 lower-case letters, digits and hyphens, starting with a letter.`,
  );
}

const PROPS: readonly (keyof OrchestratorProps)[] = [
  'installationName',
  'adminEmail',
  'requireMfa',
  'oidc',
  'roles',
  'vpc',
  'vpcSubnets',
  'assignPublicIp',
  'cluster',
  'eventBus',
  'alarmTopic',
  'dashboard',
  'logRetention',
  'schedulerConcurrency',
  'schedulerMemoryMiB',
  'assetBuckets',
  'maxActiveRuns',
  'maxActiveFunctions',
  'historyRetention',
  'removalPolicy',
  'adopt',
];

export function settingsOf({
  maxActiveRuns,
  maxActiveFunctions = 2,
  historyRetention,
}: OrchestratorProps): InstallationSettings {
  return {
    maxActiveRuns: optional(maxActiveRuns, (limit) => wholeNumber('maxActiveRuns', limit, 1, LIMITS.poolSlots)),
    maxActiveFunctions: wholeNumber('maxActiveFunctions', maxActiveFunctions, 1, LIMITS.poolSlots),
    retentionMs: optional(historyRetention, (retention) => milliseconds('historyRetention', retention, DAY)),
  };
}

export function checkProps(orchestrator: Construct, props: OrchestratorProps): void {
  at(`Orchestrator "${orchestrator.node.path}"`, () => {
    knownOnly(props, PROPS);
    settingsOf(props);
    optional(props.oidc, oidcVariables);
    optional(props.schedulerMemoryMiB, (given) => wholeNumber('schedulerMemoryMiB', given, 512, 10_240));
    checkRoles(props.roles ?? {}, { ownProvider: props.oidc !== undefined });
    optional(props.dashboard, (given) => flag('dashboard', given));
    optional(props.requireMfa, (given) => flag('requireMfa', given));
    optional(props.adopt, (adopt) => checkAdoption(adopt, props));
  });
  const { adminEmail, schedulerConcurrency: limit } = props;
  if (adminEmail !== undefined && props.oidc) {
    refuse(orchestrator, 'adminEmail invites someone to Cognito, which oidc replaces. Leave one of them out.');
  }
  if (props.requireMfa && props.oidc) {
    refuse(
      orchestrator,
      'requireMfa is for Cognito, which oidc replaces. Leave it out, and require it at your provider.',
    );
  }
  if (adminEmail !== undefined && !Token.isUnresolved(adminEmail) && !/^[^@\s]+@[^@\s]+$/.test(adminEmail)) {
    refuse(orchestrator, `adminEmail is "${adminEmail}". Give an email address, or leave it out.`);
  }
  if (limit !== undefined && !Token.isUnresolved(limit) && !(Number.isInteger(limit) && limit >= 2 && limit <= 1000)) {
    refuse(orchestrator, `schedulerConcurrency is ${limit}. Lambda takes a whole number from 2 to 1,000.`);
  }
}
