import { alertOperations } from './alerts';
import { assetOperations } from './assets';
import { attentionOperations } from './attention';
import { auditOperations } from './audit';
import { backfillOperations } from './backfills';
import { bulkOperations } from './bulk';
import { connectionOperations } from './connections';
import { dagOperations } from './dags';
import { explanationOperations } from './explanations';
import { healthOperations } from './health';
import { historyOperations } from './history';
import { importOperations } from './imports';
import { installationOperations } from './installation';
import { instanceOperations } from './instances';
import { poolOperations } from './pools';
import { repairOperations } from './repairs';
import { runOperations } from './runs';
import { staleOperations } from './stale';
import { userOperations } from './users';
import { variableOperations } from './variables';

/** Every operation of the API, by its id. */
export const OPERATIONS = {
  ...installationOperations,
  ...dagOperations,
  ...runOperations,
  ...instanceOperations,
  ...repairOperations,
  ...staleOperations,
  ...explanationOperations,
  ...backfillOperations,
  ...poolOperations,
  ...assetOperations,
  ...connectionOperations,
  ...variableOperations,
  ...importOperations,
  ...healthOperations,
  ...alertOperations,
  ...attentionOperations,
  ...historyOperations,
  ...bulkOperations,
  ...auditOperations,
  ...userOperations,
};
