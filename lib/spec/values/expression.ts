import type { Json } from './json';

export type Path = readonly (string | number)[];

export const RUN_FIELDS = [
  'id',
  'dagId',
  'type',
  'ds',
  'dsNodash',
  'logicalDate',
  'intervalStart',
  'intervalEnd',
] as const;
export type RunField = (typeof RUN_FIELDS)[number];

/** The fields of a run that are not text. */
export const RUN_OBJECTS = ['assetUpdates', 'previousSuccess'] as const;

export type FunctionName =
  | 'list'
  | 'object'
  | 'text'
  | 'json'
  | 'join'
  | 'length'
  | 'contains'
  | 'eq'
  | 'ne'
  | 'gt'
  | 'gte'
  | 'lt'
  | 'lte'
  | 'and'
  | 'or'
  | 'not'
  | 'ifElse'
  | 'add'
  | 'subtract'
  | 'multiply'
  | 'divide'
  | 'min'
  | 'max'
  | 'range'
  | 'countWith'
  | 'addDays'
  | 'addMonths'
  | 'startOf'
  | 'addSeconds'
  | 'formatDate'
  | 'orElse'
  | 'orLocally'
  | 'file'
  | 'secretFile'
  | 'when'
  | 'each';

/** A value that is worked out when a run needs it. It is data: nothing in it is ever executed. */
export type Expression =
  | { readonly op: 'value'; readonly value: Json }
  | { readonly op: 'previousOutput'; readonly task: string }
  | { readonly op: 'output'; readonly task: string }
  | { readonly op: 'params' }
  | { readonly op: 'variable'; readonly key: string }
  | { readonly op: 'run'; readonly field: RunField | (typeof RUN_OBJECTS)[number] }
  | { readonly op: 'item' | 'index'; readonly map: string }
  /** The item of the `each` around it that has this level. */
  | { readonly op: 'element'; readonly level: number }
  | { readonly op: 'field'; readonly of: Expression; readonly path: Path }
  /** A value that only a deployment knows. `hint` says where it came from. */
  | { readonly op: 'placeholder'; readonly name: string; readonly hint: string }
  | { readonly op: 'call'; readonly fn: FunctionName; readonly args: readonly Expression[] };

export function literal(value: Json): Expression {
  return { op: 'value', value };
}

/** In a command, zero or more arguments: `when(condition, ...arguments)` or `each(list, element, ...arguments)`. */
export function isExpansion(expression: Expression): expression is Expression & { op: 'call'; fn: 'when' | 'each' } {
  return expression.op === 'call' && (expression.fn === 'when' || expression.fn === 'each');
}

/** Whether a reference reads from beyond its run, and so can have another value later in the same run. */
export function canChange(part: Expression): boolean {
  if (part.op === 'run') return RUN_OBJECTS.some((field) => field === part.field);
  return part.op === 'variable' || part.op === 'previousOutput';
}

/** The expression itself and everything inside it. */
export function* partsOf(expression: Expression): Generator<Expression> {
  yield expression;
  if (expression.op === 'field') yield* partsOf(expression.of);
  if (expression.op === 'call') for (const arg of expression.args) yield* partsOf(arg);
}

/** The expression roughly as its author wrote it, for messages. */
export function describe(expression: Expression): string {
  switch (expression.op) {
    case 'value':
      return JSON.stringify(expression.value).slice(0, 60).toWellFormed();
    case 'output':
      return `${expression.task}.output`;
    case 'previousOutput':
      return `previousOutput('${expression.task}')`;
    case 'params':
      return 'params';
    case 'variable':
      return `variable('${expression.key}')`;
    case 'run':
      return `run.${expression.field}`;
    case 'item':
    case 'index':
      return `${expression.map}.${expression.op}`;
    case 'element':
      return expression.level === 0 ? 'item' : `item${expression.level + 1}`;
    case 'field':
      return (
        describe(expression.of) +
        expression.path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`)).join('')
      );
    case 'placeholder':
      return expression.hint;
    case 'call': {
      const args = expression.args.map(describe);
      if (expression.fn === 'each') return `each(${args[0]}, (${args[1]}) => [${args.slice(2).join(', ')}])`;
      return `${expression.fn}(${args.join(', ')})`;
    }
  }
}
