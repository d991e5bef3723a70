import { startChild } from '../../agent/process/child';
import { onStop } from '../../agent/process/stopping';
import { launcherIn } from '../../agent/python/call';
import { NO_PYTHON } from '../../agent/python/launchers';
import { FILES_DIRECTORY } from '../../engine/launch';
import { pythonLibrary } from '../package-files';
import type { ContainerEnding } from '../store/containers';
import { ensureImage } from './docker-image';
import type { Job } from './job';
import { withMailbox } from './mailbox';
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
interface Program {
  readonly entryPoint: readonly string[];
  readonly command: readonly string[];
  readonly options: readonly string[];
}

const PYTHON_PATHS = { library: '/leeward-python', mailbox: '/leeward-mailbox', folder: '/leeward-folder' };
/** With which the init program says that it found nothing to run. */
const NOT_FOUND_EXIT_CODE = 127;

export async function runInDocker(job: Job): Promise<ContainerEnding> {
  const { request, target, folder } = job.plan;
  if (!request.python) {
    const entryPoint = request.shell ? ['/bin/sh', '-c'] : (target.entryPoint ?? []);
    if (request.isWarm)
      return runContainer(job, { entryPoint: [...entryPoint, ...request.command], command: [], options: [] });
    return runContainer(job, { entryPoint, command: request.command, options: [] });
  }
  const asGiven = (text: string) => text;
  const ending = await withMailbox(job, request.python, asGiven, (mailbox) =>
    runContainer(job, {
      entryPoint: ['python3'],
      command: [launcherIn(PYTHON_PATHS.library), 'once', PYTHON_PATHS.mailbox],
      options: [
        ...mount(pythonLibrary(), PYTHON_PATHS.library, 'readonly'),
        ...mount(mailbox, PYTHON_PATHS.mailbox),
        ...(folder ? [...mount(folder, PYTHON_PATHS.folder), '--workdir', PYTHON_PATHS.folder] : []),
      ],
    }),
  );
  return ending.exitCode === NOT_FOUND_EXIT_CODE && !ending.result ? NO_PYTHON : ending;
}

/** The option is read as CSV. */
function mount(source: string, target: string, ...flags: string[]): string[] {
  return ['--mount', ['type=bind', `"source=${source.replaceAll('"', '""')}"`, `target=${target}`, ...flags].join(',')];
}

/** Creates, starts and inspects in separate calls: `docker run` gives its own failures as if they were exit codes. */
async function runContainer(job: Job, program: Program): Promise<ContainerEnding> {
  const { plan, stop } = job;
  const clash = Object.keys(plan.secrets).find((name) => DOCKER_CLIENT_VARIABLES.test(name));
  if (clash) return refuse(`The docker command would itself act on a secret called ${clash}. Rename the secret.`);
  const absence = await checkEngine();
  if (absence) return absence;
  const image = await ensureImage(job);
  if (typeof image !== 'string') return image;
  const aws = plan.profile ? await credentialsOf(plan.profile) : { environment: {}, secrets: {} };
  if ('cause' in aws) return aws;
  job.log.mask(aws.secrets);

  const name = containerNameOf(plan.request.token);
  const secrets = { ...aws.secrets, ...plan.secrets };
  const environment = { ...aws.environment, ...plan.environment };
  const args = createArguments(job, program, image, environment, Object.keys(secrets));
  try {
    const created = await runTool('docker', ['create', '--name', name, ...args], { ...process.env, ...secrets });
    if (!created.ok) return refuse(`Docker could not create the container: ${created.stderr}`);
    if (stop.aborted) return { cause: 'stopped' };
    // Docker pulls again if the image that it has is for another platform, so only the container knows which it got.
    const used = await runTool('docker', ['container', 'inspect', '--format', '{{.Image}}', name]);
    job.running(undefined, used.ok ? used.stdout : undefined);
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

function createArguments(
  job: Job,
  { entryPoint, command, options }: Program,
  image: string,
  environment: Record<string, string>,
  secrets: string[],
): string[] {
  const { request, target, files } = job.plan;
  // `--entrypoint` takes one word, so the rest of an entry point goes before the command.
  const [program, ...leading] = entryPoint;
  const plain = Object.entries(environment).filter(([name]) => !secrets.includes(name));
  return [
    ...['--init', '--platform', target.platform],
    // Fargate has no swap. Docker would allow as much again as the memory.
    ...['--memory', '--memory-swap'].flatMap((option) => [option, `${request.size.memoryMiB}m`]),
    ...(job.attached ? ['--interactive', ...(process.stdin.isTTY ? ['--tty'] : [])] : []),
    ...plain.flatMap(([name, value]) => ['--env', `${name}=${value}`]),
    ...secrets.flatMap((name) => ['--env', name]),
    ...(files.length > 0 ? mount(job.filesFolder, FILES_DIRECTORY, 'readonly') : []),
    ...options,
    ...(program === undefined ? [] : ['--entrypoint', program]),
    ...['--', image, ...leading, ...command],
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

async function endingOf(name: string): Promise<ContainerEnding> {
  const { ok, stdout, stderr } = await runTool('docker', ['container', 'inspect', '--format', '{{json .State}}', name]);
  if (!ok) return { cause: 'lost', detail: `Docker could not say how the container ended: ${stderr}` };
  const state: State = JSON.parse(stdout);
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
