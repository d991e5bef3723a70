// Usage: node scripts/bundled.mjs test/simulation/chain-time.ts. Times a chain of steps on the model of Fargate.
import { Duration } from 'aws-cdk-lib';
import type { Task } from 'leeward';
import { HOUR, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { workshop } from '../support/dags';
import { calmAccount } from './account';

const STEPS = 50;
const VCPU_QUOTA = 1000;

async function main(): Promise<void> {
  const dag = workshop().dag('chain');
  let after: Task | undefined;
  for (let step = 0; step < STEPS; step++) after = dag.task(`step${step}`, { after });

  const { cloud, ask } = await calmAccount([dag], VCPU_QUOTA, () => ({ takes: Duration.seconds(1) }));
  const run = await ask((runtime) => runtime.trigger('chain', {}, TESTER), 2 * HOUR);
  const { state, createdAt, endedAt } = await cloud.observer().run(run);
  if (state !== 'success' || !endedAt) throw new Error(`The run is ${state} after two simulated hours.`);
  const seconds = (Date.parse(endedAt) - Date.parse(createdAt)) / SECOND;
  console.log(`A chain of ${STEPS} one-second steps takes ${Math.round(seconds)} s on the model of Fargate.`);
}

void main();
