import { Stack } from 'aws-cdk-lib';
import type { IClusterRef } from 'aws-cdk-lib/aws-emr';
import type { IApplicationRef } from 'aws-cdk-lib/aws-emrserverless';
import { type IRole, PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { JobDefinition } from '../dag/tasks/job-task';
import type { AnyInput, Input } from '../dag/values/references';
import { allow } from '../installation/grants';
import { wrong } from '../synthesis/checks';
import { referencesIn } from '../synthesis/markers';
import { arnOf, checked, nameOf, resourceArn, type Shipped, shaped, shippedFunction } from './shipped';

export interface EmrStepOptions {
  /** With the default `jar`, a command such as `['spark-submit', 's3://code/job.py', dag.run.ds]`. */
  readonly arguments: readonly AnyInput[];
  /** @default 'command-runner.jar' */
  readonly jar?: string;
  /** @default - the one in the jar's manifest */
  readonly mainClass?: string;
}

/** A step on an EMR cluster. Its id may be a reference, for a cluster that an earlier task made. */
export function emrStep(cluster: Input<string> | IClusterRef, options: EmrStepOptions): JobDefinition<Shipped> {
  return (dag) => {
    const input = checked(options, ['jar', 'mainClass'], ['arguments']);
    shaped('arguments', input.arguments ?? null, 'a list');
    const isKnown = referencesIn(cluster).next().done;
    const id = isKnown && nameOf('the cluster', cluster as string | IClusterRef, (made) => made.clusterRef?.clusterId);
    const called = shippedFunction<Shipped>(dag, 'emr');
    const actions = ['AddJobFlowSteps', 'ListSteps', 'DescribeStep', 'CancelSteps'];
    allow(
      called,
      actions.map((action) => `elasticmapreduce:${action}`),
      resourceArn(dag, 'elasticmapreduce', 'cluster/', id || '*'),
    );
    // An account may make each of these calls once in two seconds.
    return { function: called, input: { ...input, cluster: id || cluster }, rate: { service: 'emr', perSecond: 0.4 } };
  };
}

export interface EmrServerlessJobOptions {
  /** The role that the job acts as: its construct, name or ARN. */
  readonly role: string | IRole;
  /** The script or jar, as an `s3://` address. */
  readonly entryPoint: string;
  readonly arguments?: readonly AnyInput[];
  /** Spark's own options, such as `--conf spark.executor.cores=2`. It cannot hold a reference. */
  readonly sparkSubmitParameters?: string;
}

/** A Spark job on an EMR Serverless application, given as its construct or its id. */
export function emrServerlessJob(
  application: string | IApplicationRef,
  options: EmrServerlessJobOptions,
): JobDefinition<Shipped> {
  return (dag) => {
    const input = checked(options, ['role', 'entryPoint', 'sparkSubmitParameters'], ['arguments']);
    shaped('arguments', input.arguments, 'a list');
    if (typeof input.entryPoint !== 'string')
      throw wrong('entryPoint', input.entryPoint, 'the address of a script or a jar');
    const id = nameOf('the application', application, (made) => made.applicationRef?.applicationId);
    const roleNamed = (name: string) =>
      Stack.of(dag).formatArn({ service: 'iam', region: '', resource: 'role', resourceName: name });
    const role = arnOf('role', input.role, (made) => made.roleArn, roleNamed);
    const called = shippedFunction<Shipped>(dag, 'emr-serverless');
    const arn = resourceArn(dag, 'emr-serverless', '/applications/', id);
    allow(called, ['emr-serverless:StartJobRun', 'emr-serverless:ListJobRuns'], arn);
    allow(called, ['emr-serverless:GetJobRun', 'emr-serverless:CancelJobRun'], `${arn}/jobruns/*`);
    const conditions = { StringEquals: { 'iam:PassedToService': 'emr-serverless.amazonaws.com' } };
    called.addToRolePolicy(new PolicyStatement({ actions: ['iam:PassRole'], resources: [role], conditions }));
    const rate = { service: 'emr-serverless', perSecond: 1 };
    return { function: called, input: { ...input, application: id, role }, rate };
  };
}
