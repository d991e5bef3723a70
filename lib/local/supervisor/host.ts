import { existsSync, readFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { type Child, startChild } from '../../agent/process/child';
import { seeOut } from '../../agent/process/stopping';
import { RESULT_FILE } from '../app/functions';
import type { ContainerEnding } from '../store/containers';
import type { Job } from './job';
import { localiser } from './plan';

/** What a command needs to find its tools. Anything else that a task relies on must be declared, as it must on AWS. */
const INHERITED = /^(PATH|HOME|USER|LOGNAME|TMPDIR|LANG|LC_\w+|VIRTUAL_ENV|CONDA_PREFIX|JAVA_HOME)$/;
const INHERITED_WITH_PROFILE = /^AWS_(CONFIG_FILE|SHARED_CREDENTIALS_FILE|REGION|DEFAULT_REGION)$/;

/** Reading `process.env` is slow, and it does not change. */
const HOST = Object.entries(process.env).filter(([name]) => INHERITED.test(name) || INHERITED_WITH_PROFILE.test(name));

/** What a process on this machine has in place of its container. */
export interface Surroundings {
  readonly cwd: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  /** Swaps the paths of the plan's files for where they are. */
  readonly localise: (text: string) => string;
}

const refuse = (detail: string): ContainerEnding => ({ cause: 'configuration', detail });

export function surroundingsOf({ plan, filesFolder }: Job): Surroundings | ContainerEnding {
  const localise = localiser(plan, filesFolder);
  const { path, workingDirectory } = plan.target;
  const cwd = plan.folder ?? workingDirectory;
  if (cwd !== undefined && !existsSync(cwd))
    return refuse(`The folder ${cwd} does not exist. Correct local.workingDirectory on Container "${path}".`);
  const declared = Object.entries(plan.environment).map(([name, value]) => [name, localise(value)]);
  return { cwd, localise, env: { ...hostEnvironment(plan.profile), ...Object.fromEntries(declared), ...plan.secrets } };
}

/** Runs the command as a process on this machine, with no image. */
export async function runOnHost(job: Job): Promise<ContainerEnding> {
  const { request, target } = job.plan;
  const argv = [...(request.shell ? ['/bin/sh', '-c'] : (target.entryPoint ?? [])), ...request.command];
  if (argv.length === 0) {
    return refuse(
      "The task has no command, and the process runner cannot see the image's own. " +
        `Give the task a command, or Container "${target.path}" an entryPoint.`,
    );
  }
  const surroundings = surroundingsOf(job);
  return 'cause' in surroundings ? surroundings : runCommand(job, argv.map(surroundings.localise), surroundings);
}

export async function runCommand(
  { plan, log, stop, running, attached }: Job,
  argv: readonly string[],
  { cwd, env }: Surroundings,
): Promise<ContainerEnding> {
  const { request, target } = plan;
  let child: Child;
  try {
    child = await (attached ?? startChild)(argv, { cwd, env, hasOutput: request.hasOutput }, log);
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!syscall?.startsWith('spawn')) throw error;
    if (code === 'EACCES') return refuse(`"${argv[0]}" is not executable. Run chmod +x on it.`);
    if (code !== 'ENOENT') throw error;
    return refuse(
      `"${argv[0]}" was not found on this machine. The process runner uses neither the image nor its ENTRYPOINT: ` +
        `install the program, set entryPoint on Container "${target.path}", or use --runner docker.`,
    );
  }

  running(child.id && { process: child.id });
  const { exitCode, signal } = await seeOut(child, stop, { graceMs: plan.stopGraceMs });
  return { cause: 'exited', exitCode, ...(signal && { detail: `It was killed by ${signal}.` }) };
}

function hostEnvironment(profile: string | undefined): NodeJS.ProcessEnv {
  const inherits = (name: string) => INHERITED.test(name) || (profile && INHERITED_WITH_PROFILE.test(name));
  return {
    ...Object.fromEntries(HOST.filter(([name]) => inherits(name))),
    TZ: 'UTC',
    // An SDK would otherwise find credentials by itself: in HOME, or from the machine's own role.
    AWS_EC2_METADATA_DISABLED: 'true',
    ...(profile ? { AWS_PROFILE: profile } : { AWS_CONFIG_FILE: devNull, AWS_SHARED_CREDENTIALS_FILE: devNull }),
  };
}

/** Runs a function's host as any other process, and reads the result that it left. */
export async function runFunction(job: Job): Promise<ContainerEnding> {
  const { cause, exitCode, detail } = await runOnHost(job);
  if (cause !== 'exited') return { cause, detail };
  const file = join(job.filesFolder, RESULT_FILE);
  if (existsSync(file)) return { cause, result: JSON.parse(readFileSync(file, 'utf8')) };
  const message = `Its process exited with code ${exitCode} before the handler had returned. ${detail ?? ''}`.trim();
  return { cause, result: { threw: 'Runtime.ExitError', message } };
}
