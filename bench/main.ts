// Usage: npm run bench -- [--small] [--out FILE] [PART]... The method is in docs/contributing/benchmarks.md.
import '../test/support/offline';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { arch, availableParallelism, loadavg, release, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from '../test/aws/support/tools';
import { comparison, type Name } from './comparison';
import { idleMonth } from './cost/idle';
import { taskCost } from './cost/tasks';
import { deployed } from './deployed/deployed';
import { airflowFolder } from './leeward/airflow-folder';
import { bundleLoad } from './leeward/bundle';
import { dbtRuns, dbtSynthesis } from './leeward/dbt';
import { growth } from './leeward/growth';
import { leewardOnDynamo } from './leeward/on-dynamo';
import { leewardOnSqlite } from './leeward/on-sqlite';
import { pythonSteps } from './leeward/python-steps';
import { shapes } from './leeward/shapes';
import { type Contender, FULL, type Plan, SMALL } from './plan';
import { markdown, type Section, table } from './report';
import { airflowDefaults, airflowTuned } from './rivals/airflow';
import { dbos } from './rivals/dbos';
import { installPackages } from './rivals/node';
import { prefect } from './rivals/prefect';
import { install } from './rivals/python';
import { installTemporal, temporal } from './rivals/temporal';
import { ROOT, removeScratch } from './support/places';
import { stopPrograms } from './support/processes';
import { secondsFor } from './support/timing';
import { taskflow } from './taskflow';

const PARTS: Record<string, (plan: Plan) => Promise<Contender | Section>> = {
  airflow: airflowDefaults,
  'airflow-tuned': airflowTuned,
  prefect,
  dbos,
  temporal,
  taskflow,
  sqlite: leewardOnSqlite,
  dynamo: leewardOnDynamo,
  folder: airflowFolder,
  python: pythonSteps,
  dbt: dbtRuns,
  'dbt-large': dbtSynthesis,
  bundle: bundleLoad,
  growth,
  shapes,
  deployed,
  cost: taskCost,
  idle: idleMonth,
};

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { small: { type: 'boolean' }, out: { type: 'string', default: join(ROOT, 'bench/results.md') } },
  });
  const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new Error(`There is no part "${unknown}". Choose from ${Object.keys(PARTS).join(', ')}.`);
  const parts = Object.entries(PARTS).filter(([name]) => positionals.length === 0 || positionals.includes(name));
  const plan = values.small ? SMALL : FULL;

  const wants = (...names: string[]) => parts.some(([name]) => names.includes(name));
  if (wants('sqlite', 'taskflow', 'dynamo', 'folder', 'bundle', 'growth', 'cost', 'idle'))
    await build('library', 'cli', 'console', 'lambdas');
  if (wants('airflow', 'airflow-tuned', 'taskflow')) await install('airflow');
  if (wants('python', 'dbt', 'dbt-large')) await build('library', 'cli');
  if (wants('prefect')) await install('prefect');
  if (wants('dbos')) await installPackages('dbos');
  if (wants('temporal')) await Promise.all([installTemporal(), installPackages('temporal')]);

  const machine = describeMachine();
  const contenders = new Map<Name, Contender>();
  const sections: Section[] = [];
  const log: string[][] = [];
  let report = '';
  for (const [name, part] of parts) {
    console.error(`Running ${name}`);
    const load = loadavg()[0]?.toFixed(2) ?? '';
    let outcome = 'ran';
    const seconds = await secondsFor(async () => {
      try {
        const result = await part(plan);
        if ('timings' in result) contenders.set(name as Name, result);
        else sections.push(result);
      } catch (error) {
        console.error(error);
        outcome = '**failed**';
        process.exitCode = 1;
      }
      await stopPrograms();
      removeScratch();
    });
    log.push([name, outcome, `${seconds.toFixed(0)} s`, load]);

    const all = [
      ...(contenders.size > 0 ? [comparison(contenders, plan)] : []),
      ...sections,
      { title: 'This sitting', blocks: [machine, table(['Part', 'Outcome', 'Took', 'Load average before it'], log)] },
    ];
    const caveat = values.small ? ['**Reduced sizes: the targets do not apply to these figures.**'] : [];
    report = `${[...caveat, ...all.map(markdown)].join('\n\n')}\n`;
    writeFileSync(values.out, report);
  }
  console.log(`\n${report}`);
  console.error(`Written to ${values.out}`);
}

function describeMachine(): string {
  const model = /^Model name:\s*(.+)$/m.exec(
    execFileSync('lscpu', { encoding: 'utf8', env: { ...process.env, LC_ALL: 'C' } }),
  )?.[1];
  const memory = (totalmem() / 2 ** 30).toFixed(0);
  const hardware = `${availableParallelism()} cores (${model ?? 'unknown model'}, ${arch()}) and ${memory} GiB`;
  return `Measured on ${new Date().toISOString().slice(0, 10)}, with ${hardware}, under ${type()} ${release()}.`;
}

// Exiting runs the hooks that end every program which was started, and then this one.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
process.on('exit', removeScratch);

// A part that failed may have left a socket or a timer open.
main().then(
  () => process.exit(),
  (error: Error) => {
    console.error(error.message);
    process.exit(2);
  },
);
