import { useQuery } from '@tanstack/react-query';
import { useNavigate } from '@tanstack/react-router';
import type { TaskNode } from '../../../lib/client';
import {
  type AttemptSpan,
  type Backfill,
  type BackfillPreview,
  type BackfillView,
  type DagView,
  readAll,
} from '../../../lib/client';
import { PreviewList, PreviewSection } from '../actions/preview';
import { Cost } from '../cost/cost';
import { totalCostOf } from '../cost/prices';
import { useClient } from '../data/connection';
import { useAction } from '../data/use-action';
import { useDraft } from '../data/use-draft';
import { PREVIEW, usePreview } from '../data/use-preview';
import { type ValueDraft, ValueInputs, valueDraft, valueJsonOf } from '../trigger/value-inputs';
import { formatTime, plural } from '../ui/format';
import { ActionDialog } from '../ui/forms/action-dialog';
import { wholeNumber } from '../ui/forms/form-error';
import { Checkbox, NoteInput, SelectInput, TextInput } from '../ui/forms/inputs';
import { parseInstance } from '../ui/tasks/instance-id';

const DATES: Record<BackfillView['dates'], string> = {
  missing: 'Missing',
  failed: 'Missing, failed',
  all: 'All',
};

const ACTIONS: Record<BackfillPreview['dates'][number]['action'], string> = {
  create: 'New run',
  rerun: 'Runs again',
  complete: 'Runs what is left',
  exists: 'Has a run',
  in_progress: 'Under way',
  expired: 'Past retention',
};

interface Draft extends ValueDraft {
  from: string;
  to: string;
  dates: BackfillView['dates'];
  concurrency: string;
  reverse: boolean;
  tasks?: string[];
}

export function BackfillDialog({ dag, onClose }: { dag: DagView; onClose(): void }) {
  const client = useClient();
  const navigate = useNavigate();
  const schema = dag.paramsSchema;
  const { draft, edit, sent } = useDraft<Draft>(() => ({
    ...valueDraft(schema),
    from: '',
    to: '',
    dates: 'missing',
    concurrency: '',
    reverse: false,
  }));
  const { from, to, dates, concurrency, reverse, tasks } = draft;
  function request(): Backfill {
    const atOnce = concurrency.trim() ? wholeNumber('concurrency', concurrency) : undefined;
    return { from, to, dates, tasks, reverse, concurrency: atOnce, paramsJson: valueJsonOf(schema, draft) };
  }
  const hasRange = [from, to].every((date) => date.length >= 'YYYY-MM-DD'.length);
  const isComplete = hasRange && tasks?.length !== 0;
  const preview = usePreview(
    { ...draft, note: undefined, entries: [...draft.entries] },
    async () => client.previewBackfill(dag.id, request()),
    isComplete,
  );
  const start = useAction(async () => {
    await preview.confirm((seen) => client.backfill(dag.id, { ...request(), ...sent, ...seen }));
    onClose();
    await navigate({ to: '/dags/$dagId', params: { dagId: dag.id }, search: { view: 'backfills' } });
  });
  const runs = preview.ready ? preview.data?.runs : undefined;

  return (
    <ActionDialog
      title={`Backfill ${dag.id}`}
      description={`Runs the schedule's dates in a range, read in ${dag.timezone}. Both ends count.`}
      verb={runs ? `Start ${plural(runs, 'run')}` : 'Start'}
      ready={preview.ready && (!!runs || !preview.data?.exact)}
      action={start}
      onClose={onClose}
    >
      <div className="pair">
        <TextInput label="From" name="from" placeholder="YYYY-MM-DD" value={from} onChange={(from) => edit({ from })} />
        <TextInput label="To" name="to" placeholder="YYYY-MM-DD" value={to} onChange={(to) => edit({ to })} />
        <SelectInput label="Dates" choices={DATES} value={dates} onChange={(dates) => edit({ dates })} />
        <TextInput
          label="Runs at once"
          name="concurrency"
          placeholder="Default"
          inputMode="numeric"
          value={concurrency}
          onChange={(concurrency) => edit({ concurrency })}
        />
      </div>
      <Checkbox label="Newest first" name="reverse" value={reverse} onChange={(reverse) => edit({ reverse })} />
      <TaskChoice tasks={dag.tasks} chosen={tasks} onChange={(tasks) => edit({ tasks })} />
      {isComplete && <PreviewSection preview={preview}>{(plan) => <Plan dag={dag} plan={plan} />}</PreviewSection>}
      <ValueInputs label="Parameters" schema={schema} draft={draft} edit={edit} checked={hasRange} />
      <NoteInput value={draft.note} edit={edit} />
    </ActionDialog>
  );
}

function Plan({ dag, plan }: { dag: DagView; plan: BackfillPreview }) {
  return (
    <>
      <strong>
        {!plan.exact && 'About '}
        {plural(plan.runs, 'run')} for {plural(plan.slots, 'date')}
      </strong>
      {plan.tasks && <p>With what they need, the tasks are: {plan.tasks.join(', ')}.</p>}
      {dag.paramsSchema && plan.dates.some(({ action }) => action === 'rerun' || action === 'complete') && (
        <p>
          Existing runs keep their own parameters{plan.params.length > 0 && `, except for ${plan.params.join(', ')}`}.
        </p>
      )}
      {plan.runs > 0 && <Estimate dag={dag} plan={plan} />}
      <PreviewList items={plan.dates} count={plan.slots} keyOf={({ logicalDate }) => logicalDate}>
        {({ logicalDate, action }) => (
          <>
            <span>{formatTime(Date.parse(logicalDate), dag.timezone)}</span>
            <span className="muted">{ACTIONS[action]}</span>
          </>
        )}
      </PreviewList>
    </>
  );
}

/** Each instance's last try, and the retries that led to it. Tries from before a clear were another run's worth. */
function withoutCleared(spans: readonly AttemptSpan[]): AttemptSpan[] {
  const tries = new Map<string, AttemptSpan[]>();
  for (const span of spans) {
    const earlier = tries.get(span.instance) ?? [];
    const isRetry = earlier.at(-1)?.state.startsWith('up_for_');
    tries.set(span.instance, isRetry ? [...earlier, span] : [span]);
  }
  return [...tries.values()].flat();
}

/** What the latest whole success cost, for each run that would start. */
function Estimate({ dag: { id: dagId, tasks }, plan }: { dag: DagView; plan: BackfillPreview }) {
  const client = useClient();
  const runId = plan.typicalRunId;
  const { data: past, error } = useQuery({
    queryKey: [PREVIEW, 'cost', dagId, runId],
    queryFn: () =>
      runId
        ? Promise.all([
            readAll((after) => client.timeline({ dagId, runId }, { after, limit: 1000 })),
            readAll((after) => client.warmContainers({ dagId, runId }, { after, limit: 1000 })),
          ])
        : null,
  });
  if (error) return <p className="fault">The cost could not be estimated. {error.message}</p>;
  if (past === undefined) return <p className="muted">Estimating the cost</p>;
  if (past === null)
    return <p className="muted">There is no recent success of these tasks to estimate the cost from.</p>;
  const [spans, containers] = past;
  const groups = new Map(tasks.map(({ id, group }) => [id, group]));
  const isChosen = (id: string | undefined): boolean =>
    !plan.tasks || (id !== undefined && (plan.tasks.includes(id) || isChosen(groups.get(id))));
  const chosen = withoutCleared(spans).filter(({ instance }) => isChosen(parseInstance(instance).task));
  // Its containers would not live as long for only some of its attempts.
  const dollars = totalCostOf(chosen, chosen.length === spans.length ? containers : []);
  return (
    <p>
      <Cost of={chosen} dollars={plan.runs * dollars} /> if each is like the last success.
    </p>
  );
}

interface TaskChoiceProps {
  tasks: readonly TaskNode[];
  /** The chosen tasks. Undefined means all of them. */
  chosen: string[] | undefined;
  onChange(chosen: string[] | undefined): void;
}

/** A backfill takes a group whole, so its members are not listed. */
function TaskChoice({ tasks, chosen, onChange }: TaskChoiceProps) {
  const outermost = tasks.filter(({ group }) => group === undefined);
  if (outermost.length < 2) return null;
  return (
    <>
      <Checkbox label="Only some tasks" value={!!chosen} onChange={(on) => onChange(on ? [] : undefined)} />
      {chosen && (
        <fieldset className="choices" aria-label="Tasks">
          {outermost.map(({ id }) => (
            <Checkbox
              key={id}
              label={id}
              value={chosen.includes(id)}
              onChange={(on) => onChange(on ? [...chosen, id] : chosen.filter((other) => other !== id))}
            />
          ))}
        </fieldset>
      )}
    </>
  );
}
