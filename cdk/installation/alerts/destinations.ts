import { Duration, Stack } from 'aws-cdk-lib';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { Construct } from 'constructs';
import { installationNames } from '../../../lib/spec/deploy/deployment';
import { at, knownOnly, wrong } from '../../synthesis/checks';
import { digest } from '../../synthesis/digest';
import { bundledFunction } from '../functions/bundled-function';
import { deployedStackOf } from '../shared-values';

export interface DestinationProps {
  /** Holds the address to post to. Whoever knows that address can post there, so it stays out of the template. */
  readonly secret: ISecret;
}

/** A place for `alertTo` to post to. Make one with `slack` or `webhook`. */
export class AlertDestination {
  readonly secret: ISecret;

  constructor(
    readonly kind: 'slack' | 'webhook',
    props: DestinationProps,
  ) {
    at(kind, () => {
      knownOnly(props, ['secret']);
      // The value is left out of the message, since it may be the address itself.
      if (typeof props.secret?.grantRead !== 'function')
        throw wrong('secret', typeof props.secret, 'a Secrets Manager secret, as from Secret.fromSecretNameV2');
    });
    this.secret = props.secret;
  }

  get label(): string {
    return `${this.kind} ${this.secret.node.path}`;
  }
}

/** A Slack channel. The secret holds the address of its incoming webhook. */
export const slack = (props: DestinationProps): AlertDestination => new AlertDestination('slack', props);

/** An HTTPS endpoint, which is sent each alert as JSON. */
export const webhook = (props: DestinationProps): AlertDestination => new AlertDestination('webhook', props);

/** The function that posts to one destination. A stack has one however many DAGs alert there, so they are counted together. */
export class Notifier extends Construct {
  static of(scope: Construct, installationName: string, destination: AlertDestination): Notifier {
    const stack = Stack.of(scope);
    // Two apps can have the same construct paths, but not the same stack name.
    const place = `${deployedStackOf(stack).stackName} ${stack.node.path}`;
    const hash = digest(`${place} ${installationName} ${destination.label}`).slice(0, 12);
    const id = `LeewardNotifier-${hash}`;
    const existing = stack.node.tryFindChild(id);
    if (existing instanceof Notifier) return existing;
    return new Notifier(stack, id, installationNames(installationName).notifierPrefix + hash, destination);
  }

  readonly handler: Lambda;

  private constructor(
    scope: Construct,
    id: string,
    readonly functionName: string,
    { kind, secret }: AlertDestination,
  ) {
    super(scope, id);
    const defaults = { logRetention: RetentionDays.ONE_MONTH };
    // A secret that was found by name has only part of an ARN.
    const environment = { LEEWARD_DESTINATION: kind, LEEWARD_SECRET: secret.secretFullArn ?? secret.secretName };
    this.handler = bundledFunction(this, 'notifier', defaults, {
      functionName,
      description: `Leeward: posts alerts to ${kind === 'slack' ? 'Slack' : 'a webhook'}`,
      timeout: Duration.seconds(10),
      memorySize: 256,
      environment,
    });
    secret.grantRead(this.handler);
  }
}
