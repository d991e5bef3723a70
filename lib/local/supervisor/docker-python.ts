// Runs Python steps in Docker as a warm container does on AWS: each container imports once, and then has one step at a
// time, which therefore has the whole of its memory.
import { posix } from 'node:path';
import { describeStep, launcherIn } from '../../agent/python/call';
import { ForkServer } from '../../agent/python/fork-server';
import { NO_PYTHON, runFork, serverKey, splitVariables } from '../../agent/python/launchers';
import { ServerPool } from '../../agent/python/server-pool';
import { type Site, startPiped } from '../../agent/python/site';
import type { PythonRequest } from '../../engine/launch';
import { pythonLibrary } from '../package-files';
import type { ContainerEnding } from '../store/containers';
import {
  containerNameOf,
  createContainer,
  mount,
  type Program,
  prepare,
  removeContainer,
  runContainer,
  type Setting,
  stateOf,
} from './docker';
import type { Job } from './job';
import { withMailbox } from './mailbox';
import { localiser, type Plan, textOf } from './plan';
import { runTool } from './tool';

const PATHS = { library: '/leeward-python', mailbox: '/leeward-mailbox', folder: '/leeward-folder' };
/** With which the init program says that it found nothing to run. */
const NOT_FOUND_EXIT_CODE = 127;
/** The init program, the launcher's keeper and its server. */
const OWN_PROCESSES = 3;

/** A container that ends, and is removed by Docker, when its standard input closes, as it does if this process dies. */
class ServerContainer implements Site {
  readonly isHere = false;
  readonly created: ReturnType<typeof createContainer>;

  constructor(
    readonly name: string,
    setting: Setting,
    plan: Plan,
  ) {
    // Docker would otherwise keep a copy of all that passes, unmasked.
    const options = ['--interactive', '--rm', '--log-driver', 'none'];
    this.created = createContainer(name, setting, launcher(plan, ['serve'], options));
  }

  async start() {
    await this.created;
    return startPiped(['docker', 'start', '--attach', '--interactive', this.name]);
  }

  async remove(): Promise<void> {
    await this.created;
    await removeContainer(this.name);
  }
}

const containers = new ServerPool<ServerContainer>(1);

function launcher({ folder }: Plan, args: string[], options: string[]): Program {
  return {
    entryPoint: ['python3'],
    command: [launcherIn(PATHS.library), ...args],
    options: [
      ...mount(pythonLibrary(), PATHS.library, 'readonly'),
      ...(folder ? [...mount(folder, PATHS.folder), '--workdir', PATHS.folder] : []),
      ...options,
    ],
  };
}

export async function runPythonInDocker(job: Job, call: PythonRequest): Promise<ContainerEnding> {
  if (job.attached) return runOnTerminal(job, call);
  const { plan, log, stop, ask } = job;
  const whole = await prepare(job);
  if ('cause' in whole) return whole;
  const name = containerNameOf(plan.request.token);
  // A running container can be given no new mount, so a step's files travel with its description.
  const scratch = posix.join('/tmp', name);
  const localise = localiser(plan, posix.join(scratch, 'files'));
  const declared = Object.entries(whole.environment).map(([name, value]) => [name, localise(value)] as const);
  const [environment, secrets] = [splitVariables(Object.fromEntries(declared)), splitVariables(whole.secrets)];
  const setting = { ...whole, environment: environment.shared, secrets: secrets.shared };
  const description = {
    ...describeStep(call, localise, (path) => textOf(plan, path)),
    variables: { TMPDIR: scratch, ...environment.own, ...secrets.own },
    scratch,
    files: Object.fromEntries(plan.files.map(({ path, text }) => [localise(path), text.toWellFormed()])),
  };

  return containers.use(
    serverKey(call, [setting, plan.folder]),
    () => new ForkServer(new ServerContainer(name, setting, plan), call, log),
    async (server) => {
      // Whatever went wrong is known from `created` first.
      server.started.catch(() => {});
      const created = await server.site.created;
      if ('cause' in created) return created;
      job.running({ dockerContainer: server.site.name }, created.imageDigest);
      const ending = await runFork(server, call, description, { ask, stop, graceMs: plan.stopGraceMs }, log);
      return server.hasSpoken ? review(server, ending) : neverStarted(ending);
    },
  );
}

/** Asks Docker what only it knows of a step, and keeps the container only if nothing of the step is left in it. */
async function review(server: ForkServer<ServerContainer>, ending: ContainerEnding): Promise<ContainerEnding> {
  const { name } = server.site;
  const [state, top] = await Promise.all([stateOf(name), runTool('docker', ['top', name])]);
  const [_heading, ...processes] = top.stdout.split('\n');
  const isOutOfMemory = 'OOMKilled' in state && state.OOMKilled;
  if (isOutOfMemory || !top.ok || processes.length > OWN_PROCESSES) await server.close();
  // As on Fargate, an exit of 0 is no success when one of the step's children was killed for memory.
  return isOutOfMemory ? { cause: 'out_of_memory', exitCode: ending.exitCode } : ending;
}

function neverStarted({ exitCode }: ContainerEnding): ContainerEnding {
  if (exitCode === NOT_FOUND_EXIT_CODE) return NO_PYTHON;
  return { cause: 'configuration', detail: "Docker could not start Python in the container. The task's log says why." };
}

/** A debugger needs the container's standard streams, so the step has a container of its own. */
async function runOnTerminal(job: Job, call: PythonRequest): Promise<ContainerEnding> {
  const asGiven = (text: string) => text;
  const ending = await withMailbox(job, call, asGiven, (mailbox) =>
    runContainer(job, launcher(job.plan, ['once', PATHS.mailbox], mount(mailbox, PATHS.mailbox))),
  );
  return ending.exitCode === NOT_FOUND_EXIT_CODE && !ending.result ? NO_PYTHON : ending;
}
