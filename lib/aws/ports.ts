import { CloudWatchLogsClient } from '@aws-sdk/client-cloudwatch-logs';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { ECSClient } from '@aws-sdk/client-ecs';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { S3Client } from '@aws-sdk/client-s3';
import { SQSClient } from '@aws-sdk/client-sqs';
import type { Clock, Log, Ports } from '../runtime/ports';
import { systemClock } from '../runtime/system-clock';
import { LambdaNotifier } from './alerts/lambda-notifier';
import { type ClientConfig, withTimeout } from './client-config';
import { jsonLog } from './json-log';
import { BusEvents } from './messaging/bus-events';
import { SqsBacklog } from './messaging/sqs-backlog';
import { SqsDeadLetters } from './messaging/sqs-dead-letters';
import { SqsTimers } from './messaging/sqs-timers';
import { counted, logMetrics } from './metrics';
import { StoredNotes } from './runners/agent/stored-notes';
import { EcsRunner } from './runners/fargate/ecs-runner';
import { LambdaRunner } from './runners/lambda/lambda-runner';
import { TaskLogs } from './runners/task-logs';
import type { AwsSettings } from './settings';
import { DynamoStore } from './store/dynamo-store';
import { S3Blobs } from './store/s3-blobs';

export interface AwsOptions {
  readonly clock?: Clock;
  readonly log?: Log;
  readonly config?: ClientConfig;
}

export function awsPorts(settings: AwsSettings, { clock = systemClock, log = jsonLog(), config }: AwsOptions = {}) {
  const sqs = new SQSClient({ ...withTimeout(3_000, config), useQueueUrlAsEndpoint: false });
  const logs = new TaskLogs(new CloudWatchLogsClient(withTimeout(5_000, config)), clock);
  const { eventBus, installation, consoleUrl } = settings;
  const events = new BusEvents(new EventBridgeClient(withTimeout(3_000, config)), eventBus, installation, consoleUrl);
  const ecs = new EcsRunner(
    settings,
    logs,
    clock,
    new ECSClient(withTimeout(4_000, config)),
    new ECSClient({ ...withTimeout(10_000, config), maxAttempts: 1 }),
  );
  const store = new DynamoStore(new DynamoDBClient(withTimeout(3_000, config)), settings.table, clock);
  const ports = {
    clock,
    log,
    store,
    agentNotes: new StoredNotes(store),
    blobs: new S3Blobs(new S3Client(withTimeout(10_000, config)), settings.bucket),
    queue: new SqsTimers(sqs, settings.queueUrl),
    runners: {
      container: ecs,
      function: new LambdaRunner(settings, logs, new LambdaClient(withTimeout(3_000, config))),
    },
    events: counted(events, logMetrics({ clock, log }, installation)),
    notifier: new LambdaNotifier(new LambdaClient({ ...withTimeout(12_000, config), maxAttempts: 1 })),
    deadLetters: new SqsDeadLetters(sqs, settings),
  } satisfies Ports;
  return { ...ports, backlog: new SqsBacklog(sqs, settings.queueUrl) };
}
