import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describeSeconds } from './comparison';
import { dev } from './leeward/on-sqlite';
import { newProject } from './leeward/project';
import { timeRuns } from './leeward/runs';
import type { Plan } from './plan';
import { type Section, table, verdict } from './report';
import { airflowRuns } from './rivals/airflow';
import { install, versionOf } from './rivals/python';
import { leewardEnvironment } from './support/environment';
import { scratch, WORK } from './support/places';
import { stopPrograms } from './support/processes';
import { median } from './support/timing';

export const FILE = 'airflow_taskflow.py';

/** How many times sooner Leeward must finish. */
const TARGETS = { defaults: 5, tuned: 2 };

/** `leeward dev`, whose tasks use the same installation of Airflow as the rival does. */
export async function leewardRuns(plan: Plan) {
  const cwd = newProject();
  mkdirSync(join(cwd, 'dags'));
  copyFileSync(join(WORK, FILE), join(cwd, 'dags/runs.py'));
  const own = { BENCH_PYTHON: join(await install('airflow'), 'python'), AIRFLOW_HOME: scratch('airflow') };
  const env = { ...leewardEnvironment(plan), ...own };
  const { api } = await dev('leeward-taskflow.ts', { cwd, env });
  return timeRuns(api, plan).finally(stopPrograms);
}

/** One Airflow file of `@task`s, on local Leeward and on Airflow itself. */
export async function taskflow(plan: Plan): Promise<Section> {
  const leeward = await leewardRuns(plan);
  const defaults = await airflowRuns(plan, FILE, 'defaults').finally(stopPrograms);
  const tuned = await airflowRuns(plan, FILE, 'tuned');
  const works = { chain: `Chain of ${plan.chain}`, fan: `1, then ${plan.fan} in parallel, then 1` };
  const rows = (['chain', 'fan'] as const).map((work) => {
    const against = (theirs: readonly number[], target: number): string => {
      const ratio = median(theirs) / median(leeward[work]);
      return `${describeSeconds(theirs)}: ${ratio.toFixed(1)} times as long, target ${target}, ${verdict(ratio >= target)}`;
    };
    return [
      works[work],
      describeSeconds(leeward[work]),
      against(defaults.timings[work], TARGETS.defaults),
      against(tuned.timings[work], TARGETS.tuned),
    ];
  });
  return {
    title: 'The same Airflow file',
    blocks: [
      `Both use Airflow ${await versionOf(await install('airflow'), 'apache-airflow')}.`,
      table(['Work', 'Leeward on SQLite', 'Airflow', 'Airflow, tuned'], rows),
    ],
  };
}
