// The CDK app that `leeward smoke` deploys beside an installation, and then destroys.
import { App, CfnOutput, Duration, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import { Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import * as z from 'zod';
import { SMOKE, type SmokeOutputs, smokeStackName } from '../lib/spec/deploy/smoke';
import { Container } from './container/container';
import { FILE_HELPER_IMAGE } from './container/task-definition';
import { Dag } from './dag/dag';
import { sh } from './dag/shell/sh';
import type { Task } from './dag/tasks/task';
import { file } from './dag/values/functions';
import { Orchestrator } from './installation/orchestrator';

const app = new App();
const installation = String(app.node.getContext(SMOKE.context));
const stack = new Stack(app, smokeStackName(installation), { description: "Leeward's smoke test. Safe to delete." });
const orchestrator = Orchestrator.fromName(stack, 'Leeward', installation);
// A public image, so that the test needs no Docker.
const container = new Container(stack, 'Shell', {
  orchestrator,
  image: ContainerImage.fromRegistry(FILE_HELPER_IMAGE),
});

const probes = new Dag(stack, SMOKE.probesDag, {
  orchestrator,
  description: "Leeward's smoke test. Its runs fail on purpose.",
  event: {
    pattern: { source: [SMOKE.source], detail: { installation: [installation] } },
    identity: ['detail.nonce'],
  },
  params: z.object({ detail: z.object({ text: z.string(), sha256: z.string() }) }),
  defaults: { container },
});
const hashed = probes.task('file', {
  command: sh`sum=$(sha256sum < ${file(probes.params.detail.text)}); echo "$LEEWARD_OUTPUT" "\"$(echo "$sum" | cut -c1-64)\""`,
  output: z.string(),
});
probes.task('intact', { command: sh`test ${hashed.output} = ${probes.params.detail.sha256}` });
probes.task('exit', { command: sh`exit 3` });
probes.task('timeout', { command: sh`trap 'exit 0' TERM; sleep 900 & wait`, timeout: Duration.seconds(10) });
let after: Task<never>[] = [];
for (let n = 1; n <= SMOKE.timers; n++) after = [probes.wait(`timer_${n}`, { for: Duration.seconds(1), after })];
// Each outputs the time at which it ran. One container runs them all, so they read one clock.
let before: Task<number>[] = [];
for (let n = 1; n <= SMOKE.warmSteps; n++) {
  const command = sh`echo "$LEEWARD_OUTPUT $(date +%s%3N)"`;
  before = [probes.task(`warm_${n}`, { command, output: z.int(), warm: true, after: before })];
}

const tick = new Dag(stack, SMOKE.tickDag, { orchestrator, schedule: '* * * * *' });
tick.wait('wait', { for: Duration.seconds(1) });

const queue = new Queue(stack, 'Events', { encryption: QueueEncryption.SQS_MANAGED, enforceSSL: true });
probes.onEvent('Events', { target: new SqsQueue(queue) });
tick.onSuccess('Events', { target: new SqsQueue(queue) });

const outputs: SmokeOutputs = { QueueUrl: queue.queueUrl };
for (const [name, value] of Object.entries(outputs)) new CfnOutput(stack, name, { value });
app.synth();
