import { type Group, json, orElse } from 'leeward';
import { DagTest } from 'leeward/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { newDag } from '../support/dags';
import { commandsOf } from './pipeline';

const count = (group: Pick<Group, 'task'>, id: string) => group.task(id, { output: z.number() }).output;
const ALWAYS = { triggerRule: 'all_done' } as const;

test('a failed group gives the parts that succeeded to a task that has a default, and to no other', async () => {
  const dag = newDag();
  const { output } = dag.group('g', (group) => ({
    eu: count(group, 'eu'),
    inner: group.group('inner', (inner) => ({ both: [count(inner, 'us'), count(inner, 'asia')] as const })).output,
  }));
  const parts = [orElse(output.eu, -1), orElse(output.inner.both[0], -1), orElse(output.inner.both[1], -1)];
  dag.task('report', { ...ALWAYS, command: [...parts, json(orElse(output.inner, null))] });
  dag.task('strict', { ...ALWAYS, command: [output.eu] });
  const subject = new DagTest(dag)
    .stub('g.eu', { output: 1 })
    .stub('g.inner.us', { exitCode: 1 })
    .stub('g.inner.asia', { output: 3 });
  await subject.run();
  expect([commandsOf(subject, 'report'), commandsOf(subject, 'strict')]).toEqual([['1 -1 3 null'], []]);
});

test('with a default, a mapped group also gives each failed item whose output can be worked out', async () => {
  const dag = newDag();
  const { output } = dag.mapGroup('g', [0, 1, 2], (group) => ({
    rows: count(group, 'load'),
    faults: orElse(count(group, 'check'), null),
  }));
  dag.task('report', { ...ALWAYS, command: [json(output), json(orElse(output, []))] });
  const subject = new DagTest(dag).stub('g.load', { output: 7 }).stub('g.check', { output: 0 });
  await subject.stub('g.check[1]', { exitCode: 1 }).stub('g.load[2]', { exitCode: 1 }).run();
  expect(commandsOf(subject, 'report')).toEqual([
    '[{"rows":7,"faults":0}] [{"rows":7,"faults":0},{"rows":7,"faults":null}]',
  ]);
});
