import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import type { Client } from '../../lib/client';
import { airflowPython } from '../support/airflow';
import { observing, PATIENCE } from './rehearsal/observing';
import { Rehearsal } from './rehearsal/rehearsal';

let aws: Rehearsal;
let api: Client;
const { clientOf, ended, logOf, takeComplaints } = observing(
  () => aws,
  () => api,
);

beforeAll(async () => {
  const PATH = `${dirname(await airflowPython())}:${process.env.PATH}`;
  aws = await Rehearsal.open();
  const environment = { PATH, AIRFLOW_HOME: join(aws.scratch, 'airflow'), DO_NOT_TRACK: '1' };
  aws.images.named.set('airflow', { directory: aws.scratch, environment });
  await aws.deploy(join(__dirname, 'apps/airflow.ts'));
  api = await clientOf('default');
  await api.setVariable('factor', { value: 10 });
}, 900_000);

afterAll(() => aws?.close());

test.each([
  ['cold', 4],
  ['warm', 1],
])('an Airflow DAG passes its XComs on, %s, in %i containers', async (kind, containers) => {
  const before = aws.ecs.tasks.size;
  const dagId = `orders_${kind}`;
  const run = { dagId, runId: (await api.trigger(dagId, { logicalDate: '2026-03-05' })).runId };
  const { state, tasks } = await ended(run);

  expect(Object.values(tasks).flatMap(({ error }) => error ?? [])).toEqual([]);
  expect([state, tasks.report?.output]).toEqual([
    'success',
    { value: [30, '9007199254740993', '2026-03-01T00:00:00+00:00', 1_000_000] },
  ]);
  expect(aws.ecs.tasks.size - before).toBe(containers);
  await expect.poll(() => logOf(run, 'report'), PATIENCE).toContain('Reporting 2026-03-05');
});

test('every call was allowed', async () => {
  expect(await aws.policies.denied(await aws.needs())).toEqual([]);
  expect(aws.troubles).toEqual([]);
  expect(takeComplaints()).toEqual([]);
});
