import { jsonLog } from '../../lib/aws/json-log';
import { MINUTE, SECOND } from '../../lib/spec/time';
import type { TaskState } from '../../test/aws/stand-in/ecs-shapes';
import type { UsageListener } from '../../test/simulation/cloud';
import { serviceOf } from '../../test/simulation/latency';
import { Bill } from '../cost/prices';
import { TableMeter } from '../cost/table-meter';

/** What each step is assumed to print. */
const STEP_LOG_BYTES = 1024;

/** Prices everything that a simulated account uses. */
export class UsageMeter implements UsageListener {
  private bill = new Bill();
  private storedBefore = 0;
  private readonly table = new TableMeter();

  readonly log = jsonLog((line) => this.bill.add('Log bytes', Buffer.byteLength(line)));

  call(operation: string, input: object): void {
    const { bill } = this;
    const service = serviceOf(operation);
    if (service === 'dynamodb') this.table.charge(operation, input, bill);
    else if (service === 'sqs') bill.add('SQS requests', 1);
    else if (service === 'events') bill.add('EventBridge events', (input as { Entries: unknown[] }).Entries.length);
    else if (service === 's3') bill.add(operation === 'GetObject' ? 'S3 reads' : 'S3 writes', 1);
    else if (service.startsWith('ecs')) bill.add('ECS calls', 1);
    else throw new Error(`There is no price for ${operation}.`);
  }

  invocation(memoryMiB: number, durationMs: number): void {
    this.bill.add('Lambda invocations', 1);
    this.bill.add('Lambda GB-seconds (estimated)', (memoryMiB / 1024) * (durationMs / SECOND));
  }

  /** Lambda receives and deletes it. Leeward's own sends are among its calls, and EventBridge's are not. */
  message(body: string): void {
    this.bill.add('SQS requests', 'wake' in JSON.parse(body) ? 2 : 3);
  }

  /** Forgets what has been used so far. */
  open(): void {
    this.bill = new Bill();
    this.storedBefore = this.table.storedBytes();
  }

  /** Each container is charged from its launch until it has stopped, and for at least a minute. */
  close(containers: readonly TaskState[], steps: number): Bill {
    const { bill } = this;
    for (const { createdAt, stoppedAt, cpu, memory, taskDefinitionArn } of containers) {
      if (stoppedAt === undefined) throw new Error(`A container of ${taskDefinitionArn} has not stopped.`);
      const seconds = Math.ceil(Math.max(MINUTE, stoppedAt - createdAt) / SECOND);
      bill.add('Fargate vCPU-seconds', (seconds * Number(cpu)) / 1024);
      bill.add('Fargate GB-seconds', (seconds * Number(memory)) / 1024);
      bill.add('Public IPv4 seconds', seconds);
    }
    bill.add('Log bytes', steps * STEP_LOG_BYTES);
    const stored = this.table.storedBytes() - this.storedBefore;
    bill.add('DynamoDB bytes kept for a month, with point-in-time recovery', stored);
    return bill;
  }
}
