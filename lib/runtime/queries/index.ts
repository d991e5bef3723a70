import type { AuditTrail } from '../access/audit';
import type { Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import { createAlertQueries } from './alerts';
import { createAssetQueries } from './assets';
import { createAttention } from './attention/attention';
import type { ErrorLines } from './attention/error-lines';
import { createHealth } from './attention/health';
import { createBackfillQueries } from './backfills';
import { createConfigurationQueries } from './configuration';
import { createDetails } from './details';
import { createExplanations } from './explanations';
import { createHistory } from './history';
import { createLists } from './lists';
import { createCalendar } from './partitions/calendar';
import { createPoolQueries } from './pools';
import { createPreviews } from './previews';
import { createRepairQueries } from './repairs/repairs';
import { createVersions } from './versions';

/** Everything that only reads. Each throws a `Refusal` with the code `not_found` for a name that it does not know. */
export type Queries = ReturnType<typeof createQueries>;

export function createQueries(services: Services, trail: AuditTrail, errorLines: ErrorLines, visibility: Visibility) {
  return {
    ...createLists(services, visibility),
    ...createDetails(services, visibility),
    ...createExplanations(services, visibility),
    ...createHistory(services),
    ...createVersions(services),
    ...createBackfillQueries(services, visibility),
    ...createRepairQueries(services, visibility),
    ...createPoolQueries(services, visibility),
    ...createPreviews(services, visibility),
    ...createAssetQueries(services, visibility),
    ...createCalendar(services, visibility),
    ...createConfigurationQueries(services),
    ...createAlertQueries(services),
    ...createAttention(services, visibility, errorLines),
    ...createHealth(services, visibility),
    ...trail.queries(visibility),
  };
}
