import { statSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { InstallationVariables } from '../../lib/spec/deploy/deployment';
import { node24 } from '../../test/aws/support/tools';
import { OFFLINE } from '../../test/support/offline';
import { below, type Section, table } from '../report';
import { ROOT } from '../support/places';
import { run } from '../support/processes';
import { median, repeat } from '../support/timing';

const BUNDLE = join(ROOT, 'dist/lambdas/scheduler/index.mjs');
const LOADS = 9;
const TARGET_MS = 200;

const LOAD = `const began = performance.now();
const { handler } = await import(${JSON.stringify(pathToFileURL(BUNDLE).href)});
if (typeof handler !== 'function') throw new Error('The bundle has no handler.');
console.log(performance.now() - began);`;

export const VARIABLES: Partial<InstallationVariables> = {
  LEEWARD_INSTALLATION: 'default',
  LEEWARD_SETTINGS: '{}',
  LEEWARD_TABLE: 'records',
  LEEWARD_BUCKET: 'blobs',
  LEEWARD_QUEUE_URL: `${OFFLINE.AWS_ENDPOINT_URL}/inbox`,
  LEEWARD_DEAD_LETTERS_URL: `${OFFLINE.AWS_ENDPOINT_URL}/dead-letters`,
  LEEWARD_TASK_LOGS: 'tasks',
  LEEWARD_EVENT_BUS: 'default',
  LEEWARD_CLUSTER_ARN: 'cluster',
  LEEWARD_SUBNETS: 'subnet',
  LEEWARD_SECURITY_GROUPS: 'group',
  LEEWARD_ASSIGN_PUBLIC_IP: 'ENABLED',
};

/** Each load is in a new process of Lambda's Node, and includes making the SDK clients and the runtime. */
export async function bundleLoad(): Promise<Section> {
  const node = await node24();
  const env = { ...OFFLINE, ...VARIABLES };
  const loads = await repeat(LOADS, async () => Number(await run(node, ['--input-type=module', '-e', LOAD], { env })));
  const [size, version] = [statSync(BUNDLE).size / 1024, (await run(node, ['--version'])).trim()];
  const row = [
    `${size.toFixed(0)} KiB, on Node ${version}`,
    `${median(loads).toFixed(0)} ms`,
    `under ${TARGET_MS} ms`,
    below(median(loads), TARGET_MS),
  ];
  return { title: "The scheduler's bundle", blocks: [table(['Bundle', 'Load time', 'Target', 'Result'], [row])] };
}
