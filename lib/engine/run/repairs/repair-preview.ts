import type { GetFact } from '../../facts';
import { digestOf, type Preview } from '../../preview';
import { isFinal, type TaskState } from '../../states';
import type { Repair, RunRecord } from '../record';
import { openRun } from '../run-scope';
import { type Instance, instanceId, isComposite } from '../states/instance';
import type { InstanceStates } from '../states/instance-states';
import { BLANK, shownState } from '../states/instance-status';

const CHANGES_SHOWN = 500;

export interface InstanceChange {
  readonly instance: string;
  readonly from: TaskState;
  readonly to: TaskState;
  readonly stopsContainer: boolean;
  /** The version that the run moves to adds its task, or removes it. */
  readonly version?: 'adds' | 'removes';
}

export interface RepairPreview extends Preview {
  readonly count: number;
  readonly changes: InstanceChange[];
}

interface Found extends InstanceChange {
  readonly task: string;
  readonly tries: number;
}

const byId = (states: InstanceStates) => new Map([...states.walk()].map((one) => [instanceId(one), one]));

function changesBetween(before: InstanceStates, after: InstanceStates): Found[] {
  const [olds, news] = [byId(before), byId(after)];
  const found: Found[] = [];
  for (const [instance, one] of new Map<string, Instance>([...olds, ...news])) {
    const task = one.node.spec.id;
    const [old, next] = [olds.get(instance), news.get(instance)];
    const [was, is] = [old ? before.get(old) : BLANK, next && after.get(next)];
    const [from, to] = [shownState(was), shownState(is ?? BLANK)];
    const version = !before.graph.byId.has(task) ? 'adds' : after.graph.byId.has(task) ? undefined : 'removes';
    const isSame = from === to && was.tries === (is ?? was).tries;
    // A map or a group that is under way only follows what is inside it.
    if (!version && (isSame || (isComposite(one) && !isFinal(was.state)))) continue;
    const stopsContainer = was.inFlight === true && !was.deferrable;
    found.push({ instance, from, to, stopsContainer, version, task, tries: was.tries });
  }
  // Nobody asked for what a version adds or removes, so it comes first, where a long list cannot hide it.
  return [...found.filter(({ version }) => version), ...found.filter(({ version }) => !version)];
}

/** Whether a task is scheduled, queued or running changes by the second, and makes no difference to a repair. */
const roughly = (state: TaskState) => (isFinal(state) ? state : 'unfinished');

function reachOf({ action }: Repair, changes: readonly Found[]): unknown {
  // A cancel goes by tasks, or it could never be confirmed while a map's items come and go.
  if (action === 'cancel') {
    const tasksOf = (some: readonly Found[]) => [...new Set(some.map(({ task }) => task))].sort();
    return [tasksOf(changes), tasksOf(changes.filter(({ stopsContainer }) => stopsContainer))];
  }
  return changes.map(({ instance, from, to, stopsContainer, tries }) => [
    instance,
    [roughly(from), roughly(to), stopsContainer, tries],
  ]);
}

/** What a repair does, given the run before it and after it. */
export function previewRepair(repair: Repair, before: RunRecord, after: RunRecord, fact: GetFact): RepairPreview {
  const changes = changesBetween(openRun(before, fact).states, openRun(after, fact).states);
  return {
    count: changes.length,
    changes: changes.slice(0, CHANGES_SHOWN).map(({ task: _task, tries: _tries, ...change }) => change),
    digest: digestOf([before.id.dagId, before.id.runId, repair.action, after.version, reachOf(repair, changes)]),
  };
}
