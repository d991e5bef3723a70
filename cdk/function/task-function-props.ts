import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { type Duration, Token } from 'aws-cdk-lib';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { ValueError } from '../../lib/spec/errors';
import { MINUTE, SECOND } from '../../lib/spec/time';
import type { Connection } from '../container/connection';
import type { IOrchestrator } from '../installation/orchestrator';
import { flag, knownOnly, milliseconds, optional, wholeNumber, wrong } from '../synthesis/checks';

/** A function that Leeward bundles and deploys. */
export interface BundledFunctionProps {
  readonly orchestrator: IOrchestrator;

  /** The path of a TypeScript or JavaScript file that exports `handler(input, context)`, or a job's `start`, `check` and `cancel`. */
  readonly entry: string;

  /**
   * The longest that any call may take, in whole seconds up to 14 minutes. A task's `timeout` can only shorten it.
   * @default Duration.minutes(1)
   */
  readonly timeout?: Duration;

  /**
   * From 128 to 10,240. Lambda gives processor time in proportion.
   * @default 512
   */
  readonly memoryMiB?: number;

  /**
   * Variables for every call. For a secret, grant it and pass its name.
   * @default - none
   */
  readonly environment?: Readonly<Record<string, string>>;

  /**
   * As a container's. They are read before each call, and arrive as `AIRFLOW_CONN_*` variables.
   * @default - none
   */
  readonly connections?: readonly (string | Connection)[];

  /**
   * The VPC that it runs in.
   * @default - none: it reaches the internet, and nothing private
   */
  readonly vpc?: IVpc;

  /** @default - the VPC's private subnets */
  readonly vpcSubnets?: SubnetSelection;

  /** @default - with `vpc`, a new one with no inbound rule */
  readonly securityGroups?: readonly ISecurityGroup[];

  /** How it runs in `leeward dev` and `leeward run`. None of it is deployed. */
  readonly local?: {
    /** Replaces variables, such as those that only a deployment knows. */
    readonly environment?: Readonly<Record<string, string>>;
    /**
     * It is of no use without AWS, so its tasks fail, and say why, unless the command has `--profile`.
     * @default false
     */
    readonly needsProfile?: boolean;
  };
}

/** A function that you deploy, in any language. Leeward adds the permission to call it, and changes nothing else. */
export interface OwnFunctionProps {
  readonly orchestrator: IOrchestrator;

  /** A function, version or alias in the same account and Region. */
  readonly lambda: IFunction;

  /**
   * What stands in for it in `leeward dev` and `leeward run`, which call nothing on AWS.
   * @default - nothing: its tasks fail locally, and say why
   */
  readonly local?: {
    /** A file that exports `handler(input, context)`, or a Python file that defines `handler` or `lambda_handler`. */
    readonly entry?: string;
    readonly environment?: Readonly<Record<string, string>>;
  };
}

export type TaskFunctionProps = BundledFunctionProps | OwnFunctionProps;

const LAMBDA_DEFAULT_TIMEOUT = 3 * SECOND;
const LAMBDA_MAX_TIMEOUT = 15 * MINUTE;
/** The invoker has Lambda's 15 minutes too, and needs some of them before and after the call. */
const MAX_TIMEOUT = 14 * MINUTE;

const BUNDLED: readonly (keyof BundledFunctionProps)[] = [
  'orchestrator',
  'entry',
  'timeout',
  'memoryMiB',
  'environment',
  'connections',
  'vpc',
  'vpcSubnets',
  'securityGroups',
  'local',
];

export function checkFunctionProps(props: TaskFunctionProps): void {
  const isOwn = 'lambda' in Object(props);
  knownOnly(props, isOwn ? ['orchestrator', 'lambda', 'local'] : BUNDLED);
  knownOnly(props.local ?? {}, isOwn ? ['entry', 'environment'] : ['environment', 'needsProfile']);
  if (!props.orchestrator) throw new ValueError('it has no orchestrator. Give the one that its DAGs have.');
  checkVariables(props.local?.environment);
  const unknown = Object.entries(props.local?.environment ?? {}).find(([, value]) => Token.isUnresolved(value));
  if (unknown) throw new ValueError(`the local value of ${unknown[0]} is known only once deployed. Give plain text.`);
  if ('lambda' in props) {
    if (typeof props.lambda?.functionArn !== 'string') throw wrong('lambda', props.lambda, 'a Lambda function');
    optional(props.local?.entry, (entry) => checkEntry('local.entry', entry));
    return;
  }
  checkEntry('entry', props.entry);
  if (props.entry.endsWith('.py')) {
    throw new ValueError(
      'entry is Python, and Leeward bundles only TypeScript and JavaScript. Deploy it as a Lambda function, and give that as lambda, with the file as local.entry.',
    );
  }
  checkVariables(props.environment);
  optional(props.local?.needsProfile, (given) => flag('local.needsProfile', given));
  optional(props.memoryMiB, (memory) => wholeNumber('memoryMiB', memory, 128, 10_240));
  if (!props.vpc && (props.vpcSubnets || props.securityGroups))
    throw new ValueError('vpcSubnets or securityGroups is set, but vpc is not. Name the VPC.');
}

/** When Lambda ends a call at the latest. Of a function defined elsewhere, only Lambda's own limit is known. */
export function timeoutOf(props: TaskFunctionProps): number {
  if ('lambda' in props) {
    const own = 'lambda' in props.lambda ? (props.lambda.lambda as IFunction) : props.lambda;
    if (!('timeout' in own)) return LAMBDA_MAX_TIMEOUT;
    const timeout = own.timeout as Duration | undefined;
    return timeout?.isUnresolved() ? LAMBDA_MAX_TIMEOUT : (timeout?.toMilliseconds() ?? LAMBDA_DEFAULT_TIMEOUT);
  }
  const timeoutMs = optional(props.timeout, (timeout) => milliseconds('timeout', timeout)) ?? MINUTE;
  if (timeoutMs % SECOND === 0 && timeoutMs <= MAX_TIMEOUT) return timeoutMs;
  throw new ValueError(
    `timeout is ${timeoutMs / SECOND} seconds. Give whole seconds, up to 14 minutes. Longer work belongs in a container.`,
  );
}

function checkEntry(name: string, entry: string): void {
  if (typeof entry !== 'string') throw wrong(name, entry, 'the path of a file that exports handler');
  if (!existsSync(entry))
    throw new ValueError(`${name} is ${resolve(entry)}, which does not exist. Try join(__dirname, 'handler.ts').`);
}

function checkVariables(environment: Readonly<Record<string, string>> = {}): void {
  for (const [name, value] of Object.entries(environment)) {
    if (!/^[A-Za-z]\w+$/.test(name) || name.startsWith('LEEWARD_'))
      throw wrong('a name in environment', name, 'two or more letters, digits and "_", and not start with LEEWARD_');
    if (typeof value !== 'string') throw new ValueError(`the value of ${name} is ${typeof value}. Give it as text.`);
  }
}
