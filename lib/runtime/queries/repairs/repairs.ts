import { gather } from '../../../engine/facts';
import type { RepairRecord } from '../../../engine/repair';
import { Refusal } from '../../../spec/errors';
import { iso } from '../../../spec/time';
import type { Visibility } from '../../access/visibility';
import type { Services } from '../../core/commit';
import type { Page, Range } from '../../ports';
import { REPAIRS } from '../../store/keys';
import { isoIf, type ListedRun } from '../../store/listings';
import { fillPage, type PageRequest } from '../../store/paging';
import { readRecord, recordIn } from '../../store/stored';
import type { RepairProgress } from '../../views/repairs';
import type { RunSummary } from '../../views/runs';
import { runSummary } from '../run-views';
import { staleIndex } from './refresh';

export function repairProgress({
  id,
  plan,
  state,
  createdAt,
  endedAt,
  total,
  unneeded = 0,
  active,
  counts,
}: RepairRecord): RepairProgress {
  const { title, by, concurrency, dagIds } = plan;
  const times = { createdAt: iso(createdAt), endedAt: isoIf(endedAt) };
  return {
    repairId: id,
    title,
    by,
    concurrency,
    dagIds: [...dagIds],
    state,
    ...times,
    total: total - unneeded,
    counts,
    active: active.map(({ run }) => run),
  };
}

/** A repair is seen only by those who see all of its DAGs. */
export async function findRepair({ ports }: Services, visibility: Visibility, repairId: string): Promise<RepairRecord> {
  const repair = await readRecord(ports.store, 'repair', repairId);
  if (repair && (await visibility.hidden(repair.plan.dagIds)).size === 0) return repair;
  throw new Refusal('not_found', `There is no repair "${repairId}".`);
}

export function createRepairQueries(services: Services, visibility: Visibility) {
  const { store } = services.ports;
  return {
    /** By DAG, and then by date. */
    async staleRuns({ dagId, ...page }: PageRequest & { dagId?: string } = {}): Promise<Page<RunSummary>> {
      const { items, next } = await visibility.page<ListedRun>(page, staleIndex(store, dagId));
      return { items: await visibility.view((reader) => gather(items, (run) => runSummary(run, reader))), next };
    },

    /** Newest first. */
    async repairs(page: PageRequest = {}): Promise<Page<RepairProgress>> {
      const { items, next } = await fillPage(
        page,
        (range: Range) => store.list(REPAIRS, { ...range, reverse: true }),
        recordIn<'repair'>,
      );
      const hidden = await visibility.hidden(items.flatMap(({ plan }) => plan.dagIds));
      return { items: items.filter(({ plan }) => !plan.dagIds.some((id) => hidden.has(id))).map(repairProgress), next };
    },

    repairProgress: async (repairId: string): Promise<RepairProgress> =>
      repairProgress(await findRepair(services, visibility, repairId)),
  };
}
