import { type EventPattern, type IEventBus, Rule } from 'aws-cdk-lib/aws-events';
import type { Construct } from 'constructs';
import { inboxRuleName, inboxTarget } from '../installation/inbox-rules';
import type { IOrchestrator } from '../installation/orchestrator';
import { isLocalSynthesis } from '../synthesis/local-synthesis';

export interface EventTrigger {
  readonly pattern: EventPattern;
  /** @default - the account's default bus */
  readonly eventBus?: IEventBus;
  /**
   * Dotted paths of the fields that duplicates share, such as `detail.orderId`.
   * @default - the event's id; for S3, its type, bucket, key and sequencer
   */
  readonly identity?: readonly string[];
}

/** Sends matching events to the scheduler's queue. */
export function addEventRule(
  dag: Construct & { readonly id: string },
  orchestrator: IOrchestrator,
  { pattern, eventBus }: EventTrigger,
): Rule | undefined {
  if (isLocalSynthesis()) return undefined;
  const rule = new Rule(dag, 'Event rule', {
    ruleName: inboxRuleName(dag, orchestrator),
    description: `Starts the Leeward DAG ${dag.id}`,
    eventPattern: pattern,
    eventBus,
  });
  rule.addTarget(inboxTarget(dag, orchestrator, { startDag: dag.id }));
  return rule;
}
