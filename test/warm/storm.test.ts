import { expect, test } from 'vitest';
import { storm } from './storm';

test('steps that go out together keep every promise under faults', async () => {
  for (let seed = 0; seed < 10; seed++) expect(await storm(seed), `seed ${seed}`).toEqual([]);
});
