import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { RunId } from '../../lib/engine/launch';
import { findApp } from '../../lib/local/app/app';
import { synthesise } from '../../lib/local/app/synthesis';
import { LocalInstallation } from '../../lib/local/installation';
import type { Trigger } from '../../lib/runtime/commands/triggers';
import type { RunResult } from '../../lib/runtime/views/runs';
import { TESTER } from '../../lib/testing/test-run';
import { build } from './build';

/** Synthesises an app with these variables, and serves it with its state in `home`. */
export async function serveApp(
  file: string,
  home: string,
  variables: Record<string, string>,
): Promise<LocalInstallation> {
  build('library', 'cli');
  const app = { ...findApp({ app: file }), home, stateFolder: join(home, 'state') };
  const { manifests } = await synthesise(app, undefined, variables);
  const installation = new LocalInstallation({
    runner: 'process',
    parallelism: 8,
    stopGraceMs: 60_000,
    stateFolder: app.stateFolder,
    command: 'dev',
    // The DAGs start paused.
    schedules: true,
    log: (level, message, fields) => level === 'error' && console.error(message, fields),
  });
  await installation.load(manifests);
  installation.serve();
  return installation;
}

/** Local Leeward, as `leeward dev` runs it. */
export class LocalApp {
  constructor(
    private readonly installation: LocalInstallation,
    readonly home: string,
  ) {}

  get runtime() {
    return this.installation.runtime;
  }

  async start(dagId: string, trigger: Trigger = {}): Promise<RunId> {
    const { runId } = await this.runtime.trigger(dagId, { ...trigger, immediately: true }, TESTER);
    return { dagId, runId };
  }

  async ended(id: RunId): Promise<RunResult> {
    while (!(await this.runtime.run(id)).endedAt) await setTimeout(50);
    return this.runtime.result(id);
  }

  async run(dagId: string, trigger?: Trigger): Promise<RunResult> {
    return this.ended(await this.start(dagId, trigger));
  }

  async log({ dagId, runId }: RunId, instance: string, tryNumber = 1): Promise<string[]> {
    const { lines } = await this.runtime.log({ dagId, runId, instance, tryNumber }, { fromStart: true, limit: 1000 });
    return lines.map(({ text }) => text);
  }

  async close(): Promise<void> {
    await this.installation.close();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}
