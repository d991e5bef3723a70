import { Duration } from 'aws-cdk-lib';
import { Pool } from 'leeward';
import type { Stub } from 'leeward/testing';
import { DAY } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { workshop } from '../support/dags';
import { bindingFor, Cloud } from './cloud';
import { seeded } from './random-dag';
import { Referee } from './referees/referee';
import { randomWeather } from './weather';

const CHECKS: readonly Stub[] = [{ exitCode: 75 }, { exitCode: 75 }, { exitCode: 1 }, {}, { takes: Duration.days(2) }];

/** Plays one seed of sensors that wait, crash, hang and crowd one pool, and gives the promises that were broken. */
export async function simulateSensors(seed: number): Promise<string[]> {
  const chance = seeded(`sensors ${seed}`);
  const shop = workshop();
  const pool = new Pool(shop.stack, 'shared', { orchestrator: shop.orchestrator, slots: 1 });
  const dag = shop.dag('main');
  for (const id of ['a', 'b', 'c']) {
    dag.task(id, {
      pool: chance.oneIn(2) ? pool : undefined,
      retries: chance.below(3),
      retryDelay: Duration.minutes(chance.pick([1, 15])),
      sensor: { giveUpAfter: Duration.minutes(chance.pick([2, 10, 20])), onGiveUp: chance.pick(['fail', 'skip']) },
    });
  }
  const { manifest } = compileDags([dag]);
  const referee = new Referee(manifest, undefined);
  const cloud: Cloud = new Cloud({
    seed,
    chance,
    weather: randomWeather(chance),
    settings: {},
    behave: ({ attempt }) => seeded(`${seed} ${attempt.instance} ${attempt.tryNumber}`).pick(CHECKS),
    onLaunch: (execution) => referee.onLaunch(execution, cloud.alive),
    onWrite: (row) => referee.onWrite(row, cloud.fargate.alive, cloud.clock.now()),
  });
  const bindings = { values: {}, containers: { 'Data/Tools': bindingFor(cloud.fargate, 1) } };
  let asking = true;
  const ask = async () => {
    await cloud.request((runtime) => runtime.register('stack', manifest, bindings));
    await cloud.request((runtime) => runtime.trigger('main', { idempotencyKey: 'once' }, TESTER));
    asking = false;
  };
  cloud.clock.after(0, () => void ask());
  await cloud.runUntil(cloud.clock.now() + 5 * DAY, () => asking);
  referee.check(referee.atRest(cloud).length >= 3, 'A sensor never began');
  return [...referee.broken, ...cloud.surprises];
}
