import { Duration } from 'aws-cdk-lib';
import { expect, test } from 'vitest';
import { partsOf } from '../../lib/runtime/store/keys';
import { allItems } from '../../lib/runtime/store/paging';
import type { Grants } from '../../lib/spec/dag';
import { newDag, workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';

const HOUR = Duration.hours(1);

/** A run whose map and lone task each take an hour, and then its last task does. */
async function running(grants?: Grants) {
  const dag = newDag();
  // Only `AirflowDags` gives grants.
  const compile = dag._compile.bind(dag);
  dag._compile = (bind) => {
    const compiled = compile(bind);
    return { ...compiled, spec: { ...compiled.spec, grants } };
  };
  const items = dag.map('items', [0, 1, 2], () => ({ command: ['true'] }));
  dag.task('lone', { command: ['true'] });
  dag.task('last', { command: ['true'], after: items });
  const world = engineTest(dag, { historyRetention: Duration.days(30) });
  for (const task of ['items', 'lone', 'last']) world.stub(task, { takes: HOUR });
  const run = await world.start();
  await world.advance();
  const [{ dagId = '', runId = '' } = {}] = (await world.runtime.runs({ dagId: dag.id })).items;
  const ask = (instance: string, question: unknown, tryNumber = 1) =>
    world.runtime.answerStep({ dagId, runId, instance, tryNumber }, question);
  return { world, run, ask, id: { dagId, runId } };
}

test('a question that makes no sense is refused with what is wrong', async () => {
  const { ask } = await running();
  for (const nonsense of [null, 'xcom', {}, { ask: 'constructor' }])
    expect(await ask('lone', nonsense)).toEqual({ refused: expect.stringContaining('A step can ask only: attempt,') });
  expect(await ask('lone', { ask: 'xcom', task: 'lone', key: 'k', mapIndex: 0.5 })).toEqual({
    refused: 'mapIndex: must be a whole number.',
  });
  expect(await ask('lone', { ask: 'state', asset: 'orders', key: 'k' })).toEqual({
    refused: expect.stringContaining('This task does not use asset "orders".'),
  });
  expect(await ask('lone', { ask: 'setXCom', key: 'k', value: 'x'.repeat(4 * 1024 * 1024) })).toEqual({
    refused: expect.stringContaining('the limit is 4194304'),
  });
});

test('a try that is not running can neither read nor write', async () => {
  const { world, ask } = await running({ readVariables: true, changeVariables: ['mark'] });
  const write = { ask: 'setVariable', key: 'mark', value: '7' };
  expect(await ask('last', write)).toEqual({ refused: 'Try 1 of "last" is no longer running.' });
  expect(await ask('lone', write, 2)).toEqual({ refused: 'Try 2 of "lone" is no longer running.' });
  expect(await ask('lone', write)).toEqual({ answer: { warnings: [] } });
  expect((await world.runtime.audit({ action: 'set_variable' })).items).toMatchObject([{ by: 'task:demo/lone' }]);
  await world.advance(HOUR);
  expect(await ask('lone', { ask: 'variable', key: 'mark' })).toHaveProperty('refused');
});

test('a task of a TypeScript DAG cannot ask for variables, or change them', async () => {
  const { ask } = await running();
  for (const name of ['variable', 'variableKeys', 'setVariable', 'deleteVariable'])
    expect(await ask('lone', { ask: name, key: 'mark', value: '7' })).toHaveProperty('refused');
});

test('a task changes only the variables that its DAG was granted', async () => {
  const { ask } = await running({ changeVariables: ['mark', 'ab*ba'] });
  for (const name of ['setVariable', 'deleteVariable']) {
    const allowed = [];
    for (const key of ['mark', 'marks', 'abba', 'ab-ba', 'aba', 'abbas'])
      if ('answer' in (await ask('lone', { ask: name, key, value: '7' }))) allowed.push(key);
    expect(allowed).toEqual(['mark', 'abba', 'ab-ba']);
  }
});

test('a task cannot read the XComs of a run that merely follows its asset', async () => {
  const { dag } = workshop();
  const [writer, follower] = [dag('writer'), dag('follower', { assets: 'orders' })];
  writer.task('last', { command: ['true'], after: writer.task('write', { command: ['true'], writes: ['orders'] }) });
  follower.task('read', { command: ['true'] });
  const world = engineTest(writer, { others: [follower], schedules: true });
  world.stub('last', { takes: HOUR });
  await world.start();
  await world.advance(Duration.minutes(10));
  const runIdOf = async (dagId: string) => (await world.runtime.runs({ dagId })).items[0]?.runId ?? '';
  const asker = { dagId: 'writer', runId: await runIdOf('writer'), instance: 'last', tryNumber: 1 };
  const other = { dagId: 'follower', runId: await runIdOf('follower') };
  expect(
    await world.runtime.answerStep(asker, { ask: 'xcom', ...other, task: 'read', key: 'k', mapIndex: -1 }),
  ).toEqual({
    refused: expect.stringContaining('This task has no part in a run "asset_'),
  });
});

test("a map's XComs come in pages that fit a reply, and a cleared item's are forgotten", async () => {
  const { world, run, ask } = await running();
  const values = ['a', 'b', 'c'].map((letter) => letter.repeat(1_500_000));
  for (const [index, value] of values.entries()) await ask(`items[${index}]`, { ask: 'setXCom', key: 'k', value });
  await world.advance(HOUR);
  const page = (offset: number) => ask('last', { ask: 'xcoms', task: 'items', key: 'k', offset, limit: 10 });
  expect(await page(0)).toEqual({ answer: { count: 3, values: values.slice(0, 2), settled: true } });
  expect(await page(2)).toEqual({ answer: { count: 3, values: values.slice(2), settled: true } });

  await run.clear(['items[1]'], { downstream: false });
  await world.advance();
  expect(await page(1)).toEqual({ answer: { count: 2, values: values.slice(2), settled: false } });
});

test('what a step has stored is deleted with its run', async () => {
  const { world, run, ask, id } = await running();
  await ask('lone', { ask: 'setXCom', key: 'k', value: 'x'.repeat(300_000) });
  await ask('lone', { ask: 'setState', key: 'k', value: '1' });
  await run.finish();
  const kinds = async () => new Set((await allItems(world.store, partsOf(id))).map(({ sort }) => sort.split('/')[0]));
  expect(await kinds()).toEqual(new Set(['attempt', 'state', 'text', 'xcom']));
  await world.advance(Duration.days(40));
  expect(await kinds()).toEqual(new Set());
});
