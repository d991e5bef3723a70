import { ASSUMED_CALL_MS, ASSUMED_CPU_MS, WHOLE_PROCESSOR_GB } from '../../bench/cost/prices';

// The times are the assumptions from which Leeward's cost is estimated.

const SERVICES: Readonly<Record<string, string>> = {
  RunTask: 'ecs:RunTask',
  DescribeTasks: 'ecs',
  ListTasks: 'ecs',
  StopTask: 'ecs',
  GetLogEvents: 'logs',
  DescribeLogStreams: 'logs',
  CreateLogStream: 'logs',
  PutLogEvents: 'logs',
  Invoke: 'lambda',
  PutObject: 's3',
  GetObject: 's3',
  SendMessageBatch: 'sqs',
  ReceiveMessage: 'sqs',
  DeleteMessageBatch: 'sqs',
  PutEvents: 'events',
};

export function serviceOf(operation: string): string {
  return SERVICES[operation] ?? 'dynamodb';
}

/** How long the service takes to answer, on average. */
export function latencyOf(operation: string): number {
  return ASSUMED_CALL_MS[serviceOf(operation)] as number;
}

/** A function's share of a processor. Its calls wait side by side, but it works on one at a time. */
export class Processor {
  private busyUntil = 0;

  constructor(readonly memoryMiB: number) {}

  /** Takes on a piece of work, and says how soon it will be done. */
  take(work: keyof typeof ASSUMED_CPU_MS, now: number): number {
    const slowness = Math.max(1, (WHOLE_PROCESSOR_GB * 1024) / this.memoryMiB);
    this.busyUntil = Math.max(this.busyUntil, now) + ASSUMED_CPU_MS[work] * slowness;
    return Math.round(this.busyUntil - now);
  }
}
