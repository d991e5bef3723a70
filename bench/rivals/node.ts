import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Plan, type Shape, sizesOf, type Timings } from '../plan';
import { bareEnvironment } from '../support/environment';
import { ROOT, scratch, WORK } from '../support/places';
import { run } from '../support/processes';
import { timeWorkflows } from './workflows';

/** They are not dependencies of this package, so each is installed in a folder of its own. */
const RIVALS = {
  dbos: { packages: ['@dbos-inc/dbos-sdk'], files: ['dbos-runs.cjs'] },
  temporal: {
    packages: ['@temporalio/worker', '@temporalio/client', '@temporalio/workflow'],
    files: ['temporal-runs.cjs', 'temporal-workflows.cjs'],
  },
} as const;

type Rival = keyof typeof RIVALS;

/** Its `node_modules`. The latest release is installed on first use; delete .venv/bench to get a newer one. */
export async function installPackages(rival: Rival): Promise<string> {
  const { packages } = RIVALS[rival];
  const folder = join(ROOT, '.venv/bench', rival);
  const [modules, stamp, wanted] = [join(folder, 'node_modules'), join(folder, 'installed'), packages.join('\n')];
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return modules;
  console.error(`Installing ${rival} in ${folder}`);
  mkdirSync(folder, { recursive: true });
  await run('npm', ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', ...packages]);
  writeFileSync(stamp, wanted);
  return modules;
}

/** Times the rival's files in work/, against the server at this address. */
export async function timeOnNode(
  rival: Rival,
  address: string,
  plan: Plan,
): Promise<{ version: string; timings: Timings }> {
  const { packages, files } = RIVALS[rival];
  const [modules, cwd] = [await installPackages(rival), scratch(rival)];
  symlinkSync(modules, join(cwd, 'node_modules'));
  for (const file of [...files, 'node-work.cjs']) copyFileSync(join(WORK, file), join(cwd, file));
  const env = { ...bareEnvironment(join(modules, '.bin'), cwd), ...sizesOf(plan), BENCH_ADDRESS: address };
  const runAll = (shapes: readonly Shape[]) => run(process.execPath, [files[0], ...shapes], { cwd, env });
  const { version } = JSON.parse(readFileSync(join(modules, packages[0], 'package.json'), 'utf8'));
  return { version: `${version} on Node ${process.versions.node}`, timings: await timeWorkflows(runAll, plan) };
}
