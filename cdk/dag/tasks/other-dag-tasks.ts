import type { Duration } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { AWAITED_OUTCOMES, type AwaitedOutcome, type TriggerSpec, type WaitForSpec } from '../../../lib/spec/dag';
import { ValueError } from '../../../lib/spec/errors';
import { DAY } from '../../../lib/spec/time';
import { checkId, flag, milliseconds, oneOf, optional, text } from '../../synthesis/checks';
import type { AnyInput, Input, Reference } from '../values/references';
import { type Compiler, type GraphOptions, type OwnSpec, Task } from './task';

/** A `Dag`, or the id of one that another stack or app deploys. */
type OtherDag = string | (Construct & { readonly id: string });

export interface TriggerProps extends GraphOptions {
  readonly dag: OtherDag;
  /**
   * The other DAG's parameters.
   * @default - its defaults
   */
  readonly with?: Reference<object> | Readonly<Record<string, AnyInput>>;
  /**
   * ISO text. With no offset, it is read in the other DAG's time zone.
   * @default - now
   */
  readonly logicalDate?: Input<string>;
  /**
   * Ends as the run that it starts does, rather than at once.
   * @default false
   */
  readonly wait?: boolean;
  /**
   * How it ends if the run that it waits for fails.
   * @default 'fail'
   */
  readonly onFailure?: 'fail' | 'succeed';
  /**
   * For the wait. The other run carries on.
   * @default - no limit
   */
  readonly timeout?: Duration;
}

export interface WaitForProps extends GraphOptions {
  readonly dag: OtherDag;
  /**
   * A task or group of that DAG, or its path.
   * @default - the whole run
   */
  readonly task?: string | Task;
  /**
   * Of the run to wait for. Any run with that date counts.
   * @default - this run's
   */
  readonly logicalDate?: Input<string>;
  /**
   * Waits for all the runs that together cover this run's interval, such as the hours of its day.
   * @default false
   */
  readonly covering?: boolean;
  /**
   * With `wait`, a failure there is waited out, in case someone repairs it.
   * @default 'fail'
   */
  readonly onFailure?: AwaitedOutcome;
  /**
   * What to do if the awaited task was skipped.
   * @default 'skip'
   */
  readonly onSkip?: AwaitedOutcome;
  /** @default 'fail' */
  readonly onTimeout?: 'fail' | 'skip';
  /** @default Duration.days(7) */
  readonly timeout?: Duration;
}

function idOf(dag: OtherDag): string {
  return checkId(Construct.isConstruct(dag) ? dag.id : dag, 'DAG');
}

/** Starts a run of another DAG. */
export class Trigger extends Task<{ runId: string }, TriggerProps> {
  constructor(scope: Construct, id: string, props: TriggerProps) {
    super(scope, id, props, ['dag', 'with', 'logicalDate', 'wait', 'onFailure', 'timeout']);
  }

  /** @internal */
  override _hasOutput(): boolean {
    return true;
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<TriggerSpec> {
    const { dag, with: given, logicalDate, wait = false, onFailure, timeout } = this._options;
    if (idOf(dag) === compiler.dag.id)
      throw new ValueError('it triggers its own DAG, which is a loop. Use a schedule or a sensor to repeat work.');
    const [unused] = Object.entries({ timeout, onFailure }).find(([, value]) => value !== undefined) ?? [];
    if (unused && !wait) throw new ValueError(`${unused} is set, but it does not wait. Set wait: true.`);
    return {
      type: 'trigger',
      dag: idOf(dag),
      arguments: optional(given, (params) => compiler.expression(params)),
      logicalDate: optional(logicalDate, (date) => compiler.expression(date)),
      wait: flag('wait', wait),
      onFailure: oneOf('onFailure', onFailure ?? 'fail', ['fail', 'succeed']) === 'succeed' ? 'succeed' : undefined,
      timeoutMs: optional(timeout, (limit) => milliseconds('timeout', limit)),
    };
  }
}

/** Waits for a run of another DAG, or one of its tasks, to succeed. */
export class WaitFor extends Task<never, WaitForProps> {
  constructor(scope: Construct, id: string, props: WaitForProps) {
    super(scope, id, props, ['dag', 'task', 'logicalDate', 'covering', 'onFailure', 'onSkip', 'onTimeout', 'timeout']);
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<WaitForSpec> {
    const {
      dag,
      task,
      logicalDate,
      covering = false,
      onFailure = 'fail',
      onSkip,
      onTimeout = 'fail',
      timeout,
    } = this._options;
    if (flag('covering', covering) && logicalDate !== undefined)
      throw new ValueError(
        "it has both covering and logicalDate. With covering it waits for its own run's interval, so leave one out.",
      );
    if (task instanceof Task && task._parent.dag.id !== idOf(dag)) {
      throw new ValueError(
        `task "${task.id}" belongs to DAG "${task._parent.dag.id}", not "${idOf(dag)}". Correct one of them.`,
      );
    }
    if (idOf(dag) === compiler.dag.id && logicalDate === undefined)
      throw new ValueError('it waits for its own run. Give another logicalDate, or use `after`.');
    return {
      type: 'waitFor',
      dag: idOf(dag),
      task: optional(task, (given) => (given instanceof Task ? given.id : text('task', given, 250))),
      logicalDate: optional(logicalDate, (date) => compiler.expression(date)),
      covering: covering || undefined,
      onFailure: oneOf('onFailure', onFailure, AWAITED_OUTCOMES),
      onSkip: optional(onSkip, (given) => oneOf('onSkip', given, AWAITED_OUTCOMES)),
      onTimeout: oneOf('onTimeout', onTimeout, ['fail', 'skip']) === 'skip' ? 'skip' : undefined,
      timeoutMs: optional(timeout, (limit) => milliseconds('timeout', limit)) ?? 7 * DAY,
    };
  }
}
