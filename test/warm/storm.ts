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

function manifestOf(isRepeatable: boolean) {
  const { dag } = warmDag({ maxContainers: 2, idleTimeout: Duration.seconds(10) });
  const again = isRepeatable && { retries: 1, retryDelay: Duration.seconds(0), spot: true };
  dag.map('each', ITEMS, (item) => ({ ...again, output: z.number(), timeout: Duration.minutes(2), command: [item] }));
  return compileDags([dag]).manifest;
}

let manifests: ReturnType<typeof manifestOf>[] | undefined;

/**
 * The random DAGs' maps are too short for steps to go out together. This plays one of mostly very short items in the
 * same weather, with some that are slow, time out or are cleared, and gives the promises that were broken.
 */
export async function storm(seed: number): Promise<string[]> {
  manifests ??= [manifestOf(true), manifestOf(false)];
  const chance = seeded(`storm ${seed}`);
  const manifest = chance.pick(manifests);
  const isRepeatable = manifest === manifests[0];
  // The usual limit is scaled down to the map, as a default or as one that its author set.
  const limit = {
    maxActiveTasksPerRun: chance.pick([3, 6, 64]),
    limitsOnlyContainers: chance.pick([true, true, undefined] as const),
  };
  const deployed = { ...manifest, dags: manifest.dags.map((dag) => ({ ...dag, ...limit })) };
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

  const attempts = referee.atRest(cloud);
  const latest = new Map(attempts.map((attempt) => [attempt.id.instance, attempt.ending]));
  const failures = [...latest.values()].filter((ending) => ending?.outcome === 'failed');
  const excuse = isRepeatable
    ? /platform has now failed it/
    : /platform has now failed it|has no retries|timeout|stopped from outside/;
  const gaveUp = failures.length > 0 && failures.every((ending) => excuse.test(String(ending?.message)));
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
