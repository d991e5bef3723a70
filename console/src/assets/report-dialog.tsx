import { PreviewList, PreviewSection } from '../actions/preview';
import { useClient } from '../data/connection';
import { useAction } from '../data/use-action';
import { useDraft } from '../data/use-draft';
import { usePreview } from '../data/use-preview';
import { plural } from '../ui/format';
import { ActionDialog } from '../ui/forms/action-dialog';
import { NoteInput, TextInput } from '../ui/forms/inputs';

export function ReportDialog({ name, onClose }: { name: string; onClose(): void }) {
  const client = useClient();
  const { draft, edit, field, sent } = useDraft({ intervalStart: '', intervalEnd: '' });
  const dates = {
    intervalStart: draft.intervalStart.trim() || undefined,
    intervalEnd: draft.intervalEnd.trim() || undefined,
  };
  const preview = usePreview({ asset: name, ...dates }, () => client.previewAssetUpdate({ name, ...dates }));
  const report = useAction(() =>
    preview.confirm((seen) => client.updateAsset(name, { ...dates, ...sent, ...seen })).then(onClose),
  );
  return (
    <ActionDialog
      title={`Report an update of ${name}?`}
      description="A DAG that cannot start now remembers the update for its next run."
      verb="Report an update"
      dismiss="Close"
      ready={preview.ready}
      action={report}
      onClose={onClose}
    >
      <TextInput
        label="Data from"
        hint="Such as 2030-01-15 or 2030-01-15T03:00, in UTC unless it has an offset. With no dates, it is no partition."
        {...field('intervalStart')}
      />
      <TextInput label="Data until" hint="The end, which is not part of it." {...field('intervalEnd')} />
      <PreviewSection preview={preview}>
        {({ dags }) => {
          const starting = dags.filter(({ startsRun }) => startsRun);
          return (
            <>
              <strong>
                {starting.length > 0
                  ? `It starts ${plural(starting.length, 'DAG')}`
                  : 'It starts no DAG that you can see'}
              </strong>
              <PreviewList
                items={[...starting, ...dags.filter(({ startsRun }) => !startsRun)]}
                keyOf={({ dagId }) => dagId}
              >
                {({ dagId, message }) => (
                  <span>
                    {dagId} <span className="muted">{message ? `does not start. ${message}` : 'starts a run.'}</span>
                  </span>
                )}
              </PreviewList>
            </>
          );
        }}
      </PreviewSection>
      <NoteInput value={draft.note} edit={edit} />
    </ActionDialog>
  );
}
