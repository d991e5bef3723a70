import {
  CancelJobRunCommand,
  EMRServerlessClient,
  GetJobRunCommand,
  paginateListJobRuns,
  StartJobRunCommand,
} from '@aws-sdk/client-emr-serverless';
import type { JobContext } from '../spec/deploy/jobs';
import { asText, type Json } from '../spec/values/json';
import { CLIENT, consoleLink, earliest, nameOf, refusal, statusOf } from './service';

export interface Input {
  readonly application: string;
  readonly role: string;
  readonly entryPoint: string;
  readonly arguments?: readonly Json[];
  readonly sparkSubmitParameters?: string;
}

const FULL = /^ServiceQuotaExceededException/;
const ENDS = { succeeded: 'SUCCESS', failed: ['FAILED', 'CANCELLED'] };

/** A run's own page is in EMR Studio, whose address depends on the account, so this leads to the way in. */
async function started(client: EMRServerlessClient, id = '') {
  return { id, link: await consoleLink(client, 'emr', '/serverless') };
}

export async function start(input: Input, context: JobContext) {
  const { application, role, entryPoint, sparkSubmitParameters } = input;
  const client = new EMRServerlessClient(CLIENT);
  const command = new StartJobRunCommand({
    clientToken: context.token,
    name: nameOf(context),
    applicationId: application,
    executionRoleArn: role,
    jobDriver: {
      sparkSubmit: { entryPoint, entryPointArguments: input.arguments?.map(asText), sparkSubmitParameters },
    },
  });
  return started(client, (await client.send(command).catch(refusal(context, FULL))).jobRunId);
}

/** Repeating the token would find the run too, but would start one that a cancel has come too soon for. */
export function find({ application }: Input, context: JobContext) {
  const search = async (client: EMRServerlessClient) => {
    const request = { applicationId: application, createdAtAfter: earliest(context) };
    for await (const { jobRuns = [] } of paginateListJobRuns({ client, pageSize: 50 }, request)) {
      const run = jobRuns.find(({ name }) => name === nameOf(context));
      if (run) return started(client, run.id);
    }
    return undefined;
  };
  return search(new EMRServerlessClient(CLIENT)).catch(refusal(context));
}

export async function check(id: string, { application }: Input, context: JobContext) {
  const command = new GetJobRunCommand({ applicationId: application, jobRunId: id });
  const { jobRun } = await new EMRServerlessClient(CLIENT).send(command).catch(refusal(context));
  return statusOf(jobRun?.state, ENDS, jobRun?.stateDetails, { id });
}

export async function cancel(id: string, { application }: Input, context: JobContext) {
  const command = new CancelJobRunCommand({ applicationId: application, jobRunId: id });
  await new EMRServerlessClient(CLIENT).send(command).catch(refusal(context));
}
