import { ValueError } from '../../spec/errors';
import { LIMITS } from '../../spec/limits';
import { merged } from '../../spec/merged';
import type { Context } from '../decision';
import { gather } from '../facts';
import { kindOf } from '../kinds/table';
import { type FinalState, isFailure, isFinal } from '../states';
import { Absent, sentenceOf } from '../values/evaluate';
import { checkDependencies, checkOuterSetups, pastBlocker, type RuleResult } from './dependencies';
import { awaitedBy, waitingFor } from './distant';
import { renewResources } from './repairs/repair';
import { type Taken, takenBy } from './results/handing-on';
import { listOf, type OpenRun, scopeOf } from './run-scope';
import { type Instance, isComposite, isItem, isMap, parentOf, seenFrom } from './states/instance';
import type { InstanceStates } from './states/instance-states';
import { carriedOver, type InstanceStatus, isSettled, storedChoice } from './states/instance-status';
import { isTeardown, tearsDown } from './teardowns';

/** Past this many, errors lose their detail so that the record stays small. */
const DETAILED_ERRORS = 100;

/** Moves a run's tasks on as far as they can go without an attempt. It visits only the instances that a change affects. */
export class Advance {
  private readonly states: InstanceStates;
  private readonly toVisit: Instance[] = [];
  /** The instances that write assets and have just succeeded. */
  writers: Instance[] = [];
  /** What the instances that have just succeeded took from earlier dates. */
  readonly taken: Taken[] = [];

  constructor(
    private readonly run: OpenRun,
    private readonly context: Context,
  ) {
    this.states = run.states;
  }

  consider(instances: Iterable<Instance>): void {
    for (const instance of instances) this.toVisit.push(instance);
  }

  /** Queues the instances that may have been waiting for this one to end. */
  settled(instance: Instance): void {
    const { state, by } = this.states.get(instance);
    if (instance.node.spec.writes && state === 'success' && !by && !isItem(instance)) this.writers.push(instance);
    if (isTeardown(instance.node) && !isItem(instance) && isFinal(state) && !this.run.record.stopping)
      this.resumeCleared(instance);
    const parent = parentOf(instance);
    if (parent) this.toVisit.push(parent);
    for (const node of waitingFor(instance, this.states)) {
      const next = seenFrom(instance, node);
      // What is inside a map or group waits for its setups too.
      this.consider(instance.node.spec.role === 'setup' ? this.states.walk([next]) : [next]);
    }
  }

  finish(): void {
    // Visits add to the list. All that they lack is asked for together, since each request starts the decision again.
    gather(this.toVisit, (instance) => this.visit(instance));
    this.toVisit.length = 0;
  }

  /** Gives an instance, and all inside it, a final state without running them. */
  endWithoutRunning(instance: Instance, state: FinalState, by: InstanceStatus['by']): void {
    for (const part of this.states.walk([instance]))
      this.states.set(part, { ...carriedOver(this.states.get(part)), state, by });
    this.settled(instance);
  }

  /** Work that was cleared while this teardown ran has been waiting for it to end. */
  private resumeCleared(teardown: Instance): void {
    if (this.states.get(teardown).by === 'rule') return;
    for (const node of awaitedBy(teardown.node)) {
      const work = seenFrom(teardown, node);
      if (isFinal(this.states.get(work).state)) continue;
      this.consider([...(renewResources(this.states, work) ?? []), ...this.states.walk([work])]);
    }
  }

  private visit(instance: Instance): void {
    const status = this.states.get(instance);
    if (status.state === 'running' && isComposite(instance)) {
      if (isMap(instance)) this.progressMap(instance, status);
      else this.progressGroup(instance);
      return;
    }
    const parent = parentOf(instance);
    // An item is started by its map, which keeps to the limit on concurrency.
    if (status.state !== 'none' || isItem(instance) || (parent && this.states.get(parent).state !== 'running')) return;
    let result = checkDependencies(instance, this.states);
    if (result === 'run' && status.by === 'omitted') {
      this.endWithoutRunning(instance, 'skipped', 'omitted');
      return;
    }
    if (result === 'run') result = this.checkResources(instance);
    const waitsForPast = result === 'run' && pastBlocker(this.run, instance) !== undefined;
    if (result === undefined || waitsForPast) {
      if (waitsForPast !== Boolean(status.waitsForPast))
        this.states.set(instance, { ...status, waitsForPast: waitsForPast || undefined });
    } else if (result === 'run') this.begin(instance);
    else this.endWithoutRunning(instance, result, 'rule');
  }

  /** Checks the setups that an instance needs. Any whose teardown has already run are cleared, to run again first. */
  private checkResources(instance: Instance): RuleResult | undefined {
    if (!this.states.graph.hasSetups || this.run.record.stopping) return 'run';
    const renewed = renewResources(this.states, instance);
    if (!renewed) return undefined;
    this.consider(renewed);
    const result = checkOuterSetups(instance, this.states);
    // A teardown has a resource of its own to remove, whatever has become of those around it.
    return result && tearsDown(instance) ? 'run' : result;
  }

  private begin(instance: Instance): void {
    const { spec } = instance.node;
    const kind = kindOf(spec);
    const status = this.states.get(instance);
    try {
      if (isMap(instance)) this.expand(instance, status);
      else if (kind.mode === 'group') {
        this.states.set(instance, { tries: status.tries, state: 'running' });
        this.consider([...this.states.inside(instance), instance]);
      } else if (kind.mode === 'instant') {
        const context = { run: this.run.record, scope: scopeOf(this.run, instance), now: this.context.now };
        this.taken.push(...(takenBy(this.run, instance) ?? []));
        this.conclude(instance, { state: 'success', chose: storedChoice(instance.node, kind.choose(spec, context)) });
      } else {
        const deferrable = kind.mode === 'wait' || undefined;
        this.states.set(
          instance,
          merged(carriedOver(status), {
            state: 'scheduled',
            deferrable,
            retrying: status.retrying,
          }),
        );
      }
    } catch (thrown) {
      const error = sentenceOf(thrown);
      const terse = this.states.count((other) => other.error !== undefined) >= DETAILED_ERRORS;
      this.endWithoutRunning(instance, 'upstream_failed', 'rule');
      this.conclude(instance, {
        state: 'failed',
        error: terse ? 'It could not be decided, like many others in this run. See the first.' : error,
      });
    }
  }

  private conclude(instance: Instance, result: Omit<InstanceStatus, 'tries'>): void {
    this.states.set(instance, merged(carriedOver(this.states.get(instance)), result));
    this.settled(instance);
  }

  private expand(map: Instance, status: InstanceStatus): void {
    let items: number;
    try {
      items = listOf(this.run, map).length;
    } catch (error) {
      // A source outside the group ends the map just as one beside it does.
      if (!(error instanceof Absent) || (error.reason !== 'skipped' && error.reason !== 'failed')) throw error;
      this.endWithoutRunning(map, error.reason === 'skipped' ? 'skipped' : 'upstream_failed', 'rule');
      return;
    }
    if (items > LIMITS.mapItems)
      throw new ValueError(`Its list has ${items} items, and the limit is ${LIMITS.mapItems}. Map over batches`);
    const size = this.states.sizeIfOver(LIMITS.instancesInRun, map, items);
    if (size !== undefined) {
      throw new ValueError(
        `Its ${items} items would give the run ${size} task instances, and the limit is ${LIMITS.instancesInRun}. Map over batches, or split the DAG`,
      );
    }
    this.states.expand(map, items);
    this.states.set(map, { tries: status.tries, state: 'running', items });
    this.toVisit.push(map);
  }

  private progressMap(map: Instance, { items }: InstanceStatus): void {
    const limit = map.node.spec.map?.concurrency;
    const busy = (status: InstanceStatus): boolean => status.state !== 'none' && !isSettled(status);
    const room = limit === undefined ? Infinity : limit - this.states.findItems(map, busy, limit).length;
    const next = this.states.findItems(map, ({ state }) => state === 'none', room);
    const result = next.length > 0 ? this.checkResources(map) : undefined;
    gather(result ? next : [], (item) => {
      if (result === 'run') this.begin(item);
      else if (result) this.endWithoutRunning(item, result, 'rule');
    });
    // Setting a resource up again can clear the map itself.
    if (this.states.get(map).state !== 'running') return;
    const statuses = this.states.distinctItems(map);
    if (!statuses.every(isSettled)) return;
    const has = (state: FinalState): boolean => statuses.some((status) => status.state === state);
    const state = (['failed', 'upstream_failed', 'success'] as const).find(has) ?? 'skipped';
    this.conclude(map, { items, state: statuses.some(({ by }) => by === 'stop') ? 'failed' : state });
  }

  /** A group fails if a member that counts has. It is skipped if all of its last tasks were. */
  private progressGroup(group: Instance): void {
    const { members } = group.node;
    const statusOf = (node: Instance['node']): InstanceStatus => this.states.get({ node, indices: group.indices });
    if (members.findLast((node) => !isSettled(statusOf(node)))) return;
    const work = members.filter(({ spec }) => spec.role !== 'teardown');
    const last = work.filter(({ downstream }) => downstream.every(({ spec }) => spec.role === 'teardown'));
    const failed = members.some((node) => countsAsFailure(statusOf(node), node.spec.failsRun));
    const skipped = last.length > 0 && last.every((node) => statusOf(node).state === 'skipped');
    this.conclude(group, { state: failed ? 'failed' : skipped ? 'skipped' : 'success' });
  }
}

/** A task that a cancel or a timeout cut short counts as a failure, whatever `failsRun` says. */
export function countsAsFailure({ state, by }: InstanceStatus, failsRun: boolean): boolean {
  return isFinal(state) && (by === 'stop' || (failsRun && isFailure(state)));
}
