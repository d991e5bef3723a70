import type { LaunchQueueId } from '../../../engine/limits/launch-queue';
import { lateFrom } from '../../../engine/wake-time';
import type { Instant } from '../../../spec/dag';
import { describeDuration, iso, LATE_WAKE_UP, MINUTE } from '../../../spec/time';
import { VERSION } from '../../../spec/version';
import type { Visibility } from '../../access/visibility';
import type { Services } from '../../core/commit';
import { lastTick } from '../../core/scheduler';
import { poolPartition, startingWith, WAITERS } from '../../store/keys';
import { isoIf } from '../../store/listings';
import { readRecord } from '../../store/stored';
import type { DeadLetterBatch, HealthView } from '../../views/health';
import { findOldestQueued } from './oldest-queued';

/** Ticks can be two minutes apart when nothing is wrong. */
const SILENCE = 5 * MINUTE;
const COUNTED_WAITERS = 1_000;

/** The state of the platform, rather than that of any DAG. */
export function createHealth(services: Services, visibility: Visibility) {
  const { store, clock, log, deadLetters } = services.ports;

  async function oldestDue(now: Instant): Promise<Instant | undefined> {
    for await (const { wakeAt } of store.due(now)) return lateFrom(wakeAt) <= now ? lateFrom(wakeAt) : undefined;
    return undefined;
  }

  /** Health is what people ask for when something is broken, so one bad run must not take it away. */
  function unreadQueue(error: unknown): Pick<HealthView, 'queuePartlyRead'> {
    log('warn', 'The queued tasks could not be read', { error: String(error) });
    return { queuePartlyRead: true };
  }

  async function launchQueue(capacity: 'onDemand' | 'spot'): Promise<HealthView['launchLines']> {
    const id: LaunchQueueId = { scope: 'launches', name: capacity };
    const launchQueue = await readRecord(store, 'launchQueue', id);
    if (!launchQueue) return [];
    const { items, next } = await store.list(poolPartition(id), { ...startingWith(WAITERS), limit: COUNTED_WAITERS });
    const { reason, detail, since } = launchQueue;
    return [{ capacity, reason, detail, since: iso(since), waiting: items.length, moreWaiting: next !== undefined }];
  }

  return {
    async health(): Promise<HealthView> {
      const now = clock.now();
      const [tickAt, dueAt, queued, dead = 0, ...lines] = await Promise.all([
        lastTick(store),
        oldestDue(now),
        findOldestQueued(services, visibility).catch(unreadQueue),
        deadLetters?.count(),
        launchQueue('onDemand'),
        launchQueue('spot'),
      ]);

      return {
        version: VERSION,
        problems: problemsAt(now, tickAt, dueAt, dead),
        lastTickAt: isoIf(tickAt),
        overdueSince: isoIf(dueAt),
        ...queued,
        deadLetters: dead,
        launchLines: lines.flat(),
      };
    },

    deadLetters: async (): Promise<DeadLetterBatch> => deadLetters?.list() ?? { items: [], more: false },
  };
}

function problemsAt(now: Instant, tickAt: Instant | undefined, dueAt: Instant | undefined, dead: number): string[] {
  const ago = (time: Instant) => describeDuration(Math.floor((now - time) / MINUTE) * MINUTE);
  const problems: string[] = [];
  if (tickAt === undefined) problems.push('The scheduler has not ticked yet. After a first deploy, allow two minutes.');
  else if (now - tickAt > SILENCE) {
    problems.push(`The scheduler has not ticked for ${ago(tickAt)}. Check its log, and that its Tick rule is enabled.`);
  }
  if (dueAt !== undefined && now - dueAt > LATE_WAKE_UP) {
    problems.push(`A wake-up is ${ago(dueAt)} late. The scheduler's log names any record that it cannot wake.`);
  }
  if (dead > 0) {
    problems.push(`The scheduler gave up on ${dead} message${dead === 1 ? '' : 's'}. Redrive or discard dead letters.`);
  }
  return problems;
}
