import { Pool } from 'leeward';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { takes, warmAccount, warmDag } from './account';

type Account = Awaited<ReturnType<typeof warmAccount>>;

const numbers = (length: number) => [...Array(length).keys()];
const notesIn = ({ cloud }: Account) => cloud.table.all().filter(({ pk }) => pk?.S?.startsWith('notes/'));
const unsuccessful = ({ atRest }: Account) =>
  atRest().flatMap(({ id, ending }) => (ending?.outcome === 'success' ? [] : `${id.instance} ${ending?.cause}`));

/** Has something happen just before each write of an agent's notes, or instead of it if that throws. */
function beforeNotes({ cloud }: Account, happen: (revision: number) => void): void {
  const put = cloud.table.PutItem.bind(cloud.table);
  vi.spyOn(cloud.table, 'PutItem').mockImplementation((input) => {
    if (input.Item.pk?.S?.startsWith('notes/') && !input.Item.summary) happen(Number(input.Item.revision?.N));
    return put(input);
  });
}

/** The most attempts that had been started and had not ended, at any one time. */
function mostInFlight({ atRest }: Account): number {
  const attempts = atRest();
  const at = (time: number) =>
    attempts.filter(({ createdAt, ending }) => createdAt <= time && time < (ending?.at ?? 0));
  return Math.max(...attempts.map(({ createdAt }) => at(createdAt).length));
}

test('a container that is killed in a batch fails only the item that it was running, and no result is lost', async () => {
  const { dag } = warmDag({ maxContainers: 1 });
  dag.map('each', numbers(20), (item) => ({ command: [item], output: z.string() }));
  const account = await warmAccount([dag], ({ command }) => {
    if (command[0] === '9')
      for (const agent of cloud.fargate.agents.values()) cloud.clock.after(1, () => agent?.die(137));
    return { ...takes(0.005), output: command[0] };
  });
  const { cloud, trigger, atRest } = account;
  const { ecs } = cloud.fargate;
  const exit = ecs.exit.bind(ecs);
  vi.spyOn(ecs, 'exit').mockImplementationOnce((task, name, code) => exit(task, name, code, 'OutOfMemoryError'));
  await trigger();
  expect(unsuccessful(account)).toEqual(['each[9] out_of_memory']);
  const attempts = atRest();
  expect(attempts.map(({ id }) => id.tryNumber)).toEqual(Array(20).fill(1));
  expect(attempts.flatMap(({ output }) => output ?? []).sort()).toEqual(
    numbers(20)
      .flatMap((item) => (item === 9 ? [] : String(item)))
      .sort(),
  );
  expect(attempts.filter(({ launch }) => launch?.calls === 2)).toHaveLength(10);
  expect(notesIn(account)).toEqual([]);
});

test('notes that a step has spoilt count as showing nothing', async () => {
  const { dag } = warmDag({ maxContainers: 1 });
  dag.map('each', numbers(4), (item) => ({ command: [item] }));
  const account: Account = await warmAccount([dag], ({ command }) => {
    const { table, fargate, clock } = account.cloud;
    if (command[0] === '2') {
      for (const row of notesIn(account)) table.PutItem({ Item: { ...row, body: { S: 'spoilt' } } });
      for (const agent of fargate.agents.values()) clock.after(1, () => agent?.die(137));
    }
    return takes(0.005);
  });
  const run = await account.trigger(2 * HOUR);
  const { tasks } = await account.observer.result(run);
  expect(numbers(4).map((item) => tasks[`each[${item}]`]?.state)).toEqual(['success', 'failed', 'failed', 'failed']);
  expect(notesIn(account)).toEqual([]);
});

test('an agent with no route to the table gets its items one at a time', async () => {
  const { dag } = warmDag({ maxContainers: 1 });
  dag.map('each', numbers(20), (item) => ({ command: [item] }));
  const account = await warmAccount([dag], () => takes(0.005));
  let tries = 0;
  beforeNotes(account, () => {
    tries++;
    throw new Error('dynamodb.us-east-1.amazonaws.com could not be reached.');
  });
  expect(await account.secondsOf(await account.trigger())).toBeLessThan(40);
  expect([unsuccessful(account), account.atRest().length, tries]).toEqual([[], 20, 1]);
});

test('a cancel stops a long map of very short items within seconds', async () => {
  const { dag } = warmDag({ maxContainers: 1 });
  dag.map('each', numbers(200), (item) => ({ command: [item] }));
  const { trigger, ask, secondsOf, atRest } = await warmAccount([dag], () => takes(0.005));
  const run = await trigger(32 * SECOND);
  await ask((runtime) => runtime.cancel(run, TESTER, {}), 10 * MINUTE);
  expect(atRest().filter(({ ending }) => ending?.outcome === 'success').length).toBeLessThan(150);
  expect(await secondsOf(run)).toBeLessThan(45);
});

test.each([
  ['very short items go beyond the default limit', 0.005, undefined, 100],
  ['longer ones keep to it', 1, undefined, 64],
  ['a limit that was set holds exactly', 0.005, 64, 64],
])('%s', async (_, seconds, maxActiveTasksPerRun, most) => {
  const { dag } = warmDag(true, { maxActiveTasksPerRun });
  dag.map('each', numbers(200), (item) => ({ command: [item] }));
  const account = await warmAccount([dag], () => takes(seconds));
  await account.trigger();
  expect(Math.min(100, mostInFlight(account))).toBe(most);
});

test('a pool holds exactly for very short items', async () => {
  const { dag, stack, orchestrator } = warmDag();
  new Pool(stack, 'three', { orchestrator, slots: 3 });
  dag.map('each', numbers(70), (item) => ({ command: [item], pool: 'three' }));
  const { trigger, atRest } = await warmAccount([dag], () => takes(0.005));
  await trigger();
  const spans = atRest().map(({ execution, exit }) => [execution?.launchedAt ?? 0, exit?.at ?? 0] as const);
  const holding = spans.map(([time]) => spans.filter(([from, to]) => from <= time && time < to).length);
  expect([spans.length, Math.max(...holding)]).toEqual([70, 3]);
});
