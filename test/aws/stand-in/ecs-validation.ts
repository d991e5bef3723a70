import type { RunTaskInput, TaskDefinition } from './ecs-shapes';
import { ServiceError } from './service-error';

/** For each cpu: the least and most memory in GiB, and the step. */
const SIZES: Record<string, readonly [number, number, number]> = {
  512: [1, 4, 1],
  1024: [2, 8, 1],
  2048: [4, 16, 1],
  4096: [8, 30, 1],
  8192: [16, 60, 4],
  16384: [32, 120, 8],
};

export function isFargateSize(cpu: string, memory: string): boolean {
  const gib = Number(memory) / 1024;
  if (cpu === '256') return [0.5, 1, 2].includes(gib);
  if (cpu === '32768') return [60, 120, 244].includes(gib);
  const [least, most, step] = SIZES[cpu] ?? [];
  return (
    least !== undefined &&
    most !== undefined &&
    step !== undefined &&
    gib >= least &&
    gib <= most &&
    (gib - least) % step === 0
  );
}

function invalid(message: string): never {
  throw new ServiceError('InvalidParameterException', message);
}

/** Throws what ECS throws for a request that can never work. */
export function validateRunTask(input: RunTaskInput, definition: TaskDefinition, subnets: ReadonlySet<string>): void {
  const { overrides = {}, networkConfiguration } = input;
  if (definition.status === 'INACTIVE') invalid('TaskDefinition is inactive');
  if (!/^[\w/-]{0,128}$/.test(input.startedBy ?? '')) invalid('Invalid startedBy.');
  if (Boolean(input.launchType) === Boolean(input.capacityProviderStrategy)) {
    invalid('Specify either a launch type or a capacity provider strategy.');
  }
  for (const { key, value } of input.tags ?? []) {
    if (key.length > 128 || value.length > 256 || /[^\p{L}\p{N} +\-=._:/@]/u.test(key + value)) invalid('Invalid tag.');
  }
  if (JSON.stringify(overrides).length > 8192) invalid('Container Overrides length must be at most 8192');
  for (const { name } of overrides.containerOverrides ?? []) {
    if (!definition.containerDefinitions.some((container) => container.name === name)) {
      invalid(`Override for container named ${name} is not a container in the TaskDefinition.`);
    }
  }
  if (!isFargateSize(overrides.cpu ?? '256', overrides.memory ?? '512')) {
    invalid('No Fargate configuration exists for given values.');
  }
  const disk = overrides.ephemeralStorage?.sizeInGiB ?? 21;
  if (disk < 21 || disk > 200) invalid('EphemeralStorage size should be at least 21 and at most 200');

  const asked = networkConfiguration?.awsvpcConfiguration?.subnets ?? [];
  if (asked.length === 0) invalid("Network Configuration must be provided when networkMode 'awsvpc' is specified.");
  const unknown = asked.find((subnet) => !subnets.has(subnet));
  if (unknown)
    invalid(`Error retrieving subnet information for [${unknown}]: The subnet ID '${unknown}' does not exist`);
}
