import { keyOf } from '../lib/runtime/store/keys';
import { STORE_FORMAT } from '../lib/runtime/store/migrations';
import { DAY, HOUR, iso } from '../lib/spec/time';
import { compileDags } from '../lib/testing/compile';
import { World } from '../lib/testing/world';
import { workshop } from '../test/support/dags';

const ACTOR = { name: 'bench', groups: [] };
const [FIRST, LAST_MONTH, END] = [Date.UTC(2020, 0, 1, 5), Date.UTC(2029, 11, 1, 5), Date.UTC(2030, 0, 1, 5)];

/** Ten years of hourly partitions. The real runtime plays the month that the calendar opens on, and the rest are stored directly. */
export async function loadPartitions() {
  const world = new World(END + HOUR / 2, { schedules: false }, ({ runId }) => ({
    exitCode: Number(runId.includes('7T03')),
  }));
  const hourly = workshop().dag('hourly', {
    schedule: '@hourly',
    scheduleMode: 'interval',
    timezone: 'America/New_York',
  });
  hourly.task('collect', { command: ['collect'], writes: ['clicks'] });
  const { manifest, bindings } = compileDags([hourly]);
  await world.runtime.register('Bench', manifest, bindings);

  for (let start = FIRST; start < LAST_MONTH; start += HOUR) {
    const address = { kind: 'partition', id: { asset: 'clicks', start, end: start + HOUR } } as const;
    const record = { id: address.id, writes: 1, update: { id: String(start), at: start, by: 'bench', ancestry: [] } };
    await world.store.put({
      ...keyOf(address),
      revision: 1,
      body: { format: STORE_FORMAT, address, record, outbox: [] },
    });
  }
  await world.runtime.backfill('hourly', { from: iso(LAST_MONTH), to: iso(END - 1), concurrency: 16 }, ACTOR);
  await world.runUntil(END + DAY);
  const { cells } = await world.runtime.partitions('clicks');
  if (cells.filter(({ run }) => run).length !== 31 * 24)
    throw new Error('The month is not full, so its page would be too easy.');
  return world.runtime;
}
