import { Duration, Names, RemovalPolicy, Stack } from 'aws-cdk-lib';
import {
  AwsLogDriverMode,
  type ContainerDefinition,
  type ContainerDefinitionOptions,
  ContainerDependencyCondition,
  type ContainerImage,
  CpuArchitecture,
  FargateTaskDefinition,
  LinuxParameters,
  LogDriver,
  OperatingSystemFamily,
  type Secret,
} from 'aws-cdk-lib/aws-ecs';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { AGENT_VARIANT } from '../../lib/spec/deploy/agent';
import {
  AGENT_MOUNT,
  type AgentSettings,
  agentEntryPoint,
  INSTALLER_CONTAINER,
  type InstallerSettings,
  SCRATCH_MOUNT,
  SETTINGS_VARIABLE,
} from '../../lib/spec/deploy/agent-volume';
import {
  FILE_HELPER_CONTAINER,
  FILES_MOUNT,
  installationNames,
  LOG_PREFIX,
  MAIN_CONTAINER,
  SECRET_REFUSED_EXIT_CODE,
  SECRET_SOURCE,
  type Variant,
  variantName,
} from '../../lib/spec/deploy/deployment';
import { DEFAULT_ENVIRONMENT } from '../../lib/spec/deploy/task-environment';
import { agentPackageOf, installerScript } from './agent';
import type { DockerPlatform } from './images';

export const FILE_HELPER_IMAGE = 'public.ecr.aws/aws-cli/aws-cli:2.37.11';

// The AWS CLI exits 254 when a service refuses it. It ends text with a newline, which alone is taken off: the "x"
// keeps the shell from dropping those of the secret itself. A secret with no text prints as None.
export const FETCH_FILES = `while [ "$#" -gt 0 ]; do
  case $1 in
    ${SECRET_SOURCE}*)
      text=$(aws secretsmanager get-secret-value --secret-id="\${1#${SECRET_SOURCE}}" --query SecretString --output text && printf x) ||
        { [ "$?" = 254 ] && exit ${SECRET_REFUSED_EXIT_CODE}; exit 1; }
      [ "\${text%?x}" != None ] || exit ${SECRET_REFUSED_EXIT_CODE}
      printf %s "\${text%?x}" > "$2" ;;
    *) aws s3 cp --only-show-errors "s3://$LEEWARD_BUCKET/$1" "$2" ;;
  esac || exit 1
  shift 2
done`;

/** What all of one container's task definitions share. */
export interface TaskDefinitionBase {
  readonly installationName: string;
  readonly image: ContainerImage;
  readonly platform: DockerPlatform;
  readonly entryPoint?: readonly string[];
  readonly environment: Readonly<Record<string, string>>;
  readonly secrets: Readonly<Record<string, Secret>>;
  readonly stopTimeout?: Duration;
  readonly taskRole: IRole;
  readonly executionRole: IRole;
  readonly logGroup: ILogGroup;
  fileHelper(): { readonly image: ContainerImage; readonly bucketName: string };
  agent(): { readonly image: ContainerImage; readonly bucketName: string };
}

/** The agent is told each step's command and files, so one task definition serves all of them. */
export type DefinitionKind = Variant | typeof AGENT_VARIANT;

export function definitionName(kind: DefinitionKind): string {
  return kind === AGENT_VARIANT ? kind : variantName(kind);
}

/** The task definition of a kind, made on first use. Each launch overrides its size. */
export function taskDefinitionIn(
  scope: Construct,
  definitionBase: TaskDefinitionBase,
  kind: DefinitionKind,
): FargateTaskDefinition {
  const id = definitionName(kind);
  const existing = scope.node.tryFindChild(id);
  if (existing instanceof FargateTaskDefinition) return existing;

  const { familyPrefix } = installationNames(definitionBase.installationName);
  const definition = new FargateTaskDefinition(scope, id, {
    family: `${familyPrefix}${Names.uniqueResourceName(scope, { maxLength: 150, separator: '-' })}_${id}`,
    taskRole: definitionBase.taskRole,
    executionRole: definitionBase.executionRole,
    runtimePlatform: {
      operatingSystemFamily: OperatingSystemFamily.LINUX,
      cpuArchitecture: definitionBase.platform === 'linux/arm64' ? CpuArchitecture.ARM64 : CpuArchitecture.X86_64,
    },
  });
  // A deploy would otherwise deregister the revision on which live runs still launch.
  definition.applyRemovalPolicy(RemovalPolicy.RETAIN);
  if (kind === AGENT_VARIANT) addAgent(definition, definitionBase);
  else addCommand(definition, definitionBase, kind);
  return definition;
}

function logging({ logGroup }: TaskDefinitionBase, mode = AwsLogDriverMode.NON_BLOCKING): LogDriver {
  return LogDriver.awsLogs({ logGroup, streamPrefix: LOG_PREFIX, mode });
}

function addMain(
  definition: FargateTaskDefinition,
  { image, environment, secrets }: TaskDefinitionBase,
  options: Omit<ContainerDefinitionOptions, 'image'>,
): ContainerDefinition {
  // ECS refuses a name that is both a variable and a secret.
  const defaults = Object.entries(DEFAULT_ENVIRONMENT).filter(([name]) => !Object.hasOwn(secrets, name));
  return definition.addContainer(MAIN_CONTAINER, {
    ...options,
    image,
    environment: { ...Object.fromEntries(defaults), ...environment, ...options.environment },
    secrets: { ...secrets },
    // As process 1, a command with no handler of its own would ignore SIGTERM.
    linuxParameters: new LinuxParameters(definition, 'Linux', { initProcessEnabled: true }),
  });
}

/** Has `helper` fill volumes before `main` starts. Each is given by its name, with its path and main's access. */
function prepareWith(
  helper: ContainerDefinition,
  main: ContainerDefinition,
  volumes: Readonly<Record<string, { readonly containerPath: string; readonly readOnly: boolean }>>,
): void {
  for (const [name, mount] of Object.entries(volumes)) {
    main.taskDefinition.addVolume({ name });
    helper.addMountPoints({ sourceVolume: name, ...mount, readOnly: false });
    main.addMountPoints({ sourceVolume: name, ...mount });
  }
  main.addContainerDependencies({ container: helper, condition: ContainerDependencyCondition.SUCCESS });
}

function addCommand(definition: FargateTaskDefinition, base: TaskDefinitionBase, variant: Variant): void {
  const main = addMain(definition, base, {
    entryPoint: variant.shell ? ['/bin/sh', '-c'] : base.entryPoint && [...base.entryPoint],
    stopTimeout: base.stopTimeout,
    // Blocking mode loses no log line, but stalls the task while CloudWatch Logs is down. Only a task with an output
    // needs that.
    logging: logging(base, variant.hasOutput ? AwsLogDriverMode.BLOCKING : AwsLogDriverMode.NON_BLOCKING),
  });
  if (!variant.files) return;

  const { image, bucketName } = base.fileHelper();
  const helper = definition.addContainer(FILE_HELPER_CONTAINER, {
    image,
    essential: false,
    entryPoint: ['/bin/sh', '-c', FETCH_FILES, FILE_HELPER_CONTAINER],
    environment: { LEEWARD_BUCKET: bucketName, AWS_CLI_OUTPUT_ENCODING: 'UTF-8' },
    logging: logging(base),
  });
  prepareWith(helper, main, { files: { containerPath: FILES_MOUNT, readOnly: true } });
}

/** The agent has all the time that Fargate allows, and keeps the last of it to send a stopped step's log. */
const STOP_SECONDS = { agent: 120, longestForStep: 110, default: 30 };

function addAgent(definition: FargateTaskDefinition, base: TaskDefinitionBase): void {
  const stack = Stack.of(definition);
  const { image, bucketName } = base.agent();
  const folders = { agent: `${AGENT_MOUNT}/`, scratch: `${SCRATCH_MOUNT}/`, files: `${FILES_MOUNT}/` };
  const common = { region: stack.region, urlSuffix: stack.urlSuffix, folders };
  const variables = (settings: AgentSettings | InstallerSettings) => ({
    [SETTINGS_VARIABLE]: stack.toJsonString(settings),
  });
  const main = addMain(definition, base, {
    entryPoint: agentEntryPoint(folders.agent),
    environment: variables({
      ...common,
      bucket: bucketName,
      logGroup: base.logGroup.logGroupName,
      entryPoint: base.entryPoint ?? [],
      secrets: Object.keys(base.secrets),
      stopGraceMs: 1000 * Math.min(base.stopTimeout?.toSeconds() ?? STOP_SECONDS.default, STOP_SECONDS.longestForStep),
    }),
    stopTimeout: Duration.seconds(STOP_SECONDS.agent),
    logging: logging(base),
  });
  const installer = definition.addContainer(INSTALLER_CONTAINER, {
    image,
    essential: false,
    // Only root can write to a new volume.
    user: '0',
    entryPoint: ['node', '--eval', installerScript()],
    environment: variables({ ...common, package: agentPackageOf(definition) }),
    logging: logging(base),
  });
  prepareWith(installer, main, {
    agent: { containerPath: AGENT_MOUNT, readOnly: true },
    scratch: { containerPath: SCRATCH_MOUNT, readOnly: false },
    files: { containerPath: FILES_MOUNT, readOnly: false },
  });
}
