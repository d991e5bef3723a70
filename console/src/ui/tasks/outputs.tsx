import { useQuery } from '@tanstack/react-query';
import { useState } from 'react';
import type { RunView } from '../../../../lib/client';
import { useClient } from '../../data/connection';
import { isLive } from '../../data/queries';
import { SLOW_MS } from '../../data/query-client';
import { Loaded } from '../feedback';
import { Section } from '../layout';
import { TaskLink } from '../links';
import { totalOf } from '../state';
import { Output } from './output';

const MOST_SHOWN = 50;

/** One reply has every output, so a large run's are read only when asked for. */
export function Outputs({ run }: { run: RunView }) {
  const client = useClient();
  const [asked, setAsked] = useState(false);
  const size = run.instances.reduce((sum, { items }) => sum + (items ? totalOf(items) : 1), 0);
  const enabled = asked || size <= MOST_SHOWN;
  const result = useQuery({
    queryKey: ['result', run.dagId, run.runId, run.endedAt],
    queryFn: () => client.result(run),
    refetchInterval: isLive(run) && SLOW_MS,
    enabled,
  });
  return (
    <Section title="Outputs">
      {enabled ? (
        <Loaded query={result} what="the outputs">
          {({ tasks }) => {
            const outputs = Object.entries(tasks).filter(
              ([, task]) => task.outputLeftOut || (task.output ?? null) !== null,
            );
            return (
              <>
                {outputs.length === 0 && <p className="muted">No task has given an output.</p>}
                {outputs.slice(0, MOST_SHOWN).map(([id, task]) => (
                  <div key={id} className="field">
                    <TaskLink task={id}>{id}</TaskLink>
                    <Output label={`Output of ${id}`} run={run} instance={id} of={task} />
                  </div>
                ))}
                {outputs.length > MOST_SHOWN && (
                  <p className="muted">These are the first {MOST_SHOWN}. Open a task to see its own.</p>
                )}
              </>
            );
          }}
        </Loaded>
      ) : (
        <button type="button" className="link" onClick={() => setAsked(true)}>
          Load the outputs
        </button>
      )}
    </Section>
  );
}
