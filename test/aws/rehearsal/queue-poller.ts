import { setTimeout } from 'node:timers/promises';
import { DeleteMessageCommand, GetQueueUrlCommand, ReceiveMessageCommand, type SQSClient } from '@aws-sdk/client-sqs';
import type { SQSBatchResponse } from 'aws-lambda';
import { longestChain } from '../stand-in/loop-detection';
import type { Moto } from './moto';

export interface Mapping {
  readonly UUID: string;
  readonly EventSourceArn: string;
  readonly FunctionArn: string;
  readonly BatchSize: number;
  readonly FunctionResponseTypes?: readonly string[] | null;
}

/** Does the work of a deployed event source mapping until it is stopped. */
export async function poll(moto: Moto, sqs: SQSClient, mapping: Mapping, stopped: AbortSignal): Promise<void> {
  const { QueueUrl } = await sqs.send(new GetQueueUrlCommand({ QueueName: mapping.EventSourceArn.split(':').at(-1) }));
  while (!stopped.aborted) {
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({
        QueueUrl,
        MaxNumberOfMessages: mapping.BatchSize,
        MessageSystemAttributeNames: ['AWSTraceHeader'],
      }),
    );
    if (Messages.length === 0) {
      await setTimeout(150);
      continue;
    }
    const Records = Messages.map(({ MessageId, Body }) => ({
      messageId: MessageId,
      body: Body,
      eventSource: 'aws:sqs',
    }));
    const chain = longestChain(Messages.map(({ Attributes }) => Attributes?.AWSTraceHeader ?? ''));
    const reply = await moto.invoke<SQSBatchResponse>(mapping.FunctionArn, { Records }, chain).catch((error: Error) => {
      if (!error.message.includes('RecursiveInvocationException')) throw error;
    });
    // The messages of a dropped invocation stay in the queue.
    if (!reply) continue;
    // Unless the mapping asks for failures, Lambda ignores them and deletes the whole batch.
    const batchItemFailures = mapping.FunctionResponseTypes?.includes('ReportBatchItemFailures')
      ? reply.batchItemFailures
      : [];
    for (const { MessageId, ReceiptHandle } of Messages) {
      if (batchItemFailures.some(({ itemIdentifier }) => itemIdentifier === MessageId)) continue;
      await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    }
  }
}
