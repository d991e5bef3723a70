import type { AttemptRecord } from '../../engine/attempt/record';
import { gather } from '../../engine/facts';
import type { RunId } from '../../engine/launch';
import { type OpenRun, openRun, paramsOf } from '../../engine/run/run-scope';
import { type Instance, instanceId } from '../../engine/run/states/instance';
import type { DagSpec } from '../../spec/dag';
import type { DagVersion } from '../../spec/deploy/manifest';
import { type Change, diffVersions } from '../../spec/diff';
import { Refusal } from '../../spec/errors';
import { iso } from '../../spec/time';
import { excerpt } from '../../spec/values/json';
import type { Services } from '../core/commit';
import { findDag, findInstance, findRun } from '../store/find';
import { keyOf, runsOf, versionBlob } from '../store/keys';
import { recordsIn } from '../store/stored';
import type { SinceSuccess, VersionSummary } from '../views/history';

const RUNS_SEARCHED = 100;

/** The task in another run. Items differ from run to run, so there the outermost map stands for them. */
function counterpart({ states }: OpenRun, { node }: Instance): Instance | undefined {
  let other = states.graph.byId.get(node.spec.id);
  while (other && other.depth > 0) other = states.graph.byId.get(other.spec.group ?? '');
  return other && { node: other, indices: [] };
}

function latestAttempt({ record, states, fact }: OpenRun, instance: Instance): AttemptRecord | undefined {
  const node = states.graph.byId.get(instance.node.spec.id);
  if (node?.depth !== instance.node.depth) return undefined;
  const tryNumber = states.get({ ...instance, node }).tries;
  return tryNumber > 0 ? fact('attempt', { ...record.id, instance: instanceId(instance), tryNumber }) : undefined;
}

/** What differs between two runs of a task, apart from the DAG's definition. */
function changesInCircumstance(before: OpenRun, now: OpenRun, instance: Instance): Change[] {
  const [was, is] = gather([before, now], ({ record, fact }) => paramsOf(record, fact));
  const changes = [...new Set(Object.keys({ ...was, ...is }))].flatMap((name): Change[] => {
    const [from, to] = [was?.[name], is?.[name]];
    if (JSON.stringify(from) === JSON.stringify(to)) return [];
    const [a, b] = [from, to].map((value) => (value === undefined ? 'absent' : excerpt(value)));
    const [before, after] = [from, to].map((value) => JSON.stringify(value) ?? 'absent');
    if (a !== before || b !== after)
      return [{ kind: 'changed', message: `Parameter "${name}" changed.`, before, after }];
    return [{ kind: 'changed', message: `Parameter "${name}" was ${a} and is now ${b}.` }];
  });
  const [from, to] = gather([before, now], (run) => latestAttempt(run, instance)?.execution?.imageDigest);
  if (from && to && from !== to)
    changes.push({
      kind: 'changed',
      task: instance.node.spec.id,
      message: `The image that ran was ${from} and is now ${to}.`,
    });
  return changes;
}

export function createVersions({ ports: { store, blobs }, factLoader }: Services) {
  /** A run can name a version that its DAG no longer lists. */
  async function findVersion(dagId: string, hash: string): Promise<DagVersion> {
    const { versions } = await findDag(store, dagId);
    const isStored =
      versions.some(({ version }) => version === hash) ||
      (/^[0-9a-f]+$/.test(hash) && (await blobs.get(versionBlob(hash))) !== undefined);
    const version = isStored ? await factLoader.withFacts((fact) => fact('version', hash)) : undefined;
    if (version?.spec.id !== dagId) throw new Refusal('not_found', `DAG "${dagId}" has no version "${hash}".`);
    return version;
  }

  return {
    /** The latest ten, newest first. */
    versions: async (dagId: string): Promise<VersionSummary[]> =>
      (await findDag(store, dagId)).versions.map(({ version, at }) => ({ version, deployedAt: iso(at) })),

    spec: async (dagId: string, version: string): Promise<DagSpec> => (await findVersion(dagId, version)).spec,

    changes: async (dagId: string, from: string, to: string): Promise<Change[]> =>
      diffVersions(...(await Promise.all([findVersion(dagId, from), findVersion(dagId, to)]))),

    /** What differs from the nearest earlier run in which the task succeeded. */
    async sinceSuccess(id: RunId, name: string): Promise<SinceSuccess> {
      const [record, { items }] = await Promise.all([
        findRun(store, id),
        store.list(runsOf(id.dagId), { after: keyOf({ kind: 'run', id }).sort, reverse: true, limit: RUNS_SEARCHED }),
      ]);
      const earlier = recordsIn<'run'>(items);
      return factLoader.withFacts((fact) => {
        const run = openRun(record, fact);
        const instance = findInstance(run, name);
        const good = earlier.find((candidate) => {
          const other = openRun(candidate, fact);
          const same = counterpart(other, instance);
          const status = same && other.states.get(same);
          // Being marked as a success proves nothing about the code.
          return status?.state === 'success' && status.by !== 'mark';
        });
        if (!good) return { changes: [] };
        const before = openRun(good, fact);
        const isOwn = ({ task }: Change): number => Number(task === instance.node.spec.id);
        const changes = [...changesInCircumstance(before, run, instance), ...diffVersions(before.version, run.version)];
        return {
          lastSuccess: { runId: good.id.runId, logicalDate: iso(good.logicalDate), version: good.version },
          changes: changes.sort((a, b) => isOwn(b) - isOwn(a)),
        };
      });
    },
  };
}
