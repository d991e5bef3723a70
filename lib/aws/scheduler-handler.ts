import type { SQSBatchResponse } from 'aws-lambda';
import type { ContainerReport } from '../engine/launch';
import type { Ports } from '../runtime/ports';
import type { Runtime } from '../runtime/runtime-types';
import { keyOf } from '../runtime/store/keys';
import type { Instant } from '../spec/dag';
import { SECOND } from '../spec/time';
import type { Invocation } from './invocation';
import { readMessage } from './messaging/inbox';
import { FULL_BATCH, type QueueRecord, type SqsBacklog } from './messaging/sqs-backlog';
import { logMetrics } from './metrics';

/** Long enough for a launch that began just before it to be answered and stored. */
const HAND_OFF_MARGIN_MS = 20_000;
/** A scheduler takes no more messages this close to handing off, so that it can finish what they start. */
const LAST_BATCH_MARGIN_MS = 15_000;

const LAUNCH_QUEUES = (['onDemand', 'spot'] as const).map((name) =>
  keyOf({ kind: 'launchQueue', id: { scope: 'launches', name } }),
);

export type SchedulerEvent = { readonly sweep: true } | { readonly Records: readonly QueueRecord[] };

export function schedulerHandler(
  scheduler: Pick<Runtime, 'tick' | 'wake' | 'report' | 'reportAgent' | 'startOnEvent' | 'alert' | 'settle'>,
  { clock, log, backlog }: Pick<Ports, 'clock' | 'log'> & { readonly backlog?: SqsBacklog },
  installation: string,
  examine = async (report: ContainerReport) => report,
) {
  const metrics = logMetrics({ clock, log }, installation);

  /** One bad message must not hold back the rest of its batch. */
  async function deliver({ messageId, body }: QueueRecord): Promise<string[]> {
    try {
      const message = readMessage(body, installation, clock.now());
      if (message.kind === 'wake') await scheduler.wake(message.key);
      else if (message.kind === 'report') await scheduler.report(message.attempt, await examine(message.report));
      else if (message.kind === 'alert') await scheduler.alert(message.target, message.raised);
      else if (message.kind === 'agent') await scheduler.reportAgent(message.fleet, await examine(message.report));
      else await scheduler.startOnEvent(message.dagId, message.event, message.flaw);
      return [];
    } catch (error) {
      log('error', 'A message was not handled', { messageId, error });
      return [messageId];
    }
  }

  /** Delivers them together, so that messages for one record share a write. Gives the ids of those that failed. */
  async function deliverAll(records: readonly QueueRecord[]): Promise<string[]> {
    return (await Promise.all(records.map(deliver))).flat();
  }

  /**
   * A full batch is a sign that more are waiting. Taking them keeps this scheduler at work while its launches are
   * answered, which matters because a new account has room for so few schedulers.
   */
  async function takeMore(count: number, until: Instant): Promise<void> {
    if (!backlog || count < FULL_BATCH) return;
    try {
      // The scheduler that paced the launches may just have run out of time, and their timer is at the back of the backlog.
      await Promise.all(LAUNCH_QUEUES.map((key) => scheduler.wake(key)));
      for (let isFull = true; isFull && clock.now() < until; ) isFull = (await backlog.take(deliverAll)) === FULL_BATCH;
    } catch (error) {
      log('warn', 'The backlog was left to other schedulers', { error: String(error) });
    }
  }

  return async (event: SchedulerEvent, invocation: Invocation): Promise<SQSBatchResponse> => {
    const handOffAt = clock.now() + invocation.getRemainingTimeInMillis() - HAND_OFF_MARGIN_MS;
    try {
      if ('Records' in event) {
        const failed = await deliverAll(event.Records);
        await takeMore(event.Records.length, handOffAt - LAST_BATCH_MARGIN_MS);
        return { batchItemFailures: failed.map((itemIdentifier) => ({ itemIdentifier })) };
      }
      metrics({ WakeUpLateness: (await scheduler.tick()) / SECOND });
      return { batchItemFailures: [] };
    } finally {
      // Lambda freezes whatever is still in progress when the handler returns.
      await scheduler.settle(handOffAt);
    }
  };
}
