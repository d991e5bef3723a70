import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LogWriter } from '../../agent/log/log-writer';
import { FILES_DIRECTORY } from '../../engine/launch';
import type { ContainerEnding } from '../store/containers';
import { LogFile } from '../store/log-file';
import { runInDocker } from './docker';
import { runPythonInDocker } from './docker-python';
import { runFunction, runOnHost } from './host';
import type { Job } from './job';
import { filesFolderOf, logFileOf, type Plan } from './plan';
import { runPython } from './python';

function run(job: Job): Promise<ContainerEnding> {
  const { request, target, runner } = job.plan;
  if (runner === 'docker' && !target.isFunction)
    return request.python ? runPythonInDocker(job, request.python) : runInDocker(job);
  if (request.python) return runPython(job, request.python);
  return target.isFunction ? runFunction(job) : runOnHost(job);
}

/** Writes a container's files, runs it, and returns how it ended. */
export async function runPlan(
  plan: Plan,
  stateFolder: string,
  { stop, running, attached, ask }: Pick<Job, 'stop' | 'running' | 'attached' | 'ask'>,
): Promise<ContainerEnding> {
  const { token, environment } = plan.request;
  const log = new LogWriter(new LogFile(logFileOf(stateFolder, token)), environment.LEEWARD_OUTPUT);
  const filesFolder = filesFolderOf(stateFolder, token);
  let started = false;
  let ending: ContainerEnding;
  try {
    log.mask(plan.secrets);
    log.mask(plan.masked);
    for (const { path, text } of plan.files) {
      const file = join(filesFolder, path.slice(FILES_DIRECTORY.length));
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, text);
    }
    ending = await run({
      plan,
      log,
      filesFolder,
      stop,
      attached,
      ask,
      running(cleanup, imageDigest) {
        started = true;
        running(cleanup, imageDigest);
      },
    });
  } catch (error) {
    ending = { cause: started ? 'lost' : 'failed_to_start', detail: (error as Error).message };
  }
  log.close();
  // Most tasks have no folder, and `rmSync` finds that out by a slow exception.
  if (existsSync(filesFolder)) rmSync(filesFolder, { recursive: true, force: true });

  if (stop.aborted) return { ...(stop.reason as ContainerEnding), exitCode: ending.exitCode };
  if (ending.exitCode === 0 && plan.request.hasOutput && log.outputFault) {
    return { cause: 'configuration', detail: log.outputFault };
  }
  return { ...ending, detail: ending.detail && log.masked(ending.detail), outputLines: log.rescuedOutput };
}
