// Function tasks, in a stack that knows the orchestrator only by name.
import { join } from 'node:path';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { Code, Function as Lambda, Runtime } from 'aws-cdk-lib/aws-lambda';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Dag, glueJob, Orchestrator, TaskFunction } from 'leeward';
import * as z from 'zod';
import type { handler } from './functions/step';

const stack = new Stack(new App(), 'Functions');
const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'default');
const bucket = new Bucket(stack, 'Reports');
const step = new TaskFunction<typeof handler>(stack, 'Step', {
  orchestrator,
  entry: join(__dirname, 'functions/step.ts'),
  environment: { BUCKET: bucket.bucketName },
});
bucket.grantRead(step);

const digest = new Dag(stack, 'digest', { orchestrator, params: z.object({ text: z.string() }) });
digest.invoke('digest', { function: step, input: { text: digest.params.text } });

const failing = new Dag(stack, 'failing', { orchestrator });
failing.invoke('read', { function: step, input: { key: 'absent' }, retries: 1, retryDelay: Duration.seconds(0) });
failing.invoke('hang', { function: step, input: { hang: true }, timeout: Duration.seconds(1) });

const connected = new TaskFunction(stack, 'Connected', {
  orchestrator,
  entry: join(__dirname, 'functions/connected.ts'),
  connections: ['db'],
});
const nightly = new Dag(stack, 'nightly_job', { orchestrator });
const landed = nightly.waitForObject('landed', {
  bucket: 'landing',
  key: nightly.run.ds,
  interval: Duration.seconds(1),
});
const etl = nightly.job('etl', glueJob('orders', { arguments: { '--day': nightly.run.ds } }), { after: landed });
nightly.invoke('connect', { function: connected, after: etl });

const lambda = new Lambda(stack, 'Greeter', {
  runtime: Runtime.NODEJS_24_X,
  code: Code.fromAsset(join(__dirname, 'functions/own')),
  handler: 'index.handler',
  timeout: Duration.seconds(30),
});
const own = new TaskFunction(stack, 'Own', { orchestrator, lambda });
new Dag(stack, 'greet', { orchestrator }).mapInvoke('greet', ['Ada', 'nobody'], (name) => ({
  function: own,
  input: { name },
  output: z.object({ greeting: z.string(), day: z.string() }),
}));
