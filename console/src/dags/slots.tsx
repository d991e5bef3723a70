import { useQuery } from '@tanstack/react-query';
import type { DagView, SlotsView } from '../../../lib/client';
import { useClient } from '../data/connection';
import { useDagBlocker } from '../data/queries';
import { SLOW_MS } from '../data/query-client';
import { Card, CardRow } from '../ui/card';
import { Loaded } from '../ui/feedback';
import { Relative, Time } from '../ui/time';
import { Why } from '../ui/why';
import { CatchUp } from './catch-up';

export function Schedule({ dag }: { dag: DagView }) {
  const client = useClient();
  const slots = useQuery({
    queryKey: ['slots', dag.id],
    queryFn: () => client.slots(dag.id),
    refetchInterval: SLOW_MS,
  });
  const why = useDagBlocker(dag.id).data;
  // The header already says why there is no next run.
  const said = dag.paused || dag.retired || (!dag.nextRunAt && (dag.schedule || dag.assets));
  return (
    <Loaded query={slots} what="the schedule">
      {({ next, missed, owed }) => (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
        <div className="reading" tabIndex={0}>
          {why && !said && <Why why={why} dagId={dag.id} />}
          <Card title={dag.paused ? 'Next runs, if it is resumed' : 'Next runs'}>
            {owed && (
              <p className="card-row">
                <CatchUp owed={owed} />
              </p>
            )}
            {next.length === 0 && !owed && <p className="card-row muted">No run is scheduled.</p>}
            <Slots of={next} />
          </Card>
          {missed.length > 0 && (
            <Card title="Recent dates with no run" count={missed.length}>
              <Slots of={missed} />
            </Card>
          )}
        </div>
      )}
    </Loaded>
  );
}

function Slots({ of: slots }: { of: SlotsView['next'] }) {
  return slots.map(({ logicalDate, runAfter }) => (
    <CardRow key={logicalDate} end={<Relative at={runAfter} />}>
      <Time at={runAfter} />
      {logicalDate !== runAfter && (
        <span className="muted">
          for <Time at={logicalDate} />
        </span>
      )}
    </CardRow>
  ));
}
