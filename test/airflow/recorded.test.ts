import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { LocalAirflow } from './support/local';
import { DATA, readRecording } from './support/recording';

describe.each([
  ['dags', 'expected.json'],
  ['features', 'features.json'],
])('the DAGs of test/data/airflow/%s', (folder, file) => {
  const { cases, environment, logicalDate, recordedWith } = readRecording(file);
  let leeward: LocalAirflow;
  beforeAll(async () => {
    leeward = await LocalAirflow.open(join(DATA, folder), { environment });
  });
  afterAll(() => leeward?.close());

  test('have all been recorded', async () => {
    const { items } = await leeward.runtime.dags({ limit: 100 });
    expect(items.map(({ id }) => id).sort()).toEqual(cases.map(({ id }) => id).sort());
  });

  test.each(cases)(`$id does what it did under ${recordedWith}`, async ({ id, expect: recorded }) => {
    expect(await leeward.outcomeOf(id, { logicalDate })).toEqual(recorded);
  });
});
