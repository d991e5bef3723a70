import type { DagRecord } from '../../engine/dag/record';
import { gather } from '../../engine/facts';
import { isTooLarge, type Waiter } from '../../engine/limits/pool';
import { digestOf } from '../../engine/preview';
import { splitInstanceId } from '../../engine/run/states/instance';
import { iso } from '../../spec/time';
import type { Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import { findDag } from '../store/find';
import { startingWith, WAITERS, waiterKey } from '../store/keys';
import { isoIf } from '../store/listings';
import { pagesOf } from '../store/paging';
import { readRecord, valueIn } from '../store/stored';
import type { AssetUpdatePreview, PoolPreview, ResumePreview } from '../views/previews';
import { whyNotStarted } from './asset-update-preview';
import { findAsset, type GivenDates, readDates } from './assets';
import { backlogOf } from './backlog';
import { claimant } from './pools';

const WAITERS_SHOWN = 200;

export async function resumePreviewOf({ ports }: Services, dag: DagRecord): Promise<ResumePreview> {
  const { id, pause } = dag;
  const catchUp = pause && (await backlogOf(ports, dag));
  return {
    pause: pause && { ...pause, at: iso(pause.at), until: isoIf(pause.until) },
    catchUp,
    digest: digestOf([id, pause?.at, pause?.by, catchUp]),
  };
}

/** The previews of the commands whose own reply has no room for one. */
export function createPreviews(services: Services, visibility: Visibility) {
  const { ports, factLoader, settings } = services;
  const { store, clock } = ports;

  async function dagsStartedBy(asset: string): Promise<string[]> {
    const dagIds: string[] = [];
    for (let after: string | undefined, more = true; more; ) {
      const page = await factLoader.withFacts((fact) => fact('links', { asset, after }));
      dagIds.push(...page.links.filter(({ startsIt }) => startsIt).map(({ dagId }) => dagId));
      [after, more] = [page.links.at(-1)?.dagId, page.more];
    }
    return dagIds;
  }

  return {
    previewResume: async (dagId: string): Promise<ResumePreview> =>
      resumePreviewOf(services, await findDag(store, dagId)),

    /** What giving a pool this size would do. With no size, what deleting it would. */
    async previewPool(name: string, size: number | undefined): Promise<PoolPreview> {
      const id = { scope: 'named', name } as const;
      const pool = await readRecord(store, 'pool', id);
      const holding = new Set(pool?.holders.map(({ place }) => place));
      const range = { ...startingWith(WAITERS), limit: 1000 };
      const denied: Waiter[] = [];
      for await (const { items } of pagesOf((after) => store.list(waiterKey(id, '').partition, { ...range, after }))) {
        const waiters = items.map((row) => valueIn<Waiter>(row)).filter(({ place }) => !holding.has(place));
        denied.push(...waiters.filter((waiter) => size === undefined || isTooLarge(waiter, size)));
      }
      const failing = denied.map(claimant);
      const hidden = await visibility.hidden(failing.map(({ dagId }) => dagId));
      // It goes by tasks, or it could never be confirmed while a map's items come and go.
      const tasks = failing.map(
        ({ dagId, runId, instance = '' }) => `${dagId} ${runId} ${splitInstanceId(instance).task}`,
      );
      return {
        slots: pool?.size,
        count: failing.length,
        failing: failing.filter(({ dagId }) => !hidden.has(dagId)).slice(0, WAITERS_SHOWN),
        digest: digestOf([name, pool?.size, [...new Set(tasks)].sort()]),
      };
    },

    async previewAssetUpdate(asset: string, given: GivenDates = {}): Promise<AssetUpdatePreview> {
      const [{ count }, dagIds] = await Promise.all([findAsset(store, asset), dagsStartedBy(asset)]);
      const context = { now: clock.now(), entropy: clock.entropy(), settings };
      const update = { id: '', at: context.now, by: '', ancestry: [], dates: readDates(given) };
      const dags = await visibility.view(({ fact, text }) =>
        gather(dagIds, (dagId): AssetUpdatePreview['dags'] => {
          const dag = fact('dag', dagId);
          if (!dag || !visibility.sees(dag)) return [];
          const why = whyNotStarted(dag, { asset, count: count + 1, update }, { ...context, fact });
          return [{ dagId, startsRun: why === undefined, message: text(why) }];
        }).flat(),
      );
      return { dags, digest: digestOf([asset, update.dates, dags.map(({ dagId, startsRun }) => [dagId, startsRun])]) };
    },
  };
}

export type Previews = ReturnType<typeof createPreviews>;
