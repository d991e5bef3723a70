import { isDeepStrictEqual } from 'node:util';
import { Duration } from 'aws-cdk-lib';
import * as z from 'zod';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { DAY, MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { bindingFor, Cloud } from '../simulation/cloud';
import { seeded } from '../simulation/random-dag';
import { Referee } from '../simulation/referees/referee';
import { randomWeather } from '../simulation/weather';
import { takes, warmDag } from './account';

const ITEMS = [...Array(20).keys()];

function manifestOf() {
  const { dag } = warmDag({ maxContainers: 2, idleTimeout: Duration.seconds(10) });
  const options = {
    output: z.number(),
    timeout: Duration.minutes(2),
    retries: 1,
    retryDelay: Duration.seconds(0),
    spot: true,
  };
  dag.map('each', ITEMS, (item) => ({ ...options, command: [item] }));
  return compileDags([dag]).manifest;
}

let manifest: ReturnType<typeof manifestOf> | undefined;

/**
 * The random DAGs' maps are too short for steps to go out together. This plays one of mostly very short items in the
 * same weather, with some that are slow, time out or are cleared, and gives the promises that were broken.
 */
export async function storm(seed: number): Promise<string[]> {
  manifest ??= manifestOf();
  const deployed = manifest;
  const chance = seeded(`storm ${seed}`);
  const referee = new Referee(deployed, undefined);
  const [slow, hung, other] = [chance.pick(ITEMS), chance.pick(ITEMS), chance.pick(ITEMS)];
  // It is cleared either as it runs, or as the item before it does, with which it has often been leased.
  const [cleared, clearedAt] = chance.oneIn(2) ? [slow, slow] : [other, other - 1];
  let pending = 0;
  const request = (command: (runtime: Runtime) => Promise<unknown>) => {
    pending++;
    void cloud.request(command).finally(() => pending--);
  };
  const cloud: Cloud = new Cloud({
    seed,
    chance,
    weather: randomWeather(chance),
    settings: {},
    shortestAgentSleepMs: SECOND / 2,
    behave({ attempt: { dagId, runId, tryNumber }, command }) {
      const item = Number(command[0]);
      if (item === clearedAt && tryNumber === 1)
        request((runtime) =>
          runtime.clear({ dagId, runId }, { tasks: [`each[${cleared}]`], idempotencyKey: 'clear' }, TESTER),
        );
      return { ...takes(item === hung && tryNumber === 1 ? 600 : item === slow ? 20 : 0.01), output: 2 * item };
    },
    onLaunch: (execution) => referee.onLaunch(execution, cloud.alive),
    onAgentGone: (idleMs) => referee.onAgentGone(idleMs),
    onWrite: (row) => referee.onWrite(row, cloud.fargate.alive, cloud.clock.now()),
  });
  const bindings = { values: {}, containers: { 'Data/Warm': bindingFor(cloud.fargate, 1) } };
  request((runtime) => runtime.register('stack', deployed, bindings));
  await cloud.runUntil(cloud.clock.now() + 20 * MINUTE, () => pending > 0);
  request((runtime) => runtime.trigger('warm', { idempotencyKey: 'once' }, TESTER));
  await cloud.runUntil(cloud.clock.now() + DAY, () => pending > 0);

  const gaveUp = referee.atRest(cloud).some(({ ending }) => /platform has now failed it/.test(String(ending?.message)));
  const observer = cloud.observer();
  const [run] = (await observer.runs({ dagId: 'warm' })).items;
  const output = run && (await observer.result(run)).tasks.each?.output;
  const isRight = isDeepStrictEqual(
    output,
    ITEMS.map((item) => 2 * item),
  );
  referee.check(
    run?.endedAt !== undefined && (isRight || gaveUp),
    `The run is ${run?.state}, with ${JSON.stringify(output)}`,
  );
  return [...referee.broken, ...cloud.surprises];
}
