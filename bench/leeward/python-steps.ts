import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { pandasEnvironment } from '../../test/python/environment';
import type { Plan } from '../plan';
import { below, type Section, table } from '../report';
import { leewardEnvironment } from '../support/environment';
import { WORK } from '../support/places';
import { run } from '../support/processes';
import { median, repeat, secondsFor } from '../support/timing';
import { dev } from './on-sqlite';
import { newProject } from './project';
import { timeRuns } from './runs';

const TARGET_MS = 50;

/** What a warm Python step costs in local mode, beside a command that does nothing. */
export async function pythonSteps(plan: Plan): Promise<Section> {
  const VIRTUAL_ENV = await pandasEnvironment();
  const cwd = newProject();
  for (const name of ['leeward-python.ts', 'pandas_step.py']) copyFileSync(join(WORK, name), join(cwd, name));

  async function msForEachStep(app: string): Promise<number> {
    const env = { ...leewardEnvironment(plan), VIRTUAL_ENV };
    const { server, api } = await dev(app, { cwd, env });
    const { chain } = await timeRuns(api, plan);
    await server.stop();
    return (median(chain) * 1000) / plan.chain;
  }

  const [command, python] = [await msForEachStep('leeward-runs.ts'), await msForEachStep('leeward-python.ts')];
  const importPandas = () => run(join(VIRTUAL_ENV, 'bin/python'), ['-c', 'import pandas'], { cwd, env: process.env });
  const cold = median(await repeat(plan.repeats, () => secondsFor(importPandas))) * 1000;
  const ms = (value: number) => `${value.toFixed(0)} ms`;
  const rows = [
    [`A step in a chain of ${plan.chain} commands that do nothing`, ms(command), '', ''],
    ['The same step as a Python function that imports pandas', ms(python), '', ''],
    ['What Python adds', ms(python - command), `under ${ms(TARGET_MS)}`, below(python - command, TARGET_MS)],
    ['For comparison, a new Python process that imports pandas', ms(cold), '', ''],
  ];
  return { title: 'Python steps', blocks: [table(['Work', 'Measured', 'Target', 'Result'], rows)] };
}
