import { dirname } from 'node:path';
import type { ContainerRequest, FunctionRequest } from '../../engine/launch';
import type { Runner, Runners } from '../../runtime/ports';
import { DEFAULT_TRAITS } from '../../runtime/runner-traits';
import { asProcess } from '../app/functions';
import { whatIsMissing } from '../app/target';
import { Containers } from '../store/containers';
import type { Database } from '../store/database';
import { readLog, searchLog } from '../store/log-file';
import { sqliteBlobs } from '../store/sqlite-store';
import { logFileOf } from '../supervisor/plan';
import type { Launcher } from './launcher';

export type Notices = Pick<Launcher, 'noticeLaunch' | 'noticeStop'>;

export function localRunners(database: Database, launcher: Notices): Runners {
  const container = containerRunner(database, launcher);
  return { container, function: functionRunner(database, container) };
}

/** A function is called by a process that is started like any other, so its token is enough and it needs no lease. */
function functionRunner(database: Database, container: Runner<ContainerRequest>): Runner<FunctionRequest> {
  return {
    ...container,
    async launch(call) {
      const request = await asProcess(call, dirname(database.file), sqliteBlobs(database));
      return typeof request === 'string' ? { outcome: 'rejected', detail: request } : container.launch(request);
    },
  };
}

/**
 * Like ECS, it only records what is wanted. The launcher of whichever process has locked the run then starts it, as a
 * process or in Docker, as its target says.
 */
function containerRunner(database: Database, launcher: Notices): Runner<ContainerRequest> {
  const containers = new Containers(database);
  const logOf = (token: string) => logFileOf(dirname(database.file), token);
  return {
    traits: { ...DEFAULT_TRAITS, platform: 'This machine', onceBy: 'token' },

    async launch(request) {
      const missing = whatIsMissing(request);
      if (missing) return { outcome: 'rejected', detail: missing };
      containers.add(request);
      launcher.noticeLaunch();
      return { outcome: 'launched', handle: request.token };
    },

    async stop({ token }, reason) {
      containers.requestStop(token, reason);
      launcher.noticeStop();
    },

    inspect: async ({ token }) => containers.report(token),

    async findOutput({ token }, marker) {
      // A supervisor closes the log before it records the ending, so this is read first.
      const complete = containers.report(token).status === 'stopped';
      return { lines: containers.outputLines(token) ?? (await searchLog(logOf(token), marker)), complete };
    },

    readLog: ({ token }, range) => readLog(logOf(token), range),
  };
}
