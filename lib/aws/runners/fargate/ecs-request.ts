import type { RunTaskCommandInput, TaskOverride } from '@aws-sdk/client-ecs';
import * as z from 'zod';
import type { AgentRequest, ContainerRequest } from '../../../engine/launch';
import { AGENT_VARIABLES, AGENT_VARIANT } from '../../../spec/deploy/agent';
import {
  type EcsTarget,
  FILE_HELPER_CONTAINER,
  installationNames,
  MAIN_CONTAINER,
  SECRET_SOURCE,
  variantName,
} from '../../../spec/deploy/deployment';
import { ValueError } from '../../../spec/errors';
import type { AwsSettings } from '../../settings';
import { agentName } from './agent-name';

const MAX_OVERRIDE_BYTES = 8_192;

export const ecsTarget: z.ZodType<EcsTarget> = z.object({
  taskDefinitions: z.record(z.string(), z.string()),
  logGroup: z.string(),
  logPrefix: z.string(),
  taskRole: z.string().optional(),
  subnets: z.array(z.string()).optional(),
  securityGroups: z.array(z.string()).optional(),
  assignPublicIp: z.enum(['ENABLED', 'DISABLED']).optional(),
});

export type RunnerSettings = Pick<AwsSettings, 'installation' | 'clusterArn' | 'network'>;

/** The same request always gives the same call, which ECS requires of a replayed token. */
export function runTaskInput(request: ContainerRequest | AgentRequest, settings: RunnerSettings): RunTaskCommandInput {
  const { data: target } = ecsTarget.safeParse(request.target);
  if (!target) throw new ValueError("This DAG version's container was not deployed to ECS. Deploy its stack again.");
  const { network } = settings;
  return {
    cluster: settings.clusterArn,
    clientToken: request.token,
    // ECS's events carry no tags, so this is how they name the launch.
    startedBy: installationNames(settings.installation).startedByPrefix + request.token,
    taskDefinition: taskDefinitionFor(request, target),
    count: 1,
    ...(request.spot
      ? { capacityProviderStrategy: [{ capacityProvider: 'FARGATE_SPOT', weight: 1 }] }
      : { launchType: 'FARGATE' }),
    networkConfiguration: {
      awsvpcConfiguration: {
        subnets: [...(target.subnets ?? network.subnets)],
        securityGroups: [...(target.securityGroups ?? network.securityGroups)],
        assignPublicIp: target.assignPublicIp ?? network.assignPublicIp,
      },
    },
    overrides: 'fleet' in request ? agentOverrides(request, settings) : overridesFor(request),
    propagateTags: 'TASK_DEFINITION',
    tags: [{ key: 'leeward:dag', value: ('fleet' in request ? request.fleet : request.attempt).dagId }],
  };
}

/** The file helper takes a source and a path for each file. */
function helperArguments({ files, secretFiles = [] }: ContainerRequest): string[] {
  return [
    ...files.flatMap(({ blob, path }) => [blob, path]),
    ...secretFiles.flatMap(({ name, path }) => [SECRET_SOURCE + name, path]),
  ];
}

function variantsFor(request: ContainerRequest | AgentRequest): string[] {
  if ('fleet' in request) return [AGENT_VARIANT];
  const { shell, hasOutput } = request;
  // A task that takes a file only on some runs has just the definition with the helper, which then fetches nothing.
  return [helperArguments(request).length > 0, true].map((files) => variantName({ shell, files, hasOutput }));
}

function taskDefinitionFor(request: ContainerRequest | AgentRequest, { taskDefinitions }: EcsTarget): string {
  const arn = variantsFor(request)
    .map((variant) => taskDefinitions[variant])
    .find(Boolean);
  if (!arn) throw new ValueError('This DAG version has no task definition for this task. Deploy its stack again.');
  return arn;
}

function taskOverrides({ size, taskRole }: ContainerRequest | AgentRequest): TaskOverride {
  return {
    cpu: String(size.cpu),
    memory: String(size.memoryMiB),
    ...(size.diskGiB !== undefined && { ephemeralStorage: { sizeInGiB: size.diskGiB } }),
    ...(taskRole !== undefined && { taskRoleArn: taskRole }),
  };
}

function agentOverrides(request: AgentRequest, { installation }: RunnerSettings): TaskOverride {
  const environment = [
    { name: AGENT_VARIABLES.container, value: agentName(request) },
    { name: AGENT_VARIABLES.api, value: installationNames(installation).agentApi },
  ];
  return { ...taskOverrides(request), containerOverrides: [{ name: MAIN_CONTAINER, environment }] };
}

function overridesFor(request: ContainerRequest): TaskOverride {
  const { command, environment } = request;
  const fetches = helperArguments(request);
  const overrides: TaskOverride = {
    ...taskOverrides(request),
    containerOverrides: [
      {
        name: MAIN_CONTAINER,
        ...(command.length > 0 && { command: [...command] }),
        environment: Object.entries(environment)
          .sort(([a], [b]) => (a < b ? -1 : 1))
          .map(([name, value]) => ({ name, value })),
      },
      ...(fetches.length > 0 ? [{ name: FILE_HELPER_CONTAINER, command: fetches }] : []),
    ],
  };
  const bytes = Buffer.byteLength(JSON.stringify(overrides));
  if (bytes > MAX_OVERRIDE_BYTES) {
    throw new ValueError(
      `The command and its variables come to ${bytes} bytes, and ECS takes ${MAX_OVERRIDE_BYTES}. ` +
        'Pass large values with file(value), and many small ones as one file.',
    );
  }
  return overrides;
}
