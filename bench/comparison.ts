import type { Contender, Plan, Timings } from './plan';
import { count, type Section, table, verdict } from './report';
import { median } from './support/timing';

export const CONTENDERS = {
  airflow: 'Airflow',
  'airflow-tuned': 'Airflow, tuned',
  prefect: 'Prefect',
  dbos: 'DBOS',
  temporal: 'Temporal',
  sqlite: 'Leeward on SQLite',
  dynamo: 'Leeward on dynalite',
} as const;

export type Name = keyof typeof CONTENDERS;
type Work = keyof Timings;

/** For this work, Leeward's figure must be so many times smaller than the rival's. */
const TARGETS: readonly (readonly [work: Work, leeward: Name, rival: Name, times: number])[] = [
  ['chain', 'sqlite', 'airflow', 40],
  ['chain', 'dynamo', 'airflow', 25],
  ['chain', 'sqlite', 'airflow-tuned', 5],
  ['chain', 'dynamo', 'airflow-tuned', 5],
  ['chain', 'sqlite', 'prefect', 1],
  ['chain', 'dynamo', 'prefect', 1],
  ['chain', 'sqlite', 'dbos', 1],
  ['chain', 'sqlite', 'temporal', 1],
  ['fan', 'sqlite', 'airflow', 20],
  ['fan', 'dynamo', 'airflow', 10],
  ['fan', 'sqlite', 'prefect', 1],
  ['fan', 'dynamo', 'prefect', 1],
  ['fan', 'sqlite', 'dbos', 1],
  ['fan', 'sqlite', 'temporal', 1],
  ['listingFiles', 'sqlite', 'airflow', 15],
  ['listing', 'sqlite', 'airflow', 15],
  ['command', 'sqlite', 'airflow', 6],
  ['idleMiB', 'sqlite', 'airflow', 4],
];

const MOST_BARE_STARTS = 3;

export function comparison(results: ReadonlyMap<Name, Contender>, plan: Plan): Section {
  const works: Record<Work, string> = {
    chain: `Chain of ${plan.chain}`,
    bareStarts: `${plan.chain} bare process starts`,
    fan: `1, then ${plan.fan} in parallel, then 1`,
    listingFiles: `${count(plan.dags)} five-task DAGs listed, from a file each`,
    listing: `${count(plan.dags)} five-task DAGs listed, from one loop`,
    command: 'One 3-task run from the command line',
    idleMiB: 'Idle memory (PSS)',
  };
  const figures = (Object.keys(works) as Work[]).map((work) => [
    works[work],
    ...[...results.values()].map(({ timings }) => describe(work, timings[work])),
  ]);
  const targets = TARGETS.map(([work, leeward, rival, times]) => {
    const [ours, theirs] = [leeward, rival].map((name) => results.get(name)?.timings[work]);
    const ratio = ours && theirs && median(theirs) / median(ours);
    const better = work === 'idleMiB' ? 'smaller' : 'faster';
    return [
      works[work],
      `${CONTENDERS[leeward]} against ${CONTENDERS[rival]}`,
      ratio === undefined ? '' : `${ratio.toFixed(2)} times`,
      times === 1 ? 'ahead' : `${times} times ${better}`,
      ratio === undefined ? 'not measured' : verdict(ratio > times),
    ];
  });
  return {
    title: 'Beside other orchestrators',
    blocks: [
      [...results].map(([name, { version }]) => `- ${CONTENDERS[name]}: ${version}`).join('\n'),
      table(['Work', ...[...results.keys()].map((name) => CONTENDERS[name])], figures),
      'A figure with a range is the median of several measurements.',
      table(['Work', 'Comparison', 'Measured', 'Target', 'Result'], [...targets, ...stepRows(results.get('sqlite'))]),
    ],
  };
}

function stepRows(leeward: Contender | undefined): string[][] {
  const { chain, bareStarts } = leeward?.timings ?? {};
  if (!chain || !bareStarts) return [];
  const ratio = median(chain) / median(bareStarts);
  const against = `${CONTENDERS.sqlite} against a bare process start`;
  const result = verdict(ratio <= MOST_BARE_STARTS);
  return [['A step of the chain', against, `${ratio.toFixed(2)} times`, `${MOST_BARE_STARTS} times at most`, result]];
}

function describe(work: Work, values: readonly number[] | undefined): string {
  if (!values) return '';
  if (work === 'idleMiB') return `${count(median(values))} MiB`;
  return describeSeconds(values);
}

export function describeSeconds(values: readonly number[]): string {
  const digits = (seconds: number) => seconds.toFixed(seconds < 10 ? 2 : 1);
  const range = values.length > 1 ? ` (${digits(Math.min(...values))} to ${digits(Math.max(...values))})` : '';
  return `${digits(median(values))} s${range}`;
}
