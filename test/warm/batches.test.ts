import { Duration } from 'aws-cdk-lib';
import { Pool } from 'leeward';
import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { Fleet } from '../../lib/engine/fleet/fleet';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { calmAccount } from '../simulation/account';
import { START_MS, takes, warmAccount, warmDag } from './account';

type Account = Awaited<ReturnType<typeof warmAccount>>;

const numbers = (length: number) => [...Array(length).keys()];
const notesIn = ({ cloud }: Pick<Account, 'cloud'>) =>
  cloud.table.all().filter(({ pk }) => pk?.S?.startsWith('notes/'));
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

test.each<[string, (cloud: Account['cloud']) => void]>([
  [
    'was lost',
    ({ fargate, clock }) => {
      fargate.losesEvents = true;
      for (const agent of fargate.agents.values()) clock.after(1, () => agent?.die(137));
      clock.after(2, () => fargate.ecs.tasks.clear());
      clock.after(5 * MINUTE, () => (fargate.losesEvents = false));
    },
  ],
  [
    'outlived a failure of its fleet',
    ({ clock }) => {
      const fault = vi.spyOn(Fleet.prototype, 'decision').mockImplementation(() => {
        throw new Error('Injected fault');
      });
      clock.after(SECOND, () => fault.mockRestore());
    },
  ],
])("the notes of a container that %s stay closed, and go with its run's history", async (_, happen) => {
  const { dag } = warmDag({ maxContainers: 1 });
  dag.map('each', numbers(4), (item) => ({ command: [item] }));
  const behave = ({ command }: { readonly command: readonly string[] }) => {
    if (command[0] === '2') happen(cloud);
    return takes(0.005);
  };
  const { cloud, ask } = await calmAccount([dag], 100, behave, { settings: { retentionMs: 2 * HOUR } });
  await ask((runtime) => runtime.trigger('warm', {}, TESTER), HOUR);
  expect(notesIn({ cloud }).map(({ summary }) => summary?.S)).toEqual(['closed']);
  await cloud.runUntil(cloud.clock.now() + 4 * HOUR);
  expect(cloud.table.all().filter(({ pk }) => /^(runs?|notes)\//.test(pk?.S ?? ''))).toEqual([]);
});

test("the notes of a container that is lost after its run's history has gone are deleted", async () => {
  const { dag } = warmDag({ maxContainers: 1 });
  dag.map('each', numbers(4), (item) => ({ command: [item] }));
  const behave = ({ command }: { readonly command: readonly string[] }) => {
    if (command[0] === '3') {
      cloud.fargate.losesEvents = true;
      cloud.clock.after(5 * SECOND, () => cloud.fargate.ecs.tasks.clear());
    }
    return takes(0.005);
  };
  const { cloud, ask } = await calmAccount([dag], 100, behave, {
    settings: { retentionMs: SECOND },
    startMs: START_MS,
  });
  const stored = () => cloud.table.all().flatMap(({ pk }) => pk?.S?.match(/^(runs|notes)\//)?.[1] ?? []);
  await ask((runtime) => runtime.trigger('warm', {}, TESTER), MINUTE);
  expect(stored()).toEqual(['notes']);
  await cloud.runUntil(cloud.clock.now() + 4 * HOUR);
  expect(stored()).toEqual([]);
});

test.each([
  ['have large outputs', () => ({ ...takes(0.005), output: 'x'.repeat(20_000) })],
  ['are short and long by turns', (item: number) => ({ ...takes(item % 5 < 3 ? 0.005 : 5), output: '' })],
])('items that %s are not handed out and back again and again', async (_, behave) => {
  const { dag } = warmDag({ maxContainers: 2 });
  dag.map('each', numbers(60), (item) => ({ command: [item], output: z.string() }));
  const { trigger, atRest } = await warmAccount([dag], ({ command }) => behave(Number(command[0])));
  await trigger();
  expect(atRest().reduce((sum, { launch }) => sum + (launch?.calls ?? Infinity), 0)).toBeLessThan(2 * 60);
});

test('items that turn out long after short ones hold up no other task of their run', async () => {
  const { dag, cold } = warmDag();
  dag.map('each', numbers(260), (item) => ({ command: [item] }));
  const after = dag.wait('pause', { for: Duration.minutes(1) });
  dag.task('apart', { container: cold, command: ['0'], after });
  dag.task('beside', { command: ['0'], after });
  const { trigger, atRest } = await warmAccount([dag], ({ command }) => takes(Number(command[0]) < 60 ? 0.005 : 60));
  await trigger(HOUR);
  const attempts = new Map(atRest().map((attempt) => [attempt.id.instance, attempt]));
  const delayOf = (task: string) =>
    (attempts.get(task)?.execution?.startedAt ?? Infinity) - (attempts.get('pause')?.ending?.at ?? 0);
  expect(delayOf('apart')).toBeLessThan(START_MS + 5 * SECOND);
  expect(delayOf('beside')).toBeLessThan(MINUTE);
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

test('a pool holds exactly for very short items, and no more of them than the default limit queue for it', async () => {
  const { dag, stack, orchestrator } = warmDag();
  new Pool(stack, 'three', { orchestrator, slots: 3 });
  dag.map('each', numbers(90), (item) => ({ command: [item], pool: 'three' }));
  const account = await warmAccount([dag], () => takes(0.005));
  await account.trigger();
  const spans = account.atRest().map(({ execution, exit }) => [execution?.launchedAt ?? 0, exit?.at ?? 0] as const);
  const holding = spans.map(([time]) => spans.filter(([from, to]) => from <= time && time < to).length);
  expect([spans.length, Math.max(...holding), mostInFlight(account)]).toEqual([90, 3, 64]);
});
