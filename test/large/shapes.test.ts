import { DefinitionError } from 'leeward';
import { expect, test } from 'vitest';
import { defineReuse, runToSuccess, SHAPES, type Shape } from '../../bench/work/leeward-shapes';
import { InstanceStates } from '../../lib/engine/run/states/instance-states';
import { recordIn, storedIn } from '../../lib/runtime/store/stored';
import { newDag } from '../support/dags';
import { engineTest } from '../support/engine-test';

/** The benchmark times these shapes. Here, work is counted: the statuses that are read, and what a run stores. */
async function workOf({ define, exercise = runToSuccess }: Shape, size: number) {
  const dag = newDag();
  define(dag, size);
  const subject = engineTest(dag, { fillOutputs: true });
  const { get } = InstanceStates.prototype;
  let reads = 0;
  InstanceStates.prototype.get = function (this: InstanceStates, instance) {
    reads += 1;
    return get.call(this, instance);
  };
  await exercise(subject).finally(() => Object.assign(InstanceStates.prototype, { get }));
  const run = recordIn<'run'>(subject.store.all().find((item) => storedIn(item).address?.kind === 'run'));
  return { readsEach: reads / size, statuses: run?.states.palette.length, strings: run?.states.strings.length };
}

test.each([
  'gates',
  'branches',
  'length',
  'groupLength',
  'innerMaps',
  'mappedFanIn',
  'outputsFanIn',
  'repairs',
] as const)('ten times the size takes no more work for each task: %s', async (name) => {
  const [small, large] = [await workOf(SHAPES[name], 20), await workOf(SHAPES[name], 200)];
  expect(small.readsEach).toBeGreaterThan(1);
  expect(large.readsEach).toBeLessThan(1.5 * small.readsEach);
  expect(large.statuses).toBeLessThan(20);
  if (name !== 'mappedFanIn') expect(large.strings).toBe(small.strings);
});

test('an expression that reuses itself works until it is too large, and is then refused', async () => {
  const dag = newDag();
  defineReuse(dag, 8);
  expect((await engineTest(dag, { fillOutputs: true }).run()).launches.at(-1)?.command).toEqual(['7']);
  expect(() => defineReuse(newDag(), 60)).toThrow(DefinitionError);
  expect(() => defineReuse(newDag(), 18)).toThrow(/more than 100000 parts.*function task/);
});
