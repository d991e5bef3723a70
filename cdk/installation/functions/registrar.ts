import { Duration, Stack } from 'aws-cdk-lib';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Construct } from 'constructs';
import { installationNames } from '../../../lib/spec/deploy/deployment';
import { allow, arnOf } from '../grants';
import { bundledFunction, type FunctionDefaults } from './bundled-function';

export const REGISTRAR_TIMEOUT = Duration.minutes(10);

/** The properties that send a custom resource to an installation's registrar. */
export function registrarService(scope: Construct, installationName: string): Record<string, unknown> {
  return {
    ServiceToken: arnOf(scope, 'lambda', 'function', installationNames(installationName).registrar),
    // Without it, CloudFormation waits an hour for a registrar that has crashed.
    ServiceTimeout: REGISTRAR_TIMEOUT.toSeconds() + 180,
  };
}

export interface RegistrarProps extends FunctionDefaults {
  readonly assetBuckets?: readonly IBucket[];
}

/** The function behind every stack's registration. Its name is fixed, because a service token cannot change. */
export class Registrar extends Construct {
  readonly handler: Lambda;

  constructor(scope: Construct, id: string, props: RegistrarProps) {
    super(scope, id);
    const stack = Stack.of(this);
    const handler = bundledFunction(this, 'registrar', props, {
      functionName: installationNames(props.installationName).registrar,
      description: `Leeward ${props.installationName}: registers the DAGs of each stack`,
      timeout: REGISTRAR_TIMEOUT,
      // A late retry could undo the rollback that followed the first try.
      retryAttempts: 0,
      maxEventAge: Duration.minutes(2),
    });
    props.storage.grantRecords(handler);
    props.storage.grantPut(handler, 'specs');
    props.storage.grantPut(handler, 'folders');
    props.inbox.grantSend(handler);

    const bootstrapBuckets = `arn:${stack.partition}:s3:::cdk-*-assets-${stack.account}-${stack.region}`;
    const buckets = props.assetBuckets?.map(({ bucketArn }) => bucketArn) ?? [bootstrapBuckets];
    allow(handler, ['s3:GetObject'], ...buckets.map((arn) => `${arn}/*.json`));
    // Other stacks name the secrets, so they cannot be listed here. This call never returns a value.
    allow(handler, ['secretsmanager:DescribeSecret'], arnOf(this, 'secretsmanager', 'secret', '*'));
    this.handler = handler;
  }
}
