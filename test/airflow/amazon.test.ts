import { join } from 'node:path';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, Moto } from '../aws/rehearsal/moto';
import { pythonTool } from '../aws/support/tools';
import { scratch } from '../local/support';
import { OFFLINE } from '../support/offline';
import { LocalAirflow } from './support/local';
import { DATA } from './support/recording';

test("the Amazon provider's S3 and SQS operators run against moto", async () => {
  const moto = new Moto(await freePort());
  onTestFinished(() => moto.stop());
  // Only Lambda would call the rehearsal's harness.
  await moto.start(await pythonTool('python'), OFFLINE.AWS_ENDPOINT_URL, scratch());
  const sqs = new SQSClient({ endpoint: moto.url });
  const { QueueUrl = '' } = await sqs.send(new CreateQueueCommand({ QueueName: 'orders' }));
  const leeward = await LocalAirflow.open(join(DATA, 'amazon'), { environment: { AWS_ENDPOINT_URL: moto.url } });
  onTestFinished(() => leeward.close());

  const { state, tasks } = await leeward.run('orders', { logicalDate: '2026-03-05', params: { queue: QueueUrl } });

  expect(Object.values(tasks).flatMap(({ error }) => error ?? [])).toEqual([]);
  expect(state).toBe('success');
  expect(tasks.report?.output).toEqual({
    value: { keys: ['done/2026-03-05.json'], message: 'Ready for 2026-03-05', stored: { day: '2026-03-05' } },
  });
  expect((await sqs.send(new ReceiveMessageCommand({ QueueUrl }))).Messages ?? []).toEqual([]);
});
