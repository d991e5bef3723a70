import type { IGrantable, IPrincipal } from 'aws-cdk-lib/aws-iam';
import type { Construct } from 'constructs';
import type * as z from 'zod';
import type { JobTaskSpec } from '../../../lib/spec/dag';
import type { JobHandlers } from '../../../lib/spec/deploy/jobs';
import { ValueError } from '../../../lib/spec/errors';
import { TaskFunction } from '../../function/task-function';
import type { IOrchestrator } from '../../installation/orchestrator';
import { at, knownOnly, milliseconds, numberBetween, optional, text, wrong } from '../../synthesis/checks';
import { isPlainObject } from '../../synthesis/markers';
import type { RunOptions } from '../defaults';
import type { Input } from '../values/references';
import { outputSchema, retryOf } from './container-task';
import { FUNCTION_OPTIONS } from './function-task';
import { orderOf } from './placement';
import { type Compiler, type GraphOptions, type OwnSpec, parentOf, pathIn, Task } from './task';

/** Each call takes two of Lambda's concurrent executions for a moment, and a new account may have only ten. */
const DEFAULT_CALLS_PER_SECOND = 2;

const OWN_OPTIONS = ['function', 'input', 'output', 'rate'];

type InputOf<J extends JobHandlers> = Parameters<J['start']> extends [] ? undefined : Parameters<J['start']>[0];

type OutputIn<Status> = Status extends { readonly state: 'succeeded'; readonly output?: infer Output }
  ? 'output' extends keyof Status
    ? Exclude<Output, undefined>
    : null
  : never;

/** What a job's `check` gives with its success, with null for nothing. */
export type JobOutput<J extends JobHandlers> = OutputIn<Awaited<ReturnType<J['check']>>>;

/** `timeout` counts from the start of the job, and not while it waits for a quota. */
export interface JobOptions extends GraphOptions, Pick<RunOptions, (typeof FUNCTION_OPTIONS)[number]> {}

export interface JobRate {
  /**
   * Jobs that give the same name share one rate, across all DAGs.
   * @default - the function's own path
   */
  readonly service?: string;
  /** How many calls of `start`, `find`, `check` and `cancel` they may make in all. */
  readonly perSecond: number;
}

interface JobSettings<J extends JobHandlers, Output> extends JobOptions {
  /** Its file exports `start`, `check` and `cancel`. */
  readonly function: TaskFunction<J>;
  /** @default - two calls a second for all the jobs of its function */
  readonly rate?: JobRate;
  /**
   * Checks the output that `check` gives. With anything else, the task fails.
   * @default - it is not checked
   */
  readonly output?: z.ZodType<Output>;
}

/** `input` is what the job's file is given, with references anywhere in it. Left out, it is `{}`. */
export type JobProps<J extends JobHandlers = JobHandlers<unknown>, Output = JobOutput<J>> = JobSettings<J, Output> &
  (undefined extends InputOf<J> ? { readonly input?: Input<InputOf<J>> } : { readonly input: Input<InputOf<J>> });

/** The DAG that a job is being added to. */
export type JobScope = Construct & { readonly orchestrator: IOrchestrator };

/** A job, or a way to make one once its DAG is known, as `glueJob()` gives. */
export type JobDefinition<J extends JobHandlers = JobHandlers<unknown>, Output = JobOutput<J>> =
  JobProps<J, Output> | ((dag: JobScope) => JobProps<J, Output>);

type AnyProps = JobSettings<JobHandlers, unknown> & { readonly input?: unknown };

function propsOf(scope: Construct, id: string, definition: unknown, options: JobOptions): AnyProps {
  const parent = parentOf(scope, id);
  return at(`DAG "${parent.dag.id}", task "${pathIn(parent, id)}"`, () => {
    const props: unknown = typeof definition === 'function' ? definition(parent.dag) : definition;
    if (!isPlainObject(props)) throw wrong('its job', props, '{ function, input }, or one such as glueJob()');
    if (!(props.function instanceof TaskFunction && props.function._isBundled))
      throw wrong('function', props.function, 'a TaskFunction whose entry exports start, check and cancel');
    if (!isPlainObject(options)) throw wrong('its options', options, 'an object');
    const own = OWN_OPTIONS.find((name) => name in options);
    if (own)
      throw new ValueError(`"${own}" is not an option here. It belongs to the job, which is the argument before.`);
    return { ...props, ...options, function: props.function };
  });
}

/** Starts something on another service, and waits for it with no container. Grant it whatever its function needs. */
export class JobTask<J extends JobHandlers = JobHandlers, Output = JobOutput<J>>
  extends Task<Output>
  implements IGrantable
{
  /** That of its function, which other tasks may share. */
  readonly grantPrincipal: IPrincipal;
  private readonly props: AnyProps;

  constructor(scope: Construct, id: string, job: JobDefinition<J, Output>, options: JobOptions = {}) {
    const props = propsOf(scope, id, job, options);
    super(scope, id, props, [...OWN_OPTIONS, ...FUNCTION_OPTIONS]);
    this.props = props;
    this.grantPrincipal = props.function.grantPrincipal;
  }

  /** @internal */
  override _hasOutput(): boolean {
    return true;
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<JobTaskSpec> {
    const { function: called, input = {}, output, rate = { perSecond: DEFAULT_CALLS_PER_SECOND } } = this.props;
    knownOnly(rate, ['service', 'perSecond']);
    called._needs(['start', 'check', 'cancel']);
    compiler.useFunction(called);
    const options = compiler.options();
    return {
      type: 'job',
      function: called.node.path,
      ...orderOf(options),
      input: compiler.expression(input),
      output: optional(output, (schema) => outputSchema('output', schema)) ?? {},
      retry: retryOf({ ...options, neverRetryExitCodes: undefined, maxMemoryMiB: undefined }, 0),
      timeoutMs: optional(options.timeout, (timeout) => milliseconds('timeout', timeout)),
      callTimeoutMs: called._timeoutMs,
      rate: {
        service: optional(rate.service, (name) => text('rate.service', name, 100)) ?? called.node.path,
        perSecond: numberBetween('rate.perSecond', rate.perSecond, 0.01, 100),
      },
    };
  }
}
