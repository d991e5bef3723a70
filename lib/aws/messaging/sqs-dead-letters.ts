import {
  type BatchResultErrorEntry,
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageBatchCommand,
  GetQueueAttributesCommand,
  type Message,
  ReceiveMessageCommand,
  SendMessageCommand,
  type SQSClient,
} from '@aws-sdk/client-sqs';
import type { DeadLetters } from '../../runtime/ports';
import type { DeadLetter, DeadLetterBatch } from '../../runtime/views/health';
import { iso } from '../../spec/time';
import { chunks } from '../chunks';
import type { AwsSettings } from '../settings';
import { readMessage } from './inbox';

/** The most dead letters that one call reads, since it must fit the API's 29 seconds. */
const MAX_MESSAGES = 200;
/** If a call dies, the messages that it received become visible again after this long. */
const VISIBILITY_SECONDS = 30;

interface Received {
  readonly deadLetter: DeadLetter;
  readonly message: Message;
}

/**
 * Receiving from SQS hides a message, so each call receives dead letters and then makes the ones that it leaves visible
 * again.
 */
export class SqsDeadLetters implements DeadLetters {
  constructor(
    private readonly client: SQSClient,
    private readonly settings: Pick<AwsSettings, 'installation' | 'queueUrl' | 'deadLettersUrl'>,
  ) {}

  async count(): Promise<number> {
    const { Attributes = {} } = await this.client.send(
      new GetQueueAttributesCommand({
        QueueUrl: this.settings.deadLettersUrl,
        AttributeNames: ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'],
      }),
    );
    const { ApproximateNumberOfMessages: visible = 0, ApproximateNumberOfMessagesNotVisible: hidden = 0 } = Attributes;
    return Number(visible) + Number(hidden);
  }

  async list(): Promise<DeadLetterBatch> {
    const { received, more } = await this.take();
    await this.putBack(received);
    return batchOf(received, more);
  }

  redrive(ids: readonly string[] | undefined): Promise<DeadLetterBatch> {
    const QueueUrl = this.settings.queueUrl;
    return this.remove(
      ({ id, kind }) => kind !== 'unreadable' && (ids?.includes(id) ?? true),
      // SQS's own redrive refuses what EventBridge put here, and cannot choose.
      ({ Body }) => this.client.send(new SendMessageCommand({ QueueUrl, MessageBody: Body })),
    );
  }

  discard(ids: readonly string[]): Promise<DeadLetterBatch> {
    return this.remove(({ id }) => ids.includes(id));
  }

  /** A dead letter is deleted only after `first` succeeds, so a failure can repeat one but never lose it. */
  private async remove(
    isChosen: (deadLetter: DeadLetter) => boolean,
    first?: (message: Message) => Promise<unknown>,
  ): Promise<DeadLetterBatch> {
    const { received, more } = await this.take();
    const chosen = received.filter(({ deadLetter }) => isChosen(deadLetter));
    const left = new Set(received);
    try {
      for (const batch of chunks(chosen, 10)) {
        await Promise.all(batch.map(({ message }) => first?.(message)));
        const input = { QueueUrl: this.settings.deadLettersUrl, Entries: entriesOf(batch) };
        check('delete', await this.client.send(new DeleteMessageBatchCommand(input)));
        for (const removed of batch) left.delete(removed);
      }
    } finally {
      await this.putBack([...left]);
    }
    return batchOf(chosen, more);
  }

  private async take(): Promise<{ received: Received[]; more: boolean }> {
    const received = new Map<string, Received>();
    for (let calls = 0; received.size < MAX_MESSAGES && calls < MAX_MESSAGES; calls++) {
      const { Messages = [] } = await this.client.send(
        new ReceiveMessageCommand({
          QueueUrl: this.settings.deadLettersUrl,
          MaxNumberOfMessages: 10,
          VisibilityTimeout: VISIBILITY_SECONDS,
          // Without a wait, SQS asks only some of its servers, and can miss what a small queue has.
          WaitTimeSeconds: 1,
          MessageSystemAttributeNames: ['SentTimestamp'],
          MessageAttributeNames: ['ERROR_MESSAGE'],
        }),
      );
      if (Messages.length === 0) return { received: [...received.values()], more: false };
      for (const message of Messages) {
        const deadLetter = describe(message, this.settings.installation);
        received.set(deadLetter.id, { deadLetter, message });
      }
    }
    return { received: [...received.values()], more: true };
  }

  private async putBack(received: readonly Received[]): Promise<void> {
    await Promise.all(
      chunks(received, 10).map(async (batch) => {
        const Entries = entriesOf(batch).map((entry) => ({ ...entry, VisibilityTimeout: 0 }));
        const input = { QueueUrl: this.settings.deadLettersUrl, Entries };
        check('put back', await this.client.send(new ChangeMessageVisibilityBatchCommand(input)));
      }),
    );
  }
}

function entriesOf(batch: readonly Received[]) {
  return batch.map(({ message }, index) => ({ Id: String(index), ReceiptHandle: message.ReceiptHandle }));
}

function check(verb: string, { Failed = [] }: { Failed?: BatchResultErrorEntry[] }): void {
  if (Failed[0]) throw new Error(`SQS would not ${verb} ${Failed.length} dead letters: ${Failed[0].Code}`);
}

function batchOf(received: readonly Received[], more: boolean): DeadLetterBatch {
  return { items: received.map(({ deadLetter }) => deadLetter).sort((a, b) => a.sentAt.localeCompare(b.sentAt)), more };
}

function describe(
  { MessageId = '', Body = '', Attributes, MessageAttributes }: Message,
  installation: string,
): DeadLetter {
  const sentAt = Number(Attributes?.SentTimestamp ?? 0);
  const known = { id: MessageId, sentAt: iso(sentAt), reason: MessageAttributes?.ERROR_MESSAGE?.StringValue };
  try {
    const message = readMessage(Body, installation, sentAt);
    switch (message.kind) {
      case 'wake':
        return { ...known, kind: 'timer', about: `${message.key.partition} ${message.key.sort}` };
      case 'alert':
        return { ...known, kind: 'alert', about: `${message.target.label}: ${message.raised.alert.title}` };
      case 'event':
        return {
          ...known,
          kind: 'dag_event',
          about: `${message.dagId}, event ${String(message.event.id).slice(0, 100)}`,
        };
      case 'agent':
        return {
          ...known,
          kind: 'task_report',
          about: `${message.fleet.dagId} ${message.fleet.runId}, a warm container`,
        };
      case 'report': {
        const { dagId, runId, instance, tryNumber } = message.attempt;
        return { ...known, kind: 'task_report', about: `${dagId} ${runId} ${instance}, try ${tryNumber}` };
      }
    }
  } catch {
    // A parser's error can quote the body.
    return { ...known, kind: 'unreadable', about: `${Buffer.byteLength(Body)} bytes` };
  }
}
