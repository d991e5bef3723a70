import { afterEach, expect, test, vi } from 'vitest';
import { EcsRunner } from '../../lib/aws/runners/fargate/ecs-runner';
import { DynamoStore } from '../../lib/aws/store/dynamo-store';
import type { Context } from '../../lib/engine/decision';
import type { LaunchResult } from '../../lib/engine/launch';
import type { RunRecord } from '../../lib/engine/run/record';
import { MACHINES } from '../../lib/runtime/store/stored';
import { hashOf } from '../../lib/spec/hash';
import { simulate } from './scenario';
import './uncompressed';

afterEach(() => void vi.restoreAllMocks());

test.each(Array.from({ length: 10 }, (_, block) => block * 50))(
  'fifty seeds from %i keep every promise',
  async (first) => {
    for (let seed = first; seed < first + 50; seed++) expect(await simulate(seed), `seed ${seed}`).toEqual([]);
  },
);

test('a seed replays exactly', async () => {
  const writes = async () => {
    const put = vi.spyOn(DynamoStore.prototype, 'put');
    await simulate(7);
    const trace = JSON.stringify(put.mock.calls);
    put.mockRestore();
    return trace;
  };
  const first = await writes();
  expect(first.length).toBeGreaterThan(10_000);
  expect(hashOf(await writes())).toBe(hashOf(first));
});

type Decide = (...args: [unknown, never, { type: string }, never]) => { record: never; effects?: never[] };

const expired = (message: object) => ({ ...(message as { lease: object }).lease, until: 0 });

/** Replaces one kind of record's decisions with a faulty version. */
function sabotage(kind: keyof typeof MACHINES, faulty: (real: Decide) => Decide): void {
  const real = MACHINES[kind].decide as Decide;
  vi.spyOn(MACHINES[kind], 'decide').mockImplementation(faulty(real) as never);
}

test.each<[fault: string, symptom: RegExp, plant: () => void, withinSeeds?: number]>([
  [
    'a new token for each replay',
    /Two containers/,
    () => {
      const { launch } = EcsRunner.prototype;
      let calls = 0;
      vi.spyOn(EcsRunner.prototype, 'launch').mockImplementation(function (this: EcsRunner, request) {
        return launch.call(this, { ...request, token: hashOf(String(calls++)) });
      });
    },
  ],
  [
    'a lease for everyone who asks',
    /Two functions/,
    () =>
      sabotage('attempt', (real) => (id, record, message, context) => {
        const { execution } = (record ?? {}) as { execution?: object };
        const unleased = execution ? { ...(record as object), execution: { ...execution, lease: undefined } } : record;
        return real(id, (message.type === 'lease' ? unleased : record) as never, message, context);
      }),
  ],
  [
    'a lease that is given up while its function may be running',
    /before its last container stopped|went over/,
    () =>
      sabotage(
        'attempt',
        (real) => (id, record, message, context) =>
          real(id, record, { ...message, ...(message.type === 'lease' && { lease: expired(message) }) }, context),
      ),
  ],
  [
    'writes with no condition',
    /went over|leaked|never ended|gave/,
    () => {
      vi.spyOn(DynamoStore.prototype, 'put').mockImplementation(async function (this: DynamoStore, item) {
        await this.overwrite(item);
        return true;
      });
    },
  ],
  [
    'a sweep that finds nothing',
    /never ended|still owes/,
    () => void vi.spyOn(DynamoStore.prototype, 'due').mockImplementation(async function* () {}),
  ],
  [
    'a pool that forgets its holders',
    /went over/,
    () =>
      sabotage(
        'pool',
        (real) => (id, record, message, context) =>
          real(id, (record && { ...(record as object), holders: [] }) as never, message, context),
      ),
  ],
  [
    'a grant that an ended attempt keeps',
    /leaked a slot/,
    () =>
      sabotage(
        'attempt',
        (real) => (id, record, message, context) =>
          message.type === 'granted' && (record as { ending?: object } | undefined)?.ending
            ? { record }
            : real(id, record, message, context),
      ),
  ],
  [
    'a stop that does not wait for the container',
    /before its last container stopped|went over|was leaked/,
    () =>
      sabotage(
        'attempt',
        (real) => (id, record, message, context) =>
          real(
            id,
            (message.type === 'stop' && record && !(record as { ending?: object }).ending
              ? { ...(record as object), phase: 'created', launch: undefined, execution: undefined }
              : record) as never,
            message,
            context,
          ),
      ),
    // Few, so that stopping a running container stays common.
    20,
  ],
  [
    'a hold that is heeded only as an attempt is created',
    /started during a hold/,
    () =>
      sabotage('attempt', (real) => (id, record, message, context) => {
        const { fact } = context as Context;
        const blind = (name: never, about: never) => (name === 'dag' ? undefined : fact(name, about));
        const waited = ['stop', 'granted', 'turn'].includes(message.type);
        return real(id, record, message, (waited ? { ...(context as Context), fact: blind } : context) as never);
      }),
    60,
  ],
  [
    'a run that keeps its place under the overall limit while it waits',
    /kept its place/,
    () =>
      sabotage('run', (real) => (id, before, message, context) => {
        const { record, effects } = real(id, before, message, context);
        const { claims } = (before ?? {}) as Partial<RunRecord>;
        const waits = message.type === 'ended' && (record as RunRecord | undefined)?.state === 'running';
        return { record: (waits ? { ...(record as object), claims } : record) as never, effects };
      }),
    60,
  ],
  [
    'a denied replay that is taken to mean that nothing started',
    /before its last container stopped|was leaked|gave/,
    () =>
      sabotage('attempt', (real) => (id, record, message, context) => {
        const sure = record && { ...(record as object), doubtSince: undefined };
        const isDenied = (message as { result?: LaunchResult }).result?.outcome === 'rejected';
        return real(id, (isDenied ? sure : record) as never, message, context);
      }),
  ],
  [
    'a second cancel that stops teardowns',
    /no tearing down/,
    () =>
      sabotage('run', (real) => (id, record, message, context) => {
        const isSecond = message.type === 'repair' && (record as RunRecord | undefined)?.stopping;
        return real(
          id,
          record,
          { ...message, ...(isSecond && { repair: { action: 'cancel', force: true } }) },
          context,
        );
      }),
  ],
  [
    'a schedule that forgets a slot',
    /The slots run were/,
    () =>
      sabotage('dag', (real) => (id, record, message, context) => {
        const decision = real(id, record, message, context);
        return message.type === 'wake' ? { record: decision.record } : decision;
      }),
  ],
])('the checks catch %s', async (_fault, symptom, plant, withinSeeds = 400) => {
  plant();
  let caught = false;
  for (let seed = 0; seed < withinSeeds && !caught; seed++)
    caught = (await simulate(seed).catch(() => [])).some((broken) => symptom.test(broken));
  expect(caught).toBe(true);
});
