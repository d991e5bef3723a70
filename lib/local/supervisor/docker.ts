import { startChild } from '../../agent/process/child';
import { onStop } from '../../agent/process/stopping';
import { FILES_DIRECTORY } from '../../engine/launch';
import type { ContainerEnding } from '../store/containers';
import { ensureImage, type Image } from './docker-image';
import type { Job } from './job';
import { runTool } from './tool';

/**
 * Variables that configure the Docker client. Secrets are passed in the client's environment, so they cannot have these
 * names.
 */
const DOCKER_CLIENT_VARIABLES = /^(DOCKER_\w+|PATH|HOME)$/;

/** The part of `docker inspect`'s `State` that says how a container ended. */
interface State {
  readonly Status: string;
  readonly ExitCode: number;
  readonly OOMKilled: boolean;
  readonly Error: string;
}

let engineAnswers = false;

const refuse = (detail: string): ContainerEnding => ({ cause: 'configuration', detail });

/** What a container runs. `options` are those of `docker create` that it needs for that. */
export interface Program {
  readonly entryPoint: readonly string[];
  readonly command: readonly string[];
  readonly options: readonly string[];
}

/** What a container is made from, whatever it runs. */
export interface Setting {
  readonly image: Image;
  readonly platform: string;
  readonly memoryMiB: number;
  readonly environment: Readonly<Record<string, string>>;
  readonly secrets: Readonly<Record<string, string>>;
}

/** Runs a command in a container of its own. */
export function runInDocker(job: Job): Promise<ContainerEnding> {
  const { request, target } = job.plan;
  const entryPoint = request.shell ? ['/bin/sh', '-c'] : (target.entryPoint ?? []);
  if (request.isWarm)
    return runContainer(job, { entryPoint: [...entryPoint, ...request.command], command: [], options: [] });
  return runContainer(job, { entryPoint, command: request.command, options: [] });
}

/** The option is read as CSV. */
export function mount(source: string, target: string, ...flags: string[]): string[] {
  return ['--mount', ['type=bind', `"source=${source.replaceAll('"', '""')}"`, `target=${target}`, ...flags].join(',')];
}

/** Makes sure of the engine and the image. */
export async function prepare(job: Job): Promise<Setting | ContainerEnding> {
  const { plan } = job;
  const clash = Object.keys(plan.secrets).find((name) => DOCKER_CLIENT_VARIABLES.test(name));
  if (clash) return refuse(`The docker command would itself act on a secret called ${clash}. Rename the secret.`);
  const absence = await checkEngine();
  if (absence) return absence;
  const image = await ensureImage(job);
  if ('cause' in image) return image;
  const aws = plan.profile ? await credentialsOf(plan.profile) : { environment: {}, secrets: {} };
  if ('cause' in aws) return aws;
  job.log.mask(aws.secrets);
  return {
    image,
    platform: plan.target.platform,
    memoryMiB: plan.request.size.memoryMiB,
    environment: { ...aws.environment, ...plan.environment },
    secrets: { ...aws.secrets, ...plan.secrets },
  };
}

/** Gives the id of the image that the container got. */
export async function createContainer(
  name: string,
  setting: Setting,
  program: Program,
): Promise<{ readonly imageDigest: string | undefined } | ContainerEnding> {
  const args = ['create', '--name', name, ...createArguments(setting, program)];
  const created = await runTool('docker', args, { ...process.env, ...setting.secrets });
  if (!created.ok) return refuse(`Docker could not create the container: ${created.stderr}`);
  // Docker pulls again if the image that it has is for another platform, so only the container knows which it got.
  const used = await runTool('docker', ['container', 'inspect', '--format', '{{.Image}}', name]);
  return { imageDigest: used.ok ? used.stdout : undefined };
}

/** Creates, starts and inspects in separate calls: `docker run` gives its own failures as if they were exit codes. */
export async function runContainer(job: Job, program: Program): Promise<ContainerEnding> {
  const { plan, stop } = job;
  const setting = await prepare(job);
  if ('cause' in setting) return setting;
  const name = containerNameOf(plan.request.token);
  const options = [
    ...(job.attached ? ['--interactive', ...(process.stdin.isTTY ? ['--tty'] : [])] : []),
    ...(plan.files.length > 0 ? mount(job.filesFolder, FILES_DIRECTORY, 'readonly') : []),
    ...program.options,
  ];
  try {
    const created = await createContainer(name, setting, { ...program, options });
    if ('cause' in created) return created;
    if (stop.aborted) return { cause: 'stopped' };
    job.running(undefined, created.imageDigest);
    await startAndWait(name, job);
    return await endingOf(name);
  } finally {
    await removeContainer(name);
  }
}

export function containerNameOf(token: string): string {
  return `leeward-${token}`;
}

export async function removeContainer(name: string): Promise<void> {
  await runTool('docker', ['rm', '--force', '--volumes', name]);
}

async function checkEngine(): Promise<ContainerEnding | undefined> {
  if (engineAnswers) return undefined;
  const { ok, absent, stderr } = await runTool('docker', ['version', '--format', '{{.Server.Version}}']);
  engineAnswers = ok;
  if (ok) return undefined;
  const fix = absent ? 'Docker is not installed. Install it' : `Docker does not answer (${stderr}). Start it`;
  return refuse(`${fix}, or run the command on this machine with --runner process.`);
}

function createArguments(setting: Setting, { entryPoint, command, options }: Program): string[] {
  const { image, platform, memoryMiB, environment } = setting;
  const secrets = Object.keys(setting.secrets);
  // `--entrypoint` takes one word, so the rest of an entry point goes before the command.
  const [program, ...leading] = entryPoint;
  const plain = Object.entries(environment).filter(([name]) => !secrets.includes(name));
  return [
    ...['--init', '--platform', platform],
    // Fargate has no swap. Docker would allow as much again as the memory.
    ...['--memory', '--memory-swap'].flatMap((option) => [option, `${memoryMiB}m`]),
    ...plain.flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ...secrets.flatMap((name) => ['--env', name]),
    ...options,
    ...(program === undefined ? [] : ['--entrypoint', program]),
    ...['--', image.name, ...leading, ...command],
  ];
}

async function startAndWait(name: string, { plan, log, stop, attached }: Job): Promise<void> {
  const child = await (attached ?? startChild)(
    ['docker', 'start', '--attach', ...(attached ? ['--interactive'] : []), name],
    { hasOutput: plan.request.hasOutput },
    log,
  );
  let ended = false;
  onStop(stop, async () => {
    // Stopping a container that has not quite started does nothing, so ask until it has ended.
    while (!ended) {
      await runTool('docker', ['stop', '-t', String(Math.ceil(plan.stopGraceMs / 1000)), name]);
      await new Promise((resolve) => setTimeout(resolve, 250));
    }
  });
  await child.exited;
  ended = true;
  await child.finish();
}

export async function stateOf(name: string): Promise<State | ContainerEnding> {
  const { ok, stdout, stderr } = await runTool('docker', ['container', 'inspect', '--format', '{{json .State}}', name]);
  return ok ? JSON.parse(stdout) : { cause: 'lost', detail: `Docker could not say how the container ended: ${stderr}` };
}

async function endingOf(name: string): Promise<ContainerEnding> {
  const state = await stateOf(name);
  if ('cause' in state) return state;
  if (state.Status === 'created') return refuse(`Docker could not start the container: ${state.Error}`);
  if (state.Status !== 'exited')
    return { cause: 'lost', detail: `Docker let go of the container while it was ${state.Status}.` };
  // As on Fargate, an exit of 0 is no success when one of the command's children was killed for memory.
  return { cause: state.OOMKilled ? 'out_of_memory' : 'exited', exitCode: state.ExitCode };
}

/** A container cannot read the host's profiles, so the AWS CLI turns one into credentials as each task starts. */
async function credentialsOf(
  profile: string,
): Promise<Record<'environment' | 'secrets', Record<string, string>> | ContainerEnding> {
  const configure = (...args: string[]) => runTool('aws', ['configure', ...args]);
  const exported = await configure('export-credentials', `--profile=${profile}`, '--format=process');
  if (exported.absent) return refuse('With Docker, --profile needs version 2 of the AWS CLI. Install it.');
  if (!exported.ok) return refuse(`The AWS profile "${profile}" gave no credentials: ${exported.stderr}`);
  const { AccessKeyId, SecretAccessKey, SessionToken } = JSON.parse(exported.stdout);
  const region = process.env.AWS_REGION ?? (await configure('get', 'region', `--profile=${profile}`)).stdout;
  return {
    environment: region ? { AWS_REGION: region, AWS_DEFAULT_REGION: region } : {},
    secrets: {
      AWS_ACCESS_KEY_ID: AccessKeyId,
      AWS_SECRET_ACCESS_KEY: SecretAccessKey,
      ...(SessionToken && { AWS_SESSION_TOKEN: SessionToken }),
    },
  };
}
