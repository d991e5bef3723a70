import type { Construct } from 'constructs';
import type * as z from 'zod';
import type { FunctionTaskSpec } from '../../../lib/spec/dag';
import { ValueError } from '../../../lib/spec/errors';
import { describeDuration } from '../../../lib/spec/time';
import { type Handler, TaskFunction } from '../../function/task-function';
import { milliseconds, optional, wrong } from '../../synthesis/checks';
import type { RunOptions } from '../defaults';
import type { Input } from '../values/references';
import { outputSchema, retryOf, type SensorOptions, sensorOf } from './container-task';
import { orderOf } from './placement';
import { type Compiler, type GraphOptions, type OwnSpec, Task } from './task';

/** The run options that apply to a function task or a job. Defaults for the others concern containers, and are left out. */
export const FUNCTION_OPTIONS = [
  'retries',
  'retryDelay',
  'retryBackoff',
  'maxRetryDelay',
  'retryJitter',
  'timeout',
  'pool',
  'poolSlots',
  'priority',
] as const satisfies readonly (keyof RunOptions)[];

type InputOf<H extends Handler> = Parameters<H> extends [] ? undefined : Parameters<H>[0];

/** What a handler gives, with null for nothing. */
export type ResultOf<H extends Handler, R = Awaited<ReturnType<H>>> = R extends void ? null : R;

export interface FunctionOptions<H extends Handler, Output>
  extends GraphOptions,
    Pick<RunOptions, (typeof FUNCTION_OPTIONS)[number]> {
  readonly function: TaskFunction<H>;
  /**
   * Checks what it returns. With anything else, it fails.
   * @default - a bundled function's result is its output, unchecked; your own function has no output
   */
  readonly output?: z.ZodType<Output>;
  /**
   * Makes it a check that is run again for as long as it calls `context.notReady()`.
   * @default - it runs once
   */
  readonly sensor?: SensorOptions;
}

/** `input` is the handler's first argument, with references anywhere in it. Left out, it is `{}`. */
export type FunctionTaskProps<H extends Handler, Output = ResultOf<H>> = FunctionOptions<H, Output> &
  (undefined extends InputOf<H> ? { readonly input?: Input<InputOf<H>> } : { readonly input: Input<InputOf<H>> });

/** Calls a Lambda function. Extend it to publish a step of your own. */
export class FunctionTask<H extends Handler = Handler, Output = ResultOf<H>> extends Task<
  Output,
  FunctionTaskProps<H, Output>
> {
  constructor(scope: Construct, id: string, props: FunctionTaskProps<H, Output>) {
    super(scope, id, props, ['function', 'input', 'output', 'sensor', ...FUNCTION_OPTIONS]);
  }

  /** @internal */
  override _hasOutput(): boolean {
    return this._options.output !== undefined || this._options.function?._isBundled === true;
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<FunctionTaskSpec> {
    const { function: called, input = {}, output, sensor } = this._options;
    if (!(called instanceof TaskFunction))
      throw wrong('function', called, 'a TaskFunction, such as new TaskFunction(scope, id, { orchestrator, lambda })');
    called._needs(['handler']);
    compiler.useFunction(called);
    const options = compiler.options();
    return {
      type: 'function',
      function: called.node.path,
      ...orderOf(options),
      input: compiler.expression(input),
      output: optional(output, (schema) => outputSchema('output', schema)) ?? (this._hasOutput() ? {} : undefined),
      retry: retryOf({ ...options, neverRetryExitCodes: undefined, maxMemoryMiB: undefined }, 0),
      timeoutMs: this.timeoutWithin(called._timeoutMs, options),
      sensor: optional(sensor, sensorOf),
    };
  }

  /**
   * A default timeout may be meant for containers, so it is cut to the function's limit. A task's own timeout over the
   * limit is refused.
   */
  private timeoutWithin(most: number, { timeout }: RunOptions): number {
    const wanted = optional(timeout, (given) => milliseconds('timeout', given)) ?? most;
    if (wanted <= most || timeout !== this._options.timeout) return Math.min(wanted, most);
    throw new ValueError(
      `timeout is ${describeDuration(wanted)}, but its function is ended after ${describeDuration(most)}. Raise the function's timeout.`,
    );
  }
}
