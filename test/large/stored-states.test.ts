import { expect, test } from 'vitest';
import * as z from 'zod';
import { StateStrings } from '../../lib/engine/run/states/state-strings';
import { recordIn } from '../../lib/runtime/store/stored';
import { seeded } from '../simulation/random-dag';
import { newDag } from '../support/dags';
import { engineTest } from '../support/engine-test';

test('the strings of nested maps keep their places, as they are written and as 0.1.0 stored them', () => {
  const chance = seeded(1);
  const written = new StateStrings([]);
  const model = new Map<string, { task: string; outer: number[]; characters: string }>();
  for (let n = 0; n < 400; n++) {
    const outer = [chance.below(300), chance.below(3), chance.below(3)].slice(0, chance.below(4));
    const place = { task: chance.pick(['a', 'a.b']), outer };
    const characters = Array.from({ length: chance.below(4) }, () => chance.pick([']', '^', 'é'])).join('');
    written.set(place, characters);
    model.set(place.task + outer.map((index) => `[${index}]`).join(''), { ...place, characters });
  }
  const lanes = [...model].map(([name, { characters }]) => [name, characters]);
  const body = { format: 1, address: { kind: 'run' }, record: { cells: { palette: [], lanes } }, owed: [] };
  const migrated = recordIn<'run'>({ partition: 'p', sort: 's', revision: 1, body })?.states.strings ?? [];
  const wanted = [...model.values()].flatMap(({ task, outer, characters }) =>
    [...characters].flatMap((character, at) => (character === '^' ? `${task} ${[...outer, at]}` : [])),
  );
  for (const strings of [new StateStrings(written.pack()), new StateStrings(migrated)]) {
    for (const place of model.values()) expect(strings.get(place)).toBe(place.characters);
    expect(strings.get({ task: 'a', outer: [299, 7] })).toBe('');
    const found = [...strings.find(['^'], Infinity)].map(({ task, indices }) => `${task} ${indices}`);
    expect(found.sort()).toEqual(wanted.toSorted());
    expect(strings.length(true)).toBe(lanes.map(([, characters]) => characters).join('').length);
  }
});

test('the best strings are the first by priority, then by item and then by order, as strings change and are added', () => {
  const chance = seeded(2);
  const tasks = new Map(Array.from({ length: 30 }, (_, order) => [`t${order}`, { order, priority: chance.below(3) }]));
  let strings = new StateStrings([]);
  for (let n = 0; n < 300; n++) {
    const characters = Array.from({ length: chance.below(4) }, () => chance.pick([']', '^', '_'])).join('');
    strings.set({ task: chance.pick([...tasks.keys(), 'removed']), outer: [] }, characters);
    if (chance.below(2) === 0) strings = new StateStrings(strings.pack());
    const count = 1 + chance.below(12);
    const expected = [...tasks]
      .map(([task, rank]) => ({ task, ...rank, index: strings.get({ task, outer: [] }).search(/[_^]/) }))
      .filter(({ index }) => index >= 0)
      .sort((a, b) => b.priority - a.priority || a.index - b.index || a.order - b.order);
    const best = strings.best(['^', '_'], count, tasks).pack();
    expect(best.map(([task]) => task)).toEqual(expected.slice(0, count).map(({ task }) => task));
  }
});

test("a branch's choice still names the same task in a version that gives the branch other children", async () => {
  const define = (ids: readonly string[]) => {
    const dag = newDag();
    dag.branch('pick', { on: dag.task('name', { output: z.string() }).output, targets: ids.map((id) => dag.task(id)) });
    return dag;
  };
  const subject = engineTest(define(['b', 'c'])).stub('name', { output: 'c' });
  const run = await subject.start();
  await run.finish();
  await subject.deploy(define(['a', 'b', 'c']));
  await run.clear(['b', 'c'], { onLatestVersion: true });
  expect((await run.finish()).states).toMatchObject({ a: 'skipped', b: 'skipped', c: 'success' });
});

test("a map's whole output follows a repair of one item, or of a task inside one", async () => {
  const dag = newDag();
  const plain = dag.map('plain', [1, 2], () => ({ output: z.number() }));
  const groups = dag.mapGroup('groups', [1], (group) => ({
    own: group.task('own', { output: z.number() }).output,
  }));
  dag.task('report', { command: [plain.output, groups.output] });
  const subject = engineTest(dag)
    .stub(plain, ({ tryNumber }) => ({ output: tryNumber }))
    .stub('groups.own', ({ tryNumber }) => ({ output: tryNumber }));
  const run = await subject.start();
  const reported = async () => (await run.finish()).launches.at(-1)?.command.map((text) => JSON.parse(text));
  expect(await reported()).toEqual([[1, 1], [{ own: 1 }]]);
  await run.clear(['plain[1]', 'groups.own[0]'], { downstream: true });
  expect(await reported()).toEqual([[1, 2], [{ own: 2 }]]);
});
