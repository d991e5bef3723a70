import { createHash } from 'node:crypto';
import { App, Fn, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, Dag, Orchestrator } from 'leeward';
import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { REGISTRAR_TIMEOUT } from '../../cdk/installation/functions/registrar';
import type { Item } from '../../lib/runtime/ports';
import { createRuntime } from '../../lib/runtime/runtime';
import { packBody } from '../../lib/runtime/store/body';
import { LIMITS } from '../../lib/spec/limits';
import { compileDags } from '../../lib/testing/compile';
import { workshop } from '../support/dags';
import { memoryPorts } from './support/memory-ports';
import { build } from './support/tools';

interface Resource {
  readonly Type: string;
  readonly Properties?: Record<string, unknown>;
}

const image = ContainerImage.fromRegistry('tools');
/** Stands for CloudFormation, and gives every value that it fills in the length of a long ARN. */
const resolved = (value: unknown) =>
  JSON.stringify(value, (_key, inner) =>
    /^(Ref|Fn::(GetAtt|ImportValue))$/.test(Object.keys(Object(inner))[0] ?? '') ? 'x'.repeat(200) : inner,
  );

function synthesise(stacks: number, dagsEach: number, argumentsOf: (id: string) => string[] = () => []) {
  const app = new App({ analyticsReporting: false, treeMetadata: false, stackTraces: false });
  const orchestrator = new Orchestrator(new Stack(app, 'Platform'), 'Leeward');
  for (let s = 0; s < stacks; s++) {
    const stack = new Stack(app, `Team${s}`);
    const container = new Container(stack, 'Tools', { orchestrator, image });
    for (let d = 0; d < dagsEach; d++) {
      const id = `customer_${s}_${d}`;
      new Dag(stack, id, { orchestrator, schedule: '0 6 * * *' }).task('load', {
        container,
        command: ['load', ...argumentsOf(id)],
      });
    }
  }
  return app.synth().stacks.map(({ template }) => template);
}

beforeAll(() => build('lambdas'));
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test.each([
  ['5,000 DAGs in one stack', () => synthesise(1, 5_000)],
  ['5,000 DAGs in fifty stacks', () => synthesise(50, 100)],
  [
    '2,000 DAGs with two deploy-time values each',
    () => synthesise(1, 2_000, (id) => [Fn.importValue(`${id}-bucket`), Fn.importValue(`${id}-queue`)]),
  ],
])("%s fit CloudFormation's and IAM's limits", (_name, templatesOf) => {
  vi.stubEnv('CDK_VALIDATION', 'false');
  const [platform, ...teams] = templatesOf();
  expect(platform).toEqual(synthesise(0, 0)[0]);
  for (const template of [platform, ...teams]) {
    const resources = Object.values<Resource>(template.Resources);
    // The CDK uploads it indented by one space.
    expect(JSON.stringify(template, undefined, 1).length).toBeLessThan(1_000_000);
    expect(resources.length).toBeLessThanOrEqual(500);
    for (const section of [template.Parameters, template.Outputs])
      expect(Object.keys(section ?? {}).length).toBeLessThanOrEqual(200);
    for (const { Type, Properties } of resources) {
      // An update carries the old properties and the new.
      if (Type.startsWith('Custom::')) expect(2 * resolved(Properties).length).toBeLessThan(100_000);
      if (Type === 'AWS::IAM::Policy') expect(resolved(Properties?.PolicyDocument).length).toBeLessThan(10_240);
    }
  }
});

test('with every call taking 150 ms, the registrar replaces 5,000 DAGs in time, and no item is too large', async () => {
  const sample = workshop().dag('sample', { schedule: '0 6 * * *' });
  sample.task('load', { command: ['load'] });
  const { manifest, bindings } = compileDags([sample]);
  // The longest ids, and ones that do not compress.
  const idOf = (seed: string) =>
    createHash('shake256', { outputLength: LIMITS.idLength })
      .update(seed)
      .digest('base64url')
      .slice(0, LIMITS.idLength);
  const named = (seed: string) => ({
    ...manifest,
    dags: manifest.dags.flatMap((dag) => Array.from({ length: 5_000 }, (_, n) => ({ ...dag, id: idOf(seed + n) }))),
  });

  vi.useFakeTimers({ toFake: ['setTimeout', 'Date'] });
  const { ports } = memoryPorts();
  let largest = 0;
  const slow = <Port extends object>(port: Port): Port =>
    new Proxy(port, {
      get:
        (target, name) =>
        async (...args: unknown[]) => {
          if (name === 'overwrite' || (name === 'put' && args.length === 1)) {
            largest = Math.max(largest, packBody((args[0] as Item).body).length);
          }
          // The DynamoDB adapter reads 800 keys in each round.
          const rounds = name === 'getMany' ? Math.ceil((args[0] as unknown[]).length / 800) : 1;
          await new Promise((resolve) => setTimeout(resolve, 150 * rounds));
          return Reflect.apply(Reflect.get(target, name) as () => unknown, target, args);
        },
    });
  const slowPorts = { ...ports, store: slow(ports.store), blobs: slow(ports.blobs), queue: slow(ports.queue) };

  for (const seed of ['first', 'second']) {
    const runtime = createRuntime(slowPorts, { role: 'client', schedules: true });
    const began = Date.now();
    let done = false;
    const work = runtime
      .register('Team', named(seed), bindings)
      .then(() => runtime.settle())
      .finally(() => {
        done = true;
      });
    while (!done) {
      vi.advanceTimersByTime(150);
      await new Promise(setImmediate);
    }
    await work;
    expect(Date.now() - began).toBeLessThan(REGISTRAR_TIMEOUT.toMilliseconds() / 2);
  }
  expect(largest).toBeLessThan(4_096);
  const reader = createRuntime(ports, { role: 'client', schedules: true });
  expect(await reader.dag(idOf('first4999'))).toMatchObject({ retired: true });
  expect(await reader.dag(idOf('second4999'))).toMatchObject({ retired: false });
});
