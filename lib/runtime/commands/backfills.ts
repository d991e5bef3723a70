import type { BackfillId, BackfillRecord } from '../../engine/backfill';
import { checkPreview } from '../../engine/preview';
import type { Actor } from '../access/audit';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { type BackfillRequest, planOf } from '../queries/backfill-plan';
import { firstSlots, previewOf } from '../queries/backfill-preview';
import { backfillView, findBackfill } from '../queries/backfills';
import { backfillsOf } from '../store/keys';
import type { BackfillView } from '../views/backfills';
import { command, detailOf } from './command';
import { keyedId } from './keyed-id';
import { namesOf } from './repairs';
import { asGiven } from './triggers';

export function createBackfillCommands(services: Services, dispatcher: Dispatcher) {
  const { store } = services.ports;

  return {
    backfill: command({
      async run(dagId: string, request: BackfillRequest, actor: Actor): Promise<BackfillView> {
        const plan = await planOf(services, dagId, request, actor.name);
        const { idempotencyKey: key, ifPreview } = request;
        const { id: backfillId, isRepeat } = await keyedId(services.ports, backfillsOf(dagId), key);
        // The plan that is checked is the one that is stored, with its version and its last date.
        if (ifPreview !== undefined && !isRepeat) checkPreview(ifPreview, await previewOf(services, dagId, plan));
        const { total: dates, counted: exact } = await firstSlots(services, plan);
        return backfillView(
          (await dispatcher.send(
            'backfill',
            { dagId, backfillId },
            { type: 'create', plan: { ...plan, total: { dates, exact } } },
          )) as BackfillRecord,
        );
      },
      audit: (dagId, { from, to, dates, tasks }, actor) => ({
        actor,
        action: 'backfill',
        dagId,
        detail: detailOf(`${asGiven(from)} to ${asGiven(to)}`, dates, tasks && namesOf(tasks)),
      }),
      idempotency: (dagId, request) => ({
        request,
        made: ({ backfillId }) => backfillId,
        repeat: (backfillId) => findBackfill(store, { dagId, backfillId }),
      }),
    }),

    /** Pausing lets the runs in progress finish. Cancelling stops them. */
    steerBackfill: command({
      run: async (id: BackfillId, state: 'running' | 'paused' | 'cancelled', _actor: Actor): Promise<BackfillView> =>
        backfillView((await dispatcher.send('backfill', id, { type: 'steer', state })) as BackfillRecord),
      audit: ({ dagId, backfillId }, state, actor) => ({
        actor,
        action: 'steer_backfill',
        dagId,
        target: backfillId,
        detail: state,
      }),
    }),
  };
}
