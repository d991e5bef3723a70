import { isList, isObject } from '../../spec/values/json';
import { isWork, skipsOf } from '../kinds/table';
import type { Node } from './graph';
import { type OpenRun, outputOf } from './run-scope';
import type { Instance } from './states/instance';
import { isTeardown } from './teardowns';

/** The tasks that a step follows, if it may skip others and its output lists some in `skip`. It must have succeeded. */
export function followedBy(run: OpenRun, instance: Instance): string[] | undefined {
  const { spec, downstream } = instance.node;
  const skips = isWork(spec) && skipsOf(spec);
  const output = skips && outputOf(run, instance);
  if (!skips || !isObject(output) || !isList(output.skip) || output.skip.length === 0) return undefined;
  const named = new Set(output.skip);
  const isSkipped = (node: Node): boolean => named.has(node.spec.id) || node.members.some(isSkipped);
  // Following a teardown that it cannot skip would spare all that comes after that too.
  const followed = downstream.filter((node) => !isSkipped(node) && (skips.teardowns || !isTeardown(node)));
  return followed.map((node) => node.spec.id).sort();
}
