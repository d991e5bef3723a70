import { gather } from '../../../engine/facts';
import { instantOf } from '../../../engine/intervals';
import { graphOf } from '../../../engine/run/graph';
import type { RunRecord } from '../../../engine/run/record';
import { clear, exists, upgrade } from '../../../engine/run/repairs/repair';
import { strandedIn } from '../../../engine/run/results/handing-on';
import { openRun } from '../../../engine/run/run-scope';
import {
  type Instance,
  instanceId,
  isComposite,
  parseInstance,
  splitInstanceId,
} from '../../../engine/run/states/instance';
import type { InstanceStates } from '../../../engine/run/states/instance-states';
import type { Instant } from '../../../spec/dag';
import { invalidField, Refusal } from '../../../spec/errors';
import { LIMITS } from '../../../spec/limits';
import { parseEnd } from '../../../spec/schedule/dates';
import { iso } from '../../../spec/time';
import type { Clear } from '../../commands/repairs';
import type { Services } from '../../core/commit';
import { findDeployed } from '../../store/find';
import { runOrder, runsOf } from '../../store/keys';
import { pagesOf } from '../../store/paging';
import { recordsIn } from '../../store/stored';
import { followDownstream, type Redone, touches } from './downstream';
import { type Planned, planRepair, type Reach, tooManyRuns } from './plan';

export interface DateRange {
  /** Logical dates, both inclusive. A `to` with no time includes its day. */
  readonly from: string;
  readonly to: string;
}

export interface RangeRequest extends DateRange, Pick<Clear, 'downstream' | 'onlyFailed' | 'onLatestVersion'> {
  /** By default, all of them. */
  readonly tasks?: readonly string[];
  /** Also reruns whatever used these results in other DAGs, and whatever used those. */
  readonly acrossDags?: boolean;
}

export function readDateRange(range: DateRange, timezone: string): { from: Instant; to: Instant } {
  const from = instantOf(range.from, timezone, 'from');
  instantOf(range.to, timezone, 'to');
  const to = parseEnd(range.to, timezone);
  if (to < from) throw invalidField('to', `${iso(to)} is before from, ${iso(from)}. Swap them.`);
  return { from, to };
}

/** Plans to clear some tasks in every run of a DAG that has a logical date in a range. */
export async function planRange(
  services: Services,
  dagId: string,
  request: RangeRequest,
  reach: Reach,
): Promise<Planned> {
  const { tasks, downstream = true, onlyFailed, onLatestVersion, acrossDags } = request;
  const latest = await findDeployed(services, dagId);
  if (tasks?.length === 0) throw invalidField('tasks', 'Name at least one, or leave it out for all.');
  if (acrossDags && !downstream)
    throw invalidField('acrossDags', 'It follows what is downstream, so it cannot go with leaving that out.');
  const runs = await runsIn(services, dagId, readDateRange(request, latest.spec.timezone));

  const found = await services.factLoader.withFacts((fact) => {
    const opened = gather(runs, (run) => openRun(run, fact));
    const graphs = new Set([graphOf(latest.spec), ...opened.map(({ states }) => states.graph)]);
    const unknown = tasks?.find((id) => ![...graphs].some(({ byId }) => byId.has(splitInstanceId(id).task)));
    if (unknown !== undefined) throw new Refusal('not_found', `DAG "${dagId}" has no task "${unknown}".`);

    return gather(opened, (open): (Redone & { isStranded: boolean })[] => {
      const { record: run, states: stored } = open;
      const moves = onLatestVersion && run.version !== latest.version;
      const done = new Set(stored.find(({ state }) => state !== 'none').map(instanceId));
      const states = moves ? upgrade(stored, graphOf(latest.spec)) : stored;
      const named = tasks?.filter((id) => hasInstance(states, id)) ?? 'all';
      if (named.length === 0) return [];
      const step = { tasks: named, downstream, onlyFailed, version: moves ? latest.version : undefined } as const;
      clear(states, { ...step, action: 'clear' });
      const isRedone = (instance: Instance): boolean =>
        states.get(instance).state === 'none' &&
        (done.has(instanceId(instance)) || (!!moves && run.endedAt !== undefined));
      const instances = [...states.walk()].filter(isRedone);
      const shown = instances.filter((one) => !isComposite(one) || states.inside(one).length === 0).map(instanceId);
      const candidate = { run, spec: states.graph.spec, clear: step, tasks: shown, needs: [], follows: [] };
      return instances.length > 0
        ? [{ ...candidate, instances, isStranded: touches(instances, strandedIn(open)) }]
        : [];
    }).flat();
  });
  const redone = found.filter(({ isStranded }) => !isStranded);
  const stranded = found.length - redone.length;
  if (!acrossDags) return planRepair(redone, { blocked: stranded });
  const { candidates, blocked, more } = await followDownstream(services, redone, reach);
  if (more) throw tooManyRuns();
  return planRepair(candidates, { blocked: stranded + blocked.size });
}

/** An earlier version may lack a task, and a shorter list an item. */
function hasInstance(states: InstanceStates, id: string): boolean {
  const instance = parseInstance(states.graph, id);
  return states.graph.byId.has(id) || (instance !== undefined && exists(states, instance));
}

async function runsIn({ ports: { store } }: Services, dagId: string, { from, to }: { from: Instant; to: Instant }) {
  const range = { from: runOrder(from), to: runOrder(to + 1), limit: 500 };
  const runs: RunRecord[] = [];
  for await (const { items } of pagesOf((after) => store.list(runsOf(dagId), { ...range, after }))) {
    runs.push(...recordsIn<'run'>(items).filter(({ expiring }) => !expiring));
    if (runs.length > LIMITS.refreshRuns) throw tooManyRuns();
  }
  return runs;
}
