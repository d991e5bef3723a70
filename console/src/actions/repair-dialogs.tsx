import { useNavigate } from '@tanstack/react-router';
import { ArrowRight, Flag, RotateCcw, Square } from 'lucide-react';
import type { MarkRequest, RepairView, RunView } from '../../../lib/client';
import { useClient } from '../data/connection';
import { isLive, useDag, useMayOn } from '../data/queries';
import { useAction } from '../data/use-action';
import { useDraft } from '../data/use-draft';
import { type Preview, usePreview } from '../data/use-preview';
import { plural } from '../ui/format';
import { ActionDialog } from '../ui/forms/action-dialog';
import { DialogButton } from '../ui/forms/dialog-button';
import { Checkbox, NoteInput, SelectInput } from '../ui/forms/inputs';
import { State } from '../ui/state';
import { parseInstance, placeOf } from '../ui/tasks/instance-id';
import { PreviewList, PreviewSection } from './preview';

interface Props {
  run: RunView;
  /** Absent for the whole run. */
  instance?: string;
  onClose(): void;
}

type RepairScope = 'failures' | 'all';
const SCOPES = { failures: 'The failed tasks', all: 'Every task' };
const scopeFor = (run: RunView): RepairScope =>
  run.instances.some(({ state }) => state === 'failed') ? 'failures' : 'all';

const ITEM_SCOPES = { failures: 'Only those that failed', all: 'All of them' };

/** A nested map is not among the run's own instances, so the outermost one around it says whether any item failed. */
function scopeInside(run: RunView, listing: string): RepairScope {
  const { task } = parseInstance(listing);
  const related = run.instances.filter(({ id }) => `${id}.`.startsWith(`${task}.`) || task.startsWith(`${id}.`));
  return related.some(({ state, items }) => state === 'failed' || items?.failed) ? 'failures' : 'all';
}

function ClearDialog({ run, instance, onClose }: Props) {
  const client = useClient();
  const navigate = useNavigate({ from: '/dags/$dagId/runs/$runId' });
  const latest = useDag(run.dagId).data?.version;
  const holdsOthers = instance !== undefined && placeOf(instance, run.tasks)?.listing !== undefined;
  const { draft, edit, sent } = useDraft({
    scope: holdsOthers ? scopeInside(run, instance) : scopeFor(run),
    downstream: true,
    onLatestVersion: false,
  });
  const { scope, downstream, onLatestVersion } = draft;
  const onlyFailed = holdsOthers && scope === 'failures';
  const request = { tasks: instance ? [instance] : scope, onlyFailed, downstream, onLatestVersion };
  const preview = usePreview(request, () => client.clear(run, { ...request, dryRun: true }));
  const clear = useAction(async () => {
    await preview.confirm((seen) => client.clear(run, { ...request, ...sent, ...seen }));
    onClose();
    // An alert's link names the try that failed, and the new one is what matters now.
    await navigate({ search: (others) => ({ ...others, try: undefined }), replace: true });
  });
  return (
    <ActionDialog
      title={instance ? `Clear ${instance}?` : 'Clear tasks of this run?'}
      description="Cleared tasks run again. Their earlier tries and logs stay."
      verb="Clear"
      ready={preview.ready}
      action={clear}
      onClose={onClose}
    >
      {!instance && <SelectInput label="Tasks" choices={SCOPES} value={scope} onChange={(scope) => edit({ scope })} />}
      {holdsOthers && (
        <SelectInput
          label="Tasks inside it"
          choices={ITEM_SCOPES}
          value={scope}
          onChange={(scope) => edit({ scope })}
        />
      )}
      <Checkbox label="Also clear what comes after" value={downstream} onChange={(on) => edit({ downstream: on })} />
      {latest !== undefined && latest !== run.version && (
        <Checkbox
          label="Use the DAG's latest version, which is newer than this run's"
          value={onLatestVersion}
          onChange={(on) => edit({ onLatestVersion: on })}
        />
      )}
      <Changes preview={preview} />
      <NoteInput value={draft.note} edit={edit} />
    </ActionDialog>
  );
}

function MarkDialog({ run, instance, onClose }: Props) {
  const client = useClient();
  const { draft, edit, sent } = useDraft<{ scope: RepairScope; state: MarkRequest['state']; downstream: boolean }>({
    scope: scopeFor(run),
    state: 'success',
    downstream: false,
  });
  const { scope, state, downstream } = draft;
  const request = { tasks: instance ? [instance] : scope, state, downstream };
  const preview = usePreview(request, () => client.mark(run, { ...request, dryRun: true }));
  const mark = useAction(() =>
    preview.confirm((seen) => client.mark(run, { ...request, ...sent, ...seen })).then(onClose),
  );
  return (
    <ActionDialog
      title={instance ? `Mark ${instance}?` : 'Mark tasks of this run?'}
      description="This sets the state without doing the work. The run goes on from there."
      verb={`Mark as ${state}`}
      ready={preview.ready}
      action={mark}
      onClose={onClose}
    >
      {!instance && <SelectInput label="Tasks" choices={SCOPES} value={scope} onChange={(scope) => edit({ scope })} />}
      <SelectInput
        label="State"
        choices={{ success: 'Success', failed: 'Failed', skipped: 'Skipped' }}
        value={state}
        onChange={(state) => edit({ state })}
      />
      <Checkbox label="Also mark what comes after" value={downstream} onChange={(on) => edit({ downstream: on })} />
      <Changes preview={preview} />
      <NoteInput value={draft.note} edit={edit} />
    </ActionDialog>
  );
}

function CancelDialog({ run, onClose }: Props) {
  const client = useClient();
  const { draft, edit, sent } = useDraft({ force: false });
  const { force } = draft;
  const preview = usePreview({ force }, () => client.cancel(run, { force, dryRun: true }));
  const cancel = useAction(() =>
    preview.confirm((seen) => client.cancel(run, { force, ...sent, ...seen })).then(onClose),
  );
  const teardowns = run.tasks.some(({ role }) => role === 'teardown');
  const forcing = [
    teardowns && 'stop its teardowns, and leave up what they would remove',
    run.tasks.some(({ type }) => type === 'job') && 'give up jobs that could not be checked for an hour',
  ].filter(Boolean);
  return (
    <ActionDialog
      title="Cancel this run?"
      description={`Its running tasks are stopped, and the run fails.${teardowns && !force ? ' Its teardowns still run.' : ''}`}
      verb="Cancel run"
      dismiss="Keep running"
      danger
      ready={preview.ready}
      action={cancel}
      onClose={onClose}
    >
      {forcing.length > 0 && (
        <Checkbox label={`Also ${forcing.join('. Also ')}`} value={force} onChange={(on) => edit({ force: on })} />
      )}
      <Changes preview={preview} />
      <NoteInput value={draft.note} edit={edit} />
    </ActionDialog>
  );
}

function Changes({ preview }: { preview: Preview<RepairView> }) {
  return (
    <PreviewSection preview={preview}>
      {({ count, changes }) => (
        <>
          <strong>{count === 0 ? 'No task changes at once' : plural(count, 'task changes', 'tasks change')}</strong>
          <PreviewList items={changes} count={count} keyOf={({ instance }) => instance}>
            {({ instance, from, to, stopsContainer, version }) => (
              <>
                <span className="truncate">
                  {instance} {stopsContainer && <span className="fault">is stopped</span>}
                  {version && <span className="fault">{version === 'adds' ? 'is new' : 'is removed'}</span>}
                </span>
                <span className="line muted">
                  {version !== 'adds' && <State state={from} />}
                  {!version && <ArrowRight role="img" aria-label="becomes" />}
                  {version !== 'removes' && (to === 'none' && version ? 'Runs in its turn' : <State state={to} />)}
                </span>
              </>
            )}
          </PreviewList>
        </>
      )}
    </PreviewSection>
  );
}

export function RunRepairs({ run }: { run: RunView }) {
  const may = useMayOn(run.dagId);
  const live = isLive(run);
  return (
    <>
      <DialogButton label="Mark run" Icon={Flag} offered={may('mark') && !live}>
        {(close) => <MarkDialog run={run} onClose={close} />}
      </DialogButton>
      <DialogButton label="Clear run" Icon={RotateCcw} offered={may('clear') && !live}>
        {(close) => <ClearDialog run={run} onClose={close} />}
      </DialogButton>
      <DialogButton label="Cancel run" Icon={Square} offered={may('cancel') && live}>
        {(close) => <CancelDialog run={run} onClose={close} />}
      </DialogButton>
    </>
  );
}

export function InstanceRepairs({ run, instance, failed }: { run: RunView; instance: string; failed: boolean }) {
  const may = useMayOn(run.dagId);
  return (
    <>
      <DialogButton label="Mark" Icon={Flag} look="small" offered={may('mark')}>
        {(close) => <MarkDialog run={run} instance={instance} onClose={close} />}
      </DialogButton>
      <DialogButton label="Clear" Icon={RotateCcw} look={failed ? 'small primary' : 'small'} offered={may('clear')}>
        {(close) => <ClearDialog run={run} instance={instance} onClose={close} />}
      </DialogButton>
    </>
  );
}
