import { CfnJob } from 'aws-cdk-lib/aws-glue';
import { ValueError } from '../../lib/spec/errors';
import type { JobDefinition } from '../dag/tasks/job-task';
import type { AnyInput, Input } from '../dag/values/references';
import { allow } from '../installation/grants';
import { checked, nameOf, resourceArn, type Shipped, shaped, shippedFunction } from './shipped';

/** A `CfnJob`, or a job of the CDK's Glue library. */
export interface GlueJobResource {
  readonly jobRef?: { readonly jobName: string };
  readonly jobName?: string;
}

export interface GlueJobOptions {
  /** They replace the job's default arguments of the same names, such as `--day`. */
  readonly arguments?: Readonly<Record<string, AnyInput>>;
  /**
   * Glue takes it only together with `numberOfWorkers`.
   * @default - the job's own
   */
  readonly workerType?: Input<string>;
  /** @default - the job's own */
  readonly numberOfWorkers?: Input<number>;
}

/** A run of a Glue job. */
export function glueJob(job: string | GlueJobResource, options: GlueJobOptions = {}): JobDefinition<Shipped> {
  return (dag) => {
    const input = checked(options, [], ['arguments', 'workerType', 'numberOfWorkers']);
    shaped('arguments', input.arguments, 'an object');
    if ((input.workerType === undefined) !== (input.numberOfWorkers === undefined))
      throw new ValueError('Glue refuses a run that has only one of workerType and numberOfWorkers. Give both.');
    const name = nameOf('the Glue job', job, (made) => made.jobRef?.jobName ?? made.jobName);
    if (job instanceof CfnJob && job.maxRetries)
      throw new ValueError(
        'its Glue job has maxRetries, and Glue would start runs that no task follows. Give the task retries instead.',
      );
    const called = shippedFunction<Shipped>(dag, 'glue');
    const actions = ['glue:StartJobRun', 'glue:GetJobRuns', 'glue:GetJobRun', 'glue:BatchStopJobRun'];
    allow(called, actions, resourceArn(dag, 'glue', 'job/', name));
    return { function: called, input: { ...input, job: name }, rate: { service: 'glue', perSecond: 2 } };
  };
}
