// Saves attempts that are caught part of the way through a launch or an ending, for every later release to finish:
// npx tsx test/upgrade/record-launches.ts
import '../support/offline';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { Duration } from 'aws-cdk-lib';
import { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { TaskFunction } from 'leeward';
import * as z from 'zod';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { version } from '../../package.json';
import { bindingFor, Cloud } from '../simulation/cloud';
import { functionBindingFor } from '../simulation/lambda';
import { seeded } from '../simulation/random-dag';
import { CALM } from '../simulation/weather';
import { workshop } from '../support/dags';
import { clientOf, everythingIn } from './installation';
import { saveAccount } from './saved-account';

function defineDags() {
  const { dag, stack, orchestrator } = workshop();
  const step = new TaskFunction(stack, 'Step', { orchestrator, lambda: Lambda.fromFunctionName(stack, 'Own', 'step') });
  const containers = ['in_flight', 'in_doubt', 'stopping', 'no_capacity', 'at_quota', 'behind'].map((id) => dag(id));
  for (const each of containers) each.task('work', { command: ['true'] });
  const reading = dag('reading');
  reading.task('work', { command: ['true'], output: z.number() });
  const functions = ['leased', 'leased_lost', 'unleased'].map((id) => dag(id));
  for (const each of functions) each.invoke('work', { function: step, input: [1], retries: 1 });
  const answered = dag('answered');
  answered.callback('work', { after: answered.wait('first', { for: Duration.minutes(30) }) });
  return compileDags([...containers, reading, answered, ...functions]).manifest;
}

/** Makes each service fail in the way that leaves an attempt where the name of its DAG says. */
function interfere(cloud: Cloud): void {
  const serve = cloud.serve.bind(cloud);
  const send = cloud.queue.send.bind(cloud.queue);
  const never = new Promise(() => {});
  cloud.queue.send = (body, delayMs) => /ECS Task State Change.*"in_(flight|doubt)"/.test(body) || send(body, delayMs);
  cloud.serve = (operation, input) => {
    const text = JSON.stringify(input);
    if (operation === 'StopTask' || operation === 'GetLogEvents') throw new Error('Injected: no answer');
    if (operation === 'Invoke' && text.includes('unleased')) return { StatusCode: 202 };
    if (operation === 'Invoke' && text.includes('RequestResponse')) return never;
    if (operation !== 'RunTask') return serve(operation, input);
    if (text.includes('in_doubt')) cloud.fargate.ecs.faults.push('lose reply');
    if (text.includes('no_capacity'))
      cloud.fargate.ecs.faults.push({ failure: 'Capacity is unavailable at this time.' });
    const reply = serve(operation, input);
    return text.includes('in_flight') ? never : reply;
  };
}

async function record(folder: string): Promise<void> {
  const cloud = new Cloud({
    seed: 1,
    chance: seeded(1),
    // Room for the three containers that keep running.
    weather: { ...CALM, vcpuQuota: 0.75 },
    settings: {},
    behave: ({ attempt }) => (attempt.dagId === 'reading' ? { output: 7 } : { takes: Duration.days(1) }),
    onLaunch: () => {},
  });
  interfere(cloud);
  async function ask<T>(command: (runtime: Runtime) => Promise<T>, forMs: number): Promise<T> {
    return (await Promise.all([cloud.request(command), cloud.runUntil(cloud.clock.now() + forMs, () => true)]))[0];
  }
  const trigger = (dagId: string, forMs = 2 * SECOND) => ask((runtime) => runtime.trigger(dagId, {}, TESTER), forMs);
  const containers = { 'Data/Tools': bindingFor(cloud.fargate, 1), 'Data/Step': functionBindingFor(1) };
  await ask((runtime) => runtime.register('Data', defineDags(), { values: {}, containers }), 5 * MINUTE);

  const answered = await trigger('answered');
  await ask((runtime) => runtime.answer(answered, 'work', {}, TESTER), SECOND);
  await trigger('reading', 3 * MINUTE);
  await trigger('no_capacity', 4 * MINUTE);
  await trigger('in_doubt');
  const stopping = await trigger('stopping', MINUTE);
  await ask((runtime) => runtime.cancel(stopping, TESTER), 2 * SECOND);
  for (const dagId of ['in_flight', 'at_quota', 'behind', 'leased', 'leased_lost', 'unleased']) await trigger(dagId);

  mkdirSync(folder, { recursive: true });
  saveAccount(cloud, folder);
  writeFileSync(
    join(folder, 'shown.json.gz'),
    gzipSync(JSON.stringify(await everythingIn(clientOf(cloud.observer())))),
  );
}

record(join(__dirname, '../data/releases', version, 'launches')).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
