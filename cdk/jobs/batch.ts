import type { IJobDefinitionRef, IJobQueueRef } from 'aws-cdk-lib/aws-batch';
import type { JobDefinition } from '../dag/tasks/job-task';
import type { AnyInput } from '../dag/values/references';
import { allow } from '../installation/grants';
import { arnOf, checked, nameOf, resourceArn, type Shipped, shaped, shippedFunction } from './shipped';

export interface BatchJobOptions {
  /** Its construct, name or ARN. */
  readonly queue: string | IJobQueueRef;
  /** @default - the definition's own */
  readonly command?: readonly AnyInput[];
  /** They are added to the definition's own. */
  readonly environment?: Readonly<Record<string, AnyInput>>;
  /** The values of the `Ref::name` placeholders in the definition's command. */
  readonly parameters?: Readonly<Record<string, AnyInput>>;
}

/** An AWS Batch job. A definition's name with no revision means its latest. */
export function batchJob(definition: string | IJobDefinitionRef, options: BatchJobOptions): JobDefinition<Shipped> {
  return (dag) => {
    const { queue, ...input } = checked(options, ['queue'], ['command', 'environment', 'parameters']);
    shaped('command', input.command, 'a list');
    shaped('environment', input.environment, 'an object');
    shaped('parameters', input.parameters, 'an object');
    const resolve = <T>(what: string, given: string | T, read: (made: T) => string | undefined, type: string) => ({
      name: nameOf(what, given, read),
      arn: arnOf(what, given, read, (name) => resourceArn(dag, 'batch', type, name)),
    });
    const defined = resolve(
      'the job definition',
      definition,
      (made) => made.jobDefinitionRef?.jobDefinitionArn,
      'job-definition/',
    );
    const queued = resolve('queue', queue, (made) => made.jobQueueRef?.jobQueueArn, 'job-queue/');
    const called = shippedFunction<Shipped>(dag, 'batch');
    const jobs = resourceArn(dag, 'batch', 'job/', '*');
    allow(called, ['batch:SubmitJob'], defined.arn, `${defined.arn}:*`, queued.arn, jobs);
    // A tag would not narrow this: the right to tag a job as it is submitted is the right to tag any job.
    allow(called, ['batch:TerminateJob'], jobs);
    // Batch cannot limit these to any resource.
    allow(called, ['batch:DescribeJobs', 'batch:ListJobs'], '*');
    const rate = { service: 'batch', perSecond: 5 };
    return { function: called, input: { ...input, definition: defined.name, queue: queued.name }, rate };
  };
}
