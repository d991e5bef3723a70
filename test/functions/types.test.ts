import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, scratch } from '../local/support';

const PRELUDE = `
  import { type Dag, type FunctionContext, athenaQuery, glueJob, gt, stateMachine, type TaskFunction } from 'leeward';
  import * as z from 'zod';
  declare const dag: Dag<{ n: number; names: string[] }>;
  declare const score: TaskFunction<(input: { name: string; n: number }, context: FunctionContext) => Promise<{ score: number }>>;
  declare const ping: TaskFunction<() => void>;
  declare const untyped: TaskFunction;
  declare const exporter: TaskFunction<typeof import('${ROOT}/test/jobs/fixtures/export')>;
  const exported = dag.job('e', { function: exporter, input: { folder: 'out', day: dag.run.ds } });
  const first = dag.invoke('first', { function: score, input: { name: dag.run.ds, n: dag.params.n } });`;

const RIGHT = [
  "dag.invoke('a', { function: score, input: { name: exported.output.day, n: exported.output.rows } });",
  "dag.mapJob('a', dag.params.names, (day) => ({ function: exporter, input: { folder: 'out', day } })).output[0]?.rows;",
  "dag.job('a', glueJob('etl', { arguments: { '--day': dag.run.ds } }), { retries: 2 }).output.id;",
  "gt(dag.job('a', stateMachine('flow', { output: z.object({ n: z.number() }) })).output.n, 1);",
  "dag.job('a', { function: untyped });",
  "dag.invoke('a', { function: score, input: { name: 'a', n: first.output.score } });",
  "dag.mapInvoke('a', dag.params.names, (name, n) => ({ function: score, input: { name, n } })).output[0]?.score;",
  "dag.invoke('a', { function: ping, after: first, retries: 1 });",
  "gt(dag.invoke('a', { function: untyped, input: first.output, output: z.object({ n: z.number() }) }).output.n, 1);",
];
const WRONG = [
  "dag.job('a', { function: exporter, input: { folder: 'out', day: dag.params.n } });",
  "dag.job('a', { function: exporter });",
  "dag.job('a', { function: score, input: { name: 'a', n: 1 } });",
  "dag.invoke('a', { function: exporter, input: { folder: 'out', day: 'a' } });",
  "dag.job('a', athenaQuery('w', { sql: 'SELECT ?', parameters: [dag.params.names] }));",
  'exported.output.columns;',
  "dag.invoke('a', { function: score, input: { name: dag.params.n, n: 1 } });",
  "dag.invoke('a', { function: score, input: { name: 'a' } });",
  "dag.invoke('a', { function: score });",
  "dag.invoke('a', { function: ping, cpu: 1024 });",
  "dag.mapInvoke('a', dag.params.names, (name) => ({ function: score, input: { name, n: name } }));",
  'first.output.points;',
];

test("a handler's types check a task's input and type its output", () => {
  const lines = [...PRELUDE.split('\n'), ...RIGHT, ...WRONG];
  const config = { extends: join(ROOT, 'tsconfig.json'), include: ['dag.ts'] };
  const folder = scratch({ 'dag.ts': lines.join('\n'), 'tsconfig.json': JSON.stringify(config) });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const { stdout } = spawnSync(join(ROOT, 'node_modules/.bin/tsc'), { cwd: folder, encoding: 'utf8' });
  const refused = [...stdout.matchAll(/^dag\.ts\((\d+),/gm)].map(([, line]) => lines[Number(line) - 1]);
  expect([...new Set(refused)], stdout).toEqual(WRONG);
});
