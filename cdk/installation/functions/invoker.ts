import { Duration } from 'aws-cdk-lib';
import type { IGrantable } from 'aws-cdk-lib/aws-iam';
import { type Function as Lambda, RecursiveLoop } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { installationNames, LOG_PREFIX } from '../../../lib/spec/deploy/deployment';
import { allow, arnOf } from '../grants';
import { bundledFunction, type FunctionDefaults } from './bundled-function';

/** The function that calls a task's function and waits for it, so that a task's role needs nothing of Leeward's. */
export class Invoker extends Construct {
  /** A user's own function names it in its resource policy. */
  readonly roleArn: string;
  readonly handler: Lambda;

  constructor(scope: Construct, id: string, props: FunctionDefaults) {
    super(scope, id);
    const { installationName, storage, inbox } = props;
    const { invoker, familyPrefix } = installationNames(installationName);
    const handler = bundledFunction(this, 'invoker', props, {
      functionName: invoker,
      description: `Leeward ${installationName}: calls the functions of tasks`,
      timeout: Duration.minutes(15),
      // The invoker is billed while it waits for the task's function, so it is kept small.
      memorySize: 512,
      // One step starts the next, and Lambda would cut that chain after about 16.
      recursiveLoop: RecursiveLoop.ALLOW,
      // A retry is safe, since only one invocation gets the lease. By this age the attempt has stopped waiting.
      retryAttempts: 2,
      maxEventAge: Duration.minutes(5),
    });
    storage.grantRecords(handler);
    inbox.grantSend(handler);

    allow(handler, ['s3:GetObject'], storage.bucket.arnForObjects('files/*'));
    allow(
      handler,
      ['logs:CreateLogStream', 'logs:PutLogEvents'],
      arnOf(this, 'logs', 'log-group', `${storage.taskLogs.logGroupName}:log-stream:${LOG_PREFIX}/function/*`),
    );
    // Granting by prefix keeps the role the same size however many functions are deployed.
    allow(handler, ['lambda:InvokeFunction'], arnOf(this, 'lambda', 'function', `${familyPrefix}*`));
    this.handler = handler;
    this.roleArn = handler.role?.roleArn ?? '';
  }

  grantInvoke(grantee: IGrantable): void {
    allow(grantee, ['lambda:InvokeFunction'], this.handler.functionArn);
  }
}
