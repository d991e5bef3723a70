import { expect, test } from 'vitest';
import { isDataSeed } from '../simulation/data-scenario';
import { simulate } from '../simulation/scenario';

test('a writer that becomes stale while its partition is being stored makes the followers stale', async () => {
  const seed = 20_887;
  expect(isDataSeed(seed)).toBe(true);
  expect(await simulate(seed)).toEqual([]);
});
