import { Duration } from 'aws-cdk-lib';
import { emrStep } from 'leeward';
import { expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { Cloud, START } from '../simulation/cloud';
import { jobBindingFor } from '../simulation/jobs';
import { seeded } from '../simulation/random-dag';
import { CALM } from '../simulation/weather';
import { workshop } from '../support/dags';

/** Starts EMR steps in two DAGs at once, on the production adapters and models of AWS. */
async function steps(each: number, takes: Duration, quota = Infinity) {
  const shop = workshop();
  const dags = ['north', 'south'].map((id) => shop.dag(id));
  const items = Array.from({ length: each }, (_, n) => n);
  for (const dag of dags) dag.mapJob('step', items, (n) => emrStep('j-1', { arguments: [n] }));
  const { manifest, bindings } = compileDags(dags);
  const containers = Object.fromEntries(Object.keys(bindings.containers).map((path) => [path, jobBindingFor(1)]));
  const settings = { seed: 1, chance: seeded(1), weather: CALM, settings: {} };
  const cloud = new Cloud({ ...settings, behave: () => ({ takes }), onLaunch() {} });
  cloud.lambda.jobService.quota = quota;
  const starting = cloud.request(async (runtime) => {
    await runtime.register('stack', manifest, { values: {}, containers });
    return Promise.all(dags.map(({ id }) => runtime.trigger(id, {}, TESTER)));
  });
  await cloud.runUntil(START + MINUTE);
  const runs = await starting;
  async function finish() {
    await cloud.runUntil(START + 5 * HOUR);
    const results = await Promise.all(runs.map((run) => cloud.observer().result(run)));
    expect(results.map(({ state }) => state)).toEqual(['success', 'success']);
    expect(cloud.surprises).toEqual([]);
    return results;
  }
  return { cloud, runs, finish, service: cloud.lambda.jobService };
}

test("forty steps in two DAGs stay within EMR's rate of a call in two seconds, with a burst of ten", async () => {
  const { finish, service } = await steps(20, Duration.minutes(3));
  await finish();
  expect(service.jobs).toHaveLength(40);
  let [tokens, last] = [10, START];
  for (const at of service.requests) {
    [tokens, last] = [Math.min(10, tokens + (at - last) / (2 * SECOND)) - 1, at];
    expect(tokens).toBeGreaterThanOrEqual(0);
  }
});

test('checks back off to one a minute', async () => {
  const { finish, service } = await steps(1, Duration.minutes(30));
  await finish();
  const late = service.requests.filter((at) => at > START + 10 * MINUTE && at <= START + 30 * MINUTE);
  expect(late.length / 2).toBeGreaterThanOrEqual(18);
  expect(late.length / 2).toBeLessThanOrEqual(27);
  expect(service.requests.filter((at) => at <= START + MINUTE).length / 2).toBeGreaterThan(5);
});

test('at a full quota a job waits, says why, and spends no try', async () => {
  const { cloud, runs, finish, service } = await steps(2, Duration.minutes(5), 1);
  const whys = runs.flatMap(({ dagId, runId }) => [0, 1].map((n) => cloud.observer().why(dagId, runId, `step[${n}]`)));
  const waiting = (await Promise.all(whys)).filter(({ blocker }) => blocker === 'quota');
  expect(waiting.map(({ message }) => message)).toEqual(Array(3).fill(expect.stringContaining('(Too many jobs)')));
  for (const { tasks } of await finish()) expect([tasks['step[0]']?.tries, tasks['step[1]']?.tries]).toEqual([1, 1]);
  expect(service.jobs).toHaveLength(4);
});
