import { execFile } from 'node:child_process';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { CreateTableCommand, DynamoDBClient, waitUntilTableExists } from '@aws-sdk/client-dynamodb';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import dynalite from 'dynalite';
import { Orchestrator } from 'leeward';
import { expect, onTestFinished, test } from 'vitest';
import { ShopVisits } from '../../examples/shop-visits/shop-visits';
import { OFFLINE } from '../support/offline';
import { listen } from './support/listen';

test("the shop-visits example's scripts collect, roll up and load through the table of its own template", async () => {
  const server = dynalite({ createTableMs: 0 });
  onTestFinished(() => void server.close());
  const endpoint = `http://127.0.0.1:${await listen(server)}`;
  const stack = new Stack(new App());
  new ShopVisits(stack, 'Shop', { orchestrator: Orchestrator.fromName(stack, 'Leeward', 'default') });
  const [table] = Object.values(Template.fromStack(stack).findResources('AWS::DynamoDB::Table'));
  const [client, TableName] = [new DynamoDBClient({ endpoint }), 'shop'];
  await client.send(new CreateTableCommand({ ...table?.Properties, TableName }));
  await waitUntilTableExists({ client, maxWaitTime: 30, minDelay: 1 }, { TableName });

  const env = { ...OFFLINE, AWS_ENDPOINT_URL: endpoint, STORE: `dynamodb:${TableName}`, LEEWARD_OUTPUT: 'output' };
  const cwd = resolve('examples/shop-visits/image');
  const run = async (...args: string[]) => (await promisify(execFile)(process.execPath, args, { cwd, env })).stdout;
  const outputOf = (log: string): unknown => JSON.parse(log.split('output ')[1] ?? '');
  const [start, end] = ['2030-01-01T05:00:00.000Z', '2030-01-02T05:00:00.000Z'];

  const visits = Number((await run('collect.mjs', start)).match(/\d+/)?.[0]);
  await run('collect.mjs', end);
  expect(outputOf(await run('roll-up.mjs', '2030-01-01', start, end))).toEqual({ hours: 1, visits });
  expect(outputOf(await run('load.mjs', '1970-01-01', '2030-01-01'))).toEqual({
    through: '2030-01-01',
    days: 1,
    visits,
  });
});
