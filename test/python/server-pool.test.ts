import { expect, onTestFinished, test, vi } from 'vitest';
import type { ForkServer } from '../../lib/agent/python/fork-server';
import { ServerPool } from '../../lib/agent/python/server-pool';
import { MINUTE } from '../../lib/spec/time';

test("a wide map's servers outlast the gaps between its items, and idle ones go in the end", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const pool = new ServerPool(1);
  const count = { made: 0, closed: 0 };
  const make = () => {
    count.made++;
    return { isCurrent: true, isReady: true, close: async () => void count.closed++ } as ForkServer;
  };
  const use = (keys: string) => Promise.all([...keys].map((key) => pool.use(key, make, async () => {})));

  await use('aaaaaaaa');
  await vi.advanceTimersByTimeAsync(1000);
  await use('aaaaaaaa');
  expect(count).toEqual({ made: 8, closed: 0 });
  await vi.advanceTimersByTimeAsync(MINUTE);
  expect(count).toEqual({ made: 8, closed: 4 });
  await use('bc');
  expect(count).toEqual({ made: 10, closed: 6 });
  await vi.advanceTimersByTimeAsync(10 * MINUTE);
  expect(count).toEqual({ made: 10, closed: 10 });
});
