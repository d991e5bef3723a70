import type { DagView } from '../../../lib/client';
import { useClient } from '../data/connection';
import { useDraft } from '../data/use-draft';
import { Checkbox, SelectInput, TextInput } from '../ui/forms/inputs';
import { RepairDialog } from './refresh-dialog';

interface Props {
  dag: DagView;
  /** The dates that it starts with. */
  range: { from: string; to: string };
  onClose(): void;
}

export function ClearRangeDialog({ dag, range, onClose }: Props) {
  const client = useClient();
  const form = useDraft({
    ...range,
    task: '',
    downstream: true,
    onlyFailed: false,
    acrossDags: false,
    onLatestVersion: false,
  });
  const { field } = form;
  const { task, note: _note, ...chosen } = form.draft;
  const request = { ...chosen, tasks: task ? [task] : undefined, acrossDags: chosen.downstream && chosen.acrossDags };
  const tasks = Object.fromEntries([['', 'All tasks'], ...dag.tasks.map(({ id }) => [id, id])]);
  return (
    <RepairDialog
      title={`Clear a range of ${dag.id}`}
      description={`Runs tasks again for these dates, read in ${dag.timezone}, with the outputs that earlier tasks stored. Both ends count.`}
      verb="Clear"
      form={form}
      request={request}
      isComplete={[chosen.from, chosen.to].every((date) => date.length >= 'YYYY-MM-DD'.length)}
      send={(options) => client.clearRange(dag.id, { ...request, ...options })}
      onClose={onClose}
    >
      <div className="pair">
        <TextInput label="From" placeholder="YYYY-MM-DD" {...field('from')} />
        <TextInput label="To" placeholder="YYYY-MM-DD" {...field('to')} />
      </div>
      <SelectInput label="Task" choices={tasks} {...field('task')} />
      <Checkbox label="And the tasks after it" {...field('downstream')} />
      {chosen.downstream && <Checkbox label="And what used the results in other DAGs" {...field('acrossDags')} />}
      <Checkbox label="Only what failed" {...field('onlyFailed')} />
      <Checkbox label="On the latest version" {...field('onLatestVersion')} />
    </RepairDialog>
  );
}
