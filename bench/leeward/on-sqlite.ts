import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type Client, createClient } from '../../lib/client';
import { VERSION } from '../../lib/spec/version';
import { type Contender, PARALLELISM, type Plan, sizesOf } from '../plan';
import { leewardEnvironment } from '../support/environment';
import { filesFrom, writeFiles } from '../support/files';
import { ROOT, scratch, WORK } from '../support/places';
import { Program, run } from '../support/processes';
import { repeat, secondsFor, until } from '../support/timing';
import { newProject } from './project';
import { checkSucceeded, countDags, timeRuns } from './runs';

const CLI = join(ROOT, 'dist/cli.js');

/** Starts `leeward dev`, and waits until it serves. */
export async function dev(
  app: string,
  options: { cwd: string; env: NodeJS.ProcessEnv },
): Promise<{ server: Program; api: Client }> {
  const args = [
    CLI,
    'dev',
    '--app',
    app,
    '--port',
    '0',
    '--schedules',
    '--runner',
    'process',
    '--parallelism',
    String(PARALLELISM),
  ];
  const server = new Program(process.execPath, args, options);
  const [, origin = '', token] = await until('leeward dev to start', 10, async () => {
    server.checkAlive();
    return /(http:\/\/127\.0\.0\.1:\d+)\S*token=([\w-]+)\s/.exec(server.output) ?? undefined;
  });
  return { server, api: createClient({ origin, token }) };
}

/** The chain's processes with no orchestrator, started one after another by a new Node process. */
async function timeBareStarts(plan: Plan): Promise<number[]> {
  const args = [join(WORK, 'bare-starts.cjs'), 'three', ...Array<string>(plan.repeats).fill('chain')];
  const lines = (await run(process.execPath, args, { env: sizesOf(plan) })).trim().split('\n');
  return lines.slice(1).map((line) => JSON.parse(line).seconds);
}

/** The built `leeward` command, driven from outside as a user would. */
export async function leewardOnSqlite(plan: Plan): Promise<Contender> {
  const cwd = newProject();
  const withNewState = () => ({ cwd, env: leewardEnvironment(plan) });

  const { server, api } = await dev('leeward-runs.ts', withNewState());
  await setTimeout(plan.restMs);
  const idleMiB = [server.pssMiB()];
  const runs = await timeRuns(api, plan);
  await server.stop();
  const bareStarts = await timeBareStarts(plan);

  const command = await repeat(plan.repeats, () =>
    secondsFor(async () => {
      const args = [CLI, 'run', 'three', '--app', 'leeward-runs.ts', '--json'];
      checkSucceeded(JSON.parse(await run(process.execPath, args, withNewState())), 3);
    }),
  );

  async function timeListing(app: string): Promise<number> {
    const options = withNewState();
    // tsx keeps what it has compiled there, and each measurement is from source.
    Object.assign(options.env, { TMPDIR: scratch('cache') });
    const began = performance.now();
    const fleet = await dev(app, options);
    const listed = await countDags(fleet.api);
    const seconds = (performance.now() - began) / 1000;
    if (listed !== plan.dags) throw new Error(`Leeward listed ${listed} DAGs:\n${fleet.server.output}`);
    await fleet.server.stop();
    return seconds;
  }

  const listing = await repeat(plan.repeats, () => timeListing('leeward-fleet.ts'));
  const files = filesFrom('leeward-single.ts', plan.dags);
  const imports = Object.keys(files).map((file) => `import './${file}';\n`);
  writeFiles(cwd, { ...files, 'leeward-files.ts': imports.join('') });
  const listingFiles = await repeat(plan.repeats, () => timeListing('leeward-files.ts'));
  return {
    version: `${VERSION} on Node ${process.versions.node}`,
    timings: { ...runs, bareStarts, idleMiB, command, listing, listingFiles },
  };
}
