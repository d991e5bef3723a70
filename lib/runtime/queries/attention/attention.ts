import { questionDigest } from '../../../engine/attempt/waiting';
import type { Instant } from '../../../spec/dag';
import { DAY, iso, MINUTE } from '../../../spec/time';
import type { Visibility } from '../../access/visibility';
import type { Services } from '../../core/commit';
import type { Page } from '../../ports';
import { LISTS, type ListedRun } from '../../store/listings';
import type { PageRequest } from '../../store/paging';
import type { ApprovalSummary, Attention } from '../../views/attention';
import type { DagSummary } from '../../views/dags';
import { runSummaries, runsByTime } from '../lists';
import type { ErrorLines } from './error-lines';
import { groupByCause } from './failure-groups';

const FAILURES_READ = 500;
const STUCK_AFTER = 15 * MINUTE;
const SHOWN = { limit: 50 };

const some = <T>({ items, next }: Page<T>) => ({ items: [...items], more: next !== undefined });

/** What needs a person. It reads five sparse indexes, so a quiet installation costs five empty reads. */
export function createAttention({ ports: { store, clock } }: Services, visibility: Visibility, errorLines: ErrorLines) {
  /** Oldest first. */
  async function approvals(page: PageRequest): Promise<Page<ApprovalSummary>> {
    const { items, next } = await visibility.page<Omit<ApprovalSummary, 'digest'>>(page, (range) =>
      store.listIndex('byState', LISTS.approvals, range),
    );
    return { items: items.map((approval) => ({ ...approval, digest: questionDigest(approval) })), next };
  }
  const summarised = async (page: Page<ListedRun>) =>
    some({ ...page, items: await runSummaries(page.items, visibility) });

  return {
    approvals,
    async attention({ since = clock.now() - DAY }: { since?: Instant }): Promise<Attention> {
      const stuckBy = clock.now() - STUCK_AFTER;
      const [failed, lateRuns, lateDags, stuckRuns, waiting] = await Promise.all([
        visibility.page<ListedRun>(
          { limit: FAILURES_READ },
          runsByTime(store, ['failed'], { from: since, reverse: true }),
          { row: ({ cancelled }) => !cancelled },
        ),
        visibility.page<ListedRun>(SHOWN, (range) => store.listIndex('byParent', LISTS.lateRuns, range)),
        store.listIndex('byState', LISTS.lateDags, { limit: FAILURES_READ }),
        visibility.page<ListedRun>(SHOWN, runsByTime(store, ['queued'], { to: stuckBy, reverse: false }), {
          row: ({ logicalDate, dataDueAt = logicalDate }) => dataDueAt <= iso(stuckBy),
        }),
        approvals(SHOWN),
      ]);
      const late = lateDags.items
        .map(({ summary }) => JSON.parse(summary) as DagSummary)
        .filter((dag) => visibility.sees(dag));
      return {
        since: iso(since),
        failures: some({ ...failed, items: await groupByCause(failed.items, errorLines, visibility) }),
        lateRuns: await summarised(lateRuns),
        lateDags: {
          items: late.slice(0, SHOWN.limit).map(({ id, late = '' }) => ({ dagId: id, late })),
          more: late.length > SHOWN.limit || lateDags.next !== undefined,
        },
        stuckRuns: await summarised(stuckRuns),
        approvals: some(waiting),
      };
    },
  };
}
