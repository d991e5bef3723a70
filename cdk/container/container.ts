import { resolve } from 'node:path';
import { Stack } from 'aws-cdk-lib';
import { Connections, type IConnectable, type ISecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { ContainerImage, type Secret } from 'aws-cdk-lib/aws-ecs';
import { type Grant, type IGrantable, type IPrincipal, type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { LogGroup } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Size, WarmSpec } from '../../lib/spec/dag';
import { AGENT_VARIANT } from '../../lib/spec/deploy/agent';
import { INSTALLER_CONTAINER } from '../../lib/spec/deploy/agent-volume';
import type { LocalContainer } from '../../lib/spec/deploy/assembly';
import { type EcsTarget, FILE_HELPER_CONTAINER, LOG_PREFIX, type TaskNetwork } from '../../lib/spec/deploy/deployment';
import type { ContainerBinding } from '../../lib/spec/deploy/manifest';
import { ValueError } from '../../lib/spec/errors';
import { outboundOnlyGroup, placeTasks, publicAddress } from '../installation/network';
import type { IOrchestrator } from '../installation/orchestrator';
import { at } from '../synthesis/checks';
import { refuseReferences } from '../synthesis/markers';
import { knownVariables } from '../synthesis/placeholders';
import { AGENT_IMAGE, agentPackageOf, grantAgent, grantNotes } from './agent';
import { checkContainerProps } from './container-checks';
import type { ContainerProps } from './container-props';
import { type ContainerSecrets, grantSecrets } from './container-secrets';
import { builtFor, type DockerPlatform, localImageOf, platformOf } from './images';
import {
  type DefinitionKind,
  definitionName,
  FILE_HELPER_IMAGE,
  type TaskDefinitionBase,
  taskDefinitionIn,
} from './task-definition';
import { grantSecretsNamed, TaskRole } from './task-role';
import { warmSpecOf } from './warm';

export type { ContainerProps, LocalOptions } from './container-props';

/** One image, role, network and set of secrets, shared by any number of tasks. */
export class Container extends Construct implements IGrantable, IConnectable {
  readonly orchestrator: IOrchestrator;
  /** The role that tasks act as. It starts with no permissions. */
  readonly taskRole: IRole;
  /** The role with which ECS pulls the image, writes the log and reads the secrets. */
  readonly executionRole: IRole;
  readonly grantPrincipal: IPrincipal;
  /** @internal */
  readonly _size: Partial<Size>;
  /** @internal */
  readonly _spot: boolean;
  /** @internal */
  readonly _warm: WarmSpec | undefined;
  /** @internal */
  readonly _entryPoint: readonly string[] | undefined;
  /**
   * Those that must exist before a deploy.
   * @internal
   */
  readonly _secrets: Readonly<Record<string, Secret>>;

  private readonly secrets: ContainerSecrets;
  private readonly platform: DockerPlatform;
  private readonly placement?: Omit<TaskNetwork, 'securityGroups'>;
  private readonly variants = new Map<string, DefinitionKind>();
  private readonly agentRoles = new Set<IRole>();
  private hasWarmTasks = false;
  private ownConnections?: Connections;
  private madeBlueprint?: TaskDefinitionBase;

  constructor(
    scope: Construct,
    id: string,
    private readonly props: ContainerProps,
  ) {
    super(scope, id);
    const { orchestrator, entryPoint, environment, local, cpu, memoryMiB, diskGiB, vpc, vpcSubnets } = props;
    refuseReferences({ entryPoint, environment, local, cpu, memoryMiB, diskGiB }, this._where);
    at(this._where, () => checkContainerProps(props));
    this.orchestrator = orchestrator;
    this.platform = at(this._where, () => platformOf(props));
    this._size = Object.fromEntries(Object.entries({ cpu, memoryMiB, diskGiB }).filter(([, n]) => n !== undefined));
    this._spot = props.spot ?? false;
    this._warm = at(this._where, () => warmSpecOf(props.warm));
    this._entryPoint = entryPoint;

    this.taskRole = new TaskRole(this, 'TaskRole', { orchestrator });
    this.executionRole = new TaskRole(this, 'ExecutionRole', { orchestrator });
    this.grantPrincipal = this.taskRole;
    this.secrets = at(this._where, () => grantSecrets(this, props, this.executionRole));
    this._secrets = this.secrets.existing;

    if (vpc || vpcSubnets) this.placement = at(this._where, () => this.place());
    // The orchestrator's group is of no use in another VPC.
    if (vpc || props.securityGroups) this.ownConnections = this.connect(props.securityGroups);
  }

  /**
   * Reading this gives the container its own security group, so that access granted to it is not granted to other
   * containers.
   */
  get connections(): Connections {
    this.ownConnections ??= this.connect(undefined);
    return this.ownConnections;
  }

  addToRolePolicy(statement: PolicyStatement): void {
    this.taskRole.addToPrincipalPolicy(statement);
  }

  /** Lets its tasks read the secrets with this name, in which `*` stands for anything, as `secretFile` needs. */
  grantSecretsNamed(pattern: string): Grant {
    return at(this._where, () => grantSecretsNamed(this, pattern));
  }

  /** @internal */
  _hasSecret(variable: string): boolean {
    return Object.hasOwn(this.secrets.all, variable);
  }

  /**
   * The file helper acts as the task. It cannot list the bucket, so it reads only the files whose keys it is given.
   * @internal
   */
  _grantFiles(role: IRole): void {
    const files = `arn:${Stack.of(role).partition}:s3:::${this.orchestrator._sharedValue(role, 'bucket')}/files/*`;
    role.addToPrincipalPolicy(new PolicyStatement({ actions: ['s3:GetObject'], resources: [files] }));
  }

  /**
   * Notes that a task of the stack being compiled needs this kind of task definition.
   * @internal
   */
  _use(kind: DefinitionKind, isWarm: boolean): void {
    this.hasWarmTasks ||= isWarm;
    this.variants.set(definitionName(kind), kind);
  }

  /**
   * Notes that a task of the stack being compiled runs under the agent, with a role of its own.
   * @internal
   */
  _runAgentAs(role: IRole): void {
    this.agentRoles.add(role);
  }

  /**
   * Makes the task definitions noted since the last call, and gives what the scheduler must know of them.
   * @internal
   */
  _binding(registration: Construct): ContainerBinding<EcsTarget> {
    knownVariables(this, this._where, this.props.environment);
    // CloudFormation cannot change an export that is in use, so a DAG in another stack gets its own task definitions.
    const owner =
      Stack.of(registration) === Stack.of(this)
        ? this
        : (registration.node.tryFindChild(this.node.addr) ?? new Construct(registration, this.node.addr));
    const definitions = [...this.variants]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([name, variant]) => [name, taskDefinitionIn(owner, this.definitionBase, variant)] as const);
    const hasAgent = this.variants.has(AGENT_VARIANT);
    for (const role of hasAgent ? [this.taskRole, ...this.agentRoles] : []) {
      grantAgent(role, this.orchestrator, agentPackageOf(owner).bucket);
      if (this.hasWarmTasks) grantNotes(role, this.orchestrator);
    }
    this.hasWarmTasks = false;
    this.variants.clear();
    this.agentRoles.clear();
    const helpers = definitions.map(
      ([, made]) => made.findContainer(FILE_HELPER_CONTAINER) ?? made.findContainer(INSTALLER_CONTAINER),
    );
    return {
      image: definitions[0]?.[1].defaultContainer?.imageName ?? this.node.path,
      helperImage: helpers.find(Boolean)?.imageName,
      target: {
        taskDefinitions: Object.fromEntries(definitions.map(([name, made]) => [name, made.taskDefinitionArn])),
        logGroup: this.definitionBase.logGroup.logGroupName,
        logPrefix: LOG_PREFIX,
        ...(hasAgent && { taskRole: this.taskRole.roleArn }),
        ...this.placement,
        ...publicAddress(this.props.assignPublicIp),
        securityGroups: this.ownConnections?.securityGroups.map((group) => group.securityGroupId),
      },
    };
  }

  /**
   * What local mode reads in place of a deployment.
   * @internal
   */
  _local(): LocalContainer {
    const { environment: overrides = {}, secrets = {}, runner = 'docker', workingDirectory } = this.props.local ?? {};
    const image = at(this._where, () => localImageOf(this.props.image, this.node.path));
    const environment = knownVariables(this, this._where, this.props.environment);
    const lacking = (wanted: object, given: object) => Object.keys(wanted).filter((key) => !Object.hasOwn(given, key));
    const assetFolder = image.kind === 'asset' ? image.directory : undefined;
    return {
      runner,
      image,
      platform: this.platform,
      entryPoint: this.props.entryPoint,
      workingDirectory: workingDirectory === undefined ? assetFolder : resolve(workingDirectory),
      environment,
      overrides,
      secrets,
      secretFiles: this.props.local?.secretFiles,
      connections: this.secrets.connectionIds,
      missing: {
        environment: lacking(this.props.environment ?? {}, { ...environment, ...overrides }),
        secrets: lacking(this.props.secrets ?? {}, secrets),
      },
    };
  }

  /** @internal */
  get _environment(): Readonly<Record<string, string>> {
    return this.props.environment ?? {};
  }

  private get definitionBase(): TaskDefinitionBase {
    const { props, orchestrator } = this;
    let helper: ReturnType<TaskDefinitionBase['fileHelper']> | undefined;
    let agent: ReturnType<TaskDefinitionBase['agent']> | undefined;
    this.madeBlueprint ??= {
      installationName: orchestrator.installationName,
      image: builtFor(this, 'Image', props.image, this.platform),
      platform: this.platform,
      entryPoint: props.entryPoint,
      environment: props.environment ?? {},
      secrets: this.secrets.all,
      stopTimeout: props.stopTimeout,
      taskRole: this.taskRole,
      executionRole: this.executionRole,
      logGroup: LogGroup.fromLogGroupName(this, 'Logs', orchestrator._sharedValue(this, 'task-logs')),
      fileHelper: () => (helper ??= this.fileHelper()),
      agent: () => (agent ??= this.agent()),
    };
    return this.madeBlueprint;
  }

  private fileHelper(): ReturnType<TaskDefinitionBase['fileHelper']> {
    this._grantFiles(this.taskRole);
    const bucketName = this.orchestrator._sharedValue(this, 'bucket');
    const image = this.props.fileHelperImage ?? ContainerImage.fromRegistry(FILE_HELPER_IMAGE);
    return { image: builtFor(this, 'FileHelperImage', image, this.platform), bucketName };
  }

  private agent(): ReturnType<TaskDefinitionBase['agent']> {
    const image = this.props.agentImage ?? ContainerImage.fromRegistry(AGENT_IMAGE);
    const bucketName = this.orchestrator._sharedValue(this, 'bucket');
    return { image: builtFor(this, 'AgentImage', image, this.platform), bucketName };
  }

  private place(): Omit<TaskNetwork, 'securityGroups'> {
    const { vpc = this.orchestrator.vpc, vpcSubnets } = this.props;
    const subnets = vpcSubnets?.subnets ?? [...vpc.publicSubnets, ...vpc.privateSubnets, ...vpc.isolatedSubnets];
    if (subnets.length === 0) {
      throw new ValueError(
        'its VPC has no known subnets, as when the orchestrator is found by name. Give it a vpc from Vpc.fromLookup, or list vpcSubnets.subnets.',
      );
    }
    return placeTasks(vpc, vpcSubnets);
  }

  private connect(given: readonly ISecurityGroup[] | undefined): Connections {
    const securityGroups = given ?? [outboundOnlyGroup(this, this.props.vpc ?? this.orchestrator.vpc)];
    return new Connections({ securityGroups: [...securityGroups] });
  }

  /** How errors name it. */
  private get _where(): string {
    return `Container "${this.node.path}"`;
  }
}
