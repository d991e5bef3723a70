import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { CfnResource, Duration, RemovalPolicy, Stage } from 'aws-cdk-lib';
import { type IRole, ManagedPolicy, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, Code, type IVersion, Function as Lambda, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { installationNames, VALUES_RESOURCE } from '../../lib/spec/deploy/deployment';
import { registrarService } from '../installation/functions/registrar';
import { allow, arnOf } from '../installation/grants';
import { deployedStackOf } from '../installation/shared-values';
import { digest } from '../synthesis/digest';
import type { BundledFunctionProps } from './task-function-props';

const MAX_NAME_LENGTH = 64;

/** The role of a bundled function. It starts with permission to write its own log, and nothing else. */
export function taskLambdaRole(scope: Construct, { orchestrator, vpc }: BundledFunctionProps): IRole {
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  if (vpc)
    role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName('service-role/AWSLambdaVPCAccessExecutionRole'));
  // Lambda's streams start with the date. Those that Leeward reads start with a word, and are out of reach.
  const streams = `${orchestrator._sharedValue(scope, 'task-logs')}:log-stream:2*`;
  allow(role, ['logs:CreateLogStream', 'logs:PutLogEvents'], arnOf(scope, 'logs', 'log-group', streams));
  return role;
}

export interface TaskLambda {
  readonly label: string;
  readonly props: BundledFunctionProps;
  readonly code: string;
  readonly role: IRole;
  readonly timeoutMs: number;
}

/** Deploys a bundle, and gives the version that holds it. */
export function taskLambdaIn(scope: Construct, { label, props, code, role, timeoutMs }: TaskLambda): IVersion {
  const { orchestrator, environment, vpc, vpcSubnets, securityGroups } = props;
  const folder = resolve(Stage.of(scope)?.outdir ?? '', `function.${digest(code)}`);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'index.mjs'), code);
  const logGroupName = orchestrator._sharedValue(scope, 'task-logs');
  // A new description replaces the version. The function has it too, as Lambda publishes only a function that has changed.
  const description = `Settings ${settingsHash(scope, props, { role: role.roleArn, logGroupName })}`;
  return new Lambda(scope, 'Function', {
    description,
    functionName: nameFor(scope, label, orchestrator.installationName),
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    code: Code.fromAsset(folder),
    handler: 'index.handler',
    role,
    timeout: Duration.millis(timeoutMs),
    memorySize: props.memoryMiB ?? 512,
    environment: { ...environment, NODE_OPTIONS: `--enable-source-maps ${environment?.NODE_OPTIONS ?? ''}`.trim() },
    logGroup: LogGroup.fromLogGroupName(scope, 'Logs', logGroupName),
    ...(vpc && { vpc, vpcSubnets, securityGroups: securityGroups && [...securityGroups] }),
    // A run keeps the code that it started with, so a deploy must leave the last version in place.
    currentVersionOptions: { removalPolicy: RemovalPolicy.RETAIN, description },
  }).currentVersion;
}

/**
 * A hash of a function's settings as they are at deploy time, which the registrar works out. The CDK names a version
 * after the template's text, which stays the same when a parameter changes or a resource is replaced.
 */
function settingsHash(scope: Construct, props: BundledFunctionProps, others: Record<string, string>): string {
  const { orchestrator, environment = {}, vpc, vpcSubnets, securityGroups = [] } = props;
  const variables = Object.entries(environment).map(([name, value]) => [`$${name}`, value]);
  const resource = new CfnResource(scope, 'Settings', {
    type: VALUES_RESOURCE,
    properties: {
      ...registrarService(scope, orchestrator.installationName),
      Texts: { ...others, ...Object.fromEntries(variables), ...(vpc && { vpc: vpc.vpcId }) },
      Lists: vpc && {
        subnets: vpc.selectSubnets(vpcSubnets).subnetIds,
        securityGroups: securityGroups.map(({ securityGroupId }) => securityGroupId),
      },
    },
  });
  resource.node.addDependency(orchestrator);
  return resource.getAtt('Hash').toString();
}

/** Names a function. The invoker may call only functions whose names start with the installation's prefix. */
function nameFor(scope: Construct, label: string, installationName: string): string {
  const { familyPrefix } = installationNames(installationName);
  const unique = digest(`${deployedStackOf(scope).stackName} ${scope.node.addr}`).slice(0, 12);
  const readable = label.replace(/[^\w-]/g, '').slice(0, MAX_NAME_LENGTH - familyPrefix.length - unique.length - 1);
  return `${familyPrefix}${readable}-${unique}`;
}
