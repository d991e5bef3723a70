import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { version as dynalite } from 'dynalite/package.json';
import { build } from 'esbuild';
import { VERSION } from '../../lib/spec/version';
import type { Contender, Plan } from '../plan';
import { leewardEnvironment } from '../support/environment';
import { ROOT } from '../support/places';
import { run } from '../support/processes';
import { defaultTemplate, startDynalite, TABLE } from './dynalite';
import type { Order } from './dynamo-probe';
import { newProject } from './project';

/** The probe is bundled as the product is, and has no CDK in its process. */
export async function leewardOnDynamo(plan: Plan): Promise<Contender> {
  const cwd = newProject();
  const probe = join(cwd, 'probe.js');
  await build({
    entryPoints: [join(__dirname, 'dynamo-probe.ts')],
    outfile: probe,
    bundle: true,
    platform: 'node',
    mainFields: ['module', 'main'],
    external: ['libsql', 'tsx', 'leeward/package.json'],
  });
  const { client, endpoint } = await startDynalite(defaultTemplate());
  client.destroy();
  await setTimeout(plan.restMs);

  const order: Order = { endpoint, table: TABLE, plan };
  const env = { ...leewardEnvironment(plan), NODE_PATH: join(ROOT, 'node_modules') };
  const timings = JSON.parse(await run(process.execPath, [probe, JSON.stringify(order)], { cwd, env }));
  return { version: `${VERSION} on Node ${process.versions.node}, dynalite ${dynalite}`, timings };
}
