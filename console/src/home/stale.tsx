import { Pause, Play, Square } from 'lucide-react';
import type { RepairProgress } from '../../../lib/client';
import { NotedButton } from '../actions/noted-button';
import { RefreshButton } from '../actions/refresh-dialog';
import { useClient, useMay } from '../data/connection';
import { usePolled } from '../data/queries';
import { SLOW_MS } from '../data/query-client';
import { Card, CardRow } from '../ui/card';
import { plural } from '../ui/format';
import { StateIcon } from '../ui/state';
import { RunName } from './feed';

export const useStaleRuns = () => usePolled(['stale'], SLOW_MS, (client) => client.staleRuns({ limit: 8 })).data;

/** The runs that have stale results, and the repairs under way. It shows nothing when there are neither. */
export function Stale() {
  const stale = useStaleRuns();
  const repairs = usePolled(['repairs'], SLOW_MS, (client) => client.repairs({ limit: 20 })).data;
  const active = repairs?.items.filter(({ endedAt }) => !endedAt) ?? [];
  return (
    <>
      {stale && stale.items.length > 0 && (
        <Card
          title="Stale"
          icon={<StateIcon state="stale" />}
          count={`${stale.items.length}${stale.next ? '+' : ''}`}
          aside={<RefreshButton offered look="small" />}
        >
          {stale.items.map((run) => (
            <CardRow key={`${run.dagId}/${run.runId}`} end={plural(run.stale ?? 0, 'task')}>
              <RunName run={run} />
            </CardRow>
          ))}
        </Card>
      )}
      {active.length > 0 && (
        <Card title="Repairs">
          {active.map((repair) => (
            <CardRow key={repair.repairId} detail={progressOf(repair)} end={<Steering repair={repair} />}>
              {repair.title}
            </CardRow>
          ))}
        </Card>
      )}
    </>
  );
}

function progressOf({ counts: { success, failed, passed }, total, state, by }: RepairProgress): string {
  const parts = [`${success + failed + passed} of ${plural(total, 'run')}`, failed && `${failed} failed`];
  return [...parts, state !== 'running' && state, `by ${by}`].filter(Boolean).join(' · ');
}

function Steering({ repair: { repairId, state, active } }: { repair: RepairProgress }) {
  const client = useClient();
  if (!useMay('clear') || state === 'cancelled') return null;
  const paused = state === 'paused';
  const finishing = `It starts no more, and lets ${plural(active.length, 'run')} under way finish.`;
  return (
    <span className="actions">
      <NotedButton
        look="quiet icon"
        Icon={paused ? Play : Pause}
        verb={paused ? 'Resume repair' : 'Pause repair'}
        title={`${paused ? 'Resume' : 'Pause'} this repair?`}
        description={paused ? 'It goes on from the run that it reached.' : finishing}
        act={({ note }) => client.steerRepair(repairId, { state: paused ? 'running' : 'paused', note })}
      />
      <NotedButton
        look="quiet icon"
        Icon={Square}
        verb="Cancel repair"
        title="Cancel this repair?"
        description={`${finishing} It cannot be resumed.`}
        danger
        act={({ note }) => client.steerRepair(repairId, { state: 'cancelled', note })}
      />
    </span>
  );
}
