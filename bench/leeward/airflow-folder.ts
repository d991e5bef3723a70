import { copyFileSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { airflowPython } from '../../test/support/airflow';
import type { Plan } from '../plan';
import { below, type Section, table, verdict } from '../report';
import { scratch, WORK } from '../support/places';
import { secondsFor, until } from '../support/timing';
import { dev } from './on-sqlite';
import { newProject } from './project';
import { countDags } from './runs';

const TARGET_SECONDS = 60;

/** Each file notes that it was loaded, so the count does not rest on Leeward's own word. */
const dagFile = (number: number): string => `from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, chain
from tally import note

note()
with DAG("fleet_${number}", schedule="0 3 * * *"):
    chain(*[BashOperator(task_id=f"t{n}", bash_command="echo {{ ds }}") for n in range(5)])
`;

/** Times `leeward dev` on a folder of Airflow files: its start with no cache, and then a reload. */
export async function airflowFolder({ airflowFiles }: Plan): Promise<Section> {
  const cwd = newProject();
  const [folder, tally] = [join(cwd, 'dags'), join(cwd, 'tally')];
  mkdirSync(folder);
  copyFileSync(join(WORK, 'leeward-folder.ts'), join(cwd, 'app.ts'));
  writeFileSync(
    join(folder, 'tally.py'),
    `def note():\n    with open("${tally}", "a") as file:\n        file.write(".")\n`,
  );
  for (let number = 0; number < airflowFiles; number++)
    writeFileSync(join(folder, `dag_${number}.py`), dagFile(number));
  const env = { ...process.env, BENCH_PYTHON: await airflowPython(), LEEWARD_HOME: scratch('state') };

  const filesLoaded = (): string => String(statSync(tally).size);

  const began = performance.now();
  const { server, api } = await dev('app.ts', { cwd, env });
  if ((await countDags(api)) !== airflowFiles) throw new Error(`Leeward did not list every DAG:\n${server.output}`);
  const start = (performance.now() - began) / 1000;
  const rows = [
    [
      'Start, with no cache',
      filesLoaded(),
      `${start.toFixed(1)} s`,
      `under ${TARGET_SECONDS} s`,
      below(start, TARGET_SECONDS),
    ],
  ];

  writeFileSync(tally, '');
  const reload = await secondsFor(async () => {
    writeFileSync(join(folder, 'dag_0.py'), dagFile(airflowFiles));
    await until('the reload', 100, () => api.dag(`fleet_${airflowFiles}`).catch(() => undefined));
  });
  rows.push([
    'Reload, after one edit',
    filesLoaded(),
    `${reload.toFixed(1)} s`,
    'loads one file',
    verdict(filesLoaded() === '1'),
  ]);
  await server.stop();

  const heads = [`${airflowFiles} files, each with a five-task DAG`, 'Files loaded', 'Time', 'Target', 'Result'];
  return { title: 'A folder of Airflow DAGs', blocks: [table(heads, rows)] };
}
