import { isObject } from '../../../spec/values/json';
import { type Effect, send } from '../../decision';
import { type GetFact, gather } from '../../facts';
import type { RunId } from '../../launch';
import { isSameRun } from '../../repair';
import { type Input, readInput } from '../data/inputs';
import { reviewPartitions } from '../data/stale';
import type { RunRecord } from '../record';
import { latestAttemptId, type OpenRun } from '../run-scope';
import type { Instance } from '../states/instance';

// The run that a stale trigger started is stale too. It could only repeat its old parameters, so a refresh runs the
// trigger, whose new run replaces it.

/** The runs that the triggers among these instances last started. */
export function childrenOf(run: OpenRun, instances: readonly Instance[]): RunId[] {
  return gather(instances, (instance) => {
    const { spec } = instance.node;
    if (spec.type !== 'trigger' || run.states.get(instance).tries === 0) return [];
    const { output } = run.fact('attempt', latestAttemptId(run, instance)) ?? {};
    return isObject(output) && typeof output.runId === 'string' ? [{ dagId: spec.dag, runId: output.runId }] : [];
  }).flat();
}

export function tellChildren(parent: RunId, before: readonly RunId[] = [], after: readonly RunId[] = []): Effect[] {
  const without = (some: readonly RunId[], others: readonly RunId[]) =>
    some.filter((one) => !others.some((other) => isSameRun(one, other)));
  return [...without(before, after), ...without(after, before)].map((id) =>
    send('run', id, { type: 'parentChanged', parent }),
  );
}

export function reviewParent(run: OpenRun, parent: RunId): { record: RunRecord; effects: Effect[] } {
  const { record, fact } = run;
  const isStale = fact('run', parent)?.stale?.children?.some((child) => isSameRun(child, record.id));
  return {
    record: { ...record, staleParent: isStale ? parent : undefined },
    effects: isStale ? [] : reviewPartitions(run),
  };
}

/** The run that must go again for this one to stop being stale. */
export function menderOf(id: RunId, fact: GetFact): RunId {
  const parent = fact('run', id)?.staleParent;
  return parent ? menderOf(parent, fact) : id;
}

/** The other runs that must go again before an input of this one is sound. */
export function mendersOf({ id }: RunRecord, input: Input, fact: GetFact): RunId[] {
  return gather(readInput(input, fact).staleParts, ({ run }) => menderOf(run, fact)).filter(
    (run) => !isSameRun(run, id),
  );
}
