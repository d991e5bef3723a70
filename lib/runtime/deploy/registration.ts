import pMap from 'p-map';
import { claimedElsewhere } from '../../engine/dag/machine';
import { isWork, kindOf } from '../../engine/kinds/table';
import { declaredSize } from '../../engine/limits/pool';
import { type DagSpec, SPEC_FORMAT } from '../../spec/dag';
import type { Bindings, DagVersion, Manifest } from '../../spec/deploy/manifest';
import { Refusal } from '../../spec/errors';
import { hashOf } from '../../spec/hash';
import { folderBlob } from '../../spec/python';
import { upgradeManifest } from '../../spec/upgrade';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { readDags } from '../store/find';
import { keyOf, versionBlob } from '../store/keys';
import { recordIn } from '../store/stored';
import { type Ownership, readOwnership, writeOwnership } from './ownership';
import { type Owner, planTransfer } from './ownership-transfer';

const CONCURRENCY = 32;

function pick<T>(all: Readonly<Record<string, T>>, names: readonly string[]): Record<string, T> {
  const known = [...new Set(names)].sort().filter((name) => Object.hasOwn(all, name));
  return Object.fromEntries(known.map((name) => [name, all[name] as T]));
}

function placeholdersIn(value: unknown, found: string[] = []): string[] {
  if (typeof value !== 'object' || value === null) return found;
  const { op, name } = value as { op?: unknown; name?: unknown };
  if (op === 'placeholder' && typeof name === 'string') found.push(name);
  else if (op !== 'value') for (const inner of Object.values(value)) placeholdersIn(inner, found);
  return found;
}

/** A version has only the bindings that it uses, so a change to another DAG does not change it. */
function versionOf(spec: DagSpec, { values, containers }: Bindings): DagVersion {
  const used = spec.tasks.filter(isWork).flatMap((task) => kindOf(task).bindings(task));
  const unbound = used.find((name) => !Object.hasOwn(containers, name));
  if (unbound !== undefined)
    throw new Refusal('invalid', `DAG "${spec.id}" uses container "${unbound}", which its stack did not register.`);
  const placeholders = Object.keys(values).length > 0 ? placeholdersIn(spec) : [];
  return {
    format: SPEC_FORMAT,
    spec,
    bindings: { values: pick(values, placeholders), containers: pick(containers, used) },
  };
}

export interface RegisterOptions {
  /** Pauses each DAG that the store has never had, and gives this as the reason. */
  readonly pauseNew?: string;
}

export type Registration = ReturnType<typeof createRegistration>;

export function createRegistration({ ports, factLoader }: Services, dispatcher: Dispatcher) {
  const { store, blobs } = ports;
  const poolId = (name: string) => ({ scope: 'named', name }) as const;

  async function ownersOfDags(ids: readonly string[]): Promise<Map<string, Owner<string>>> {
    const dags = [...(await readDags(store, ids)).values()].filter((dag) => !dag.retired);
    return new Map(dags.map(({ id, stack, version }) => [id, { stack, value: version }]));
  }

  async function ownersOfPools(all: readonly string[]): Promise<Map<string, Owner<number>>> {
    const names = [...new Set(all)];
    const items = await store.getMany(names.map((name) => keyOf({ kind: 'pool', id: poolId(name) })));
    return new Map(
      names.flatMap((name, at) => {
        const pool = recordIn<'pool'>(items[at]);
        const [stack, size] = [pool?.stack, pool && declaredSize(pool)];
        return stack === undefined || size === undefined ? [] : [[name, { stack, value: size }]];
      }),
    );
  }

  /** What this deploy takes over, keeps and releases. It throws, having changed nothing, for what it may not take. */
  async function plan(stack: string, manifest: Manifest) {
    const before = await readOwnership(ports, stack);
    const [ids, names] = [manifest.dags.map(({ id }) => id), Object.keys(manifest.pools)];
    const dagOwners = await ownersOfDags([...ids, ...before.dags.names]);
    const poolOwners = await ownersOfPools([...names, ...before.pools.names]);
    const involved = new Set([
      ...[...dagOwners.values(), ...poolOwners.values()].map((owner) => owner.stack),
      ...[...before.dags.taken, ...before.pools.taken].map(({ from }) => from),
    ]);
    involved.delete(stack);
    const others = await pMap(involved, async (other) => [other, await readOwnership(ports, other)] as const, {
      concurrency: CONCURRENCY,
    });
    // A pool's record may name a stack that has since released it. The stack's own list decides.
    for (const [other, { pools }] of others)
      for (const [name, owner] of poolOwners)
        if (owner.stack === other && !pools.names.includes(name)) poolOwners.delete(name);
    const shared = <Kind extends keyof Ownership>(kind: Kind) => ({
      stack,
      peers: new Set(manifest.peers),
      before: before[kind],
      others: new Map(others.map(([other, ownership]) => [other, ownership[kind]])),
    });
    const dags = planTransfer({ ...shared('dags'), declares: ids, owners: dagOwners });
    const pools = planTransfer({ ...shared('pools'), declares: names, owners: poolOwners });
    if (dags.conflict) throw claimedElsewhere({ id: dags.conflict.name, stack: dags.conflict.owner }, stack);
    if (pools.conflict) {
      const { name, owner } = pools.conflict;
      throw new Refusal(
        'conflict',
        `Pool "${name}" belongs to stack "${owner}", so "${stack}" cannot declare it. To share it, use pool: '${name}'.`,
      );
    }
    return { dags, pools, dagOwners };
  }

  /** Makes the stack's DAGs and pools those of the manifest, and retires the ones it no longer has. */
  async function register(
    stack: string,
    manifest: Manifest,
    bindings: Bindings,
    { pauseNew }: RegisterOptions = {},
  ): Promise<void> {
    if (manifest.format > SPEC_FORMAT) {
      throw new Refusal(
        'invalid',
        `Stack "${stack}" was built with a newer Leeward (format ${manifest.format}) than this installation (format ${SPEC_FORMAT}). Upgrade and deploy the orchestrator first.`,
      );
    }
    const versions = upgradeManifest(manifest).dags.map((spec) => versionOf(spec, bindings));
    const { dags, pools, dagOwners } = await plan(stack, manifest);
    await writeOwnership(ports, stack, { dags: dags.during, pools: pools.during });

    const each = <T>(items: readonly T[], work: (item: T) => Promise<unknown>) =>
      pMap(items, work, { concurrency: CONCURRENCY });
    await each(Object.entries(manifest.pools), ([name, size]) =>
      dispatcher.send('pool', poolId(name), { type: 'declare', size, stack }),
    );
    await each(Object.entries(manifest.folders ?? {}), ([hash, text]) => blobs.put(folderBlob(hash), text));
    await each(versions, async (version) => {
      const text = JSON.stringify(version);
      const hash = hashOf(text);
      const owner = dagOwners.get(version.spec.id);
      if (owner?.value !== hash) await blobs.put(versionBlob(hash), text);
      factLoader.keepVersion(hash, version, text.length);
      await dispatcher.send('dag', version.spec.id, {
        type: 'register',
        stack,
        version: hash,
        from: owner?.stack,
        pauseNew,
      });
    });

    await each(dags.released, ({ name, returnTo }) =>
      returnTo
        ? dispatcher.send('dag', name, { type: 'register', stack: returnTo.from, version: returnTo.was, from: stack })
        : dispatcher.send('dag', name, { type: 'retire', stack }),
    );
    await each(pools.released, ({ name, returnTo }) =>
      dispatcher.send('pool', poolId(name), { type: 'declare', size: returnTo?.was, stack: returnTo?.from }),
    );
    const shrinks = [dags, pools].some(({ during, after }) => during.names.length > after.names.length);
    if (shrinks) await writeOwnership(ports, stack, { dags: dags.after, pools: pools.after });
  }

  return {
    register,
    unregister: (stack: string) =>
      register(stack, { format: SPEC_FORMAT, dags: [], pools: {} }, { values: {}, containers: {} }),
  };
}
