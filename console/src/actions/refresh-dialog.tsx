import { RefreshCw } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RepairPlanView, Repeatable } from '../../../lib/client';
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
  return (
    <RepairDialog
      title="Rerun all that is stale?"
      description="In every DAG, each stale run goes again once, after the runs whose results it uses."
      verb="Refresh"
      form={useDraft({})}
      request={{ refresh: true }}
      send={useClient().refresh}
      onClose={onClose}
    />
  );
}

interface RepairDialogProps {
  title: string;
  description: string;
  verb: string;
  form: { draft: { note: string }; edit(change: { note: string }): void; sent: Repeatable };
  /** The preview is read again when this changes. */
  request: object;
  isComplete?: boolean;
  send(options: Repeatable & { dryRun?: boolean; ifPreview?: string }): Promise<RepairPlanView>;
  onClose(): void;
  children?: ReactNode;
}

/** Previews a repair of many runs, and starts just what it showed. */
export function RepairDialog({ form, request, isComplete = true, send, children, ...dialog }: RepairDialogProps) {
  const preview = usePreview(request, () => send({ dryRun: true }), isComplete);
  const start = useAction(() => preview.confirm((seen) => send({ ...form.sent, ...seen })).then(dialog.onClose));
  return (
    <ActionDialog {...dialog} dismiss="Close" ready={preview.ready && !!preview.data?.count} action={start}>
      {children}
      {isComplete && <PreviewSection preview={preview}>{(plan) => <RepairPlan plan={plan} />}</PreviewSection>}
      <NoteInput value={form.draft.note} edit={form.edit} />
    </ActionDialog>
  );
}

function RepairPlan({ plan: { count, ifChanged, runs, blocked, more } }: { plan: RepairPlanView }) {
  return (
    <>
      <strong>{count > 0 ? `${plural(count, 'run')}, in this order` : 'There is nothing to run'}</strong>
      <PreviewList items={runs} count={count} keyOf={({ dagId, runId }) => `${dagId}/${runId}`}>
        {({ dagId, logicalDate, timezone, tasks, taskCount, ifChanged: isUnsure }) => (
          <span>
            {dagId} <Time at={logicalDate} zone={timezone} />{' '}
            <span className="muted">
              {tasks.join(', ')}
              {taskCount > tasks.length && ` and ${taskCount - tasks.length} more`}
              {isUnsure && ' (if needed)'}
            </span>
          </span>
        )}
      </PreviewList>
      {ifChanged > 0 && (
        <p className="muted">
          It reruns {ifChanged} of them only if what an earlier date hands on comes out differently.
        </p>
      )}
      {blocked > 0 && (
        <p className="muted">
          It leaves out {plural(blocked, 'run')} that you may not change, or whose inputs it cannot repair.
        </p>
      )}
      {more && <p className="muted">One repair cannot take it all. Repeat this when it has ended.</p>}
    </>
  );
}
