import { DefinitionError, ValueError } from '../../../lib/spec/errors';
import { LIMITS } from '../../../lib/spec/limits';
import { describe, type Expression, isExpansion, partsOf } from '../../../lib/spec/values/expression';
import { isList } from '../../../lib/spec/values/json';
import { at, wrong } from '../../synthesis/checks';
import { noteReference } from '../../synthesis/markers';
import { checkCallback } from '../conditions/reads';
import type { ItemOf, List } from '../scope';
import { shellScriptIndex } from '../shell/script';
import { type AnyInput, expressionOf, type Input, type Ref, referenceTo } from './references';

declare const several: unique symbol;

/** Zero or more arguments, from `when()` or `each()`. It goes directly in a command's list. */
export interface Arguments {
  readonly [several]: true;
}

/** One entry of a command's list. */
export type Argument = AnyInput | Arguments;

/** Adds these arguments to a command if the condition holds in the run. Otherwise they need no value. */
export function when(condition: Input<boolean>, ...args: readonly Argument[]): Arguments {
  return at('when()', () => {
    if (typeof condition !== 'boolean' && typeof condition !== 'function')
      throw wrong('its condition', condition, 'true, false or a reference to one, such as eq(a, b)');
    if (args.length === 0) throw new ValueError('it has no arguments to add. Give them after the condition.');
    if (args.some(Array.isArray))
      throw new ValueError('it was given a list. Spread it into arguments with "...", or pass it as one with json().');
    return expansion('when', [expressionOf(condition), ...args.map(entryOf)]);
  });
}

/** How many calls of `each` are under way. It names their items, the same way in every synthesis. */
let level = 0;

/** Adds to a command, for each item of a list, the argument or the list of arguments that `define` gives. */
export function each<L extends List>(
  list: L,
  define: (item: Ref<ItemOf<L>>) => Argument | readonly Argument[],
): Arguments {
  checkCallback(each, 'each', 0);
  return at('each()', () => {
    if (!Array.isArray(list) && typeof list !== 'function')
      throw wrong('its list', list, 'a list, or a reference to one');
    if (typeof define !== 'function' || define.length > 1)
      throw new ValueError(
        "its second argument must be a function of the item alone, such as (day) => ['--skip', day].",
      );
    const over = expressionOf(list);
    if (over.op === 'value' && isList(over.value) && over.value.length > LIMITS.eachItems)
      throw new ValueError(
        `its list has ${over.value.length} items, and the limit is ${LIMITS.eachItems}. Use file().`,
      );
    const element: Expression = { op: 'element', level: level++ };
    try {
      return expansion('each', [over, element, ...[define(referenceTo(element))].flat().map(entryOf)]);
    } finally {
      level--;
    }
  });
}

function entryOf(input: unknown): Expression {
  if (input === undefined) throw new ValueError('an argument is undefined. Give it a value, or leave it out.');
  return expressionOf(input);
}

function expansion(fn: 'when' | 'each', args: readonly Expression[]): Arguments {
  const misuse = (): never => {
    throw new DefinitionError(`${fn}() gives any number of arguments. Put it in a command's list as it is.`);
  };
  const result = Object.assign(() => misuse(), { [Symbol.toPrimitive]: misuse, [Symbol.iterator]: misuse });
  noteReference(result, { op: 'call', fn, args });
  return result as unknown as Arguments;
}

/** Keeps `when` and `each` to the list of a command, and each item to the `each` that gave it. */
export function checkExpansions(part: Expression, isArgument: boolean, open: readonly Expression[] = []): void {
  if (part.op === 'element' && !open.includes(part))
    throw new ValueError('the item of an each() is used outside it. Use it only in what its function returns.');
  if (part.op === 'field') checkExpansions(part.of, false, open);
  if (part.op !== 'call') return;
  if (isExpansion(part) && !isArgument) {
    throw new ValueError(
      `${part.fn}() gives any number of arguments, so it works only directly in the list of a command. ` +
        `For one value, use ${part.fn === 'when' ? 'ifElse()' : 'join() or json()'}.`,
    );
  }
  const inside = part.fn === 'each' ? [...open, ...part.args.slice(1, 2)] : open;
  for (const [position, arg] of part.args.entries()) checkExpansions(arg, isExpansion(part) && position > 0, inside);
}

/** Refuses a command in which a run's value could be the script of a shell's `-c`. */
export function checkNotScript(command: readonly Expression[], entryPoint: readonly string[]): void {
  for (const form of formsOf(command)) {
    const words = form.map((word) => (word.op === 'value' && typeof word.value === 'string' ? word.value : undefined));
    // The image's own entry point is unknown, and a shell is the usual reason for a leading -c.
    const before = entryPoint.length === 0 && words[0] === '-c' ? ['sh'] : entryPoint;
    const script = form[(shellScriptIndex([...before, ...words]) ?? -1) - before.length];
    const spliced = script && [...partsOf(script)].find(({ op }) => FROM_RUN.includes(op));
    if (spliced) {
      throw new ValueError(
        `${describe(spliced)} is spliced into a shell's -c script, where its value would run as code. Write the command as sh\`...\` instead.`,
      );
    }
  }
}

const FROM_RUN: readonly Expression['op'][] = [
  'output',
  'previousOutput',
  'params',
  'variable',
  'item',
  'run',
  'index',
  'element',
];

/**
 * Yields forms of a command that a run could produce: for each stretch of neighbouring optional arguments, with only
 * that stretch and with all but it.
 */
function* formsOf(command: readonly Expression[]): Generator<readonly Expression[]> {
  const optional = command.flatMap((argument) => [...partsOf(argument)].filter(isExpansion));
  const form = (isIn: (position: number) => boolean): Expression[] =>
    command.flatMap(function expand(argument): Expression[] {
      if (!isExpansion(argument)) return [argument];
      return isIn(optional.indexOf(argument))
        ? argument.args.slice(argument.fn === 'when' ? 1 : 2).flatMap(expand)
        : [];
    });
  yield form(() => false);
  for (let from = 0; from < optional.length; from++) {
    for (let to = from; to < Math.min(optional.length, from + NEIGHBOURS); to++) {
      yield form((position) => position >= from && position <= to);
      yield form((position) => position < from || position > to);
    }
  }
  if (optional.length > 0) yield form(() => true);
}

/** Trying every combination would take exponential time. */
const NEIGHBOURS = 4;
