import type { RunId } from '../../engine/launch';
import type { Node } from '../../engine/run/graph';
import type { RunRecord } from '../../engine/run/record';
import { exists } from '../../engine/run/repairs/repair';
import { openRun } from '../../engine/run/run-scope';
import { type Instance, isMap, itemOf, parseInstance, suffixOf } from '../../engine/run/states/instance';
import type { InstanceStates } from '../../engine/run/states/instance-states';
import type { Grants } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import type { Services } from '../core/commit';
import { readRecord } from '../store/stored';
import { type Asker, id, optional, type RunStates, text } from './question';

/** The fields by which a question names a run. By default it is the asker's own. */
export const RUN = { dagId: optional(id), runId: optional(text) };

const isSame = (a: RunId, b: RunId): boolean => a.dagId === b.dagId && a.runId === b.runId;

function wasTriggeredBy({ triggeredBy = '' }: RunRecord, run: RunId): boolean {
  const parts = typeof triggeredBy === 'string' ? [] : triggeredBy;
  return parts.some((part) => typeof part !== 'string' && part.code === 'triggeredBy' && isSame(part, run));
}

/** A run has a part in those that started it and those that it triggered. It does not choose who follows its assets. */
function hasPartIn(own: RunRecord, other: RunRecord): boolean {
  return (
    wasTriggeredBy(own, other.id) ||
    wasTriggeredBy(other, own.id) ||
    (own.assetUpdates ?? []).some(({ by }) => typeof by !== 'string' && isSame(by.run, other.id))
  );
}

/** Those of the version that the asker's run has. */
export const grantsOf = ({ states }: Asker): Grants => states.graph.spec.grants ?? {};

export function checkEarlierXComs(asker: Asker): void {
  if (grantsOf(asker).earlierXComs) return;
  throw new Refusal(
    'forbidden',
    `DAG "${asker.record.id.dagId}" may not read the XComs of its earlier runs, since its own code does not name ` +
      'include_prior_dates. Give it earlierXComs in the `allow` of its AirflowDags.',
  );
}

export function withStates({ factLoader }: Services, record: RunRecord): Promise<RunStates> {
  return factLoader.withFacts((fact) => ({ record, states: openRun(record, fact).states }));
}

/**
 * The run that a question names. Any task may know how its DAG's earlier runs went, but their XComs need a grant.
 * For any other run, the refusal is the same whether or not it exists.
 */
export async function reachRun(
  services: Services,
  asker: Asker,
  named: Partial<RunId>,
  reads: 'states' | 'xcoms' = 'states',
): Promise<RunStates> {
  const own = asker.record;
  const wanted = { dagId: named.dagId ?? own.id.dagId, runId: named.runId ?? own.id.runId };
  if (isSame(wanted, own.id)) return asker;
  const record = /^[!-~]{1,200}$/.test(wanted.runId) && (await readRecord(services.ports.store, 'run', wanted));
  if (record && hasPartIn(own, record)) return withStates(services, record);
  if (record && wanted.dagId === own.id.dagId && record.logicalDate < own.logicalDate) {
    if (reads === 'xcoms') checkEarlierXComs(asker);
    return withStates(services, record);
  }
  throw new Refusal(
    'forbidden',
    `This task has no part in a run "${wanted.runId.slice(0, 200)}" of DAG "${wanted.dagId}". It may read its own run, ` +
      'the runs that started its own, and those that its own triggered. Pass other data through storage.',
  );
}

/** A task's instances in order: one for each item of the maps around it, and of its own. */
export function instancesOf(states: InstanceStates, node: Node): Instance[] {
  const places = node.group ? instancesOf(states, node.group) : [{ indices: [] }];
  return places.flatMap(({ indices }) => {
    const instance = { node, indices };
    if (!isMap(instance)) return [instance];
    return Array.from({ length: states.get(instance).items ?? 0 }, (_, index) => itemOf(instance, index));
  });
}

/** The instance of a task that has this index, or -1 outside any map. */
export function instanceAt(states: InstanceStates, task: string, mapIndex: number): Instance | undefined {
  const instance = parseInstance(states.graph, task + suffixOf(mapIndex < 0 ? [] : [mapIndex]));
  return instance && !isMap(instance) && exists(states, instance) ? instance : undefined;
}

/** As Airflow numbers an instance. */
export const mapIndexOf = ({ indices }: Instance): number => indices.at(-1) ?? -1;
