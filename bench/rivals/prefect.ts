import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type Contender, type Plan, type Shape, sizesOf } from '../plan';
import { bareEnvironment } from '../support/environment';
import { freePort, scratch, WORK } from '../support/places';
import { Program, run } from '../support/processes';
import { until } from '../support/timing';
import { startPostgres } from './postgres';
import { install, versionOf } from './python';
import { timeWorkflows } from './workflows';

/** Prefect's fastest way: flows called in a warm process, with no deployment, worker or queue in between. */
export async function prefect(plan: Plan): Promise<Contender> {
  const [bin, home, postgres] = [await install('prefect'), scratch('prefect'), await startPostgres()];
  const port = String(await freePort());
  const api = `http://127.0.0.1:${port}/api`;
  const env = {
    ...bareEnvironment(bin, home),
    ...sizesOf(plan),
    PREFECT_HOME: home,
    PREFECT_API_URL: api,
    PREFECT_SERVER_DATABASE_CONNECTION_URL: `postgresql+asyncpg://${postgres.address}`,
    PREFECT_SERVER_ANALYTICS_ENABLED: 'false',
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: 'false',
    PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS: 'false',
    PREFECT_SERVER_UI_ENABLED: 'false',
  };
  const options = { cwd: home, env };
  const server = new Program(join(bin, 'prefect'), ['server', 'start', '--host', '127.0.0.1', '--port', port], options);
  await until('Prefect to start', 500, async () => {
    server.checkAlive();
    return (await fetch(`${api}/health`).catch(() => undefined))?.ok;
  });
  await setTimeout(plan.restMs);
  const idleMiB = [server.pssMiB()];

  const runAll = (shapes: readonly Shape[]) =>
    run(join(bin, 'python'), [join(WORK, 'prefect_runs.py'), ...shapes], options);
  return {
    version: `${await versionOf(bin, 'prefect')}, ${postgres.version}`,
    timings: { ...(await timeWorkflows(runAll, plan)), idleMiB },
  };
}
