import { Fn } from 'aws-cdk-lib';
import type { IStateMachineRef } from 'aws-cdk-lib/aws-stepfunctions';
import type * as z from 'zod';
import { ValueError } from '../../lib/spec/errors';
import type { JobDefinition } from '../dag/tasks/job-task';
import type { AnyInput } from '../dag/values/references';
import { allow } from '../installation/grants';
import { arnOf, checked, resourceArn, type Shipped, shippedFunction } from './shipped';

export interface StateMachineOptions<Output> {
  /** @default {} */
  readonly input?: AnyInput;
  /**
   * Makes the execution's output the task's, and checks it.
   * @default - the task's output is null
   */
  readonly output?: z.ZodType<Output>;
}

/** An execution of a standard Step Functions state machine, given as its construct, name or ARN. */
export function stateMachine<Output = null>(
  machine: string | IStateMachineRef,
  options: StateMachineOptions<Output> = {},
): JobDefinition<Shipped<Output>, Output> {
  return (dag) => {
    const { output, ...input } = checked(options, ['output'], ['input']);
    const named = (name: string) => resourceArn(dag, 'states', 'stateMachine:', name);
    const arn = arnOf('the state machine', machine, (made) => made.stateMachineRef?.stateMachineArn, named);
    if (Object(machine).stateMachineType === 'EXPRESS')
      throw new ValueError(
        'its state machine is an express one, which can be neither checked nor stopped. Use a standard one.',
      );
    const called = shippedFunction<Shipped<Output>>(dag, 'state-machine');
    const part = (at: number) => Fn.select(at, Fn.split(':', arn));
    // Step Functions authorises a call to a version or an alias against the ARN of its machine.
    const unqualified = (type: string) => `arn:${part(1)}:states:${part(3)}:${part(4)}:${type}:${part(6)}`;
    allow(called, ['states:StartExecution'], unqualified('stateMachine'));
    allow(called, ['states:DescribeExecution', 'states:StopExecution'], `${unqualified('execution')}:*`);
    const rate = { service: 'states', perSecond: 5 };
    return { function: called, input: { ...input, machine: arn, hasOutput: output !== undefined }, output, rate };
  };
}
