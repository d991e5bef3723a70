import type { TriggerRule } from '../../spec/dag';
import { byStanding, countsForDate } from '../date-runs';
import type { RunId } from '../launch';
import { logicalDateOf } from '../run-id';
import { type FinalState, isFinal, type TaskState } from '../states';
import { awaitedBy, checkGates } from './distant';
import { type Node, reach } from './graph';
import { type OpenRun, openRun } from './run-scope';
import { type Instance, lineage, seenFrom } from './states/instance';
import type { InstanceStates } from './states/instance-states';
import { choiceOf, type InstanceStatus, isSettled } from './states/instance-status';
import { isTeardown, setupsOf, teardownsOf } from './teardowns';

// What a task waits for before it starts: its trigger rule, branches and gates, setups, and the run before.

export type RuleResult = 'run' | 'skipped' | 'upstream_failed';

/** Which final states occur among a task's upstreams, one bit each. A rule never needs to know how often. */
type Seen = number;
const BIT: Readonly<Record<FinalState, Seen>> = { success: 1, failed: 2, upstream_failed: 4, skipped: 8 };
const UNFINISHED: Seen = 16;

const { success: SUCCESS, failed: FAILED, skipped: SKIPPED } = BIT;
const FAILURE = BIT.failed | BIT.upstream_failed;

/** Each rule's answer once every upstream has finished. */
const RULES: Readonly<Record<TriggerRule, (seen: Seen) => RuleResult>> = {
  all_success: (seen) => (seen & FAILURE ? 'upstream_failed' : seen & SKIPPED ? 'skipped' : 'run'),
  all_failed: (seen) => (seen & ~FAILURE ? 'skipped' : 'run'),
  all_done: () => 'run',
  all_done_min_one_success: (seen) => (seen & SKIPPED ? 'skipped' : seen & SUCCESS ? 'run' : 'upstream_failed'),
  all_done_setup_success: () => 'run',
  all_skipped: (seen) => (seen === SKIPPED ? 'run' : 'skipped'),
  one_success: (seen) => (seen & SUCCESS ? 'run' : seen === SKIPPED ? 'skipped' : 'upstream_failed'),
  one_failed: (seen) => (seen & FAILURE ? 'run' : 'skipped'),
  one_done: (seen) => (seen & (SUCCESS | FAILED) ? 'run' : 'skipped'),
  none_failed: (seen) => (seen & FAILURE ? 'upstream_failed' : 'run'),
  none_failed_min_one_success: (seen) => (seen & FAILURE ? 'upstream_failed' : seen === SKIPPED ? 'skipped' : 'run'),
  none_skipped: (seen) => (seen & SKIPPED ? 'skipped' : 'run'),
  always: () => 'run',
};

const STARTS_EARLY: ReadonlySet<TriggerRule> = new Set(['one_success', 'one_failed', 'one_done', 'always']);

/** Answers early only when no way for the rest to finish could change the answer. */
function applyRule(rule: TriggerRule, seen: Seen): RuleResult | undefined {
  const answer = RULES[rule];
  if (!(seen & UNFINISHED)) return answer(seen);
  const finished = seen & ~UNFINISHED;
  const result = answer(finished | SUCCESS);
  for (let rest = 2; rest < UNFINISHED; rest++) if (answer(finished | rest) !== result) return undefined;
  return result === 'run' && !STARTS_EARLY.has(rule) ? undefined : result;
}

/**
 * Whether a task that has not started runs, is skipped or fails with its upstreams. Undefined while that could still change.
 * Each check is settled before the next is read, so the order in which tasks finish cannot matter.
 */
export function checkDependencies(instance: Instance, states: InstanceStates): RuleResult | undefined {
  const { node } = instance;
  const statusOf = (other: Node): InstanceStatus => states.get(seenFrom(instance, other));
  const seenIn = (nodes: readonly Node[]): Seen => seenAmong(nodes, instance, states);

  // A teardown that has begun goes on through its retries, whatever has been cleared since.
  if (isTeardown(node) && statusOf(node).retrying) return 'run';

  if (node.conditions.some((condition) => skips(condition, statusOf(condition), node, states))) return 'skipped';
  const gates = checkGates(instance, states);
  if (gates === 'closed') return 'skipped';
  if (!gates || !node.conditions.every((condition) => isSettled(statusOf(condition)))) return undefined;

  const sourceStates = node.sources.map((source) => sourceStatus(instance, source, states));
  const sources = applyRule('none_failed', seenOf(sourceStates));
  if (sources !== 'run') return sources;

  const setups = applyRule('all_success', seenIn(node.setups));
  if (setups !== 'run') return setups;

  if (node.upstream.length > 0) {
    const seen = node.ranges.reduce(
      (all, [from, to]) => all | seenOf(states.distinctOutsideMaps(from, to)),
      seenIn(node.otherUpstream),
    );
    const result = applyRule(node.spec.triggerRule, seen);
    if (result !== 'run') return result;
  }

  if (!awaitedBy(node).every((other) => isSettled(statusOf(other)))) return undefined;

  if (node.spec.triggerRule === 'all_done_setup_success') {
    const ownSetups = setupsOf(node);
    if (ownSetups.length > 0) return applyRule('one_success', seenIn(ownSetups));
  }
  return node.sources.some((source) => statusOf(source).state === 'skipped') ? 'skipped' : 'run';
}

/** A teardown maps over the items that succeeded, even if others failed. */
function sourceStatus(instance: Instance, source: Node, states: InstanceStates): InstanceStatus {
  const map = seenFrom(instance, source);
  const status = states.get(map);
  const serves =
    isTeardown(instance.node) &&
    isSettled(status) &&
    states.distinctItems(map).some(({ state }) => state === 'success');
  return serves ? { ...status, state: 'success' } : status;
}

/** Checks the setups of the maps and groups around an instance. They have succeeded, unless a repair is running one again. */
export function checkOuterSetups(instance: Instance, states: InstanceStates): RuleResult | undefined {
  const setups = [...lineage(instance)].flatMap((at) =>
    at.node.setups.flatMap((setup) => statesOf(seenFrom(at, setup), states)),
  );
  return applyRule('all_success', seenOf(setups));
}

/** Each item of a map counts as an upstream of its own. */
function statesOf(instance: Instance, states: InstanceStates): InstanceStatus[] {
  const status = states.get(instance);
  if (!status.items) return [status];
  return isFinal(status.state) ? states.distinctItems(instance) : [status, ...states.distinctItems(instance)];
}

/** A wide join is read from both ends, and only until it has shown every state that the run has. */
function seenAmong(nodes: readonly Node[], from: Instance, states: InstanceStates): Seen {
  const possible = nodes.length > 2 ? seenOf(states.present()) : undefined;
  let seen = 0;
  for (let step = 0; step < nodes.length && seen !== possible; step++) {
    const node = nodes.at(step % 2 === 0 ? step / 2 : -(step + 1) / 2);
    if (node) seen |= seenOf(statesOf(seenFrom(from, node), states));
  }
  return seen;
}

function seenOf(states: readonly InstanceStatus[]): Seen {
  return states.reduce(
    (seen, { state, inFlight, by }) =>
      seen | (isFinal(state) && !inFlight ? BIT[by === 'omitted' ? 'success' : state] : UNFINISHED),
    0,
  );
}

const followed = new WeakMap<object, WeakMap<Node, ReadonlySet<Node>>>();

/** Whether a branch or gate skips a task. A branch follows what it chose, and any child that descends from that. */
function skips(condition: Node, status: InstanceStatus, node: Node, states: InstanceStates): boolean {
  const { state, chose, by } = status;
  if (state !== 'success' || !chose || (by === 'mark' && isTeardown(node))) return false;
  const byCondition = followed.get(chose) ?? new WeakMap<Node, ReadonlySet<Node>>();
  let spared = byCondition.get(condition);
  if (!spared) {
    const chosen = (choiceOf(condition, status) ?? []).flatMap((id) => states.graph.byId.get(id) ?? []);
    const lastChild = condition.downstream.at(-1)?.order ?? 0;
    spared = new Set([...chosen, ...reach(chosen, 'downstream', ({ order }) => order < lastChild)]);
    followed.set(chose, byCondition.set(condition, spared));
  }
  return !spared.has(node);
}

export interface PastBlocker {
  readonly run: RunId;
  readonly task: string;
  /** Of that task in that run. */
  readonly state: TaskState;
  /** A backfill that has yet to say whether that run goes again. */
  readonly backfillId?: string;
}

/**
 * The earlier run that holds up a task with `dependsOnPast`, if one does. A setup does the waiting for its teardowns,
 * and for all that they wait for, so that no resource stands idle meanwhile.
 */
export function pastBlocker(run: OpenRun, { node }: Instance): PastBlocker | undefined {
  if (!run.states.graph.dependsOnPast) return undefined;
  if (run.record.immediate || run.record.stopping || node.depth > 0) return undefined;
  if (isTeardown(node) && setupsOf(node).length > 0) return undefined;
  const teardowns = node.spec.role === 'setup' ? teardownsOf(node) : [];
  const later = teardowns.flatMap((teardown) => [...awaitedBy(teardown), teardown]).flatMap(withMembers);
  const isToRun = (other: Node): boolean => {
    const { state, by } = run.states.get({ node: other, indices: [] });
    return state === 'none' && !by;
  };
  for (const other of new Set([node, ...later])) {
    const blocker = other.spec.dependsOnPast && (other === node || isToRun(other)) && blockerOf(run, other);
    if (blocker) return { ...blocker, task: other.spec.id };
  }
  return undefined;
}

function withMembers(node: Node): Node[] {
  return node.spec.map ? [node] : [node, ...node.members.flatMap(withMembers)];
}

function blockerOf({ record, fact }: OpenRun, node: Node): Omit<PastBlocker, 'task'> | undefined {
  const { dagId } = record.id;
  const first = record.previous ?? fact('runBefore', record.id)?.id.runId;
  if (first === undefined) return undefined;
  const logicalDate = logicalDateOf(first) ?? 0;
  const runs = fact('runsAt', { dagId, logicalDate })
    .filter((run) => run.id.runId === first || countsForDate(run))
    .sort(byStanding);
  if (runs.length === 0) {
    const expired = logicalDate < (fact('dag', dagId)?.expiredBefore ?? -Infinity);
    return expired ? undefined : { run: { dagId, runId: first }, state: 'none' };
  }
  const { backfillId } = record;
  if (backfillId !== undefined && !runs.some(({ requests }) => requests?.includes(backfillRequest(backfillId)))) {
    const runId = fact('backfill', { dagId, backfillId })?.active.find((id) => logicalDateOf(id) === logicalDate);
    if (runId !== undefined) return { run: { dagId, runId }, state: 'none', backfillId };
  }
  // Any run of the date will do, unless a backfill is running the date again.
  const refilled = runs.filter((run) => run.backfillId !== undefined);
  const blockers = (refilled.length > 0 ? refilled : runs).map((previous) => {
    const { states } = openRun(previous, fact);
    const same = states.graph.byId.get(node.spec.id);
    if (same?.depth !== 0) return undefined;
    const { state, by } = states.get({ node: same, indices: [] });
    return state === 'success' || (state === 'skipped' && by !== 'stop') ? undefined : { run: previous.id, state };
  });
  return blockers.includes(undefined) ? undefined : blockers[0];
}

/** How a run remembers that a backfill has dealt with it. */
export function backfillRequest(backfillId: string): string {
  return `backfill ${backfillId}`;
}
