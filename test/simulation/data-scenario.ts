import { isDeepStrictEqual } from 'node:util';
import { allOf, type Dag, orElse, partitionsOf, previousOutput } from 'leeward';
import * as z from 'zod';
import { toItem } from '../../lib/aws/store/dynamo-items';
import type { AttemptRecord } from '../../lib/engine/attempt/record';
import { logicalDateOf, slotRunId } from '../../lib/engine/run-id';
import { render } from '../../lib/engine/sentence';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { ATTEMPTS } from '../../lib/runtime/store/keys';
import { recordsIn } from '../../lib/runtime/store/stored';
import type { RepairPlanView } from '../../lib/runtime/views/repairs';
import { DAY, iso, MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import type { Props } from '../support/dags';
import { bindingFor, Cloud, START } from './cloud';
import { seeded } from './random-dag';
import { Referee } from './referees/referee';
import { randomWeather } from './weather';

const LONG = 4 * MINUTE;
const SHORT = LONG / 2;
/** The DAGs are registered long before the one, however the weather delays that, and long after the other. */
const AHEAD = Math.ceil((START + 15 * MINUTE) / LONG) * LONG;
const BEHIND = AHEAD - 15 * LONG;

/** Each task, the time that one of its runs stands for, and the task whose results over that time it uses. */
const CHAIN = [
  { task: 'collect', length: SHORT },
  { task: 'clean', length: LONG, uses: 'collect' },
  { task: 'sum', length: LONG, uses: 'clean' },
  { task: 'publish', length: LONG, uses: 'sum' },
] as const;

export const isDataSeed = (seed: number): boolean => seeded(`data or graphs ${seed}`).oneIn(8);

/**
 * Short slots, each of which reads the output of the one before, are rolled up into long ones, which a third DAG follows.
 * The schedule or an asset's backfill runs them. Some are redone at awkward moments, and then all that is stale is
 * refreshed. Last, a range is cleared across the DAGs. Gives the promises that were broken.
 */
export async function simulateData(seed: number, dag: (id: string, props?: Props) => Dag): Promise<string[]> {
  const chance = seeded(`data ${seed}`);
  const longSlots = chance.pick([1, 1, 1, 2]);
  const first = chance.oneIn(4) ? BEHIND : AHEAD;
  const dates = Array.from({ length: longSlots }, (_, slot) => first + slot * LONG);
  const shortDates = dates.flatMap((date) => [date, date + SHORT]);
  const range = (length: number): Props => ({
    schedule: `*/${length / MINUTE} * * * *`,
    scheduleMode: chance.pick(['interval', 'trigger']),
    startDate: iso(first),
    endDate: iso(first + longSlots * LONG - length),
    catchup: first === AHEAD,
    maxActiveRuns: chance.pick([1, 16]),
  });
  const short = dag('short', range(SHORT));
  const mark = orElse(previousOutput<number>('collect'), -1);
  short.task('collect', { command: [mark], output: z.number(), writes: ['events'] });
  const covers = chance.oneIn(2);
  const long = dag('long', { ...range(LONG), assets: covers ? undefined : partitionsOf('events') });
  const wait = { dag: short, covering: true, task: chance.pick([undefined, 'collect']), onFailure: 'wait' } as const;
  const clean = long.task('clean', { after: covers ? long.waitFor('ready', wait) : [] });
  long.task('sum', { after: clean, writes: ['sums'] });
  const follower = dag('follower', { assets: partitionsOf('sums') });
  follower.task('publish', { command: [follower.run.assetUpdates.length] });
  // One update of `rates` lets it run once, so a rewrite of `sums` starts no run in its place.
  const plain = longSlots === 1 && chance.oneIn(4) ? [dag('plain', { assets: allOf('sums', 'rates') })] : [];
  for (const one of plain) one.task('tally');

  // `collect` keeps a watermark, or a running total of amounts that each redo changes.
  const amounts = chance.oneIn(2) ? new Map(shortDates.map((date) => [date, 1])) : undefined;
  const collected = (date: number, previous: number): number => (amounts ? previous + (amounts.get(date) ?? 0) : date);
  const fromScratch = (date: number): number => (date < first ? -1 : collected(date, fromScratch(date - SHORT)));
  const reads: { date: number; previous: number }[] = [];
  let failing = first === AHEAD && chance.oneIn(4) ? chance.pick(shortDates) : undefined;

  const { manifest } = compileDags([short, long, follower, ...plain]);
  const referee = new Referee(manifest, undefined);
  const cloud: Cloud = new Cloud({
    seed,
    chance,
    weather: randomWeather(chance),
    settings: {},
    behave({ attempt, command }) {
      if (attempt.instance !== 'collect') return {};
      const [date, previous] = [logicalDateOf(attempt.runId) ?? 0, Number(command[0])];
      reads.push({ date, previous });
      return date === failing ? { exitCode: 1 } : { output: collected(date, previous) };
    },
    onLaunch(execution) {
      referee.onLaunch(execution, cloud.alive);
      const { attempt, command } = execution;
      if (attempt.instance === 'collect')
        referee.check(
          Number(command[0]) < (logicalDateOf(attempt.runId) ?? 0),
          `${attempt.runId} read a later output as its previous`,
        );
      if (attempt.instance === 'publish')
        referee.check(command[0] === '1', `${attempt.runId} had ${command[0]} updates`);
      // Just as something starts to use a result is the most awkward time to redo it.
      if (attempt.instance !== 'collect' && redos > 0 && chance.oneIn(2))
        redo(chance.pick([0, chance.below(90 * SECOND)]));
    },
    onWrite: (row) => referee.onWrite(row, cloud.fargate.alive, cloud.clock.now()),
  });

  let actions = 0;
  const after = (delay: number, action: (runtime: Runtime) => Promise<unknown>) => {
    actions++;
    cloud.clock.after(delay, () =>
      cloud
        .request(action)
        .catch((error) => referee.check(error.code === 'not_found', `A command failed: ${error.stack}`))
        .finally(() => actions--),
    );
  };
  const rest = () => cloud.runUntil(cloud.clock.now() + 2 * DAY, () => actions > 0);
  let redos = chance.pick([0, 1, 2]);
  const redone: number[] = [];
  function redo(delay: number): void {
    const [dagId, task, length] = chance.oneIn(3) ? ['long', 'clean', LONG] : ['short', 'collect', SHORT];
    const date = first + chance.below((longSlots * LONG) / length) * length;
    const request = { tasks: [task], downstream: false, idempotencyKey: `redo ${redos--}` };
    redone.push(date);
    after(delay, (runtime) => runtime.clear({ dagId, runId: slotRunId(date) }, request, TESTER));
    if (task === 'collect') amounts?.set(date, (amounts.get(date) ?? 0) + 10);
  }

  const bindings = { values: {}, containers: { 'Data/Tools': bindingFor(cloud.fargate, 1) } };
  after(0, (runtime) => runtime.register('stack', manifest, bindings));
  // The first report can come before the asset is known. If it did not, the second is a repeat.
  for (const delay of plain.length > 0 ? [14 * MINUTE, 0] : []) {
    after(delay, (runtime) => runtime.updateAsset('rates', TESTER, { idempotencyKey: 'rates' }));
    await rest();
  }
  await rest();
  if (first === BEHIND || failing !== undefined) {
    failing = undefined;
    // A wait for runs is no partition, so a backfill does not lead from the one asset to the other.
    for (const asset of covers ? ['events', 'sums'] : ['sums']) {
      const request = { from: iso(first), to: iso(first + longSlots * LONG - 1), idempotencyKey: asset };
      after(0, (runtime) => runtime.backfillAsset(asset, request, TESTER));
      await rest();
    }
  }
  if (redos > 0) redo(0);
  redos = 0;
  await rest();

  const observer = cloud.observer();
  const staleNow = async (): Promise<string[]> => {
    const { items } = await observer.staleRuns();
    const runs = await Promise.all(items.map((run) => observer.run(run)));
    return runs.flatMap(({ instances, logicalDate }) =>
      instances.filter(({ id, stale }) => stale && id !== 'ready').map(({ id }) => nameOf(id, Date.parse(logicalDate))),
    );
  };
  const result = () => [...referee.broken, ...cloud.surprises];
  // The platform's faults can use up a task's allowance. What waits for it then rightly goes on waiting.
  const hasFailed = (): boolean =>
    recordsIn<'attempt'>(
      cloud.table
        .all()
        .map(toItem)
        .filter(({ sort }) => sort.startsWith(ATTEMPTS)),
    ).some(({ ending }) => ending?.outcome === 'failed' && /lost|platform/.test(render(ending.message)));
  if (hasFailed()) return result();

  const before = referee.atRest(cloud);
  const stale = await staleNow();
  for (const dagId of ['long', 'follower']) {
    const runs = (await observer.runs({ dagId })).items.map(({ logicalDate, state }) => [
      Date.parse(logicalDate),
      state,
    ]);
    referee.check(
      isDeepStrictEqual(
        runs.reverse(),
        dates.map((date) => [date, 'success']),
      ),
      `The runs of ${dagId} were ${runs}`,
    );
  }
  for (const name of outOfDate(before, dates, referee))
    referee.check(stale.includes(name), `${name} used an earlier result, and is not stale`);
  const misread = reads.filter(({ date, previous }) => previous !== fromScratch(date - SHORT));
  const isSound = (start: number) =>
    !redone.some((at) => at >= start && at < start + LONG) && !misread.some(({ date }) => date < start + LONG);
  for (const date of shortDates) {
    const read = reads.findLast((one) => one.date === date)?.previous;
    referee.check(
      read === (outputAt(before, date - SHORT) ?? -1) || stale.includes(nameOf('collect', date)),
      `${nameOf('collect', date)} read an earlier output, and is not stale`,
    );
  }
  for (const date of dates.filter(isSound))
    referee.check(
      !stale.some((name) => name.endsWith(iso(date))),
      `${iso(date)} is stale, though nothing in it was redone`,
    );

  /**
   * Whether a repair came to rest with no failure. If so, it must have rerun these and nothing that it did not preview,
   * each once, and left nothing stale and every output as a first run would give it.
   */
  async function repairs(
    what: string,
    expected: string[],
    start: (runtime: Runtime, dryRun?: true) => Promise<RepairPlanView>,
  ): Promise<boolean> {
    const earlier = referee.atRest(cloud);
    const preview = await start(observer, true);
    const possible = preview.runs.flatMap(({ tasks, logicalDate }) =>
      tasks.map((id) => nameOf(id, Date.parse(logicalDate))),
    );
    after(0, start);
    await rest();
    if (hasFailed()) return false;
    const all = referee.atRest(cloud);
    const reran = all
      .filter(
        ({ id, ending }) =>
          ending?.outcome === 'success' &&
          id.instance !== 'ready' &&
          !earlier.some((old) => isDeepStrictEqual(old.id, id)),
      )
      .map(({ id }) => nameOf(id.instance, logicalDateOf(id.runId) ?? 0));
    // Only where a later date reads an output is it unsure what a rerun leads to.
    const isOpen = (name: string) =>
      !expected.includes(name) && expected.some((due) => due.startsWith('collect')) && what === 'the refresh';
    const isRight =
      isDeepStrictEqual(reran.filter((name) => !isOpen(name)).sort(), expected.sort()) &&
      reran.every((name, at) => possible.includes(name) && reran.indexOf(name) === at);
    referee.check(isRight, `${expected} were due, ${possible} were previewed, and ${what} reran ${reran}`);
    for (const date of shortDates)
      referee.check(outputAt(all, date) === fromScratch(date), `${nameOf('collect', date)} is wrong after ${what}`);
    const left = [...(await staleNow()), ...outOfDate(all, dates, referee)];
    referee.check(left.length === 0, `${left} are stale after ${what}`);
    return true;
  }
  const refresh = (runtime: Runtime, dryRun?: true) => runtime.refresh({ idempotencyKey: 'refresh', dryRun }, TESTER);
  const rewritten = stale.some((name) => name.startsWith('sum')) ? plain.map(() => 'tally') : [];
  const due = [...new Set([...stale, ...rewritten])];
  if (stale.length > 0 && !(await repairs('the refresh', due, refresh))) return result();

  const cleared = shortDates.slice(chance.below(shortDates.length)).slice(0, chance.pick([1, 2]));
  const reached = dates.filter((date) => cleared.some((at) => at >= date && at < date + LONG));
  const request = { from: iso(Math.min(...cleared)), to: iso(Math.max(...cleared)), acrossDags: true };
  await repairs(
    'the repair of a range',
    [
      ...CHAIN.flatMap(({ task }) => (task === 'collect' ? cleared : reached).map((date) => nameOf(task, date))),
      ...plain.map(() => 'tally'),
    ],
    (runtime, dryRun) => runtime.clearRange('short', { ...request, idempotencyKey: 'range', dryRun }, TESTER),
  );
  return result();
}

const nameOf = (task: string, date: number): string => (task === 'tally' ? task : `${task} ${iso(date)}`);

function outputAt(attempts: readonly AttemptRecord[], date: number): unknown {
  return attempts
    .filter(
      ({ id, ending }) =>
        id.instance === 'collect' && logicalDateOf(id.runId) === date && ending?.outcome === 'success',
    )
    .sort((a, b) => b.id.tryNumber - a.id.tryNumber)[0]?.output;
}

/** Works out from the attempts' times alone which results rest on an earlier one, and checks that none began too soon. */
function outOfDate(attempts: readonly AttemptRecord[], dates: readonly number[], referee: Referee): Set<string> {
  const successes = (task: string, date: number) =>
    attempts
      .filter(
        ({ id, ending }) => id.instance === task && logicalDateOf(id.runId) === date && ending?.outcome === 'success',
      )
      .map(({ createdAt, ending }) => ({ from: createdAt, to: ending?.at ?? 0 }));
  const found = new Set<string>();
  for (const date of dates) {
    for (const link of CHAIN) {
      const used = CHAIN.find(({ task }) => 'uses' in link && task === link.uses);
      const own = successes(link.task, date);
      for (let part = date; used && part < date + LONG; part += used.length) {
        const made = successes(used.task, part);
        const [first, last] = [own[0]?.from ?? Infinity, own.at(-1)?.from ?? Infinity];
        referee.check(
          (made[0]?.to ?? Infinity) <= first,
          `${nameOf(link.task, date)} began before ${nameOf(used.task, part)} was done`,
        );
        if ((made.at(-1)?.to ?? 0) > last || found.has(nameOf(used.task, part))) found.add(nameOf(link.task, date));
      }
    }
  }
  const tallied = attempts.filter(({ id, ending }) => id.instance === 'tally' && ending?.outcome === 'success').at(-1);
  const summedAt = successes('sum', dates[0] ?? 0).at(-1)?.to ?? 0;
  if (tallied && summedAt > tallied.createdAt) found.add('tally');
  return found;
}
