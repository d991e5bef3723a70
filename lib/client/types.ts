// The API's types, for code that sees only the client.

export type { BulkRequests } from '../api/bulk-requests';
export type * from '../api/commands';
export type * from '../api/configuration-commands';
export type {
  AttemptDetails as AttemptView,
  Caller,
  DagDetails as DagView,
  ErrorCode,
  ListedDag as DagSummary,
  RoleView,
  SignInMethod,
  Status,
} from '../api/schemas';
export type * from '../api/types';
