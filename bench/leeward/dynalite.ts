import { CreateTableCommand, DynamoDBClient, waitUntilTableExists } from '@aws-sdk/client-dynamodb';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Orchestrator } from 'leeward';
import { withTimeout } from '../../lib/aws/client-config';
import { ROOT } from '../support/places';
import { Program } from '../support/processes';
import { until } from '../support/timing';

export const TABLE = 'records';

const SERVER = `const server = require('dynalite')({ createTableMs: 0 });
server.listen(0, '127.0.0.1', () => console.log(server.address().port));`;

/** What an orchestrator with default options deploys. */
export function defaultTemplate(): Template {
  const stack = new Stack(new App());
  new Orchestrator(stack, 'Leeward');
  return Template.fromStack(stack);
}

/** A client of a new dynalite, in a process of its own, that has the template's table. */
export async function startDynalite(template: Template): Promise<{ client: DynamoDBClient; endpoint: string }> {
  const server = new Program(process.execPath, ['-e', SERVER], { cwd: ROOT });
  const port = await until('dynalite to start', 20, async () => {
    server.checkAlive();
    return /^\d+$/m.exec(server.output)?.[0];
  });
  const endpoint = `http://127.0.0.1:${port}`;
  const client = new DynamoDBClient(withTimeout(30_000, { endpoint }));
  const [table] = Object.values(template.findResources('AWS::DynamoDB::Table'));
  await client.send(new CreateTableCommand({ ...table?.Properties, TableName: TABLE }));
  await waitUntilTableExists({ client, maxWaitTime: 30, minDelay: 1 }, { TableName: TABLE });
  return { client, endpoint };
}
