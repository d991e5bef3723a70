import { DescribeExecutionCommand, SFNClient, StartExecutionCommand, StopExecutionCommand } from '@aws-sdk/client-sfn';
import type { JobContext, JobStatus } from '../spec/deploy/jobs';
import { parseExact } from '../spec/values/exact-json';
import type { Json } from '../spec/values/json';
import { CLIENT, consoleLink, nameOf, refusal, statusOf } from './service';

export interface Input {
  /** Its ARN. */
  readonly machine: string;
  readonly input?: Json;
  /** The execution's output becomes the task's. */
  readonly hasOutput: boolean;
}

const FULL = /^ExecutionLimitExceeded/;
const ENDS = { succeeded: 'SUCCEEDED', failed: ['FAILED', 'TIMED_OUT', 'ABORTED'] };

async function started(client: SFNClient, id = '') {
  return { id, link: await consoleLink(client, 'states', `/v2/executions/details/${id}`) };
}

/** An execution's ARN follows from its name, and leaves out the machine's version or alias. */
function executionOf(machine: string, context: JobContext): string {
  return [...machine.split(':').slice(0, 7).with(5, 'execution'), nameOf(context)].join(':');
}

export async function start({ machine, input = {} }: Input, context: JobContext) {
  const client = new SFNClient(CLIENT);
  const request = { stateMachineArn: machine, name: nameOf(context), input: JSON.stringify(input) };
  const { executionArn } = await client.send(new StartExecutionCommand(request)).catch((error) =>
    // Only this attempt has that name. Its first start worked, and `find` looked before that could be seen.
    error.name === 'ExecutionAlreadyExists'
      ? { executionArn: executionOf(machine, context) }
      : refusal(context, FULL)(error),
  );
  if (executionArn?.split(':')[5] === 'express')
    context.fail(
      'Its state machine is an express one, which has been started but cannot be followed. Use a standard one.',
    );
  return started(client, executionArn);
}

export async function find({ machine }: Input, context: JobContext) {
  const client = new SFNClient(CLIENT);
  const executionArn = executionOf(machine, context);
  return client.send(new DescribeExecutionCommand({ executionArn })).then(
    () => started(client, executionArn),
    (error) => (error.name === 'ExecutionDoesNotExist' ? undefined : refusal(context)(error)),
  );
}

export async function check(id: string, { hasOutput }: Input, context: JobContext): Promise<JobStatus<Json>> {
  const command = new DescribeExecutionCommand({ executionArn: id });
  const { status, error, cause, output } = await new SFNClient(CLIENT).send(command).catch(refusal(context));
  if (status !== ENDS.succeeded || !hasOutput) return statusOf(status, ENDS, [error, cause].filter(Boolean).join(': '));
  try {
    return { state: 'succeeded', output: parseExact(output ?? 'null') };
  } catch (problem) {
    return { state: 'failed', reason: `It succeeded, but its output is not valid. ${(problem as Error).message}` };
  }
}

export async function cancel(id: string, _input: Input, context: JobContext) {
  const command = new StopExecutionCommand({ executionArn: id, cause: 'Leeward stopped its task.' });
  await new SFNClient(CLIENT).send(command).catch(refusal(context));
}
