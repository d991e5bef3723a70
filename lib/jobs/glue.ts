import {
  BatchStopJobRunCommand,
  GetJobRunCommand,
  GlueClient,
  paginateGetJobRuns,
  StartJobRunCommand,
  type WorkerType,
} from '@aws-sdk/client-glue';
import type { JobContext } from '../spec/deploy/jobs';
import type { JsonObject } from '../spec/values/json';
import { CLIENT, consoleLink, earliest, refusal, statusOf, textsOf } from './service';

export interface Input {
  readonly job: string;
  readonly arguments?: JsonObject;
  readonly workerType?: string;
  readonly numberOfWorkers?: number;
}

/** Glue takes no token, so each run is marked with an argument. */
const MARK = '--leeward-token';
const FULL = /^(ConcurrentRunsExceeded|ResourceNumberLimitExceeded)Exception/;
const ENDS = { succeeded: 'SUCCEEDED', failed: ['FAILED', 'ERROR', 'TIMEOUT', 'STOPPED', 'EXPIRED'] };

async function started(client: GlueClient, job: string, id = '') {
  return { id, link: await consoleLink(client, 'gluestudio', `/job/${encodeURIComponent(job)}/run/${id}`) };
}

export async function start(input: Input, context: JobContext) {
  const client = new GlueClient(CLIENT);
  const command = new StartJobRunCommand({
    JobName: input.job,
    Arguments: { ...textsOf(input.arguments), [MARK]: context.token },
    WorkerType: input.workerType as WorkerType | undefined,
    NumberOfWorkers: input.numberOfWorkers,
  });
  const { JobRunId } = await client.send(command).catch(refusal(context, FULL));
  return started(client, input.job, JobRunId);
}

export function find({ job }: Input, context: JobContext) {
  const search = async (client: GlueClient) => {
    // The newest come first.
    for await (const { JobRuns = [] } of paginateGetJobRuns({ client, pageSize: 200 }, { JobName: job })) {
      const run = JobRuns.findLast(({ Arguments }) => Arguments?.[MARK] === context.token);
      if (run) return started(client, job, run.Id);
      if (JobRuns.some(({ StartedOn }) => StartedOn && StartedOn < earliest(context))) break;
    }
    return undefined;
  };
  return search(new GlueClient(CLIENT)).catch(refusal(context));
}

export async function check(id: string, { job }: Input, context: JobContext) {
  const command = new GetJobRunCommand({ JobName: job, RunId: id });
  const { JobRun } = await new GlueClient(CLIENT).send(command).catch(refusal(context));
  return statusOf(JobRun?.JobRunState, ENDS, JobRun?.ErrorMessage ?? JobRun?.StateDetail, { id });
}

export async function cancel(id: string, { job }: Input, context: JobContext) {
  const command = new BatchStopJobRunCommand({ JobName: job, JobRunIds: [id] });
  const { Errors: [error] = [] } = await new GlueClient(CLIENT).send(command).catch(refusal(context));
  if (error) context.fail(`${error.ErrorDetail?.ErrorCode}: ${error.ErrorDetail?.ErrorMessage}`);
}
