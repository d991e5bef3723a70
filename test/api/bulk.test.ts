import { expect, test } from 'vitest';
import type { BulkResult } from '../../lib/client';
import { readAll } from '../../lib/client';
import { fleet } from './fleet';

const outcomes = ({ items }: BulkResult) => items.map(({ dagId, outcome }) => `${dagId} ${outcome}`);
const all = { pattern: '*' };

test.each([
  [{ dagIds: ['d0003', 'd0001', 'd0003'] }, ['d0001', 'd0003']],
  [{ pattern: 'd*2' }, ['d0002']],
  [{ tag: 'even' }, ['d0000', 'd0002']],
  [{ owner: 'team-0' }, ['d0000', 'd0003']],
  [{ tag: 'odd', owner: 'team-0' }, ['d0003']],
])('%j selects %j, in a dry run and then for real', async (select, ids) => {
  const { client } = await fleet(4);
  const paused = async () => (await client.dags({ state: 'paused' })).items.map(({ id }) => id);
  const expected = ids.map((id) => `${id} changed`);
  expect(outcomes(await client.bulk('pause', { select, dryRun: true }))).toEqual(expected);
  expect([await paused(), (await client.audit()).items]).toEqual([[], []]);
  expect(outcomes(await client.bulk('pause', { select }))).toEqual(expected);
  expect(await paused()).toEqual(ids);
});

test.each([{}, { search: ' ' }])('the selection %j is refused, and not taken for everything', async (select) => {
  const { client } = await fleet(1);
  await expect(client.bulk('pause', { select })).rejects.toMatchObject({ status: 400, field: 'select' });
});

test('a bulk pause keeps earlier pauses, and its undoing keeps later ones too', async () => {
  const { client } = await fleet(3);
  await client.pause('d0000', { reason: 'Broken' });
  const paused = await client.bulk('pause', { select: all, note: 'Maintenance' });
  expect(outcomes(paused)).toEqual(['d0000 unchanged', 'd0001 changed', 'd0002 changed']);
  expect((await client.dag('d0001')).pause).toMatchObject({ reason: 'Maintenance', batchId: paused.batchId });
  await client.pause('d0002', { reason: 'Also broken' });

  expect(outcomes(await client.bulk('resume', { select: all, undoing: paused.batchId }))).toEqual(['d0001 changed']);
  const dags = await Promise.all(['d0000', 'd0001', 'd0002'].map((id) => client.dag(id)));
  expect(dags.map(({ pause }) => pause?.reason)).toEqual(['Broken', undefined, 'Also broken']);
});

test('a pause that lands between the selection and the change is kept as well', async () => {
  const { client, world } = await fleet(1);
  const actor = { name: 'bo', groups: [], batchId: 'batch' };
  await client.pause('d0000', { reason: 'Broken' });
  await expect(world.runtime.pause('d0000', {}, actor)).rejects.toThrow('already paused, by ada');
  await expect(world.runtime.resume('d0000', actor, { undoing: 'batch' })).rejects.toThrow('paused again');
  expect((await client.dag('d0000')).pause?.reason).toBe('Broken');
});

test('a bulk trigger checks each DAG, and acts once under its key', async () => {
  const { client } = await fleet(2);
  const refused = await client.bulk('trigger', { select: all, params: { typo: 1 }, dryRun: true });
  expect(outcomes(refused)).toEqual(['d0000 refused', 'd0001 refused']);
  const trigger = () => client.bulk('trigger', { select: all, idempotencyKey: 'once' });
  expect(await trigger()).toEqual(await trigger());
  expect((await client.runs()).items).toHaveLength(2);
});

test('a bulk clear runs again what failed in the time given', async () => {
  const { client, outcome, settle, world } = await fleet(2);
  outcome.exitCode = 1;
  await client.trigger('d0000');
  await settle(120_000);
  const from = new Date(world.clock.now()).toISOString();
  await client.bulk('trigger', { select: all });
  await settle(120_000);
  outcome.exitCode = 0;

  expect(outcomes(await client.bulk('clear', { select: { tag: 'even' }, from }))).toEqual(['d0000 changed']);
  await settle(120_000);
  const { items } = await client.dags();
  expect(items.map(({ recentRuns }) => recentRuns.map(({ state }) => state))).toEqual([
    ['success', 'failed'],
    ['failed'],
  ]);
});

test('a bulk cancel stops running and queued runs', async () => {
  const { client, settle } = await fleet(2);
  for (const dagId of ['d0000', 'd0000', 'd0001']) await client.trigger(dagId);
  await settle();
  expect(outcomes(await client.bulk('cancel', { select: { tag: 'even' } }))).toEqual([
    'd0000 changed',
    'd0000 changed',
  ]);
  await settle(120_000);
  expect((await client.runs()).items.map(({ state }) => state).sort()).toEqual(['failed', 'failed', 'success']);
});

test('more than fits in a request goes on from a cursor, which suits only that request', async () => {
  const { client } = await fleet(1100);
  const dry = await client.bulk('pause', { select: all, dryRun: true });
  expect(dry.items).toHaveLength(1000);
  await expect(client.bulk('pause', { select: all, after: dry.next })).rejects.toMatchObject({ status: 400 });
  const first = await client.bulk('pause', { select: all });
  const second = await client.bulk('pause', { select: all, after: first.next });
  expect([second.items.length, second.batchId, second.next]).toEqual([100, first.batchId, undefined]);
  expect((await client.dags({ state: 'active' })).items).toEqual([]);
});

test('on a slow store it stops in time, and a failure spoils only its own item', async () => {
  const { client, world } = await fleet(120);
  const put = world.store.put.bind(world.store);
  world.store.put = async (item) => {
    if (item.partition === 'dag/d0007') throw new Error('Throttled');
    world.clock.moveTo(world.clock.now() + 300);
    return put(item);
  };
  const spans: number[] = [];
  const items = await readAll(async (after) => {
    const began = world.clock.now();
    const reply = await client.bulk('pause', { select: all, after });
    spans.push(world.clock.now() - began);
    return reply;
  });
  expect(spans.length).toBeGreaterThan(1);
  expect(Math.max(...spans)).toBeLessThan(29_000);
  expect(items).toHaveLength(120);
  expect(items.filter(({ outcome }) => outcome !== 'changed')).toMatchObject([{ dagId: 'd0007', outcome: 'failed' }]);
});
