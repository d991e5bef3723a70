import type { DagView } from '../../../lib/client';
import { Callout } from '../ui/feedback';
import { Time } from '../ui/time';

export function PauseNotice({ pause }: { pause: NonNullable<DagView['pause']> }) {
  return (
    <Callout tone="warning">
      Paused by {pause.by} on <Time at={pause.at} />
      {pause.until && (
        <>
          , until <Time at={pause.until} />
        </>
      )}
      . {pause.holdsTasks && 'Runs under way start no more tasks. '}
      {pause.reason}
    </Callout>
  );
}
