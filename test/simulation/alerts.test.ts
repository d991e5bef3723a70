import { afterEach, expect, test, vi } from 'vitest';
import { destinationMachine } from '../../lib/engine/alerts/destination';
import { simulateAlerts } from './alerts-scenario';

afterEach(() => void vi.restoreAllMocks());

test('each failure is sent or counted once, in thirty seeds', async () => {
  for (let seed = 0; seed < 30; seed++) expect(await simulateAlerts(seed), `seed ${seed}`).toEqual([]);
});

type Inputs = Parameters<typeof destinationMachine.decide>;

test.each<[fault: string, alter: (...inputs: Inputs) => Inputs]>([
  ['counts a repeated event again', (id, record, ...rest) => [id, record && { ...record, seen: [] }, ...rest]],
  [
    'takes a refusal for a delivery',
    (id, record, message, context) => [
      id,
      record,
      message.type === 'answered' ? { ...message, delivery: { delivered: true } } : message,
      context,
    ],
  ],
])('the checks catch a destination that %s', async (_fault, alter) => {
  const { decide } = destinationMachine;
  vi.spyOn(destinationMachine, 'decide').mockImplementation((...inputs) => decide(...alter(...inputs)));
  let caught = false;
  for (let seed = 0; seed < 20 && !caught; seed++)
    caught = (await simulateAlerts(seed)).some((broken) => /the channel was told of|with the counts/.test(broken));
  expect(caught).toBe(true);
});
