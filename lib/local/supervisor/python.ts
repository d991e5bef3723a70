import { findPython, launcherIn } from '../../agent/python/call';
import { NO_PYTHON, PythonLaunchers } from '../../agent/python/launchers';
import type { PythonRequest } from '../../engine/launch';
import { pythonLibrary } from '../package-files';
import type { ContainerEnding } from '../store/containers';
import { runCommand, surroundingsOf } from './host';
import type { Job } from './job';
import { withMailbox } from './mailbox';

/** Its servers end with this process, since they then lose their channel. */
let launchers: PythonLaunchers | undefined;

/** Calls a Python function on this machine: in a fork, or for a debugger in a process on the terminal. */
export async function runPython(job: Job, call: PythonRequest): Promise<ContainerEnding> {
  const { plan, log, stop, ask } = job;
  const surroundings = surroundingsOf(job);
  if ('cause' in surroundings) return surroundings;
  const interpreter = call.localInterpreter ?? findPython(surroundings.env);
  if (!interpreter) return NO_PYTHON;
  if (job.attached) {
    return withMailbox(job, call, surroundings.localise, (mailbox) =>
      runCommand(job, [interpreter, launcherIn(pythonLibrary()), 'once', mailbox], surroundings),
    );
  }
  launchers ??= new PythonLaunchers(pythonLibrary());
  // The import counts towards its timeout. A fork needs no record, since it bears the supervisor's mark.
  job.running(undefined);
  return launchers.run(call, { ...surroundings, interpreter, ask, stop, graceMs: plan.stopGraceMs }, log);
}
