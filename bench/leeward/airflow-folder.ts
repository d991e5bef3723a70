import { appendFileSync, copyFileSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { airflowPython } from '../../test/support/airflow';
import type { Plan } from '../plan';
import { below, type Section, table } from '../report';
import { ROOT, scratch, WORK } from '../support/places';
import { run } from '../support/processes';
import { secondsFor } from '../support/timing';
import { newProject } from './project';

const TARGET_SECONDS = 60;

/** Each file notes that it was loaded, so the count does not rest on Leeward's own word. */
const dagFile = (number: number): string => `from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, chain
from tally import note

note()
with DAG("fleet_${number}", schedule="@daily"):
    chain(*[BashOperator(task_id=f"t{n}", bash_command="echo {{ ds }}") for n in range(5)])
`;

/** Times `leeward validate` on a folder of Airflow files: from nothing, and then as a reload would find it. */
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

  async function load(work: string, target?: number): Promise<string[]> {
    writeFileSync(tally, '');
    const seconds = await secondsFor(async () => {
      const args = [join(ROOT, 'dist/cli.js'), 'validate', '--app', 'app.ts', '--json'];
      const { dags } = JSON.parse(await run(process.execPath, args, { cwd, env }));
      if (dags.length !== airflowFiles) throw new Error(`Leeward found ${dags.length} DAGs.`);
    });
    const verdict = target === undefined ? ['', ''] : [`under ${target} s`, below(seconds, target)];
    return [work, String(statSync(tally).size), `${seconds.toFixed(1)} s`, ...verdict];
  }

  const rows = [await load('With no cache', TARGET_SECONDS), await load('With nothing changed')];
  appendFileSync(join(folder, 'dag_0.py'), '# Edited.\n');
  rows.push(await load('With one file changed'));
  const heads = [`${airflowFiles} files, each with a five-task DAG`, 'Files loaded', 'Time', 'Target', 'Result'];
  return { title: 'A folder of Airflow DAGs', blocks: [table(heads, rows)] };
}
