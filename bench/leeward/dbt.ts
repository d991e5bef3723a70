import { execFile } from 'node:child_process';
import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pMap from 'p-map';
import { DBT_OFFLINE, dbtPrograms } from '../../test/support/dbt';
import type { Plan } from '../plan';
import { below, count, type Section, table, verdict } from '../report';
import { startPostgres } from '../rivals/postgres';
import { writeFiles } from '../support/files';
import { ROOT, scratch, WORK } from '../support/places';
import { run } from '../support/processes';
import { secondsFor, until } from '../support/timing';
import { dev } from './on-sqlite';
import { newProject } from './project';
import { checkSucceeded } from './runs';

const THREADS = 4;
const LAYERS = 5;
const TARGETS = { timesFaster: 5, timesBuild: 2, synthesisSeconds: 10 };

const shown = (seconds: number): string => `${seconds.toFixed(1)} s`;

/** An app, and a dbt project of tables in layers. Each table reads two of the layer before. */
async function newDbtApp(models: number, port: number) {
  const cwd = newProject();
  const folder = join(cwd, 'shop');
  copyFileSync(join(WORK, 'leeward-dbt.ts'), join(cwd, 'app.ts'));
  const target = { type: 'postgres', host: '127.0.0.1', port, user: 'bench', password: '', dbname: 'postgres' };
  const outputs = { bench: { ...target, schema: 'shop', threads: THREADS } };
  writeFiles(folder, {
    'dbt_project.yml': JSON.stringify({ name: 'shop', profile: 'shop', models: { '+materialized': 'table' } }),
    'profiles.yml': JSON.stringify({ shop: { target: 'bench', outputs } }),
  });
  const width = models / LAYERS;
  const layers = Array.from({ length: LAYERS }, (_, layer) => {
    const ref = (n: number) => `{{ ref('m${layer - 1}_${n % width}') }}`;
    const sql = (n: number) =>
      layer === 0
        ? 'select generate_series(1, 100) as id'
        : `select id from ${ref(n)} a join ${ref(n + 1)} b using (id)`;
    const names = Array.from({ length: width }, (_, n) => `m${layer}_${n}`);
    writeFiles(
      join(folder, `models/layer${layer}`),
      Object.fromEntries(names.map((name, n) => [`${name}.sql`, sql(n)])),
    );
    return names;
  });
  const { dbt, python } = await dbtPrograms();
  const settings = { BENCH_PYTHON: python, BENCH_THREADS: String(THREADS), LEEWARD_HOME: scratch('state') };
  const env = { ...process.env, ...DBT_OFFLINE, ...settings };
  return { options: { cwd, env }, folder, layers, dbt: (...args: string[]) => run(dbt, args, { cwd: folder, env }) };
}

/** The same models on one PostgreSQL: under one `dbt build`, as Leeward's tasks, and with a dbt command for each. */
export async function dbtRuns({ shapeScale }: Plan): Promise<Section> {
  const models = 100 * shapeScale;
  const postgres = await startPostgres();
  const { options, folder, layers, dbt } = await newDbtApp(models, postgres.port);
  async function timeBuilding(tables: number, work: () => Promise<unknown>): Promise<number> {
    await postgres.query('drop schema if exists shop cascade; create schema shop');
    const seconds = await secondsFor(work);
    const built = Number(await postgres.query("select count(*) from pg_tables where schemaname = 'shop'"));
    if (built !== tables) throw new Error(`${built} of ${tables} tables were built.`);
    return seconds;
  }

  // Every dbt command below starts from the parse that this saves.
  await dbt('parse');
  const build = await timeBuilding(models, () => dbt('build'));

  const { server, api } = await dev('app.ts', options);
  const runDag = async () => {
    const { runId } = await api.trigger('dbt');
    await until('the run', 100, async () => (await api.runs({ dagId: 'dbt', limit: 1 })).items[0]?.endedAt);
    checkSucceeded(await api.result({ dagId: 'dbt', runId }), models + 1);
  };
  const [first, second] = [await timeBuilding(models, runDag), await timeBuilding(models, runDag)];
  await server.stop();

  const sample = Math.min(models, Number(process.env.BENCH_DBT_SAMPLE ?? models));
  const sampled = new Set(layers.flat().slice(0, sample));
  const saved = ['--partial-parse-file-path', join(folder, 'target/partial_parse.msgpack')];
  const command = (model: string) => dbt('run', '--select', model, ...saved, '--target-path', scratch('target'));
  const commands = await timeBuilding(sample, async () => {
    for (const layer of layers)
      await pMap(
        layer.filter((model) => sampled.has(model)),
        command,
        { concurrency: THREADS },
      );
  });
  const each = (commands * models) / sample;

  const [faster, slower] = [each / first, first / build];
  const scaled = sample < models ? `, scaled from a sample of ${sample}` : '';
  const rows = [
    ['Leeward, with its import of dbt and its parse', shown(first), '', ''],
    ['Leeward, a second run', shown(second), '', ''],
    [
      'One `dbt build`',
      shown(build),
      `Leeward takes at most ${TARGETS.timesBuild} times as long`,
      `${slower.toFixed(1)} times: ${verdict(slower <= TARGETS.timesBuild)}`,
    ],
    [
      `A dbt command for each model${scaled}`,
      shown(each),
      `Leeward is ${TARGETS.timesFaster} times faster`,
      `${faster.toFixed(1)} times: ${verdict(faster >= TARGETS.timesFaster)}`,
    ],
  ];
  const heads = [`${models} models, ${THREADS} at a time`, 'Time', 'Target', 'Result'];
  return { title: 'A dbt project', blocks: [table(heads, rows)] };
}

/** The app of a large project, run as `cdk synth` runs it, before and after dbt has saved its manifest. Nothing connects. */
export async function dbtSynthesis({ shapeScale }: Plan): Promise<Section> {
  const models = 3_000 * shapeScale;
  const { options } = await newDbtApp(models, 9);
  const env = { ...options.env, CDK_OUTDIR: scratch('assembly') };
  const synthesise = () => promisify(execFile)(join(ROOT, 'node_modules/.bin/tsx'), ['app.ts'], { ...options, env });
  const [cold, saved] = [await secondsFor(synthesise), await secondsFor(synthesise)];
  const limit = TARGETS.synthesisSeconds;
  const rows = [
    ['The first, in which dbt parses every file', shown(cold), '', ''],
    ["From dbt's saved manifest", shown(saved), `under ${limit} s`, below(saved, limit)],
  ];
  const heads = [`Synthesis of ${count(models)} models`, 'Time', 'Target', 'Result'];
  return { title: 'A large dbt project', blocks: [table(heads, rows)] };
}
