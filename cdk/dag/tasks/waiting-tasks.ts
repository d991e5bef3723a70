import type { Duration } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type * as z from 'zod';
import type { QuestionSpec, WaitSpec } from '../../../lib/spec/dag';
import { ValueError } from '../../../lib/spec/errors';
import { parseTime } from '../../../lib/spec/schedule/dates';
import { checkJson } from '../../../lib/spec/values/check-json';
import { asText } from '../../../lib/spec/values/json';
import { applySchema } from '../../../lib/spec/values/schema';
import { listOf, milliseconds, oneOf, optional, text, wrong } from '../../synthesis/checks';
import type { Input } from '../values/references';
import { outputSchema } from './container-task';
import { type Compiler, type GraphOptions, type OwnSpec, Task } from './task';

// While these tasks wait they hold no container and no pool slot, and do not count among their run's active tasks.

interface WaitOptions extends GraphOptions {
  /** @default - no limit */
  readonly timeout?: Duration;
  /** @default 'fail' */
  readonly onTimeout?: 'fail' | 'skip';
}

export type WaitProps = WaitOptions &
  (
    | { readonly for: Duration }
    /** An ISO time. With no offset, it is read in the DAG's time zone. */
    | { readonly until: Input<string> }
    /** Such as `09:00`, in the DAG's time zone, on the day that the wait begins. */
    | { readonly timeOfDay: string }
  );

export class Wait extends Task<never, WaitProps> {
  constructor(scope: Construct, id: string, props: WaitProps) {
    super(scope, id, props, [['for', 'timeOfDay'].find((name) => name in props) ?? 'until', 'timeout', 'onTimeout']);
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<WaitSpec> {
    const { timeout, onTimeout } = this._options;
    if (onTimeout !== undefined && timeout === undefined)
      throw new ValueError('onTimeout is set, but timeout is not. Give a timeout.');
    return {
      type: 'wait',
      until: endOf(this._options, compiler),
      timeoutMs: optional(timeout, (given) => milliseconds('timeout', given)),
      onTimeout: oneOf('onTimeout', onTimeout ?? 'fail', ['fail', 'skip']) === 'skip' ? 'skip' : undefined,
    };
  }
}

function endOf(props: WaitProps, compiler: Compiler): WaitSpec['until'] {
  if ('for' in props) return { afterMs: milliseconds('for', props.for, 0) };
  if ('timeOfDay' in props) {
    const { timeOfDay } = props;
    if (/^([01]\d|2[0-3])(:[0-5]\d){1,2}$/.test(timeOfDay)) return { timeOfDay };
    throw wrong('timeOfDay', timeOfDay, 'a time such as 09:00 or 17:30:15');
  }
  if (props.until === undefined) throw new ValueError('a wait needs `for` or `until`, or else `timeOfDay`. Give one.');
  const time = compiler.expression(props.until);
  if (time.op === 'value') parseTime(asText(time.value), compiler.dag.timezone);
  return { time };
}

interface QuestionProps<Output> extends GraphOptions {
  /** @default - it waits for ever */
  readonly timeout?: Duration;
  /**
   * What the timeout does. `succeed` is for one that takes no value; otherwise give the answer to assume.
   * @default 'fail'
   */
  readonly onTimeout?: 'fail' | 'skip' | 'succeed' | { readonly answer: NoInfer<Output> };
}

export interface ApprovalProps<Output = never> extends QuestionProps<Output> {
  /** What the approver is asked. It can hold references. */
  readonly prompt?: Input<string>;
  /**
   * The fields that the approver fills in, which become the output.
   * @default - a plain yes or no
   */
  readonly form?: z.ZodType<Output>;
  /**
   * The names or groups of those who may answer.
   * @default - anyone who may operate the DAG
   */
  readonly approvers?: readonly string[];
  /** @default 'skip' */
  readonly onReject?: 'skip' | 'fail';
}

export interface CallbackProps<Output = never> extends QuestionProps<Output> {
  /**
   * The JSON that the caller sends.
   * @default - none
   */
  readonly output?: z.ZodType<Output>;
}

function questionOf<Output>(
  { timeout, onTimeout }: QuestionProps<Output>,
  option: string,
  schema: z.ZodType | undefined,
): Pick<QuestionSpec, 'output' | 'timeoutMs' | 'onTimeout'> {
  const output = optional(schema, (given) => outputSchema(option, given));
  const timeoutMs = optional(timeout, (given) => milliseconds('timeout', given));
  if (onTimeout !== undefined && timeoutMs === undefined)
    throw new ValueError('onTimeout is set, but timeout is not. Give a timeout.');
  if (typeof onTimeout === 'object') {
    if (!output) throw new ValueError(`onTimeout gives an answer, but it has no ${option}. Use onTimeout: 'succeed'.`);
    return { output, timeoutMs, onTimeout: { answer: applySchema(output, checkJson(onTimeout.answer)) } };
  }
  const choice = oneOf('onTimeout', onTimeout ?? 'fail', ['fail', 'skip', 'succeed']);
  if (choice === 'succeed' && output)
    throw new ValueError(`it has a ${option}, so it needs an answer to succeed with. Use onTimeout: { answer }.`);
  return { output, timeoutMs, onTimeout: choice === 'succeed' ? { answer: null } : choice };
}

/** Waits for a person to approve or reject. */
export class Approval<Output = never> extends Task<Output, ApprovalProps<Output>> {
  constructor(scope: Construct, id: string, props: ApprovalProps<Output> = {}) {
    super(scope, id, props, ['prompt', 'form', 'approvers', 'onReject', 'timeout', 'onTimeout']);
  }

  /** @internal */
  override _hasOutput(): boolean {
    return this._options.form !== undefined;
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<QuestionSpec> {
    const { prompt, form, approvers, onReject = 'skip' } = this._options;
    if (approvers?.length === 0)
      throw new ValueError('approvers is empty, so nobody could answer. Name someone, or leave it out.');
    return {
      type: 'approval',
      prompt: optional(prompt, (given) => compiler.expression(given)),
      approvers: listOf('approvers', approvers ?? [], 100).map((approver) => text('an approver', approver, 200)),
      onReject: oneOf('onReject', onReject, ['skip', 'fail']),
      ...questionOf(this._options, 'form', form),
    };
  }
}

/** Waits for another system to report through the API. A report that comes early is kept. */
export class Callback<Output = never> extends Task<Output, CallbackProps<Output>> {
  constructor(scope: Construct, id: string, props: CallbackProps<Output> = {}) {
    super(scope, id, props, ['output', 'timeout', 'onTimeout']);
  }

  /** @internal */
  override _hasOutput(): boolean {
    return this._options.output !== undefined;
  }

  /** @internal */
  _compile(): OwnSpec<QuestionSpec> {
    return {
      type: 'callback',
      approvers: [],
      onReject: 'fail',
      ...questionOf(this._options, 'output', this._options.output),
    };
  }
}
