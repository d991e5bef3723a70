import { EventBus, type OnEventOptions, Rule } from 'aws-cdk-lib/aws-events';
import type { Construct } from 'constructs';
import { EVENT_SOURCE } from '../../../lib/spec/deploy/deployment';
import type { IOrchestrator } from '../orchestrator';

/** Whose events a rule is for. With no `dagId`, the whole installation's. */
export interface EventSubject {
  readonly scope: Construct;
  readonly orchestrator: IOrchestrator;
  readonly dagId?: string;
}

export function ruleFor(
  { scope, orchestrator, dagId }: EventSubject,
  filter: OnEventOptions['eventPattern'],
  id: string,
  { target, ...options }: OnEventOptions = {},
): Rule {
  const busName = orchestrator._sharedValue(scope, 'event-bus');
  const rule = new Rule(scope, id, { ...options, eventBus: EventBus.fromEventBusName(scope, `${id} bus`, busName) });
  rule.addEventPattern({
    source: [EVENT_SOURCE],
    detail: { installation: [orchestrator.installationName], ...(dagId !== undefined && { dagId: [dagId] }) },
  });
  rule.addEventPattern(filter);
  rule.addTarget(target);
  return rule;
}
