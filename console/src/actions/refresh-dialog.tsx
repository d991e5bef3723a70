import { RefreshCw } from 'lucide-react';
import type { RepairPlanView } from '../../../lib/client';
import { useClient, useMay } from '../data/connection';
import { useAction } from '../data/use-action';
import { useDraft } from '../data/use-draft';
import { usePreview } from '../data/use-preview';
import { plural } from '../ui/format';
import { ActionDialog } from '../ui/forms/action-dialog';
import { DialogButton } from '../ui/forms/dialog-button';
import { NoteInput } from '../ui/forms/inputs';
import { Time } from '../ui/time';
import { PreviewList, PreviewSection } from './preview';

export function RefreshButton({ offered, look }: { offered: boolean; look?: string }) {
  const mayClear = useMay('clear');
  return (
    <DialogButton label="Refresh stale" Icon={RefreshCw} look={look} offered={offered && mayClear}>
      {(close) => <RefreshDialog onClose={close} />}
    </DialogButton>
  );
}

function RefreshDialog({ onClose }: { onClose(): void }) {
  const client = useClient();
  const { draft, edit, sent } = useDraft({});
  const preview = usePreview({ refresh: true }, () => client.refresh({ dryRun: true }));
  const refresh = useAction(() => preview.confirm((seen) => client.refresh({ ...sent, ...seen })).then(onClose));
  return (
    <ActionDialog
      title="Rerun all that is stale?"
      description="In every DAG, each stale run goes again once, after the runs whose results it uses."
      verb="Refresh"
      dismiss="Close"
      ready={preview.ready && !!preview.data?.count}
      action={refresh}
      onClose={onClose}
    >
      <PreviewSection preview={preview}>{(plan) => <RepairPlan plan={plan} />}</PreviewSection>
      <NoteInput value={draft.note} edit={edit} />
    </ActionDialog>
  );
}

export function RepairPlan({ plan: { count, runs, blocked, more } }: { plan: RepairPlanView }) {
  return (
    <>
      <strong>{count > 0 ? `It reruns ${plural(count, 'run')}, in this order` : 'There is nothing to rerun'}</strong>
      <PreviewList items={runs} count={count} keyOf={({ dagId, runId }) => `${dagId}/${runId}`}>
        {({ dagId, logicalDate, timezone, tasks, taskCount }) => (
          <span>
            {dagId} <Time at={logicalDate} zone={timezone} />{' '}
            <span className="muted">
              {tasks.join(', ')}
              {taskCount > tasks.length && ` and ${taskCount - tasks.length} more`}
            </span>
          </span>
        )}
      </PreviewList>
      {blocked > 0 && <p className="muted">It leaves out {plural(blocked, 'run')} whose inputs it cannot refresh.</p>}
      {more && <p className="muted">There are more runs than one repair takes. Repeat this when it has ended.</p>}
    </>
  );
}
