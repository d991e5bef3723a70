import type { Template } from 'aws-cdk-lib/assertions';

const MILLION = 1e6;
const GB = 2 ** 30;

/** Dollars for one of each, in us-east-1, before free allowances. From public summaries of AWS's 2026 price list. */
export const PRICES = {
  'DynamoDB write units, table': 0.625 / MILLION,
  'DynamoDB write units, indexes': 0.625 / MILLION,
  'DynamoDB read units': 0.125 / MILLION,
  'DynamoDB bytes kept for a month, with point-in-time recovery': (0.25 + 0.2) / GB,
  'SQS requests': 0.4 / MILLION,
  'EventBridge events': 1 / MILLION,
  'S3 reads': 0.4 / MILLION,
  'S3 writes': 5 / MILLION,
  'S3 bytes kept for a month': 0.023 / GB,
  'Log bytes': 0.5 / GB,
  'Lambda invocations': 0.2 / MILLION,
  'Lambda GB-seconds (estimated)': 0.0000133334,
  'ECS calls': 0,
  'Fargate vCPU-seconds': 0.04048 / 3600,
  'Fargate GB-seconds': 0.004445 / 3600,
  'Public IPv4 seconds': 0.005 / 3600,
  Alarms: 0.1,
  'Custom metrics': 0.3,
  Secrets: 0.4,
  'NAT gateways': 32.85,
} as const;

export type Charge = keyof typeof PRICES;

// No stand-in can say how long AWS takes to answer, or what Lambda itself does, so these are assumptions.

/** By action or by service. Calls are added up as if none overlapped. */
export const ASSUMED_CALL_MS: Readonly<Record<string, number>> = {
  'ecs:RunTask': 500,
  ecs: 50,
  dynamodb: 8,
  sqs: 20,
  events: 30,
  s3: 30,
  logs: 50,
  lambda: 30,
  sts: 30,
};
/** Time on a whole processor, which Lambda gives to a function of `WHOLE_PROCESSOR_GB`. A smaller one takes longer. */
export const ASSUMED_CPU_MS = { invocation: 5, call: 1 };
export const WHOLE_PROCESSOR_GB = 1769 / 1024;
/** Lambda's own lines about an invocation's start and end, unless they are turned off. */
export const ASSUMED_INVOCATION_LOG_BYTES = 350;
/** An event source holds five long polls of 20 seconds open. */
export const ASSUMED_POLLS_A_MINUTE = 15;

export class Bill {
  readonly quantities = new Map<Charge, number>();

  add(charge: Charge, quantity: number): void {
    if (quantity !== 0) this.quantities.set(charge, this.quantity(charge) + quantity);
  }

  quantity(charge: Charge): number {
    return this.quantities.get(charge) ?? 0;
  }

  dollars(charge?: Charge): number {
    if (charge) return this.quantity(charge) * PRICES[charge];
    return [...this.quantities.keys()].reduce((sum, each) => sum + this.dollars(each), 0);
  }
}

export const CHARGES = Object.keys(PRICES) as Charge[];

export interface SchedulerFunction {
  /** Its memory, in the unit that Lambda bills. */
  readonly gigabytes: number;
  readonly logsInvocations: boolean;
}

export function schedulerIn(template: Template): SchedulerFunction {
  const functions = Object.values(template.findResources('AWS::Lambda::Function'));
  const scheduler = functions.find(({ Properties }) => Properties.Description?.endsWith('the scheduler'))?.Properties;
  if (scheduler?.Architectures?.[0] !== 'arm64') throw new Error("The prices are for a scheduler on Lambda's Arm.");
  return {
    gigabytes: scheduler.MemorySize / 1024,
    logsInvocations: scheduler.LoggingConfig?.SystemLogLevel !== 'WARN',
  };
}
