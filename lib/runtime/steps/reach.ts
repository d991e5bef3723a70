import type { RunId } from '../../engine/launch';
import type { Node } from '../../engine/run/graph';
import type { RunRecord } from '../../engine/run/record';
import { exists } from '../../engine/run/repairs/repair';
import { openRun } from '../../engine/run/run-scope';
import { type Instance, isMap, itemOf, parseInstance, suffixOf } from '../../engine/run/states/instance';
import type { InstanceStates } from '../../engine/run/states/instance-states';
import { Refusal } from '../../spec/errors';
import type { Services } from '../core/commit';
import { readRecord } from '../store/stored';
import { type Asker, id, optional, type RunStates, text } from './question';

/** The fields by which a question names a run. By default it is the asker's own. */
export const RUN = { dagId: optional(id), runId: optional(text) };

const isSame = (a: RunId, b: RunId): boolean => a.dagId === b.dagId && a.runId === b.runId;

/** The runs that started this one, by a trigger task or by updating an asset. */
function causesOf({ triggeredBy = '', assetUpdates = [] }: RunRecord): RunId[] {
  const parts = typeof triggeredBy === 'string' ? [] : triggeredBy;
  return [
    ...parts.flatMap((part) => (typeof part !== 'string' && part.code === 'triggeredBy' ? part : [])),
    ...assetUpdates.flatMap(({ by }) => (typeof by === 'string' ? [] : by.run)),
  ];
}

/** A task has a part in its own run, its DAG's earlier runs, the runs that started its own, and those that it started. */
function hasPartIn(own: RunRecord, other: RunRecord): boolean {
  return (
    (other.id.dagId === own.id.dagId && other.logicalDate < own.logicalDate) ||
    causesOf(own).some((cause) => isSame(cause, other.id)) ||
    causesOf(other).some((cause) => isSame(cause, own.id))
  );
}

export function withStates({ factLoader }: Services, record: RunRecord): Promise<RunStates> {
  return factLoader.withFacts((fact) => ({ record, states: openRun(record, fact).states }));
}

/** The run that a question names. The refusal is the same whether or not it exists. */
export async function reachRun(services: Services, asker: Asker, named: Partial<RunId>): Promise<RunStates> {
  const own = asker.record;
  const wanted = { dagId: named.dagId ?? own.id.dagId, runId: named.runId ?? own.id.runId };
  if (isSame(wanted, own.id)) return asker;
  const record = /^[!-~]{1,200}$/.test(wanted.runId) && (await readRecord(services.ports.store, 'run', wanted));
  if (record && hasPartIn(own, record)) return withStates(services, record);
  throw new Refusal(
    'forbidden',
    `This task has no part in a run "${wanted.runId.slice(0, 200)}" of DAG "${wanted.dagId}". It may read its own run, its DAG's ` +
      'earlier runs, the runs that started its own, and those that its own started. Pass other data through storage.',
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
