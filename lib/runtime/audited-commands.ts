import type { RunId } from '../engine/launch';
import type { Selection } from '../engine/run/record';
import { listed } from '../engine/why/blocker';
import type { Instant } from '../spec/dag';
import { iso } from '../spec/time';
import type { AuditTrail } from './audit';
import type { Actor, Commands, Deed, RepairOptions } from './command-types';

/** Deploys and events have no actor. CloudTrail and the run itself record them. */
type ByPeople = Omit<Commands, 'register' | 'unregister' | 'startOnEvent' | 'audited'>;

const named = (tasks: Selection): string => (typeof tasks === 'string' ? tasks : listed(tasks, 5));
const date = (time: Instant | string): string => (typeof time === 'string' ? time : iso(time));
const brief = (...parts: (string | false | undefined)[]): string | undefined =>
  parts.filter(Boolean).join(', ') || undefined;

/** The same commands, each leaving an entry in the audit trail. A dry run leaves none. */
export function auditedCommands(commands: ByPeople, trail: AuditTrail): ByPeople & Pick<Commands, 'audited'> {
  const audited: Commands['audited'] = (actor, deed, change) => trail.record(actor, deed, change);
  const repair = <T>(
    { dagId, runId }: RunId,
    options: RepairOptions | undefined,
    actor: Actor,
    deed: Deed,
    change: () => Promise<T>,
  ) => (options?.dryRun ? change() : audited(actor, { ...deed, dagId, runId }, change));

  return {
    audited,
    trigger(dagId, trigger, actor) {
      const detail = brief(trigger.logicalDate !== undefined && `for ${date(trigger.logicalDate)}`);
      return audited(actor, { action: 'trigger', dagId, detail }, () => commands.trigger(dagId, trigger, actor));
    },
    pause(dagId, pause, actor) {
      const detail = brief(
        pause.until !== undefined && `until ${iso(pause.until)}`,
        pause.holdsTasks && 'holding tasks',
      );
      const noted = { ...actor, note: actor.note ?? pause.reason };
      return audited(noted, { action: 'pause', dagId, detail }, () => commands.pause(dagId, pause, actor));
    },
    resume: (dagId, actor, options) =>
      audited(actor, { action: 'resume', dagId }, () => commands.resume(dagId, actor, options)),
    backfill(dagId, request, actor) {
      const detail = brief(
        `${date(request.from)} to ${date(request.to)}`,
        request.dates,
        request.tasks && named(request.tasks),
      );
      return audited(actor, { action: 'backfill', dagId, detail }, () => commands.backfill(dagId, request, actor));
    },
    steerBackfill: (id, state, actor) =>
      audited(actor, { action: 'steer_backfill', dagId: id.dagId, target: id.backfillId, detail: state }, () =>
        commands.steerBackfill(id, state, actor),
      ),
    updateAsset: (name, actor, options) =>
      audited(actor, { action: 'update_asset', target: name }, () => commands.updateAsset(name, actor, options)),
    setPool(name, slots, actor) {
      const deed = slots === undefined ? { action: 'delete_pool' } : { action: 'set_pool', detail: `${slots} slots` };
      return audited(actor, { ...deed, target: name }, () => commands.setPool(name, slots, actor));
    },
    cancel: (run, actor, options) =>
      repair(run, options, actor, { action: 'cancel' }, () => commands.cancel(run, actor, options)),
    clear(run, request, actor) {
      const detail = brief(
        request.downstream !== false && 'with downstream',
        request.onLatestVersion && 'on the latest version',
      );
      const deed = { action: 'clear', target: named(request.tasks), detail };
      return repair(run, request, actor, deed, () => commands.clear(run, request, actor));
    },
    mark(run, request, actor) {
      const detail = brief(`as ${request.state}`, request.downstream && 'with downstream');
      const deed = { action: 'mark', target: named(request.tasks), detail };
      return repair(run, request, actor, deed, () => commands.mark(run, request, actor));
    },
    answer(run, instance, answer, actor) {
      const deed = { action: 'answer', target: instance, detail: answer.accept === false ? 'rejected' : 'accepted' };
      return repair(run, answer, actor, deed, () => commands.answer(run, instance, answer, actor));
    },
  };
}
