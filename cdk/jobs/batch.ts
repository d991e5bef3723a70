import { Stack } from 'aws-cdk-lib';
import type { IJobDefinitionRef, IJobQueueRef } from 'aws-cdk-lib/aws-batch';
import { Grant } from 'aws-cdk-lib/aws-iam';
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

const TAG = 'leeward:stack';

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
    const submitted = [defined.arn, `${defined.arn}:*`, queued.arn, jobs];
    allow(called, ['batch:SubmitJob'], ...submitted);
    // A job's ARN names neither its queue nor its definition, so only a tag can tell this stack's jobs from others.
    const { stackName } = Stack.of(dag);
    Grant.addToPrincipal({
      grantee: called,
      actions: ['batch:TagResource'],
      resourceArns: submitted,
      conditions: {
        StringEquals: { [`aws:RequestTag/${TAG}`]: stackName },
        'ForAllValues:StringEquals': { 'aws:TagKeys': [TAG] },
      },
    });
    Grant.addToPrincipal({
      grantee: called,
      actions: ['batch:TerminateJob'],
      resourceArns: [jobs],
      conditions: { StringEquals: { [`aws:ResourceTag/${TAG}`]: stackName } },
    });
    // Batch cannot limit these to any resource.
    allow(called, ['batch:DescribeJobs', 'batch:ListJobs'], '*');
    const rate = { service: 'batch', perSecond: 5 };
    const fixed = { definition: defined.name, queue: queued.name, tags: { [TAG]: stackName } };
    return { function: called, input: { ...input, ...fixed }, rate };
  };
}
