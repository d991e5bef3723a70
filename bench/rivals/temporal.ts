import { existsSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import type { Contender, Plan } from '../plan';
import { bareEnvironment } from '../support/environment';
import { freePort, ROOT, scratch } from '../support/places';
import { Program, run } from '../support/processes';
import { until } from '../support/timing';
import { timeOnNode } from './node';

const SETTINGS = {
  // It would otherwise ask Temporal's own service for news of releases.
  'frontend.enableServerVersionCheck': false,
  // The worker that asks for an activity is given it in the reply.
  'system.enableActivityEagerExecution': true,
  // The default, 20, would make every hand-over in a chain wait 50 ms.
  'history.transferProcessorMaxPollRPS': 10_000,
};

function onPath(name: string): string | undefined {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** The path of the `temporal` command, which has the server in it. */
export async function installTemporal(): Promise<string> {
  const prefix = join(ROOT, '.venv/bench/temporal-cli');
  const program = onPath('temporal') ?? join(prefix, 'bin/temporal');
  if (existsSync(program)) return program;
  const micromamba = onPath('micromamba');
  if (!micromamba)
    throw new Error("Temporal's server is missing. Put the Temporal CLI on PATH, or micromamba, which can install it.");
  console.error(`Installing Temporal's server in ${prefix}`);
  await run(micromamba, ['create', '--yes', '--prefix', prefix, '--channel', 'conda-forge', 'temporalio-cli']);
  return program;
}

/** Temporal's development server, on a SQLite file with the same settings as Leeward's, and one warm worker. */
export async function temporal(plan: Plan): Promise<Contender> {
  const [program, home, port] = [await installTemporal(), scratch('temporal-server'), String(await freePort())];
  const address = `127.0.0.1:${port}`;
  const env = { ...bareEnvironment(dirname(program), home), TEMPORAL_VERSION_CHECK_DISABLED: '1' };
  const options = { cwd: home, env };
  const args = [
    ...['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', port, '--db-filename', 'temporal.db'],
    ...['journal_mode=WAL', 'synchronous=NORMAL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
    ...Object.entries(SETTINGS).flatMap(([name, value]) => ['--dynamic-config-value', `${name}=${value}`]),
  ];
  const server = new Program(program, args, options);
  await until('Temporal to start', 500, () => {
    server.checkAlive();
    return run(program, ['workflow', 'count', '--address', address], options).catch(() => undefined);
  });
  const { version, timings } = await timeOnNode('temporal', address, plan);
  const release = /Server ([\d.]+)/.exec(await run(program, ['--version'], options))?.[1];
  return { version: `SDK ${version}, development server ${release} on SQLite`, timings };
}
