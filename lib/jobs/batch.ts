import {
  BatchClient,
  DescribeJobsCommand,
  paginateListJobs,
  SubmitJobCommand,
  TerminateJobCommand,
} from '@aws-sdk/client-batch';
import type { JobContext } from '../spec/deploy/jobs';
import { asText, type Json, type JsonObject } from '../spec/values/json';
import { CLIENT, consoleLink, nameOf, refusal, statusOf, textsOf } from './service';

export interface Input {
  readonly definition: string;
  readonly queue: string;
  /** The role may terminate only jobs that have these. */
  readonly tags: Readonly<Record<string, string>>;
  readonly command?: readonly Json[];
  readonly environment?: JsonObject;
  readonly parameters?: JsonObject;
}

const ENDS = { succeeded: 'SUCCEEDED', failed: ['FAILED'] };

async function started(client: BatchClient, id = '') {
  return { id, link: await consoleLink(client, 'batch', `jobs/detail/${id}`) };
}

export async function start({ definition, queue, tags, command, environment, parameters }: Input, context: JobContext) {
  const client = new BatchClient(CLIENT);
  const overrides = {
    command: command?.map(asText),
    environment: environment && Object.entries(textsOf(environment)).map(([name, value]) => ({ name, value })),
  };
  const submit = new SubmitJobCommand({
    // Batch takes no token, so the name is unique.
    jobName: nameOf(context),
    jobDefinition: definition,
    jobQueue: queue,
    tags,
    parameters: parameters && textsOf(parameters),
    containerOverrides: command || environment ? overrides : undefined,
  });
  return started(client, (await client.send(submit).catch(refusal(context))).jobId);
}

export function find({ queue }: Input, context: JobContext) {
  const search = async (client: BatchClient) => {
    // With a filter, Batch lists jobs in every state.
    const request = { jobQueue: queue, filters: [{ name: 'JOB_NAME', values: [nameOf(context)] }] };
    for await (const { jobSummaryList: [job] = [] } of paginateListJobs({ client }, request))
      if (job) return started(client, job.jobId);
    return undefined;
  };
  return search(new BatchClient(CLIENT)).catch(refusal(context));
}

export async function check(id: string, _input: Input, context: JobContext) {
  const command = new DescribeJobsCommand({ jobs: [id] });
  const { jobs: [job] = [] } = await new BatchClient(CLIENT).send(command).catch(refusal(context));
  if (!job) return context.fail('Batch knows of no such job.');
  const { reason, exitCode } = job.attempts?.at(-1)?.container ?? job.container ?? {};
  const detail = [job.statusReason, reason, exitCode && `exit code ${exitCode}`].filter(Boolean).join('; ');
  return statusOf(job.status, ENDS, detail, { id });
}

export async function cancel(id: string, _input: Input, context: JobContext) {
  const command = new TerminateJobCommand({ jobId: id, reason: 'Leeward stopped its task.' });
  await new BatchClient(CLIENT).send(command).catch(refusal(context));
}
