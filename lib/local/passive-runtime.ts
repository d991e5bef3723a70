import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Settings } from '../engine/decision';
import type { Log } from '../runtime/ports';
import { createRuntime } from '../runtime/runtime';
import type { Runtime } from '../runtime/runtime-types';
import type { LocalManifest } from '../spec/deploy/assembly';
import { storeBundles } from './app/functions';
import { registerApp } from './app/registration';
import { localPorts } from './ports';
import { forSoleUser } from './sole-user';
import { Database } from './store/database';
import { RunLocks } from './store/run-locks';

export function localSettings(schedules: boolean): Settings {
  return { schedules, downtimeIsPause: true };
}

/**
 * Decides as any scheduler does, but locks no run and so starts no container. Whoever looks after a run finds the
 * launches and timers that follow.
 */
export function passiveRuntime(database: Database, log: Log): Runtime {
  const launcher = { noticeLaunch() {}, noticeStop() {} };
  const ports = localPorts(database, { queue: { wake: async () => {} }, launcher, log });
  return createRuntime(ports, { role: 'scheduler', ...localSettings(new RunLocks(database).areSchedulesOn(false)) });
}

/** Opens an app's state for one command. */
export function openState(stateFolder: string, log: Log) {
  const database = Database.inFolder(stateFolder);
  const runtime = passiveRuntime(database, log);
  return {
    runtime: forSoleUser(runtime),
    async close() {
      await runtime.settle();
      database.close();
    },
  };
}

/** Registers an app in state that lasts only as long as `use`. It has no timers, and starts nothing by itself. */
export async function withScratchRuntime<T>(
  manifests: readonly LocalManifest[],
  { log }: { log: Log },
  use: (runtime: Runtime, database: Database) => Promise<T>,
): Promise<T> {
  const folder = mkdtempSync(join(tmpdir(), 'leeward-scratch-'));
  const database = Database.inFolder(folder);
  const runtime = passiveRuntime(database, log);
  try {
    storeBundles(folder, manifests);
    await registerApp(runtime, manifests);
    return await use(runtime, database);
  } finally {
    await runtime.settle();
    database.close();
    rmSync(folder, { recursive: true, force: true });
  }
}
