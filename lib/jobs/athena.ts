import {
  AthenaClient,
  GetQueryExecutionCommand,
  StartQueryExecutionCommand,
  StopQueryExecutionCommand,
} from '@aws-sdk/client-athena';
import type { JobContext } from '../spec/deploy/jobs';
import { excerpt, type Json } from '../spec/values/json';
import { CLIENT, consoleLink, refusal, statusOf } from './service';

export interface Input {
  readonly workGroup: string;
  readonly sql: string;
  readonly parameters?: readonly Json[];
  readonly database?: string;
  readonly outputLocation?: string;
}

const MAX_PARAMETER = 1024;
const ENDS = { succeeded: 'SUCCEEDED', failed: ['FAILED', 'CANCELLED'] };

/** Athena reads each execution parameter as an SQL expression, so bare `2030-01-02` would be the number 2027. */
function literalOf(value: Json, position: number, context: JobContext): string {
  const name = `Parameter ${position + 1}`;
  if (typeof value === 'object' && value !== null)
    return context.fail(
      `${name} is ${excerpt(value)}. Athena takes text, a number, a boolean or null. Pass it through json().`,
    );
  // A quote is the only character that means anything inside Athena's text.
  const literal = typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : String(value);
  if (literal.length <= MAX_PARAMETER) return literal;
  return context.fail(`${name} has ${literal.length} characters once quoted, and Athena takes ${MAX_PARAMETER}.`);
}

export async function start({ workGroup, sql, parameters, database, outputLocation }: Input, context: JobContext) {
  const client = new AthenaClient(CLIENT);
  const command = new StartQueryExecutionCommand({
    ClientRequestToken: context.token,
    WorkGroup: workGroup,
    QueryString: sql,
    ExecutionParameters: parameters?.length ? parameters.map((value, at) => literalOf(value, at, context)) : undefined,
    QueryExecutionContext: database === undefined ? undefined : { Database: database },
    ResultConfiguration: outputLocation === undefined ? undefined : { OutputLocation: outputLocation },
  });
  const { QueryExecutionId: id = '' } = await client.send(command).catch(refusal(context));
  return { id, link: await consoleLink(client, 'athena', `/query-editor/history/${id}`) };
}

/** Athena cannot be searched by token, but answers the same request with the same query. */
export const find = start;

export async function check(id: string, _input: Input, context: JobContext) {
  const command = new GetQueryExecutionCommand({ QueryExecutionId: id });
  const { QueryExecution } = await new AthenaClient(CLIENT).send(command).catch(refusal(context));
  const { Status, ResultConfiguration } = QueryExecution ?? {};
  const output = { id, outputLocation: ResultConfiguration?.OutputLocation ?? null };
  return statusOf(Status?.State, ENDS, Status?.StateChangeReason ?? Status?.AthenaError?.ErrorMessage, output);
}

export async function cancel(id: string, _input: Input, context: JobContext) {
  await new AthenaClient(CLIENT).send(new StopQueryExecutionCommand({ QueryExecutionId: id })).catch(refusal(context));
}
