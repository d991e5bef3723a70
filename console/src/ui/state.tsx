import {
  Circle,
  CircleArrowRight,
  CircleCheck,
  CircleDashed,
  CircleEllipsis,
  CircleMinus,
  CircleSlash,
  CircleStop,
  CircleX,
  Clock,
  Hand,
  History,
  Hourglass,
  LoaderCircle,
  type LucideIcon,
  RefreshCcw,
  RotateCw,
  TimerOff,
} from 'lucide-react';
import type { RunState, RunSummary, TaskState } from '../../../lib/client';

export type Tone = 'neutral' | 'active' | 'waiting' | 'success' | 'warning' | 'danger';

type Appearance = { label: string; tone: Tone; Icon: LucideIcon };

/** A state as it is shown. A run that is stopping or was cancelled is told apart from one that is running or has failed. */
export type Look = TaskState | 'stopping' | 'cancelling' | 'cancelled' | 'stale';

/** A success that rests on a result which has since been redone is not shown as a plain success. */
export function taskLook(state: TaskState, stale: unknown): Look {
  return state === 'success' && stale ? 'stale' : state;
}

export function lookOf({
  state,
  stopping,
  cancelled,
  stale,
}: Pick<RunSummary, 'state' | 'stopping' | 'cancelled' | 'stale'>): Look {
  if (state === 'failed') return cancelled ? 'cancelled' : state;
  if (cancelled) return 'cancelling';
  return stopping ? 'stopping' : taskLook(state, stale);
}

/** Each state has a word and a shape, so that colour is never the only sign. The most pressing come first. */
const TASK_LOOKS: Record<TaskState, Appearance> = {
  failed: { label: 'Failed', tone: 'danger', Icon: CircleX },
  upstream_failed: { label: 'Upstream failed', tone: 'warning', Icon: CircleSlash },
  up_for_retry: { label: 'Up for retry', tone: 'warning', Icon: RotateCw },
  restarting: { label: 'Restarting', tone: 'active', Icon: RefreshCcw },
  running: { label: 'Running', tone: 'active', Icon: LoaderCircle },
  deferred: { label: 'Deferred', tone: 'waiting', Icon: Hourglass },
  up_for_reschedule: { label: 'Up for reschedule', tone: 'waiting', Icon: Clock },
  queued: { label: 'Queued', tone: 'neutral', Icon: CircleEllipsis },
  scheduled: { label: 'Scheduled', tone: 'neutral', Icon: Circle },
  none: { label: 'Not started', tone: 'neutral', Icon: CircleDashed },
  success: { label: 'Success', tone: 'success', Icon: CircleCheck },
  skipped: { label: 'Skipped', tone: 'neutral', Icon: CircleArrowRight },
  removed: { label: 'Removed', tone: 'neutral', Icon: CircleMinus },
};

export const STATES: Record<Look, Appearance> = {
  ...TASK_LOOKS,
  stopping: { label: 'Stopping', tone: 'warning', Icon: TimerOff },
  cancelling: { label: 'Cancelling', tone: 'warning', Icon: Hand },
  stale: { label: 'Stale', tone: 'warning', Icon: History },
  cancelled: { label: 'Cancelled', tone: 'neutral', Icon: CircleStop },
};

export const TASK_STATES = Object.keys(TASK_LOOKS) as TaskState[];
export const RUN_STATES: readonly RunState[] = ['failed', 'running', 'queued', 'success'];
export const DAG_STATES = ['failing', 'late', 'running', 'active', 'paused'] as const;

export const toneOf = (state: Look): string => `tone-${STATES[state].tone}`;

/** For use beside the state's word, or inside something whose name includes it. */
export function StateIcon({ state }: { state: Look }) {
  const { Icon } = STATES[state];
  return <Icon className={`state-icon ${toneOf(state)} ${state === 'running' ? 'spin' : ''}`} />;
}

export function State({ state, pill = false }: { state: Look; pill?: boolean }) {
  return (
    <span className={pill ? `state pill ${toneOf(state)}` : 'state'}>
      <StateIcon state={state} />
      <span>{STATES[state].label}</span>
    </span>
  );
}

export type Counts = Partial<Record<TaskState, number>>;

export const totalOf = (counts: Counts): number => Object.values(counts).reduce((sum, count) => sum + count, 0);

export function StateCounts({ counts }: { counts: Counts }) {
  return (
    <span className="state-counts">
      {TASK_STATES.filter((state) => counts[state]).map((state) => (
        <span key={state} className="state" title={STATES[state].label}>
          <StateIcon state={state} />
          {counts[state]?.toLocaleString('en')}
          <span className="unseen"> {STATES[state].label}</span>
        </span>
      ))}
    </span>
  );
}
