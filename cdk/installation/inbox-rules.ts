import { Stack } from 'aws-cdk-lib';
import type { IRuleTarget } from 'aws-cdk-lib/aws-events';
import type { Construct } from 'constructs';
import { installationNames } from '../../lib/spec/deploy/deployment';
import { digest } from '../synthesis/digest';
import type { IOrchestrator } from './orchestrator';

/** The scheduler's queue admits rules by their name. */
export function inboxRuleName(owner: Construct, orchestrator: IOrchestrator): string {
  const { familyPrefix } = installationNames(orchestrator.installationName);
  return familyPrefix + digest(`${Stack.of(owner).node.path} ${owner.node.addr}`).slice(0, 20);
}

/** Sends the scheduler these fields, and the whole event as `event`. */
export function inboxTarget(owner: Construct, orchestrator: IOrchestrator, fields: object): IRuleTarget {
  // In a template, angle brackets would mark a variable.
  const opening = JSON.stringify(fields).slice(0, -1).replace(/[<>]/g, '_');
  return {
    bind: () => ({
      arn: orchestrator._sharedValue(owner, 'queue-arn'),
      deadLetterConfig: { arn: orchestrator._sharedValue(owner, 'dead-letters-arn') },
      input: { bind: () => ({ inputPathsMap: {}, inputTemplate: `${opening},"event":<aws.events.event.json>}` }) },
    }),
  };
}
