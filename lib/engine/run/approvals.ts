import { Refusal } from '../../spec/errors';
import type { Node } from './graph';
import { instanceId } from './instance';
import type { Sheet } from './sheet';

// An approval that names its approvers is worth nothing if anyone else can go round it.

function approversIn({ spec, members }: Node): (readonly string[])[] {
  return spec.type === 'approval' && spec.approvers.length > 0 ? [spec.approvers] : members.flatMap(approversIn);
}

export function needsApprover(node: Node): boolean {
  return approversIn(node).length > 0;
}

/** Refuses a mark that passes an approval, or a group around one, unless one of these names may answer it. */
export function checkApprovals(before: Sheet, after: Sheet, names: readonly string[]): void {
  for (const instance of after.walk()) {
    const { state, by } = after.get(instance);
    if (by !== 'mark' || state === 'failed' || before.get(instance).state === state) continue;
    const others = approversIn(instance.node).find((approvers) => !names.some((name) => approvers.includes(name)));
    if (others) {
      throw new Refusal(
        'forbidden',
        `"${instanceId(instance)}" needs an approval, so it can be marked ${state} only by: ${others.join(', ')}.`,
      );
    }
  }
}
