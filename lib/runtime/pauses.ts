import { tell } from '../engine/decision';
import type { Instant } from '../spec/dag';
import { Refusal } from '../spec/errors';
import { ALL_CLEAR_MS } from './all-clear';
import type { Commands } from './command-types';
import type { Services } from './commit';
import type { Dispatcher } from './dispatcher';

export function checkPauseEnd(until: Instant | undefined, now: Instant): void {
  if (until !== undefined && until <= now) throw new Refusal('invalid', 'until: a pause must end in the future.');
}

export function createPauses({ ports }: Services, dispatcher: Dispatcher): Pick<Commands, 'pause' | 'resume'> {
  return {
    async pause(dagId, { reason, until, holdsTasks = false }, { name: by, batchId }) {
      checkPauseEnd(until, ports.clock.now());
      const pause = { by, reason, until, holdsTasks, batchId };
      await dispatcher.deliver(tell('dag', dagId, { type: 'pause', pause }).letter);
      // By the time that this returns, no scheduler is going by an older answer.
      if (holdsTasks) await ports.clock.sleep(ALL_CLEAR_MS);
    },
    async resume(dagId, _actor, { undoing } = {}) {
      await dispatcher.deliver(tell('dag', dagId, { type: 'resume', undoing }).letter);
    },
  };
}
