import { useState } from 'react';
import type { DagSummary } from '../../../lib/client';
import { PauseDialog } from './pause-dialog';
import { ResumeDialog } from './resume-dialog';

/** On means active. It asks first, so a stray tap in a list changes nothing. */
export function PauseSwitch({ dag, labelled = false }: { dag: DagSummary; labelled?: boolean }) {
  // Fixed at the click: if someone else gets there first, the dialog must not turn into its opposite.
  const [asking, setAsking] = useState<'pause' | 'resume'>();
  if (!dag.permissions.includes('pause') || dag.retired) return null;
  const close = () => setAsking(undefined);
  return (
    <>
      <button
        type="button"
        role="switch"
        className="switch"
        aria-label={`${dag.id} is active`}
        aria-checked={!dag.paused}
        title={dag.paused ? 'Resume' : 'Pause'}
        onClick={() => setAsking(dag.paused ? 'resume' : 'pause')}
      >
        {labelled && 'Active'}
      </button>
      {asking === 'pause' && <PauseDialog dag={dag} onClose={close} />}
      {asking === 'resume' && <ResumeDialog dagId={dag.id} onClose={close} />}
    </>
  );
}
