import { ValueError } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import { describe, type Expression, isExpansion } from '../../spec/values/expression';
import { excerpt, isList, type Json } from '../../spec/values/json';
import { gather } from '../facts';
import { evaluate, type Scope } from './evaluate';

/** The arguments that each entry of a command stands for: any number for `when` and `each`, else the one from `resolve`. */
export function expandArguments(
  command: readonly Expression[],
  runScope: Scope,
  resolve: (argument: Expression, scope: Scope) => string,
): string[][] {
  let [items, length] = [0, 0];

  const expandAll = (all: readonly Expression[], scope: Scope): string[] =>
    gather(all, (argument) => expand(argument, scope)).flat();

  const expand = (argument: Expression, scope: Scope): string[] => {
    if (!isExpansion(argument)) {
      const text = resolve(argument, scope);
      if (scope !== runScope) length += text.length;
      // The caller checks the command's size. This only keeps a long list of large values from filling the memory.
      if (length <= LIMITS.resolvedBytes) return [text];
      throw new ValueError(
        `each() gives far more than the ${LIMITS.commandBytes} bytes that a container takes. Pass the list with file()`,
      );
    }
    const [subject = argument, ...rest] = argument.args;
    const value = evaluate(subject, scope);
    const wrong = (wanted: string) =>
      new ValueError(`${argument.fn}() needs ${wanted}, and ${describe(subject)} is ${excerpt(value)}`);
    if (argument.fn === 'when') {
      if (typeof value !== 'boolean') throw wrong('true or false');
      return value ? expandAll(rest, scope) : [];
    }
    if (!isList(value)) throw wrong('a list');
    // Counted over the whole command, since lists inside lists multiply.
    items += value.length;
    if (items > LIMITS.eachItems) {
      throw new ValueError(
        `each() goes through at most ${LIMITS.eachItems} items in one command, and ${describe(subject)} takes it past that. Pass the list with file()`,
      );
    }
    const [element = argument, ...body] = rest;
    return gather(value, (item) => expandAll(body, withElement(scope, element, item))).flat();
  };

  return gather(command, (entry) => expand(entry, runScope));
}

function withElement(outer: Scope, element: Expression, item: Json): Scope {
  return {
    ...outer,
    read: (reference, asking) =>
      reference.op === 'element' && element.op === 'element' && reference.level === element.level
        ? item
        : outer.read(reference, asking),
  };
}
