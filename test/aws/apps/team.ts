// Another team's app. It shares no construct with the orchestrator's, only the installation's name.
import { join } from 'node:path';
import { App, CfnOutput, CfnParameter, Duration, Fn, Stack } from 'aws-cdk-lib';
import { Port, SecurityGroup } from 'aws-cdk-lib/aws-ec2';
import { ContainerImage, CpuArchitecture, Secret as TaskSecret } from 'aws-cdk-lib/aws-ecs';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { ComputeProfile, Container, Dag, file, Orchestrator, sh, slack } from 'leeward';
import * as z from 'zod';

const app = new App();
const team = new Stack(app, 'Team');
const orchestrator = Orchestrator.fromName(team, 'Leeward', 'default');
const bucket = new Bucket(team, 'Reports');
const motto = new CfnParameter(team, 'Motto', { default: 'say "hi" \\ $HOME' });
const port = new CfnParameter(team, 'Port', { type: 'Number', default: 5432 });
new CfnOutput(team, 'Bucket', { value: bucket.bucketName });

const image = ContainerImage.fromAsset(join(__dirname, 'image'));
const tools = new Container(team, 'Tools', {
  orchestrator,
  image,
  architecture: CpuArchitecture.ARM64,
  environment: { BUCKET: bucket.bucketName },
  secrets: { TOKEN: TaskSecret.fromSecretsManager(Secret.fromSecretNameV2(team, 'Api', 'team/api'), 'token') },
});
tools.connections.allowInternally(Port.tcp(5432));

const report = new Dag(team, 'report', { orchestrator, params: z.object({ sql: z.string() }) });
report.task('report', {
  container: tools,
  command: [
    file(report.params.sql),
    `s3://${bucket.bucketName}/${report.run.dagId}`,
    motto.valueAsString,
    port.valueAsNumber,
  ],
  output: z.object({ args: z.array(z.string()), bucket: z.string(), token: z.string(), file: z.string() }),
});

const plain = new Container(team, 'Plain', { orchestrator, image });
new Dag(team, 'quick', { orchestrator }).task('greet', { container: plain, command: sh`echo hello` });
new Dag(team, 'slow', { orchestrator }).task('wait', {
  container: plain,
  command: sh`trap 'exit 0' TERM; echo waiting; sleep 600 & wait`,
});

const fenced = new SecurityGroup(team, 'Fenced', { vpc: orchestrator.vpc });
new CfnOutput(team, 'FencedGroup', { value: fenced.securityGroupId });
const orders = new Dag(team, 'orders', {
  orchestrator,
  owner: 'sales',
  tags: ['shop'],
  event: { pattern: { source: ['shop'] }, identity: ['detail.orderId'] },
  params: z.object({ detail: z.object({ note: z.string() }) }),
});
orders.task('refuse', {
  container: plain,
  compute: new ComputeProfile(team, 'Inside', { securityGroups: [fenced], assignPublicIp: false }),
  command: sh`printf '%s\n' ${orders.params.detail.note}; exit 3`,
});
orders.alertTo('team@example.com');

// It leaves the log and the exit code of an image for another processor.
new Dag(team, 'foreign', { orchestrator }).task('run', {
  container: plain,
  command: sh`echo 'exec /bin/sh: exec format error'; exit 255`,
  retries: 3,
});

// More deploy-time values than one request to the registrar may carry.
const customers = new Stack(app, 'Customers');
const shared = new Container(customers, 'Plain', {
  orchestrator: Orchestrator.fromName(customers, 'Leeward', 'default'),
  image,
});
const ids = Array.from({ length: 200 }, (_, n) => Fn.sub(`customer-${n}-\${AWS::Region}`));
new Dag(customers, 'customers', { orchestrator: shared.orchestrator }).task('list', {
  container: shared,
  command: sh`cat ${file(ids.join(' '))}`,
});

// A second installation in the same account, with a DAG id that the first also has.
const stack = new Stack(app, 'Staging');
const staging = new Orchestrator(stack, 'Leeward', {
  installationName: 'staging',
  historyRetention: Duration.days(1),
  maxActiveRuns: 5,
});
new Dag(stack, 'quick', { orchestrator: staging }).task('greet_staging', {
  container: new Container(stack, 'Plain', { orchestrator: staging, image }),
  command: sh`echo hello from staging`,
});
orders.alertTo(slack({ secret: Secret.fromSecretNameV2(team, 'Channel', 'team/slack') }), {
  tags: ['shop'],
  logLines: 5,
});
