import type { LambdaTarget } from './functions';
import type { ContainerBinding } from './manifest';

// What the constructs and the deployed functions must agree on. Live installations depend on every name here.

/** The names by which stacks find an installation and by which its roles are granted. */
export function installationNames(installation: string) {
  return {
    registrar: `leeward-${installation}-registrar`,
    invoker: `leeward-${installation}-invoker`,
    /** The function that agents call. */
    agentApi: `leeward-${installation}-agent-api`,
    /** An installation's name has no underscore, so no prefix covers another installation's. */
    familyPrefix: `leeward_${installation}_`,
    notifierPrefix: `leeward-alerts_${installation}_`,
    rolePath: `/leeward/${installation}/`,
    /** The launch token follows it. */
    startedByPrefix: `leeward/${installation}/`,
    parameterPrefix: `/leeward/${installation}/`,
  };
}

export const EVENT_SOURCE = 'leeward';

/** The table's key attributes, and those of each index by its name. */
export const TABLE_KEYS = {
  table: { partition: 'pk', sort: 'sk' },
  byWake: { partition: 'wakeShard', sort: 'wakeAt' },
  byParent: { partition: 'parentList', sort: 'parentOrder' },
  byState: { partition: 'stateList', sort: 'stateOrder' },
} as const;

/** A task's log stream is this, its container's name and its id. */
export const LOG_PREFIX = 'task';
export const MAIN_CONTAINER = 'main';
/** Takes a source and a path for each file. A source is a blob's key, or `SECRET_SOURCE` and a secret's name. */
export const FILE_HELPER_CONTAINER = 'files';
export const SECRET_SOURCE = 'secret:';
/** The helper's exit code when Secrets Manager refuses it a secret. */
export const SECRET_REFUSED_EXIT_CODE = 3;
export const FILES_MOUNT = '/leeward-files';

/** What ECS cannot override for one launch, so that each combination needs a task definition. */
export interface Variant {
  readonly shell: boolean;
  readonly files: boolean;
  readonly hasOutput: boolean;
}

export function variantName({ shell, files, hasOutput }: Variant): string {
  return `${shell ? 'Shell' : 'Command'}${files ? 'Files' : ''}${hasOutput ? 'Output' : ''}`;
}

export interface TaskNetwork {
  readonly subnets: readonly string[];
  readonly securityGroups: readonly string[];
  readonly assignPublicIp: 'ENABLED' | 'DISABLED';
}

/** `ContainerBinding.target` on AWS. What it leaves out of the network is the installation's. */
export interface EcsTarget extends Partial<TaskNetwork> {
  /** ARNs with their revisions, by `variantName`. */
  readonly taskDefinitions: Readonly<Record<string, string>>;
  readonly logGroup: string;
  readonly logPrefix: string;
  /** The ARN of the container's own role. Only a container that runs the agent needs it. */
  readonly taskRole?: string;
}

/**
 * The properties of a stack's custom resource. CloudFormation turns every leaf into text, so values are sorted by
 * type. They are not sent as one JSON string, because it does not escape what it substitutes into one.
 */
export interface RegistrationProperties extends DeployedValues {
  readonly Source: string;
  readonly Manifest: { readonly Bucket: string; readonly Key: string };
  /** The hashes of values that came ahead, each in a `VALUES_RESOURCE`, because one request could not hold them. */
  readonly Parts?: readonly string[];
  /** When the installation adopts another table, this makes CloudFormation register the stack again. */
  readonly Table?: string;
}

export const VALUES_RESOURCE = 'Custom::LeewardValues';

/** Waits until capacity providers can be attached to a new cluster. */
export const CLUSTER_RESOURCE = 'Custom::LeewardEcsRole';
export const CAPACITY_PROVIDERS = ['FARGATE', 'FARGATE_SPOT'] as const;

export const LIFECYCLE_RESOURCE = 'Custom::LeewardLifecycle';

export interface LifecycleProperties {
  /** The logical id that the first administrator has, or would have. */
  readonly AdminResource: string;
  readonly AdminEmail?: string;
  readonly AdoptedTable?: string;
  /** A bucket that CloudFormation deletes if the first deploy fails. */
  readonly NewBucket?: string;
}

export interface DeployedValues {
  readonly Texts: Readonly<Record<string, string>>;
  readonly Numbers: Readonly<Record<string, string | number>>;
  readonly Lists: Readonly<Record<string, readonly string[]>>;
  readonly Containers: Readonly<Record<string, ContainerBinding<EcsTarget | LambdaTarget>>>;
  /** Where each container's secrets come from, by variable. Never their values. */
  readonly Secrets: Readonly<Record<string, Readonly<Record<string, string>>>>;
}

/** The orchestrator's options that the engine reads. They travel as JSON in `LEEWARD_SETTINGS`. */
export interface InstallationSettings {
  /** Across all DAGs. */
  readonly maxActiveRuns?: number;
  /** Function tasks in progress, across all DAGs. */
  readonly maxActiveFunctions?: number;
  /** How long ended runs are kept. By default, for ever. */
  readonly retentionMs?: number;
}

/** The environment of every function. */
export type InstallationVariables = Readonly<
  Record<
    | 'LEEWARD_INSTALLATION'
    | 'LEEWARD_TABLE'
    | 'LEEWARD_BUCKET'
    | 'LEEWARD_QUEUE_URL'
    | 'LEEWARD_DEAD_LETTERS_URL'
    | 'LEEWARD_TASK_LOGS'
    | 'LEEWARD_EVENT_BUS'
    | 'LEEWARD_CLUSTER_ARN'
    | 'LEEWARD_SUBNETS'
    | 'LEEWARD_SECURITY_GROUPS'
    | 'LEEWARD_ASSIGN_PUBLIC_IP'
    | 'LEEWARD_SETTINGS',
    string
  >
>;

/** What the API's function has besides. */
export interface SignInVariables {
  readonly LEEWARD_OIDC_ISSUER: string;
  readonly LEEWARD_OIDC_CLIENT_ID: string;
  readonly LEEWARD_OIDC_GROUPS_CLAIM: string;
  readonly LEEWARD_OIDC_AUDIENCE?: string;
  /** Separated by spaces. */
  readonly LEEWARD_OIDC_SCOPES?: string;
  readonly LEEWARD_COGNITO_DOMAIN?: string;
  readonly LEEWARD_COGNITO_POOL?: string;
  /** `RoleSettings`, as JSON. */
  readonly LEEWARD_ROLES?: string;
}
