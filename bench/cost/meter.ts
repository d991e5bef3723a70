import type { AwsCall } from '../../test/aws/rehearsal/gateway';
import {
  ASSUMED_CALL_MS,
  ASSUMED_CPU_MS,
  ASSUMED_INVOCATION_LOG_BYTES,
  type Bill,
  type SchedulerFunction,
  WHOLE_PROCESSOR_GB,
} from './prices';
import { TableMeter } from './table-meter';

export type Call = Pick<AwsCall, 'action' | 'input'>;

/** Turns what the scheduler did into charges. It must see every call to DynamoDB, in order, billed or not. */
export class Meter {
  readonly table = new TableMeter();

  constructor(private readonly scheduler: SchedulerFunction) {}

  call({ action, input }: Call, bill: Bill): void {
    const [service = '', operation = ''] = action.split(':');
    if (service === 'dynamodb') this.table.charge(operation, input, bill);
    else if (action === 'sqs:SendMessage') bill.add('SQS requests', 1);
    else if (action === 'events:PutEvents') bill.add('EventBridge events', (input.Entries as unknown[]).length);
    else if (action === 's3:GetObject') bill.add('S3 reads', 1);
    else if (action === 's3:PutObject') bill.add('S3 writes', 1);
    else if (service === 'ecs') bill.add('ECS calls', 1);
    else throw new Error(`There is no price for ${action}.`);
    this.wait(ASSUMED_CALL_MS[action] ?? ASSUMED_CALL_MS[service] ?? Number.NaN, bill);
    this.work(ASSUMED_CPU_MS.call, bill);
  }

  invocations(count: number, bill: Bill): void {
    bill.add('Lambda invocations', count);
    if (this.scheduler.logsInvocations) bill.add('Log bytes', count * ASSUMED_INVOCATION_LOG_BYTES);
    this.work(count * ASSUMED_CPU_MS.invocation, bill);
  }

  private work(milliseconds: number, bill: Bill): void {
    this.wait(milliseconds * Math.max(1, WHOLE_PROCESSOR_GB / this.scheduler.gigabytes), bill);
  }

  wait(milliseconds: number, bill: Bill): void {
    bill.add('Lambda GB-seconds (estimated)', (milliseconds / 1000) * this.scheduler.gigabytes);
  }
}
