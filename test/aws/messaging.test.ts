import { EventBridgeClient, type PutEventsRequest } from '@aws-sdk/client-eventbridge';
import { type SendMessageBatchRequest, SQSClient } from '@aws-sdk/client-sqs';
import { describe, expect, test, vi } from 'vitest';
import { jsonLog } from '../../lib/aws/json-log';
import { BusEvents } from '../../lib/aws/messaging/bus-events';
import { readMessage } from '../../lib/aws/messaging/inbox';
import { SqsBacklog } from '../../lib/aws/messaging/sqs-backlog';
import { SqsTimers } from '../../lib/aws/messaging/sqs-timers';
import { schedulerHandler } from '../../lib/aws/scheduler-handler';
import type { Key } from '../../lib/runtime/ports';
import { canned, ManualClock } from './support/canned';

const key = { partition: 'dag#orders', sort: 'dag' };

describe('timers', () => {
  const timersOn = (requestHandler: ReturnType<typeof canned<SendMessageBatchRequest>>) =>
    new SqsTimers(new SQSClient({ requestHandler }), 'http://127.0.0.1:9/queue');

  test('go in tens, never early, and read back as wake-ups', async () => {
    const sqs = canned<SendMessageBatchRequest>(() => ({}));
    await timersOn(sqs).wake([-5, 0, 1, 1_000, 1_001, ...Array(7).fill(120_000)].map((delayMs) => ({ key, delayMs })));
    expect(sqs.requests.map(({ Entries = [] }) => Entries.length)).toEqual([10, 2]);
    const entries = sqs.requests[0]?.Entries ?? [];
    expect(entries.slice(0, 6).map((entry) => entry.DelaySeconds)).toEqual([0, 0, 1, 1, 2, 120]);
    expect(readMessage(entries[0]?.MessageBody ?? '', 'test', 0)).toEqual({ kind: 'wake', key });
  });

  test('a failed entry under HTTP 200 is an error', async () => {
    const sqs = canned<SendMessageBatchRequest>(() => ({ Failed: [{ Id: '0', Code: 'InternalError' }] }));
    await expect(timersOn(sqs).wake([{ key, delayMs: 0 }])).rejects.toThrow('SQS refused 1 of 1 timers: InternalError');
  });
});

describe('events', () => {
  const eventsOn = (requestHandler: ReturnType<typeof canned<PutEventsRequest>>) =>
    new BusEvents(new EventBridgeClient({ requestHandler }), 'bus', 'test');
  const event = { type: 'Run State Change', detail: { dagId: 'orders' } };

  test('go in tens, and name their installation', async () => {
    const bus = canned<PutEventsRequest>(() => ({ FailedEntryCount: 0 }));
    await eventsOn(bus).publish(Array(11).fill(event));
    const Detail = '{"dagId":"orders","installation":"test"}';
    expect(bus.requests[1]).toEqual({
      Entries: [{ EventBusName: 'bus', Source: 'leeward', DetailType: event.type, Detail }],
    });
  });

  test('a failed entry under HTTP 200 is an error', async () => {
    const bus = canned<PutEventsRequest>(() => ({ FailedEntryCount: 1, Entries: [{ ErrorCode: 'InternalFailure' }] }));
    await expect(eventsOn(bus).publish([event])).rejects.toThrow('InternalFailure');
  });
});

describe("the scheduler's handler", () => {
  function setUp(backlog?: SqsBacklog) {
    const clock = new ManualClock();
    const lines: string[] = [];
    const scheduler = {
      tick: vi.fn(async () => 0),
      startOnEvent: vi.fn(),
      report: vi.fn(async () => {}),
      settle: vi.fn(async () => {}),
      wake: vi.fn(async ({ sort }: Key) => {
        if (sort === 'broken') throw new Error('Throttled');
      }),
    };
    const handle = schedulerHandler(scheduler, { clock, backlog, log: jsonLog((line) => lines.push(line)) }, 'test');
    return { clock, lines, scheduler, handle, invocation: { getRemainingTimeInMillis: () => 60_000 } };
  }

  test('reports only the messages that failed, and logs why', async () => {
    const { handle, invocation, lines, scheduler } = setUp();
    const bodies = { good: { wake: key }, broken: { wake: { ...key, sort: 'broken' } }, strange: { hello: 1 } };
    const Records = Object.entries(bodies).map(([messageId, body]) => ({ messageId, body: JSON.stringify(body) }));
    const { batchItemFailures } = await handle(
      { Records: [{ messageId: 'garbled', body: '{' }, ...Records] },
      invocation,
    );
    expect(batchItemFailures.map(({ itemIdentifier }) => itemIdentifier)).toEqual(['garbled', 'broken', 'strange']);
    expect(scheduler.wake).toHaveBeenCalledWith(key);
    expect(lines.map((line) => JSON.parse(line))).toContainEqual({
      level: 'error',
      message: 'A message was not handled',
      messageId: 'broken',
      error: expect.objectContaining({ message: 'Throttled' }),
    });
  });

  test('after a full batch it takes more until the queue runs short, and deletes only what it delivered', async () => {
    const timer = (sort: string) => JSON.stringify({ wake: { ...key, sort } });
    const waiting = ['broken', ...Array.from({ length: 11 }, (_, n) => `t${n}`)];
    const all = [...waiting];
    const deleted: string[] = [];
    const send = async ({ input }: { input: { Entries?: { ReceiptHandle: string }[] } }) => {
      if (input.Entries) return void deleted.push(...input.Entries.map(({ ReceiptHandle }) => ReceiptHandle));
      return { Messages: waiting.splice(0, 10).map((id) => ({ MessageId: id, ReceiptHandle: id, Body: timer(id) })) };
    };
    const { handle, invocation } = setUp(new SqsBacklog({ send } as never, 'queue'));
    const batchOf = (length: number) => ({
      Records: Array.from({ length }, (_, n) => ({ messageId: String(n), body: timer('dag') })),
    });
    await handle(batchOf(9), invocation);
    expect(waiting).toEqual(all);
    expect(await handle(batchOf(10), invocation)).toEqual({ batchItemFailures: [] });
    expect(deleted).toEqual(all.slice(1));
  });

  test('settles in good time, even after a sweep that fails', async () => {
    const { clock, handle, invocation, scheduler } = setUp();
    scheduler.tick.mockRejectedValue(new Error('Throttled'));
    await expect(handle({ sweep: true }, invocation)).rejects.toThrow('Throttled');
    expect(scheduler.settle).toHaveBeenCalledWith(clock.now() + 40_000);
  });
});
