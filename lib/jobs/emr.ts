import {
  AddJobFlowStepsCommand,
  CancelStepsCommand,
  DescribeStepCommand,
  EMRClient,
  paginateListSteps,
} from '@aws-sdk/client-emr';
import type { JobContext } from '../spec/deploy/jobs';
import { asText, type Json } from '../spec/values/json';
import { CLIENT, consoleLink, earliest, nameOf, refusal, statusOf } from './service';

export interface Input {
  readonly cluster: string;
  readonly arguments: readonly Json[];
  readonly jar?: string;
  readonly mainClass?: string;
}

const FULL = /Maximum number of active steps/;
const ENDS = { succeeded: 'COMPLETED', failed: ['FAILED', 'CANCELLED', 'INTERRUPTED'] };

async function started(client: EMRClient, cluster: string, id = '') {
  return { id, link: await consoleLink(client, 'emr', `/clusterDetails/${encodeURIComponent(cluster)}`) };
}

export async function start({ cluster, jar = 'command-runner.jar', mainClass, ...input }: Input, context: JobContext) {
  const client = new EMRClient(CLIENT);
  const step = {
    // EMR takes no token, so the name is unique.
    Name: nameOf(context),
    // The DAG decides what a failure means for other steps and for the cluster.
    ActionOnFailure: 'CONTINUE' as const,
    HadoopJarStep: { Jar: jar, MainClass: mainClass, Args: input.arguments.map(asText) },
  };
  const command = new AddJobFlowStepsCommand({ JobFlowId: cluster, Steps: [step] });
  return started(client, cluster, (await client.send(command).catch(refusal(context, FULL))).StepIds?.[0]);
}

export function find({ cluster }: Input, context: JobContext) {
  const search = async (client: EMRClient) => {
    // The newest come first.
    for await (const { Steps = [] } of paginateListSteps({ client }, { ClusterId: cluster })) {
      const step = Steps.find(({ Name }) => Name === nameOf(context));
      if (step) return started(client, cluster, step.Id);
      if (Steps.some(({ Status }) => (Status?.Timeline?.CreationDateTime ?? context.since) < earliest(context))) break;
    }
    return undefined;
  };
  return search(new EMRClient(CLIENT)).catch(refusal(context));
}

export async function check(id: string, { cluster }: Input, context: JobContext) {
  const command = new DescribeStepCommand({ ClusterId: cluster, StepId: id });
  const { Step } = await new EMRClient(CLIENT).send(command).catch(refusal(context));
  const { State, FailureDetails: { Reason, Message, LogFile } = {}, StateChangeReason } = Step?.Status ?? {};
  const detail = [Reason, Message, StateChangeReason?.Message, LogFile && `its log is in ${LogFile}`];
  return statusOf(State, ENDS, detail.filter(Boolean).join('; '), { id });
}

export async function cancel(id: string, { cluster }: Input, context: JobContext) {
  const command = new CancelStepsCommand({
    ClusterId: cluster,
    StepIds: [id],
    StepCancellationOption: 'SEND_INTERRUPT',
  });
  const { CancelStepsInfoList: [answer] = [] } = await new EMRClient(CLIENT).send(command).catch(refusal(context));
  if (answer?.Status === 'FAILED') context.fail(answer.Reason ?? 'EMR would not cancel the step.');
}
