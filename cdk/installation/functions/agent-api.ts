import { Duration } from 'aws-cdk-lib';
import { type Function as Lambda, SystemLogLevel } from 'aws-cdk-lib/aws-lambda';
import { Construct } from 'constructs';
import { installationNames } from '../../../lib/spec/deploy/deployment';
import { bundledFunction, type FunctionDefaults } from './bundled-function';
import type { Scheduler } from './scheduler';

/** A whole vCPU, since its time is the gap between one step and the next. */
export const AGENT_API_MEMORY_MIB = 1769;

/**
 * The function that agents call. Every installation has it, since stacks that it knows nothing of may add warm
 * containers. It carries a run on from the step that is reported, so it may do all that the scheduler may.
 */
export class AgentApi extends Construct {
  readonly handler: Lambda;

  constructor(scope: Construct, id: string, props: FunctionDefaults & { readonly scheduler: Scheduler }) {
    super(scope, id);
    this.handler = bundledFunction(this, 'agent-api', props, {
      functionName: installationNames(props.installationName).agentApi,
      description: `Leeward ${props.installationName}: hands steps to warm containers`,
      // The agent gives up on a call after 30 seconds.
      timeout: Duration.seconds(29),
      memorySize: AGENT_API_MEMORY_MIB,
      systemLogLevelV2: SystemLogLevel.WARN,
    });
    props.scheduler.shareWorkWith(this.handler);
  }
}
