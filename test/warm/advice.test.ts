import { expect, test } from 'vitest';
import { chain, takes, warmAccount, warmDag } from './account';

async function chainOf(steps: number, seconds: number, warm: boolean) {
  const { dag } = warmDag(warm);
  chain(dag, steps);
  const { trigger, observer, secondsOf } = await warmAccount([dag], () => takes(seconds));
  const run = await trigger();
  return { advice: (await observer.why(run.dagId, run.runId)).advice, seconds: await secondsOf(run) };
}

test('a run that mostly waited for containers says what warm would save, and warm does save it', async () => {
  const [cold, warm] = [await chainOf(4, 7, false), await chainOf(4, 7, true)];
  expect(cold.advice).toMatch(/^It spent (79|8[01])% of 1[45]\d seconds only waiting for 4 containers to start\./);
  const promised = Number(/warm: true on their Container would save up to (\d+) seconds/.exec(cold.advice ?? '')?.[1]);
  expect(Math.abs(cold.seconds - warm.seconds - promised)).toBeLessThan(5);
  expect(warm.advice).toBeUndefined();
});

test.each([
  ['mostly worked', 3, 60],
  ['had one container to wait for', 1, 1],
])('a run that %s gets no advice', async (_name, steps, seconds) => {
  expect((await chainOf(steps, seconds, false)).advice).toBeUndefined();
});
