import { isRough, lateFrom, TICK_GAP } from '../../engine/wake-time';
import type { Instant } from '../../spec/dag';
import { earliest, MINUTE, SECOND } from '../../spec/time';
import type { Key, Ports, Store } from '../ports';
import type { Scheduler } from '../runtime-types';
import { rowItem, valueIn } from '../store/stored';
import type { Dispatcher } from './dispatcher';

/** A sweep wakes this many itself, and shares the rest among other invocations through the queue. */
const OWN_SHARE = 100;
/** A record this late suggests that the queue is losing messages, so the sweep does not rely on it. */
const QUEUE_PATIENCE = 2 * MINUTE;
const SWEEP_BUDGET = 0.5 * MINUTE;
const MAX_IN_PROGRESS = 200;
/** A minute's safety nets fall due together, and most ask ECS something. So they go out ten at a time. */
const SPREAD_STEP = SECOND;
const SPREAD = 45 * SECOND;

const HEARTBEAT = { partition: 'health', sort: 'tick' };
/** A laptop ticks every few seconds, and need not write each time. */
const HEARTBEAT_INTERVAL = 30 * SECOND;

/** When any scheduler last stored a heartbeat. */
export async function lastTick(store: Store): Promise<Instant | undefined> {
  const heartbeat = await store.get(HEARTBEAT);
  return heartbeat && valueIn<Instant>(heartbeat);
}

export function createScheduler({ store, queue, clock, log }: Ports, dispatcher: Dispatcher): Scheduler {
  let heartbeatAt = -Infinity;

  async function tick(): Promise<number> {
    const began = clock.now();
    const lateSince = await sweep(queue.isShared ? await lastTick(store).catch(() => undefined) : undefined);
    if (began - heartbeatAt >= HEARTBEAT_INTERVAL) {
      try {
        await store.overwrite(rowItem(HEARTBEAT, began));
        heartbeatAt = began;
      } catch (error) {
        log('warn', 'A tick could not be noted', { error: String(error) });
      }
    }
    return Math.max(0, began - (lateSince ?? began));
  }

  async function wake(key: Key): Promise<void> {
    const item = await store.get(key);
    if (item) await dispatcher.wake(item);
  }

  async function sweep(previous = -Infinity): Promise<Instant | undefined> {
    const began = clock.now();
    const timers: { key: Key; wakeAt: number }[] = [];
    const wakes: Promise<void>[] = [];
    let first: Instant | undefined;
    let spread = 0;
    for await (const { wakeAt, partition, sort } of store.due(began + TICK_GAP)) {
      first = earliest(first, lateFrom(wakeAt));
      const key = { partition, sort };
      const now = clock.now();
      // The previous sweep has set timers as far as it looked. If one is lost, a later sweep finds its record due.
      if (wakeAt > now && (isRough(wakeAt) || wakeAt <= previous + TICK_GAP)) continue;
      const isOwn =
        wakeAt <= now &&
        now - began < SWEEP_BUDGET &&
        (wakes.length < OWN_SHARE || now - lateFrom(wakeAt) > QUEUE_PATIENCE);
      if (!isOwn) {
        timers.push({
          key,
          wakeAt: isRough(wakeAt) ? now + ((Math.floor(spread++ / 10) * SPREAD_STEP) % SPREAD) : wakeAt,
        });
        continue;
      }
      // One bad record must not stop the others from waking.
      wakes.push(
        wake(key).catch((error: unknown) =>
          log('error', 'A record could not be woken', { ...key, error: String(error) }),
        ),
      );
      if (wakes.length % 25 === 0) await Promise.all(wakes.slice(-25)).then(() => dispatcher.hasRoom(MAX_IN_PROGRESS));
    }
    const now = clock.now();
    const queued =
      timers.length > 0 && queue.wake(timers.map(({ key, wakeAt }) => ({ key, delayMs: Math.max(0, wakeAt - now) })));
    await Promise.all([queued, ...wakes]);
    return first;
  }

  return {
    tick,
    wake,
    sweep,
    report: async (attempt, report) =>
      void (await dispatcher.send('attempt', attempt, { type: 'report', report, asked: false })),
    alert: async ({ destination, ...target }, raised) =>
      void (await dispatcher.send('destination', destination, { type: 'alert', ...target, ...raised })),
    async lease(attempt, token, lease) {
      const record = await dispatcher.send('attempt', attempt, { type: 'lease', token, lease });
      if (record?.phase === 'job') return record.job.call?.lease?.holder === lease.holder;
      return record?.phase === 'running' && record.execution.lease?.holder === lease.holder;
    },
    settle: (handOffAt) => dispatcher.settle(handOffAt),
  };
}
