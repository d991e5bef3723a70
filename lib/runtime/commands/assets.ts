import { checkPreview } from '../../engine/preview';
import { hashOf } from '../../spec/hash';
import type { Actor } from '../access/audit';
import type { Services } from '../core/commit';
import type { Dispatcher } from '../core/dispatcher';
import { findAsset, type GivenDates, readDates } from '../queries/assets';
import type { Previews } from '../queries/previews';
import { type Confirmable, command, detailOf } from './command';

export function createAssetCommands({ ports: { store, clock } }: Services, dispatcher: Dispatcher, previews: Previews) {
  return {
    /** Reports an update that happened outside Leeward. */
    updateAsset: command({
      async run(name: string, actor: Actor, request: Confirmable & GivenDates = {}): Promise<void> {
        const { idempotencyKey, ifPreview } = request;
        const dates = readDates(request);
        await findAsset(store, name);
        if (ifPreview !== undefined) checkPreview(ifPreview, await previews.previewAssetUpdate(name, request));
        const update = {
          id: hashOf(idempotencyKey ?? clock.entropy()).slice(0, 16),
          at: clock.now(),
          by: actor.name,
          ancestry: [],
          dates,
        };
        await dispatcher.send('asset', name, { type: 'update', update });
      },
      audit: (target, actor, { logicalDate, intervalStart, intervalEnd } = {}) => {
        const detail = detailOf(logicalDate, intervalStart && `from ${intervalStart} to ${intervalEnd}`);
        return { actor, action: 'update_asset', target, detail };
      },
      idempotency: (_name, _actor, request) => ({ request, repeat: () => undefined }),
    }),
  };
}
