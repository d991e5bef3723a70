import type { Actor, AuditedAction, AuditTrail } from '../access/audit';
import type { Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { createPreviews } from '../queries/previews';
import { createAlertCommands } from './alerts';
import { createAssetCommands } from './assets';
import { createBackfillCommands } from './backfills';
import { createBulk } from './bulk';
import { bindCommands } from './command';
import { createConnectionCommands } from './connections';
import { createDeadLetterCommands } from './dead-letters';
import { IdempotencyKeys } from './idempotency';
import { createImports } from './imports';
import { createPauses } from './pauses';
import { createPoolCommands } from './pools';
import { createRefresh } from './refresh';
import { createRepairs } from './repairs';
import { createTriggers } from './triggers';
import { createVariableCommands } from './variables';

/** Everything that changes something at someone's request. Each throws a `Refusal` if it will not. */
export type Commands = ReturnType<typeof createCommands>;

export function createCommands(services: Services, dispatcher: Dispatcher, trail: AuditTrail, visibility: Visibility) {
  const { ports } = services;
  const keys = new IdempotencyKeys(dispatcher, trail);
  const { trigger, startOnEvent } = createTriggers(services, dispatcher, visibility);
  const previews = createPreviews(services, visibility);
  const setters = {
    ...createPoolCommands(dispatcher, previews),
    ...createConnectionCommands(ports),
    ...createVariableCommands(ports),
  };
  const declarations = {
    trigger,
    ...createPauses(services, dispatcher),
    ...createRepairs(services, dispatcher),
    ...createRefresh(services, dispatcher, trail, visibility),
    ...createBackfillCommands(services, dispatcher),
    ...createAssetCommands(services, dispatcher, previews),
    ...createDeadLetterCommands(ports),
    ...createAlertCommands(services, dispatcher),
    ...setters,
    ...createImports(ports, setters, previews),
  };
  const commands = bindCommands(declarations, trail, keys);
  return {
    ...commands,
    // Each item of a bulk action is one of the commands above, and has its own audit entry.
    ...createBulk(services, visibility, commands, keys),
    // An event has no actor, so it has no audit entry. The run that it starts records it.
    startOnEvent,
    /** Makes a change outside the runtime, with an entry in the audit trail as a command has. */
    audited: <T>(actor: Actor, entry: AuditedAction, change: () => Promise<T>) => trail.record(actor, entry, change),
  };
}
