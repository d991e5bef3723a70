import { join } from 'node:path';
import { Duration } from 'aws-cdk-lib';
import { AirflowDags, addPolicy } from 'leeward';
import { DagTest, type DagTestOptions } from 'leeward/testing';
import { describe, expect, test } from 'vitest';
import { fieldsOf } from '../../console/src/trigger/fields';
import { typeParams } from '../../lib/cli/input/params';
import { compileDags } from '../../lib/testing/compile';
import { airflowPython } from '../support/airflow';
import { workshop } from '../support/dags';
import { type EngineTest, engineTest } from '../support/engine-test';

const { stack, orchestrator, container, dag: newDag } = workshop();
const folder = join(__dirname, '../data/airflow/translated');
const legacy = new AirflowDags(stack, 'Legacy', { orchestrator, container, folder, python: await airflowPython() });

const subject = (id: string, options?: DagTestOptions) => new DagTest(legacy.dag(id), options);
const specOf = (id: string) => compileDags([legacy.dag(id)]).manifest.dags[0];
const taskOf = (dag: string, id: string) => specOf(dag)?.tasks.find((task) => task.id === id);

describe('the graph', () => {
  test("keeps Airflow's ids, with its task groups as sections", async () => {
    const { states } = await subject('ids').run();
    expect(Object.keys(states)).toEqual(expect.arrayContaining(['outer.first.part', 'second', 'item[0]', 'item[1]']));
    expect(taskOf('ids', 'second')).toMatchObject({ sections: ['outer', 'outer.plain'], after: ['between'] });
    expect(taskOf('ids', 'each')?.after).toEqual(['second']);
    expect(taskOf('ids', 'outer.first.part')).toMatchObject({
      python: { arguments: { value: { file: 'graphs.py', dag_id: 'ids', task_id: 'outer.first.part' } } },
    });
  });

  test('skips what a branch or a short circuit names, but neither a teardown nor the callbacks', async () => {
    const run = await subject('choices')
      .stub('pick', { output: { skip: ['right'] } })
      .stub('gate', { output: { skip: ['near', 'far', 'last'] } })
      .stub('left', { output: {} });
    const started = await run.start();
    expect((await started.finish()).states).toEqual({
      ...{ pick: 'success', left: 'success', right: 'skipped', meet: 'success' },
      ...{ gate: 'success', near: 'skipped', far: 'skipped', tidy: 'success', last: 'skipped' },
      dag_callback: 'success',
    });
    expect((await started.why('right')).message).toContain('skipped by task "pick"');

    run.stub('pick', { output: { skip: ['left'] } });
    await started.clear(['pick'], { downstream: true });
    expect((await started.finish()).states).toMatchObject({ left: 'skipped', right: 'success' });
  });

  test("runs the DAG's callbacks after a timeout too", async () => {
    const run = await subject('choices')
      .stub('left', { takes: Duration.hours(2) })
      .run();
    expect(run).toMatchObject({ state: 'failed', states: { left: 'failed', dag_callback: 'success' } });
  });

  test('sizes each sort of map as Airflow does', async () => {
    const run = await subject('maps')
      .stub('a', { output: { length: 2 } })
      .stub('b', { output: { length: 3 } })
      .stub('product', { output: { value: 1 } })
      .stub('product[0]', { output: {} })
      .run();
    const size = (id: string) => run.launches.filter(({ task }) => task === id).length;
    expect(['product', 'zipped', 'filled', 'joined', 'keywords', 'again'].map(size)).toEqual([4, 2, 3, 5, 3, 3]);
    expect(Object.values(compileDags([legacy.dag('maps')]).manifest.pools)).toEqual([1]);
  });

  test.each([
    ['absorbed', 'success'],
    ['destroy', 'success'],
    ['needed', 'failed'],
    ['use', 'failed'],
  ])('lets its last tasks decide the run: a failure of %s gives %s', async (task, state) => {
    expect((await subject('endings').stub(task, { exitCode: 1 }).run()).state).toBe(state);
  });
});

test("options are carried over, with Airflow's defaults", async () => {
  expect(specOf('options')).toMatchObject({
    ...{ description: 'Every option.', docs: '# Options', owner: 'data', tags: ['a', 'b'] },
    ...{ startPaused: true, maxActiveRuns: 2, maxActiveTasksPerRun: 16, runTimeoutMs: 3_600_000 },
    params: { properties: { shop: { default: 'north' }, size: { default: 5, description: 'Rows.' }, id: {} } },
  });
  expect(taskOf('options', 'plain')).toMatchObject({
    ...{ pool: { pool: 'warehouse', slots: 2 }, priority: 6, timeoutMs: 360_000, docs: 'Loads.' },
    retry: { retries: 1, delayMs: 300_000, backoff: 1 },
  });
  expect(taskOf('options', 'later')).toMatchObject({
    priority: 5,
    retry: { delayMs: 20_000, backoff: 3, jitter: 0.5 },
  });
  expect(taskOf('options', 'doubling')).toMatchObject({ owner: 'finance', retry: { backoff: 2 } });
  await expect(subject('options').start({ params: { size: 0 } })).rejects.toThrow('size');
});

test('a param with no type is typed in as its default is, on the command line and in the form', () => {
  const { params } = specOf('options') ?? {};
  expect(typeParams(['shop=12', 'id=12'], params)).toEqual({ shop: '12', id: 12 });
  expect(fieldsOf(params).map(({ kind }) => kind)).toEqual(['string', 'number', 'number']);
});

describe('schedules', () => {
  test.each([
    ['cron', ['2030-01-01T01:30:00.000Z', '2030-01-02T01:30:00.000Z']],
    ['crons', ['2030-01-01T08:00:00.000Z', '2030-01-02T00:00:00.000Z']],
    ['six_hours', ['2030-01-01T06:00:00.000Z', '2030-01-01T12:00:00.000Z']],
  ])('%s runs when it would in Airflow', (id, times) => {
    expect(subject(id).nextRuns(2)).toEqual(times);
  });

  const datesOf = async (runs: DagTest) => (await runs.runs()).map(({ id }) => /\d{4}-\d\d-\d\d/.exec(id.runId)?.[0]);

  test('a data interval is dated by its start', async () => {
    const runs = subject('intervals', { schedules: true });
    await runs.advance(Duration.days(1));
    expect(await datesOf(runs)).toEqual(['2030-01-01']);
  });

  async function onlyRun({ runtime }: EngineTest, dagId: string) {
    const [{ runId = '' } = {}] = (await runtime.runs({ dagId })).items;
    return runtime.run({ dagId, runId });
  }

  // Each is what Airflow's own `infer_manual_data_interval` gives.
  test.each([
    ['intervals', '2029-03-05T00:00Z', '2029-03-04T00:00', '2029-03-05T00:00'],
    ['intervals', '2029-03-05T01:00Z', '2029-03-04T00:00', '2029-03-05T00:00'],
    ['intervals', '2001-03-05T01:00Z', '2001-03-04T00:00', '2001-03-05T00:00'],
    ['six_hours', '2029-03-05T01:00Z', '2029-03-04T19:00', '2029-03-05T01:00'],
    ['cron', '2029-03-05T01:00Z', '2029-03-05T01:00', '2029-03-05T01:00'],
  ])('%s, triggered for %s, covers %s to %s', async (id, logicalDate, start, end) => {
    const world = engineTest(legacy.dag(id));
    await world.run({ logicalDate });
    expect(await onlyRun(world, id)).toMatchObject({
      intervalStart: `${start}:00.000Z`,
      intervalEnd: `${end}:00.000Z`,
    });
  });

  test.each([
    ['intervals', '2029-12-31T00:00', '2030-01-01T00:00'],
    ['six_hours', '2029-12-31T21:00', '2030-01-01T03:00'],
  ])('%s, triggered by an operator, covers what had ended as that ran', async (id, start, end) => {
    const world = engineTest(legacy.dag(`starts_${id}`), { others: [legacy.dag(id)], now: '2030-01-01T03:00Z' });
    await world.run();
    expect(await onlyRun(world, id)).toMatchObject({
      logicalDate: '2027-03-05T01:00:00.000Z',
      intervalStart: `${start}:00.000Z`,
      intervalEnd: `${end}:00.000Z`,
    });
  });

  test("a run that is triggered for a slot's date leaves the slot's own interval to run", async () => {
    const runs = subject('intervals', { schedules: true, now: '2030-01-01T03:00Z' });
    await runs.run({ logicalDate: '2030-01-01' });
    await runs.advance(Duration.days(1));
    expect((await runs.runs()).map(({ id }) => id.runId.split('_')[0]).sort()).toEqual(['manual', 'scheduled']);
  });

  test('nothing that Airflow may have run is run again', async () => {
    const once = subject('once', { schedules: true });
    expect(await once.runs()).toEqual([]);

    const runs = subject('catching_up', { schedules: true, now: '2030-01-01T12:00Z' });
    for (const days of [3, 2]) {
      await runs.pause();
      await runs.advance(Duration.days(days));
      await runs.resume();
      await runs.advance(Duration.days(1));
    }
    // Only the second pause is caught up on.
    expect(await datesOf(runs)).toEqual(['2030-01-05', '2030-01-06', '2030-01-07', '2030-01-08']);
  });

  test('with AssetOrTimeSchedule, slots and updates each start runs', async () => {
    const runs = subject('either', { schedules: true, others: [legacy.dag('producer')] });
    expect((await runs.why()).message).toContain('or sooner if there is an update to orders');
    await runs.advance(Duration.hours(7));
    await (await runs.start({ dag: 'producer' })).finish();
    await runs.advance(Duration.days(1));
    expect((await runs.runs()).map(({ id }) => id.runId.split('_')[0])).toEqual(['scheduled', 'asset', 'scheduled']);
  });

  test('assets start DAGs, by name or by URI, in Airflow and in TypeScript', async () => {
    const follower = newDag('follower', { assets: 'orders' });
    follower.waitFor('source', { dag: legacy.dag('options'), task: 'plain' });
    const runs = subject('producer', { schedules: true, others: [legacy.dag('consumer'), follower] });
    await runs.run();
    expect([await runs.runs('consumer'), await runs.runs('follower')].map(({ length }) => length)).toEqual([1, 1]);
  });
});

describe('waiting starts no container', () => {
  test('for a time', async () => {
    const runs = subject('times', { now: '2030-01-01T06:00Z' });
    const run = await runs.start();
    await runs.advance(Duration.minutes(179));
    const expected = { morning: 'deferred', too_late: 'skipped', delta: 'success', date: 'success' };
    expect((await run.outcome()).states).toEqual(expected);
    await runs.advance(Duration.minutes(1));
    expect(await run.outcome()).toMatchObject({ state: 'success', launches: [] });
  });

  test('for another DAG', async () => {
    const runs = subject('parent', { others: [legacy.dag('child')] }).stub('finish', { exitCode: 1 });
    const run = await runs.run({ params: { shop: 'south' } });
    expect(run.states).toMatchObject({
      ...{ start: 'success', group: 'success', strict: 'failed' },
      ...{ soft: 'skipped', patient: 'failed', yesterday: 'skipped' },
    });
    expect(run.tasks.patient?.error).toContain('1 hour');
    expect(runs.launches.map(({ task }) => task)).toEqual(['finish']);
    expect(await runs.runs('child')).toHaveLength(1);
  });

  test('except for one step, where only Python can work out what to send', async () => {
    const runs = subject('computed', { others: [legacy.dag('child')] })
      .stub('each.values', ({ instance }) => ({ output: { params: { instance } } }))
      .stub('wait.values', { output: { logicalDate: '2029-12-25T00:00:00Z' } });
    const run = await runs.run();
    expect(run.states).toMatchObject({ 'each[0]': 'success', 'each[1]': 'success', wait: 'failed' });
    expect(run.tasks['wait.wait']?.error).toContain('2029-12-25');
    expect(await runs.runs('child')).toHaveLength(2);
  });

  test('except where a value came from the clock, which synthesis must not freeze', () => {
    const types = ['noon', 'dated.values', 'plain'].map((id) => taskOf('clock', id)?.type);
    expect(types).toEqual(['container', 'container', 'trigger']);
  });

  test('between the checks of a sensor that reschedules, unlike a task that has callbacks to run', async () => {
    const runs = subject('polling').stub('poll', [{ notReady: true }, { output: {} }]);
    const run = await runs.start();
    await runs.advance(Duration.minutes(9));
    expect((await run.outcome()).states).toEqual({ poll: 'up_for_reschedule', noisy: 'success' });
    expect((await run.finish()).launches.map(({ task }) => task).sort()).toEqual(['noisy', 'poll', 'poll']);
  });
});

test('a policy sees each DAG, and each task with its operator as its kind', () => {
  addPolicy(legacy.dag('child'), {
    name: 'sizes',
    dag: () => ({ owner: 'platform' }),
    task: ({ kind }) => (kind === 'BashOperator' ? { memoryMiB: 4096 } : {}),
  });
  expect(specOf('child')?.owner).toBe('platform');
  expect(taskOf('child', 'finish')).toMatchObject({ size: { memoryMiB: 4096 } });
});

test("a wait has the limits that Airflow's sensor would keep to", () => {
  const HOUR = 3_600_000;
  expect(taskOf('limits', 'reschedules')).toMatchObject({ timeoutMs: 6 * HOUR });
  expect(taskOf('limits', 'pokes')).toMatchObject({ timeoutMs: HOUR });
  expect(taskOf('limits', 'pokes')).not.toHaveProperty('onTimeout', 'skip');
  expect(taskOf('limits', 'once')).toMatchObject({ timeoutMs: 1000 });
  expect(taskOf('limits', 'silent')).toMatchObject({ onFailure: 'wait' });
  expect(taskOf('limits', 'deferred')).toMatchObject({ type: 'wait' });
  expect(taskOf('limits', 'deferred')).not.toHaveProperty('timeoutMs', 6 * HOUR);
});

test("Python renders a trigger's conf if the task has its own params or way of rendering", () => {
  const types = ['plain', 'own', 'native'].map((id) => taskOf('own_params', id)?.type);
  expect(types).toEqual(['trigger', 'group', 'group']);
});

test('a DAG is granted what its own code and templates show that it does', () => {
  expect(specOf('ids')?.grants).toEqual({ readVariables: true });
  expect(specOf('limits')?.grants).toEqual({ readVariables: true, changeVariables: ['mark', 'mark_*_done'] });
  expect(specOf('in_a_template')?.grants?.earlierXComs).toBe(true);
});
