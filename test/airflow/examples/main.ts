// Usage: npm run airflow:examples -- [--record] [DAG_ID...]. Runs Airflow's own example DAGs on local Leeward, and
// prints how each compares with what Airflow did. With --record, Airflow first runs those that examples.json lacks.
import '../../support/offline';
import { isDeepStrictEqual, parseArgs } from 'node:util';
import pMap from 'p-map';
import { type CheckedDag, checkAirflowFolder } from '../../../cdk/airflow/check';
import type { RunResult } from '../../../lib/runtime/views/runs';
import { airflowPython } from '../../support/airflow';
import { LocalAirflow } from '../support/local';
import { type Outcome, type Recording, readRecording, recordWithAirflow, writeRecording } from '../support/recording';
import { ENVIRONMENT, LEFT_OUT, READ_THE_CLOCK, withExamples } from './catalogue';

const RECORDING = 'examples.json';
const TARGET = 3 / 4;

interface Row {
  readonly name: string;
  readonly verdict: 'same' | 'refused' | 'DIFFERENT' | 'left out';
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

/** A task that fails under both must fail with the same exception. */
function otherCauses({ tasks }: RunResult, causes: Readonly<Record<string, string>> = {}): string {
  return Object.entries(tasks)
    .filter(([id, { state, error }]) => state === 'failed' && !(causes[id] && error?.includes(causes[id])))
    .map(([id, { error }]) => `${id} failed with "${error}", and had with "${causes[id]}"`)
    .join('; ');
}

async function compare(folder: string, record: boolean, only: readonly string[]): Promise<Row[]> {
  const leftOut = Object.keys(LEFT_OUT);
  const checked = checkAirflowFolder({ folder, python: await airflowPython(), exclude: leftOut });
  if ('fault' in checked) throw new Error(checked.fault);
  const nameOf = ({ id, file }: CheckedDag): string => id ?? file;
  const refused = checked.dags.filter(({ state }) => state === 'refused');
  const isChosen = (dag: CheckedDag): boolean => only.length === 0 || only.includes(nameOf(dag));
  const accepted = checked.dags.filter((dag) => dag.state !== 'refused' && isChosen(dag));
  const ids = accepted.map(nameOf);
  const unknown = only.find((id) => !ids.includes(id));
  if (unknown) throw new Error(`No example that Leeward accepts is called ${unknown}.`);

  const kept = readRecording(RECORDING);
  const missing = ids.filter((id) => !READ_THE_CLOCK.includes(id) && !kept.cases.some((each) => each.id === id));
  if (missing.length > 0 && !record)
    throw new Error(`These have not been recorded. Read them, and then pass --record: ${missing.join(', ')}.`);
  const toRun = [...missing, ...READ_THE_CLOCK.filter((id) => ids.includes(id))];
  const environment = { ...kept.environment, ...ENVIRONMENT };
  const fresh = toRun.length > 0 ? await recordWithAirflow(folder, { ...kept, environment }, toRun) : kept;
  const added = fresh.cases.filter(({ id }) => missing.includes(id));
  if (added.length > 0) writeRecording(RECORDING, { ...kept, cases: [...kept.cases, ...added] });
  const recorded = new Map([...kept.cases, ...fresh.cases].map((each) => [each.id, each]));

  const exclude = [...leftOut, ...refused.map(nameOf)];
  const leeward = await LocalAirflow.open(folder, { exclude, environment: ENVIRONMENT });
  async function rowOf(dag: CheckedDag): Promise<Row> {
    const name = nameOf(dag);
    const { expect: theirs, causes } = recorded.get(name) as Recording['cases'][number];
    const result = await leeward.runAsRecorded(name, kept);
    const ours = await leeward.outcomeIn(result);
    const fault = isDeepStrictEqual(ours, theirs)
      ? otherCauses(result, causes)
      : differences(ours, theirs) || 'Its results differ.';
    if (fault) return { name, verdict: 'DIFFERENT', note: fault };
    const failures = Object.values(causes ?? {}).map((cause) => `It fails under both, with "${cause}".`);
    return { name, verdict: 'same', note: [...failures, ...dag.differences].join(' ') };
  }
  const ran = await pMap(accepted, rowOf, { concurrency: 8 }).finally(() => leeward.close());
  if (only.length > 0) return ran;
  return [
    ...ran,
    ...refused.map((dag): Row => ({ name: nameOf(dag), verdict: 'refused', note: dag.refusals[0] ?? '' })),
    ...Object.entries(LEFT_OUT).map(([name, why]): Row => ({ name, verdict: 'left out', note: `It ${why}.` })),
  ];
}

async function main(): Promise<void> {
  const options = { record: { type: 'boolean', default: false } } as const;
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const rows = await withExamples((folder) => compare(folder, values.record, positionals));
  const count = (wanted: Row['verdict']): number => rows.filter(({ verdict }) => verdict === wanted).length;
  const counted = rows.length - count('left out');
  console.log('| DAG | Task states | Notes |\n| --- | --- | --- |');
  for (const { name, verdict, note } of rows) console.log(`| ${name} | ${verdict} | ${note.replaceAll('|', '\\|')} |`);
  console.log(
    `\nOf ${counted} DAGs, ${count('same')} (${((100 * count('same')) / counted).toFixed(0)}%) ran to the same states, ` +
      `${count('refused')} were refused and ${count('DIFFERENT')} differed. ` +
      `${count('left out')} more were left out.`,
  );
  if (count('DIFFERENT') > 0 || count('same') < TARGET * counted) process.exitCode = 1;
}

void main();
