import type { Construct } from 'constructs';
import type { BranchSpec, GateSpec, JoinSpec } from '../../../lib/spec/dag';
import { ValueError } from '../../../lib/spec/errors';
import { type Expression, literal } from '../../../lib/spec/values/expression';
import { knownOnly, listOf, oneOf, wrong } from '../../synthesis/checks';
import type { Input } from '../values/references';
import { type Compiler, type GraphOptions, type OwnSpec, Task } from './task';

// The scheduler decides these tasks itself, so they start no container.

type Targets = Task | readonly Task[];

export interface BranchOnConditions extends GraphOptions {
  /** The first whose condition holds is taken. */
  readonly cases: readonly { readonly when: Input<boolean>; readonly next: Targets }[];
  /** @default - every side is skipped */
  readonly otherwise?: Targets;
}

export interface BranchOnName extends GraphOptions {
  /** The id of a target within the branch's group or section, a list of them, or null for none. Any other value fails the branch. */
  readonly on: Input<string | readonly string[] | null>;
  readonly targets: readonly Task[];
}

export type BranchProps = BranchOnConditions | BranchOnName;

function condition(name: string, input: Input<boolean>, compiler: Compiler): Expression {
  if (typeof input !== 'boolean' && typeof input !== 'function')
    throw wrong(name, input, 'a condition, such as gt(a, b)');
  return compiler.expression(input);
}

/** Runs the tasks that it chooses, and skips its other direct successors. */
export class Branch extends Task<never, BranchProps> {
  constructor(scope: Construct, id: string, props: BranchProps) {
    super(scope, id, props, 'on' in props ? ['on', 'targets'] : ['cases', 'otherwise']);
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<BranchSpec> {
    const props = this._options;
    const targets = new Map<string, string>();
    const { prefix = '' } = this._parent;
    const name = (tasks: Targets, option: string): Expression =>
      literal(
        [tasks].flat().map((task) => {
          compiler.precede(task, option);
          const short = task.id.startsWith(prefix) ? task.id.slice(prefix.length) : task.id;
          if ((targets.get(short) ?? task.id) !== task.id)
            throw new ValueError(`two of its targets would both be named "${short}". Give one of them another id.`);
          targets.set(short, task.id);
          return short;
        }),
      );
    let choose: Expression;
    if ('on' in props) {
      name(listOf('targets', props.targets), 'targets');
      choose = compiler.expression(props.on);
    } else {
      if (listOf('cases', props.cases, 200).length === 0) throw new ValueError('it has no cases. Give at least one.');
      choose = props.cases.reduceRight<Expression>(
        (rest, one) => {
          knownOnly(one, ['when', 'next']);
          return {
            op: 'call',
            fn: 'ifElse',
            args: [condition('when', one.when, compiler), name(one.next, 'next'), rest],
          };
        },
        name(props.otherwise ?? [], 'otherwise'),
      );
    }
    return { type: 'branch', choose, targets: Object.fromEntries(targets) };
  }
}

export interface GateOptions extends GraphOptions {
  /**
   * What a closed gate skips. With `children`, tasks further on follow their trigger rules. Teardowns are spared.
   * @default 'descendants'
   */
  readonly skips?: 'descendants' | 'children';
}

export interface GateProps extends GateOptions {
  /** It is open when this holds. */
  readonly when: Input<boolean>;
}

/** A short circuit: skips what follows it unless its condition holds. */
export class Gate extends Task<never, GateProps> {
  constructor(scope: Construct, id: string, props: GateProps) {
    super(scope, id, props, ['when', 'skips']);
  }

  /** @internal */
  _compile(compiler: Compiler): OwnSpec<GateSpec> {
    const { when, skips = 'descendants' } = this._options;
    return {
      type: 'gate',
      open: condition('when', when, compiler),
      cuts: oneOf('skips', skips, ['descendants', 'children']),
    };
  }
}

/** A gate that is closed in a scheduled or backfilled run once a later slot has fallen due. */
export class LatestOnly extends Task<never, GateOptions> {
  constructor(scope: Construct, id: string, props: GateOptions = {}) {
    super(scope, id, props, ['skips']);
  }

  /** @internal */
  _compile(): OwnSpec<GateSpec> {
    return {
      type: 'gate',
      open: 'latest',
      cuts: oneOf('skips', this._options.skips ?? 'children', ['descendants', 'children']),
    };
  }
}

/** Does nothing. It gives several edges, or a trigger rule, one place to meet. */
export class Join extends Task<never> {
  constructor(scope: Construct, id: string, props: GraphOptions = {}) {
    super(scope, id, props, []);
  }

  /** @internal */
  _compile(): OwnSpec<JoinSpec> {
    return { type: 'join' };
  }
}
