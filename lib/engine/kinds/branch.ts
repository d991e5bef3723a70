import type { BranchSpec } from '../../spec/dag';
import { ValueError } from '../../spec/errors';
import { describe } from '../../spec/values/expression';
import { excerpt, isList } from '../../spec/values/json';
import { evaluate } from '../values/evaluate';
import type { InstantKind, Skips } from './kind';

/** One that is marked a success follows no side, since letting every side run could do harm. */
export const BRANCH_SKIPS: Skips = { reach: 'children', teardowns: true, choiceWhenMarked: [] };

/** Follows some of the tasks directly after it, and skips the others. */
export const branch: InstantKind<BranchSpec> = {
  mode: 'instant',
  choose({ choose, targets }, { scope }) {
    const value = evaluate(choose, scope);
    const names = value === null ? [] : isList(value) ? value : [value];
    const chosen = names.map((name) => {
      const target = typeof name === 'string' && Object.hasOwn(targets, name) ? targets[name] : undefined;
      if (target !== undefined) return target;
      throw new ValueError(
        `${describe(choose)} names ${excerpt(name)}, which is not one of the branch's targets: ${Object.keys(targets).slice(0, 20).join(', ')}`,
      );
    });
    return [...new Set(chosen)].sort();
  },
  skips: () => BRANCH_SKIPS,
};
