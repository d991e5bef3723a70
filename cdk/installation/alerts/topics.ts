import { Stack, Token } from 'aws-cdk-lib';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { type ITopic, Topic } from 'aws-cdk-lib/aws-sns';
import { EmailSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import type { Construct } from 'constructs';
import { DefinitionError } from '../../../lib/spec/errors';
import { digest } from '../../synthesis/digest';
import { refuseReferences } from '../../synthesis/markers';

/** The topic, or the one for an email address, ready for both alerts and alarms. */
export function alertTopic(scope: Construct, destination: ITopic | string): ITopic {
  const topic = typeof destination === 'string' ? topicFor(scope, destination) : destination;
  admitAlarms(topic);
  return topic;
}

/** One topic for each address in a stack, so that its owner confirms one subscription. */
function topicFor(scope: Construct, address: string): ITopic {
  refuseReferences(address, `${scope.node.path}: the address of alertTo`);
  if (Token.isUnresolved(address) || !/^[^@\s]+@[^@\s]+$/.test(address)) {
    // A webhook's address is a secret, so it is not repeated.
    const shown = /^https?:/.test(address) ? 'a URL' : `"${address}"`;
    const given = Token.isUnresolved(address) ? 'a deploy-time value' : shown;
    throw new DefinitionError(
      `${scope.node.path}: alertTo was given ${given}. Give an email address, an SNS topic, slack({ secret }) or webhook({ secret }).`,
    );
  }
  const stack = Stack.of(scope);
  const id = `LeewardAlerts-${digest(address).slice(0, 8)}`;
  const existing = stack.node.tryFindChild(id);
  if (existing instanceof Topic) return existing;
  const topic = new Topic(stack, id, { displayName: 'Leeward', enforceSSL: true });
  topic.addSubscription(new EmailSubscription(address));
  return topic;
}

const admitting = new WeakSet<ITopic>();

/** A rule gives its topic a policy, which replaces the default one through which alarms could publish. */
function admitAlarms(topic: ITopic): void {
  if (admitting.has(topic)) return;
  admitting.add(topic);
  topic.addToResourcePolicy(
    new PolicyStatement({
      principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
      actions: ['sns:Publish'],
      resources: [topic.topicArn],
      conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(topic).account } },
    }),
  );
}
