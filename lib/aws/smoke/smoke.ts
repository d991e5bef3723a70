import { createHash } from 'node:crypto';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { DeleteMessageCommand, ReceiveMessageCommand, SQSClient, type SQSClientConfig } from '@aws-sdk/client-sqs';
import type { RunId } from '../../engine/launch';
import { systemClock as clock } from '../../runtime/system-clock';
import { SMOKE, type SmokeOutputs, smokeStackName } from '../../spec/deploy/smoke';
import { MINUTE, SECOND } from '../../spec/time';
import { withTimeout } from '../client-config';
import {
  type Finding,
  hasStarted,
  isComplete,
  judge,
  judgeWarmChain,
  type ReceivedEvent,
  smokeEvent,
  type TaskResults,
} from './smoke-checks';

export interface SmokeOptions {
  readonly installation: string;
  /** The path of the built `cdk/smoke-app.ts`. */
  readonly appFile: string;
  /** Runs the CDK's command, and throws if it fails. */
  cdk(...args: string[]): Promise<unknown>;
  /** Asks the installation's API for a run's result, with a signed request. */
  readRun(run: RunId): Promise<{ readonly tasks: TaskResults }>;
  say(progress: string): void;
  /** Ends the waiting early. The stack is still destroyed. */
  readonly signal?: AbortSignal;
  readonly access: Pick<SQSClientConfig, 'region' | 'credentials'>;
}

const PATIENCE = 12 * MINUTE;
/** A new rule can take a moment to match. */
const RESEND_AFTER = 20 * SECOND;

/** Deploys a stack of probes beside an installation, judges them by the events that it publishes, and destroys it. */
export async function smokeTest(options: SmokeOptions): Promise<Finding[]> {
  const { installation, appFile, cdk, say } = options;
  const folder = await mkdtemp(join(tmpdir(), 'leeward-smoke-'));
  const [assembly, outputsFile] = [join(folder, 'cdk.out'), join(folder, 'outputs.json')];
  const app = ['--app', `node "${appFile}"`, '--context', `${SMOKE.context}=${installation}`];
  const unattended = ['--method=direct', '--no-previous-parameters', '--require-approval=never'];
  const findings: Finding[] = [];
  const step = async (check: string, work: () => Promise<unknown>): Promise<boolean> => {
    const problem = await work().then(() => undefined, messageOf);
    findings.push(problem === undefined ? { check } : { check, problem });
    return problem === undefined;
  };

  try {
    say('Deploying a stack of probes.');
    const deployed = await step('A stack registers its DAGs', () =>
      cdk('deploy', ...app, '--output', assembly, ...unattended, '--outputs-file', outputsFile),
    );
    if (deployed) {
      say('Running them, which takes a few minutes.');
      const received = await runProbes(outputsFile, options);
      findings.push(...judge(received));
      await step('The console loads, and the API refuses a stranger', () => visit(received[0]?.url));
      let tasks: TaskResults | undefined;
      await step('A signed request about a run is answered', async () => {
        const event = received.find(({ dagId }) => dagId === SMOKE.probesDag);
        if (!event) throw new Error('No event named a run.');
        ({ tasks } = await options.readRun({ dagId: event.dagId, runId: event.runId }));
      });
      if (tasks) findings.push(judgeWarmChain(tasks));
    }
  } catch (error) {
    // Checks that were cut short say nothing of the installation, so they are not judged.
    findings.push({ check: 'The probes run to their end', problem: messageOf(error) });
  } finally {
    // Also after a failed deploy, which can leave a stack that blocks the next.
    say('Destroying the stack.');
    await step('The stack is deleted', () =>
      cdk('destroy', ...app, '--output', assembly, '--force').catch((error: unknown) => {
        throw new Error(
          `${messageOf(error)} Delete ${smokeStackName(installation)} in CloudFormation, or its schedule runs on.`,
        );
      }),
    );
    await rm(folder, { recursive: true, force: true });
  }
  return findings;
}

async function runProbes(outputsFile: string, options: SmokeOptions): Promise<ReceivedEvent[]> {
  const [outputs] = Object.values<SmokeOutputs>(JSON.parse(await readFile(outputsFile, 'utf8')));
  if (!outputs) throw new Error('cdk deploy wrote no outputs.');
  const { QueueUrl } = outputs;
  const config = { ...withTimeout(10_000), ...options.access };
  const sqs = new SQSClient({ ...config, useQueueUrlAsEndpoint: false });
  const bus = new EventBridgeClient(config);
  const nonce = clock.entropy();
  const text = `é 😀 "quoted" $HOME \`tick\` \\\r\n${nonce}\n`.repeat(800);
  const sha256 = createHash('sha256').update(text).digest('hex');
  const Detail = JSON.stringify({ installation: options.installation, nonce, text, sha256 });
  const entry = { Source: SMOKE.source, DetailType: 'Smoke Test', Detail };

  const received: ReceivedEvent[] = [];
  const giveUpAt = clock.now() + PATIENCE;
  let sentAt = -Infinity;
  while (!isComplete(received) && clock.now() < giveUpAt) {
    if (options.signal?.aborted) throw new Error('The test was interrupted.');
    if (!hasStarted(received) && clock.now() - sentAt > RESEND_AFTER) {
      const { FailedEntryCount } = await bus.send(new PutEventsCommand({ Entries: [entry, entry] }));
      if (!FailedEntryCount) sentAt = clock.now();
    }
    const { Messages = [] } = await sqs.send(
      new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, WaitTimeSeconds: 2 }),
    );
    for (const { Body = '', ReceiptHandle } of Messages) {
      const event = smokeEvent.parse(JSON.parse(Body));
      received.push({ ...event.detail, type: event['detail-type'], at: clock.now() });
      await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    }
  }
  return received;
}

async function visit(link: string | undefined): Promise<void> {
  if (link === undefined) throw new Error("No event gave the console's address.");
  for (const [url, expected] of [
    [link, 200],
    [new URL('/api/v1/sign-in', link).href, 200],
    [new URL('/api/v1/dags', link).href, 401],
  ] as const) {
    const { status } = await fetch(url, { signal: AbortSignal.timeout(30_000) });
    if (status !== expected) throw new Error(`${url} answered ${status}, and should answer ${expected}.`);
  }
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
