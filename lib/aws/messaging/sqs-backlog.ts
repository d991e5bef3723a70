import { DeleteMessageBatchCommand, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { SQSRecord } from 'aws-lambda';

/** The most that SQS gives at once. Lambda gives a function more only by making every message wait a second. */
export const FULL_BATCH = 10;

export type QueueRecord = Pick<SQSRecord, 'messageId' | 'body'>;

/** The messages that wait in the inbox, for a scheduler that has room for more than Lambda gave it. */
export class SqsBacklog {
  constructor(
    private readonly client: SQSClient,
    private readonly queueUrl: string,
  ) {}

  /**
   * Receives one batch, and says how many it held. As with Lambda's own batches, the messages that `deliver` does not
   * name as failed are deleted, and the others come back.
   */
  async take(deliver: (records: readonly QueueRecord[]) => Promise<readonly string[]>): Promise<number> {
    const QueueUrl = this.queueUrl;
    const { Messages = [] } = await this.client.send(
      new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: FULL_BATCH }),
    );
    const failed = await deliver(
      Messages.map(({ MessageId = '', Body = '' }) => ({ messageId: MessageId, body: Body })),
    );
    const Entries = Messages.filter(({ MessageId = '' }) => !failed.includes(MessageId)).map(
      ({ ReceiptHandle }, index) => ({ Id: String(index), ReceiptHandle }),
    );
    // One that is not deleted is delivered again, which does no harm.
    if (Entries.length > 0) await this.client.send(new DeleteMessageBatchCommand({ QueueUrl, Entries }));
    return Messages.length;
  }
}
