import { expect, test } from 'vitest';
import { HOUR } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { World } from '../../lib/testing/world';
import { newDag } from '../support/dags';

const DAGS = 70;
const OUTAGE = 'ERROR could not connect to db.internal';

/** Fails one run of each DAG, the lowest numbers last. Each call of what it returns is one look at Home. */
async function failAll(printedBy: (index: number) => string) {
  const dag = newDag();
  dag.task('load', { command: ['load'] });
  const { manifest, bindings } = compileDags([dag]);
  const dags = manifest.dags.flatMap((spec) => Array.from({ length: DAGS }, (_, at) => ({ ...spec, id: `d${at}` })));
  const world = new World(0, { schedules: false }, () => ({ exitCode: 1 }));
  let reads = 0;
  Object.assign(world.runner, {
    async readLog({ attempt }: { attempt: { dagId: string } }) {
      reads++;
      return { lines: [{ at: 0, text: printedBy(Number(attempt.dagId.slice(1))) }], after: '' };
    },
  });
  await world.runtime.register('Data', { ...manifest, dags }, bindings);
  for (const [at, { id }] of dags.toReversed().entries()) {
    await world.runtime.trigger(id, {}, { name: 'ada', groups: [] });
    await world.runUntil((at + 1) * 2000);
  }
  await world.runUntil(HOUR);
  return async () => {
    reads = 0;
    const { failures } = await world.runtime.attention({});
    return { groups: failures.items.map(({ count, errorLine, unreadLogs }) => [count, errorLine, unreadLogs]), reads };
  };
}

test('more failures than one request reads logs for are one group, and later requests find the odd one out', async () => {
  const look = await failAll((index) => (index === DAGS - 1 ? "KeyError: no key 'vat'" : OUTAGE));
  expect(await look()).toEqual({ groups: [[70, OUTAGE, 40]], reads: 30 });
  expect(await look()).toEqual({ groups: [[70, OUTAGE, 10]], reads: 30 });
  const groups = [
    [69, OUTAGE, undefined],
    [1, "KeyError: no key 'vat'", undefined],
  ];
  expect(await look()).toEqual({ groups, reads: 10 });
  expect(await look()).toEqual({ groups, reads: 0 });
});

test('where the logs that were read disagree, the unread ones are given no error line', async () => {
  const look = await failAll((index) => `ERROR could not connect to db${index % 2}`);
  expect((await look()).groups).toEqual([
    [40, undefined, 40],
    [15, 'ERROR could not connect to db0', undefined],
    [15, 'ERROR could not connect to db1', undefined],
  ]);
});
