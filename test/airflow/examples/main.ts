// Usage: npm run airflow:examples -- [--record]. Runs Airflow's own example DAGs on local Leeward, and prints how each
// compares with what Airflow did. With --record, Airflow first runs those that examples.json lacks.
import '../../support/offline';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import pMap from 'p-map';
import { type CheckedDag, checkAirflowFolder } from '../../../cdk/airflow/check';
import { airflowPython } from '../../support/airflow';
import { LocalAirflow } from '../support/local';
import { type Outcome, readRecording, recordWithAirflow, writeRecording } from '../support/recording';
import { LEFT_OUT, NEVER_END, READ_THE_CLOCK, withExamples } from './catalogue';

const RECORDING = 'examples.json';
const TARGET = 3 / 4;

interface Row {
  readonly name: string;
  readonly verdict: 'same' | 'refused' | 'not compared' | 'DIFFERENT' | 'left out';
  readonly note: string;
}

function differences(ours: Outcome, theirs: Outcome): string {
  const [mine, wanted] = [ours, theirs].map(
    ({ run, tasks }): Record<string, unknown> => ({ 'the run': run, ...tasks }),
  );
  return Object.keys({ ...mine, ...wanted })
    .filter((name) => mine?.[name] !== wanted?.[name])
    .map((name) => `${name} is ${mine?.[name]}, and was ${wanted?.[name]}`)
    .join('; ');
}

async function compare(folder: string, record: boolean): Promise<Row[]> {
  const leftOut = Object.keys(LEFT_OUT);
  const checked = checkAirflowFolder({ folder, python: await airflowPython(), exclude: leftOut });
  if ('fault' in checked) throw new Error(checked.fault);
  const nameOf = ({ id, file }: CheckedDag): string => id ?? file;
  const refused = checked.dags.filter(({ state }) => state === 'refused');
  const accepted = checked.dags.filter(({ state }) => state !== 'refused');
  const ids = accepted.map(nameOf).filter((id) => !NEVER_END[id]);

  const kept = readRecording(RECORDING);
  const missing = ids.filter((id) => !READ_THE_CLOCK.includes(id) && !kept.cases.some((each) => each.id === id));
  if (missing.length > 0 && !record)
    throw new Error(`These have not been recorded. Read them, and then pass --record: ${missing.join(', ')}.`);
  const fresh = await recordWithAirflow(folder, kept, [...missing, ...READ_THE_CLOCK]);
  const added = fresh.cases.filter(({ id }) => missing.includes(id));
  if (added.length > 0) writeRecording(RECORDING, { ...fresh, cases: [...kept.cases, ...added] });
  const recorded = new Map([...kept.cases, ...fresh.cases].map(({ id, expect }) => [id, expect]));

  const leeward = await LocalAirflow.open(folder, { exclude: [...leftOut, ...refused.map(nameOf)] });
  async function rowOf(dag: CheckedDag): Promise<Row> {
    const name = nameOf(dag);
    const theirs = recorded.get(name);
    if (!theirs) return { name, verdict: 'not compared', note: `It ${NEVER_END[name]}.` };
    const ours = await leeward.outcomeOf(name, kept);
    return isDeepStrictEqual(ours, theirs)
      ? {
          name,
          verdict: 'same',
          note: [...(ours.run === 'failed' ? ['It fails under both.'] : []), ...dag.differences].join(' '),
        }
      : { name, verdict: 'DIFFERENT', note: differences(ours, theirs) };
  }
  const ran = await pMap(accepted, rowOf, { concurrency: 8 }).finally(() => leeward.close());
  return [
    ...ran,
    ...refused.map((dag): Row => ({ name: nameOf(dag), verdict: 'refused', note: dag.refusals[0] ?? '' })),
    ...Object.entries(LEFT_OUT).map(([name, why]): Row => ({ name, verdict: 'left out', note: `It ${why}.` })),
  ];
}

async function main(): Promise<void> {
  const { values } = parseArgs({ options: { record: { type: 'boolean', default: false } } });
  const rows = await withExamples((folder) => compare(folder, values.record));
  const count = (wanted: Row['verdict']): number => rows.filter(({ verdict }) => verdict === wanted).length;
  const counted = rows.length - count('left out');
  console.log('| DAG | Task states | Notes |\n| --- | --- | --- |');
  for (const { name, verdict, note } of rows) console.log(`| ${name} | ${verdict} | ${note.replaceAll('|', '\\|')} |`);
  console.log(
    `\nOf ${counted} DAGs, ${count('same')} (${((100 * count('same')) / counted).toFixed(0)}%) ran to the same states, ` +
      `${count('refused')} were refused, ${count('not compared')} could not be compared and ${count('DIFFERENT')} differed. ` +
      `${count('left out')} more were left out.`,
  );
  if (count('DIFFERENT') > 0 || count('same') < TARGET * counted) process.exitCode = 1;
}

void main();
