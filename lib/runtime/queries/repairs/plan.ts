import type { DagRecord } from '../../../engine/dag/record';
import type { RunId } from '../../../engine/launch';
import { digestOf } from '../../../engine/preview';
import type { RepairStep } from '../../../engine/repair';
import type { RunRecord } from '../../../engine/run/record';
import type { DagSpec } from '../../../spec/dag';
import { invalidField, type Refusal } from '../../../spec/errors';
import { LIMITS } from '../../../spec/limits';
import { iso } from '../../../spec/time';
import type { RepairPlanView } from '../../views/repairs';

/** A run that a repair may take in. */
export interface Candidate extends Pick<RepairStep, 'clear' | 'fill' | 'rewrites' | 'ifChanged'> {
  readonly run: Pick<RunRecord, 'id' | 'logicalDate' | 'timezone'>;
  /** That of the version on which it would run. */
  readonly spec: DagSpec;
  /** The instances that would run again. */
  readonly tasks: readonly string[];
  /** It goes after these, and is left out unless they are all in the repair. */
  readonly needs: readonly RunId[];
  /** It goes after those of these that are in the repair. */
  readonly follows: readonly RunId[];
}

/** Which DAGs the caller may see, and which of those the repair may change. */
export interface Reach {
  sees(dag: DagRecord): boolean;
  mayChange(dag: DagRecord): boolean;
}

export interface Planned {
  readonly steps: readonly RepairStep[];
  readonly preview: RepairPlanView;
}

const RUNS_SHOWN = 200;
const TASKS_SHOWN = 20;

export const nameOf = ({ dagId, runId }: RunId): string => `${dagId} ${runId}`;

export function tooManyRuns(): Refusal {
  const most = LIMITS.refreshRuns.toLocaleString('en');
  return invalidField(
    'to',
    `That range takes in more than ${most} runs, which is the limit. Do it in parts, oldest first.`,
  );
}

/** For each run of a DAG that looks back at earlier dates, the one before it among these. */
function earlierRuns(candidates: readonly Candidate[]): Map<Candidate, RunId> {
  const latest = new Map<string, RunId>();
  const earlier = new Map<Candidate, RunId>();
  for (const candidate of candidates.toSorted((a, b) => a.run.logicalDate - b.run.logicalDate)) {
    const {
      run,
      spec: { refersTo, tasks },
    } = candidate;
    const before = latest.get(run.id.dagId);
    if (before && (refersTo?.previousSuccess || refersTo?.previousOutputs || tasks.some((task) => task.dependsOnPast)))
      earlier.set(candidate, before);
    latest.set(run.id.dagId, run.id);
  }
  return earlier;
}

/** Puts runs into stages, each after all that it uses. Within a stage, the earliest date goes first. */
export function planRepair(candidates: readonly Candidate[], { more = false, blocked = 0 } = {}): Planned {
  const earlier = earlierRuns(candidates);
  const known = new Set(candidates.map(({ run }) => nameOf(run.id)));
  const waiting = new Map<string, Candidate[]>();
  const left = new Map<Candidate, number>();
  for (const candidate of candidates) {
    const before = new Set([
      ...candidate.needs.map(nameOf),
      ...candidate.follows
        .concat(earlier.get(candidate) ?? [])
        .map(nameOf)
        .filter((name) => known.has(name)),
    ]);
    left.set(candidate, before.size);
    for (const name of before) if (!waiting.get(name)?.push(candidate)) waiting.set(name, [candidate]);
  }
  const staged: (Candidate & { stage: number })[] = [];
  let ready = candidates.filter((candidate) => left.get(candidate) === 0);
  for (let stage = 1; ready.length > 0; stage++) {
    staged.push(...ready.sort((a, b) => a.run.logicalDate - b.run.logicalDate).map((one) => ({ ...one, stage })));
    const next = ready.flatMap(({ run }) => waiting.get(nameOf(run.id)) ?? []);
    for (const candidate of next) left.set(candidate, (left.get(candidate) ?? 0) - 1);
    ready = [...new Set(next)].filter((candidate) => left.get(candidate) === 0);
  }
  const certain = (some: readonly Candidate[]): number => some.filter(({ ifChanged }) => !ifChanged).length;
  return {
    steps: staged.map(({ run, stage, clear, fill, rewrites, ifChanged }) => ({
      run: run.id,
      stage,
      clear,
      fill,
      rewrites,
      ifChanged,
    })),
    preview: {
      count: staged.length,
      ifChanged: staged.length - certain(staged),
      runs: staged.slice(0, RUNS_SHOWN).map(({ run, stage, tasks, ifChanged }) => ({
        ...run.id,
        logicalDate: iso(run.logicalDate),
        timezone: run.timezone ?? 'UTC',
        stage,
        tasks: tasks.slice(0, TASKS_SHOWN),
        taskCount: tasks.length,
        ifChanged,
      })),
      blocked: blocked + certain(candidates) - certain(staged),
      more,
      digest: digestOf(staged.map(({ run, stage, tasks, clear }) => [nameOf(run.id), stage, tasks.toSorted(), clear])),
    },
  };
}
