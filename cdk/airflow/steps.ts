import { Duration } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { ContainerTaskSpec, JsonSchema } from '../../lib/spec/dag';
import { MINUTE, SECOND } from '../../lib/spec/time';
import type { RunOptions } from '../dag/defaults';
import type { TaskScope } from '../dag/scope';
import { ContainerTask, type ContainerTaskProps } from '../dag/tasks/container-task';
import type { Compiler, GraphOptions, OwnSpec, Task } from '../dag/tasks/task';
import { referenceTo } from '../dag/values/references';
import { optional } from '../synthesis/checks';
import type { OperatorStep, WaitStep } from './description';

// Each sort of step in a description, as a task.

export const duration = (ms: number | undefined): Duration | undefined => optional(ms, Duration.millis);

/** The step returns `{ value, length, skip }`, each only if it applies. XComs are kept apart from that. */
const MAPPED_OVER: JsonSchema = {
  type: 'object',
  properties: { length: { type: 'integer', minimum: 0 } },
  required: ['length'],
};

/** Runs an Airflow task's own operator. */
export class OperatorTask extends ContainerTask {
  constructor(
    scope: Construct,
    id: string,
    props: ContainerTaskProps,
    private readonly traits: Pick<OperatorStep, 'skips'> & { readonly isMappedOver: boolean },
  ) {
    super(scope, id, props);
  }

  /** @internal */
  override _compile(compiler: Compiler): OwnSpec<ContainerTaskSpec> {
    const { skips, isMappedOver } = this.traits;
    return { ...super._compile(compiler), output: isMappedOver ? MAPPED_OVER : {}, skips };
  }
}

/** Airflow's runner enforces its own limits, so that callbacks run. Leeward's are later, for a runner that hangs. */
export function runOptionsOf(step: OperatorStep): RunOptions & Pick<ContainerTaskProps, 'sensor'> {
  const { retries, retryDelayMs, retryBackoff, maxRetryDelayMs, timeoutMs, pool, poolSlots, sensor } = step;
  // With a backoff, Airflow waits between one and two times the delay.
  const delay = retryBackoff > 1 ? { ms: 2 * Math.max(retryDelayMs, SECOND), retryJitter: 0.5 } : { ms: retryDelayMs };
  return {
    retries,
    retryDelay: duration(delay.ms),
    retryBackoff,
    retryJitter: delay.retryJitter,
    maxRetryDelay: retryBackoff > 1 ? duration(maxRetryDelayMs) : undefined,
    timeout: optional(timeoutMs, (ms) => duration(ms + MINUTE)),
    pool,
    poolSlots,
    sensor: sensor && {
      interval: duration(Math.max(sensor.intervalMs, SECOND)),
      giveUpAfter: duration(sensor.timeoutMs + sensor.intervalMs + 10 * MINUTE + retries * delay.ms),
    },
  };
}

export function addWait(scope: TaskScope, id: string, step: WaitStep, options: GraphOptions): Task {
  const { forMs = 0, until, timeOfDay, timeoutMs, onTimeout } = step;
  const end = until
    ? { until: referenceTo<string>(until) }
    : timeOfDay
      ? { timeOfDay }
      : { for: Duration.millis(forMs) };
  return scope.wait(id, {
    ...options,
    ...end,
    timeout: duration(timeoutMs),
    onTimeout: timeoutMs ? onTimeout : undefined,
  });
}
