import { isDeepStrictEqual } from 'node:util';
import { Duration } from 'aws-cdk-lib';
import { anyOf } from 'leeward';
import { toItem } from '../../lib/aws/store/dynamo-items';
import type { RunRecord } from '../../lib/engine/run/record';
import { render } from '../../lib/engine/sentence';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { storedIn } from '../../lib/runtime/store/stored';
import type { Manifest } from '../../lib/spec/deploy/manifest';
import { DAY, iso, MINUTE } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { workshop } from '../support/dags';
import { bindingFor, Cloud, START } from './cloud';
import { seeded } from './random-dag';
import { Referee } from './referees/referee';
import { randomWeather } from './weather';

const DAYS = [5, 4, 3, 2].map((ago) => (Math.floor(START / DAY) - ago) * DAY) as [number, number, number, number];
const manifests = new Map<number, Manifest>();

/** A DAG that catches up from a day. Each of its runs writes two assets at once, and triggers a child. */
function appFrom(start: number): Manifest {
  const known = manifests.get(start);
  if (known) return known;
  const { dag } = workshop();
  const dates = { startDate: iso(start), endDate: iso(DAYS[3]) };
  const main = dag('main', { schedule: '@daily', catchup: true, startPaused: true, maxActiveRuns: 2, ...dates });
  const [child, consumer] = [dag('child'), dag('consumer', { assets: anyOf('eu', 'us') })];
  main.join('publish', { writes: ['eu', 'us'] });
  main.trigger('start', { dag: child, wait: true });
  child.task('work');
  consumer.join('use');
  const { manifest } = compileDags([main, child, consumer]);
  manifests.set(start, manifest);
  return manifest;
}

/** Reaches the same dates by hand, by catch-up and by a backfill, and gives the promises that were broken. */
export async function simulateOnce(seed: number): Promise<string[]> {
  const chance = seeded(`once ${seed}`);
  const referee = new Referee(appFrom(DAYS[0]), undefined);
  const cloud: Cloud = new Cloud({
    seed,
    chance,
    weather: randomWeather(chance),
    settings: {},
    behave: () => ({ takes: Duration.minutes(10) }),
    onLaunch: (execution) => referee.onLaunch(execution, cloud.alive),
    onWrite: (row) => referee.onWrite(row, cloud.fargate.alive, cloud.clock.now()),
  });
  referee.mayUpgrade.add('main');
  const ask = <T>(command: (runtime: Runtime) => Promise<T>): Promise<T> => cloud.request(command);
  const bindings = { values: {}, containers: { 'Data/Tools': bindingFor(cloud.fargate, 1) } };
  const deploy = (start: number) => ask((runtime) => runtime.register('stack', appFrom(start), bindings));

  async function operate(): Promise<void> {
    await deploy(DAYS[2]);
    // An asset starts a DAG only once it has heard of that DAG.
    await cloud.wait(30 * MINUTE);
    const byHand = { logicalDate: chance.pick(DAYS), idempotencyKey: 'by hand' };
    const { runId } = await ask((runtime) => runtime.trigger('main', byHand, TESTER));
    await ask((runtime) => runtime.resume('main', TESTER));
    await cloud.wait(chance.below(12 * MINUTE));
    const clear = { tasks: ['start'], idempotencyKey: 'clear' };
    await ask((runtime) => runtime.clear({ dagId: 'main', runId }, clear, TESTER));
    await deploy(DAYS[0]);
    await cloud.wait(chance.below(12 * MINUTE));
    const fill = { from: DAYS[1], to: DAYS[3], idempotencyKey: 'fill' };
    await ask((runtime) => runtime.backfill('main', fill, TESTER));
  }
  await cloud.play(operate, START + 5 * DAY);

  referee.atRest(cloud);
  const runsOf = (dagId: string): RunRecord[] =>
    cloud.table
      .all()
      .map(toItem)
      .flatMap((item) => (item.partition === `runs/${dagId}` ? (storedIn<'run'>(item).record ?? []) : []));
  const dates = runsOf('main').map(({ logicalDate }) => logicalDate);
  referee.check(isDeepStrictEqual(dates.sort(), DAYS), `The dates run were ${dates.map(iso)}`);

  const { updates, latest } = await cloud.observer().asset('eu', {});
  const consumed = runsOf('consumer').map(({ createdAt }) => createdAt);
  referee.check(consumed.length <= updates, `${updates} writes started ${consumed.length} runs`);
  for (const { at } of latest)
    referee.check(Date.parse(at) <= Math.max(...consumed), `No run followed the write at ${at}`);

  const children = runsOf('child').sort((a, b) => a.createdAt - b.createdAt);
  for (const [n, { triggeredBy, createdAt }] of children.entries()) {
    const parent = render(triggeredBy ?? '');
    const rival = children.slice(0, n).find((other) => render(other.triggeredBy ?? '') === parent);
    referee.check(!rival || (rival.endedAt ?? Infinity) <= createdAt, `${parent} had two children at once`);
  }
  return [...referee.broken, ...cloud.surprises];
}
