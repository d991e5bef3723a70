import { Refusal } from '../../spec/errors';
import { isFinal } from '../states';
import type { Node } from './graph';
import type { Selection } from './record';
import { type Instance, instanceId, isItem, isMap, lineage, seenFrom, splitInstanceId } from './states/instance';
import type { InstanceStates } from './states/instance-states';
import type { InstanceStatus } from './states/instance-status';

// What was set up is torn down, unless a person says otherwise by name.

export function isTeardown({ spec }: Node): boolean {
  return spec.role === 'teardown';
}

/** Whether it is a teardown, or inside one. */
export function tearsDown(instance: Instance): boolean {
  return [...lineage(instance)].some(({ node }) => isTeardown(node));
}

/** The setups that a teardown belongs to. */
export function setupsOf(teardown: Node): Node[] {
  return teardown.upstream.filter(({ spec }) => spec.role === 'setup');
}

export function teardownsOf(setup: Node): Node[] {
  return setup.downstream.filter(isTeardown);
}

/** Whether a teardown has yet to make its first attempt. */
export function isUnstarted({ state, retrying }: InstanceStatus): boolean {
  return (state === 'none' || state === 'scheduled') && !retrying;
}

/** Whether a teardown has begun and not ended. */
export function isTearingDown(status: InstanceStatus): boolean {
  return !isUnstarted(status) && !isFinal(status.state);
}

/** A teardown that has yet to end, with the setups, or items of them, that have succeeded. */
export interface PendingTeardown {
  readonly teardown: Instance;
  readonly setups: readonly Instance[];
  readonly begun: boolean;
}

function pendingTeardowns(states: InstanceStates): PendingTeardown[] {
  if (!states.graph.hasSetups) return [];
  return [...states.walk()].flatMap((teardown) => {
    const status = states.get(teardown);
    if (!isTeardown(teardown.node) || isItem(teardown) || isFinal(status.state)) return [];
    const setups = setupsOf(teardown.node)
      .map((node) => seenFrom(teardown, node))
      .flatMap((setup) => (isMap(setup) && states.get(setup).items ? states.inside(setup) : [setup]))
      .filter((setup) => states.get(setup).state === 'success');
    return setups.length > 0 ? [{ teardown, setups, begun: isTearingDown(status) }] : [];
  });
}

/** The teardowns that a repair must leave to run: those that are pending, and that it does not name. */
export function keptTeardowns(states: InstanceStates, selection: Selection): PendingTeardown[] {
  const names = typeof selection === 'string' ? [] : selection.map(splitInstanceId);
  const isWithin = (inner: Node | undefined, node: Node): boolean =>
    inner !== undefined && (inner === node || isWithin(inner.group, node));
  const isNamed = ({ node, indices }: Instance): boolean =>
    names.some(
      (name) =>
        isWithin(states.graph.byId.get(name.task), node) &&
        name.indices.every((index, level) => index === (indices[level] ?? index)),
    );
  return pendingTeardowns(states).filter(({ teardown }) => !isNamed(teardown));
}

/** Those among some marked instances that tear down a setup which is not marked, and so may yet succeed. */
export function teardownsStillNeeded(states: InstanceStates, marked: readonly Instance[]): Instance[] {
  const ids = new Set([...states.walk(marked)].map(instanceId));
  const mayYetRun = (setup: Instance): boolean => {
    const { state, by } = states.get(setup);
    return (!isFinal(state) || by === 'rule') && !ids.has(instanceId(setup));
  };
  return marked.filter(
    (one) => isTeardown(one.node) && setupsOf(one.node).some((node) => mayYetRun(seenFrom(one, node))),
  );
}

/** Refuses a repair after which a kept teardown would no longer remove what is up now. */
export function checkKept(kept: readonly PendingTeardown[], repaired: InstanceStates): void {
  if (kept.length === 0) return;
  const pending = new Map(pendingTeardowns(repaired).map((one) => [instanceId(one.teardown), one]));
  for (const { teardown, setups, begun } of kept) {
    const id = instanceId(teardown);
    const after = pending.get(id);
    const standing = new Set(after?.begun === begun ? after.setups.map(instanceId) : []);
    const lost = setups.find((setup) => !standing.has(instanceId(setup)));
    if (!lost) continue;
    throw new Refusal(
      'conflict',
      `That would lose track of what "${instanceId(lost)}" has set up, which "${id}" has yet to tear down. Wait for the teardown, or cancel the run so that it runs now, and then try again. To do without it, name "${id}" too.`,
    );
  }
}
