import { DagTest } from 'leeward/testing';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { newDag } from '../support/dags';

test('edges and outputs cross sections, which have no state of their own', async () => {
  const dag = newDag();
  const staging = dag.section('staging');
  const orders = staging.task('orders', { output: z.string() });
  const between = dag.task('between', { command: [orders.output] });
  dag.section('staging').section('eu').task('refunds', { after: between });
  staging.section('plain', { prefixIds: false }).group('pair', (pair) => void pair.section('in').task('one'));
  dag.task('tidy', { after: staging.tasks });

  const subject = new DagTest(dag).stub(orders, { output: 'rows' });
  const run = await subject.run();
  expect(subject.upstream).toEqual({
    'staging.orders': [],
    between: ['staging.orders'],
    'staging.eu.refunds': ['between'],
    'staging.pair': [],
    'staging.pair.in.one': [],
    tidy: ['staging.eu.refunds', 'staging.orders', 'staging.pair'],
  });
  expect(run.state).toBe('success');
  expect(run.launches.find(({ instance }) => instance === 'between')?.command).toEqual(['rows']);
});

test('a branch names the targets in its section by their own ids, and others by their paths', async () => {
  const dag = newDag();
  const side = dag.section('side');
  const targets = [side.task('near'), side.task('unwanted'), dag.section('other').task('far')];
  side.branch('pick', { on: ['near', 'other.far'], targets });
  const run = await new DagTest(dag).run();
  expect(run.launches.map(({ instance }) => instance).sort()).toEqual(['other.far', 'side.near']);
});

test('a section cannot hide a second task with the same id, or take options twice', () => {
  const dag = newDag();
  dag.task('orders');
  const plain = dag.section('plain', { prefixIds: false });
  expect(() => plain.task('orders')).toThrow('task "orders": another task has the same id');
  expect(() => dag.section('plain', { prefixIds: true })).toThrow('section "plain": it exists already');
});
