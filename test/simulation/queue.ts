import type { SchedulerEvent } from '../../lib/aws/scheduler-handler';
import { MINUTE } from '../../lib/spec/time';
import type { FakeClock } from '../../lib/testing/fake-clock';
import type { Lambda } from './lambda';
import type { Chance } from './random-dag';
import { happens, type Weather } from './weather';

const VISIBILITY_TIMEOUT = 6 * MINUTE;
const MAX_RECEIVES = 5;

interface Message {
  readonly body: string;
  receives: number;
}

interface QueueOptions {
  readonly clock: FakeClock;
  readonly chance: Chance;
  readonly weather: Weather;
  readonly lambda: Pick<Lambda, 'whenFree'>;
  readonly onSend: (body: string) => void;
  /** Runs a scheduler on a batch. `done` gets the messages that failed, or undefined if the whole invocation did. */
  readonly deliver: (event: SchedulerEvent, done: (failed?: string[]) => void) => void;
}

/** An SQS queue, and Lambda's polling of it for the schedulers. A message may be dropped, repeated or delayed. */
export class Queue {
  private readonly visible: Message[] = [];
  /** By receipt, the messages that a scheduler has received for itself and not yet deleted. */
  private readonly hidden = new Map<string, Message>();
  private receipts = 0;
  private receivers = 0;

  constructor(private readonly options: QueueOptions) {}

  send(body: string, delayMs: number, mayVanish = true): void {
    this.options.onSend(body);
    const copies = mayVanish && happens(this.options, 'drop') ? 0 : happens(this.options, 'repeat') ? 2 : 1;
    for (let n = 0; n < copies; n++)
      this.reveal(
        { body, receives: 0 },
        delayMs + 20 + this.options.chance.below(happens(this.options, 'delay') ? 5 * MINUTE : 100),
      );
  }

  receive(count: number) {
    return this.visible.splice(0, count).map((message) => {
      const receipt = `receipt-${this.receipts++}`;
      this.hidden.set(receipt, message);
      this.options.clock.after(VISIBILITY_TIMEOUT, () => {
        if (this.hidden.delete(receipt) && ++message.receives < MAX_RECEIVES) this.reveal(message, 0);
      });
      return { MessageId: receipt, ReceiptHandle: receipt, Body: message.body };
    });
  }

  delete(receipt: string): void {
    this.hidden.delete(receipt);
  }

  private reveal(message: Message, delayMs: number): void {
    this.options.clock.after(delayMs, () => {
      this.visible.push(message);
      this.poll();
    });
  }

  private poll(): void {
    if (this.receivers >= this.options.weather.schedulers || this.visible.length === 0) return;
    const batch = this.visible.splice(0, 10);
    this.receivers++;
    const done = (failed?: string[]) => {
      this.receivers--;
      batch.forEach((message, at) => {
        if ((failed?.includes(String(at)) ?? true) && ++message.receives < MAX_RECEIVES)
          this.reveal(message, VISIBILITY_TIMEOUT);
      });
      this.poll();
    };
    const event = { Records: batch.map(({ body }, at) => ({ messageId: String(at), body })) };
    this.options.lambda.whenFree(
      this.options.clock.now() + VISIBILITY_TIMEOUT,
      () => this.options.deliver(event, done),
      done,
    );
  }
}
