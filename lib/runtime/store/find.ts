import type { DagRecord } from '../../engine/dag/record';
import type { RunId } from '../../engine/launch';
import type { RunRecord } from '../../engine/run/record';
import { exists } from '../../engine/run/repairs/repair';
import type { OpenRun } from '../../engine/run/run-scope';
import { type Instance, parseInstance } from '../../engine/run/states/instance';
import type { DagSpec } from '../../spec/dag';
import { Refusal } from '../../spec/errors';
import type { Services } from '../core/commit';
import type { Store } from '../ports';
import { keyOf } from './keys';
import { readRecord, recordsIn } from './stored';

export function noSuchDag(dagId: string): Refusal {
  return new Refusal('not_found', `There is no DAG "${dagId}".`);
}

/** Those of these DAGs that exist, by id. */
export async function readDags(store: Store, dagIds: readonly (string | undefined)[]): Promise<Map<string, DagRecord>> {
  const keys = [...new Set(dagIds)].flatMap((id) => (id === undefined ? [] : keyOf({ kind: 'dag', id })));
  const items = keys.length > 0 ? await store.getMany(keys) : [];
  return new Map(recordsIn<'dag'>(items).map((dag) => [dag.id, dag]));
}

export async function findDag(store: Store, dagId: string): Promise<DagRecord> {
  const dag = await readRecord(store, 'dag', dagId);
  if (!dag) throw noSuchDag(dagId);
  return dag;
}

export function noSuchRun({ dagId, runId }: RunId): Refusal {
  return new Refusal('not_found', `DAG "${dagId}" has no run "${runId}".`);
}

export async function findRun(store: Store, id: RunId): Promise<RunRecord> {
  const run = await readRecord(store, 'run', id);
  if (!run) throw noSuchRun(id);
  return run;
}

export function findInstance({ record, states }: OpenRun, id: string): Instance {
  const instance = parseInstance(states.graph, id);
  // An item that a shorter list has dropped still has its attempts.
  if (!instance || (!exists(states, instance) && states.get(instance).tries === 0))
    throw new Refusal('not_found', `Run "${record.id.runId}" has no task "${id}".`);
  return instance;
}

/** A DAG's current version, for starting something new. */
export async function findDeployed(
  { ports, factLoader }: Services,
  dagId: string,
): Promise<{ version: string; spec: DagSpec }> {
  const { version, retired, stack } = await findDag(ports.store, dagId);
  if (retired)
    throw new Refusal('conflict', `DAG "${dagId}" was removed from stack "${stack}". Deploy it again to run it.`);
  return { version, spec: (await factLoader.withFacts((fact) => fact('version', version))).spec };
}
