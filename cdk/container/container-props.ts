import type { Duration } from 'aws-cdk-lib';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { ContainerImage, CpuArchitecture, Secret } from 'aws-cdk-lib/aws-ecs';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { IOrchestrator } from '../installation/orchestrator';
import type { Connection } from './connection';
import type { WarmOptions } from './warm';

export interface ContainerProps {
  readonly orchestrator: IOrchestrator;

  readonly image: ContainerImage;

  /**
   * Replaces the image's ENTRYPOINT. `sh` tasks get `/bin/sh` whatever this is.
   * @default - the image's own
   */
  readonly entryPoint?: readonly string[];

  /**
   * Variables for every task. A task's own replace them.
   * @default - none
   */
  readonly environment?: Readonly<Record<string, string>>;

  /**
   * Variables that ECS reads from Secrets Manager or Parameter Store as each task starts. Leeward never sees them.
   * @default - none
   */
  readonly secrets?: Readonly<Record<string, ISecret | Secret>>;

  /**
   * Connections, each of which arrives as `AIRFLOW_CONN_<ID>`. An id alone names one that is set through the API.
   * @default - none
   */
  readonly connections?: readonly (string | Connection)[];

  /**
   * The processor that tasks run on. An image from `ContainerImage.fromAsset` is built for it.
   * @default - that of the asset's `platform`, or else X86_64
   */
  readonly architecture?: CpuArchitecture | 'x86_64' | 'arm64';

  /**
   * For tasks that set none. 1024 is one vCPU.
   * @default - the least that Fargate allows with the memory
   */
  readonly cpu?: number;

  /**
   * For tasks that set none.
   * @default - the least that Fargate allows with the cpu
   */
  readonly memoryMiB?: number;

  /**
   * For tasks that set none, from 20 to 200.
   * @default 20
   */
  readonly diskGiB?: number;

  /**
   * Whether tasks use Fargate Spot unless they say otherwise. It is cheaper, and can be taken away mid-task.
   * @default false
   */
  readonly spot?: boolean;

  /**
   * On AWS, runs a run's steps one after another in containers that are already up, and starts those ahead of need.
   * Commands run as with `docker exec`: after `entryPoint`, and without the image's own ENTRYPOINT or CMD.
   * @default false
   */
  readonly warm?: boolean | WarmOptions;

  /**
   * How long a stopped task has between SIGTERM and SIGKILL on AWS, from 2 to 120 seconds.
   * @default Duration.seconds(30)
   */
  readonly stopTimeout?: Duration;

  /**
   * The VPC that tasks run in.
   * @default - the orchestrator's
   */
  readonly vpc?: IVpc;

  /**
   * The subnets that tasks run in. They need a route to the image, to CloudWatch Logs and to any secrets.
   * @default - the orchestrator's; with `vpc`, its private subnets with a way out, or else its public ones
   */
  readonly vpcSubnets?: SubnetSelection;

  /**
   * Whether tasks get a public address. Set it for subnets given by id, whose kind the CDK does not know.
   * @default - only in public subnets
   */
  readonly assignPublicIp?: boolean;

  /**
   * Up to five security groups for tasks.
   * @default - one with no inbound rule: the container's own once `connections` is used, or else the orchestrator's
   */
  readonly securityGroups?: readonly ISecurityGroup[];

  /**
   * The image that fetches `file` and `secretFile` values. It needs `/bin/sh` and the AWS CLI.
   * @default - Amazon's AWS CLI image, from ECR Public
   */
  readonly fileHelperImage?: ContainerImage;

  /**
   * The image from which Leeward's agent takes Node, for `warm` and `python()` steps. It must be a copy of the default.
   * @default - Node 24 on slim Debian, from ECR Public
   */
  readonly agentImage?: ContainerImage;

  /**
   * How tasks run in `leeward dev` and `leeward run`. None of it is deployed.
   * @default - in Docker, with only the values that synthesis knows
   */
  readonly local?: LocalOptions;
}

export interface LocalOptions {
  /**
   * `process` runs commands on this machine, outside any container.
   * @default 'docker'
   */
  readonly runner?: 'process' | 'docker';

  /**
   * Replaces variables of the container and of its tasks, such as those that only a deployment knows.
   * @default - none
   */
  readonly environment?: Readonly<Record<string, string>>;

  /**
   * Values for the container's `secrets`.
   * @default - none
   */
  readonly secrets?: Readonly<Record<string, string>>;

  /**
   * Values for `secretFile`, by the secret's name.
   * @default - none
   */
  readonly secretFiles?: Readonly<Record<string, string>>;

  /**
   * Where the process runner starts commands.
   * @default - the folder of an image from `ContainerImage.fromAsset`
   */
  readonly workingDirectory?: string;
}
