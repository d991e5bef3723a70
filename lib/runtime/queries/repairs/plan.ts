import type { RunId } from '../../../engine/launch';
import { digestOf } from '../../../engine/preview';
import type { RepairStep } from '../../../engine/repair';
import type { RunRecord } from '../../../engine/run/record';
import { iso } from '../../../spec/time';
import type { RepairPlanView } from '../../views/repairs';

/** A run that a repair may take in. */
export interface Candidate extends Pick<RepairStep, 'clear'> {
  readonly run: RunRecord;
  /** The instances that would run again. */
  readonly tasks: readonly string[];
  /** It goes after these, and is left out unless they are all in the repair. */
  readonly needs: readonly RunId[];
  /** It goes after those of these that are in the repair. */
  readonly follows: readonly RunId[];
}

export interface Planned {
  readonly steps: readonly RepairStep[];
  readonly preview: RepairPlanView;
}

const RUNS_SHOWN = 200;
const TASKS_SHOWN = 20;

const nameOf = ({ dagId, runId }: RunId): string => `${dagId} ${runId}`;

/** Puts runs into stages, each after all that it uses. Within a stage, the earliest date goes first. */
export function planRepair(candidates: readonly Candidate[], more: boolean): Planned {
  const known = new Set(candidates.map(({ run }) => nameOf(run.id)));
  const waiting = new Map<string, Candidate[]>();
  const left = new Map<Candidate, number>();
  for (const candidate of candidates) {
    const before = new Set([
      ...candidate.needs.map(nameOf),
      ...candidate.follows.map(nameOf).filter((name) => known.has(name)),
    ]);
    left.set(candidate, before.size);
    for (const name of before) waiting.set(name, [...(waiting.get(name) ?? []), candidate]);
  }
  const staged: (Candidate & { stage: number })[] = [];
  let ready = candidates.filter((candidate) => left.get(candidate) === 0);
  for (let stage = 1; ready.length > 0; stage++) {
    staged.push(...ready.sort((a, b) => a.run.logicalDate - b.run.logicalDate).map((one) => ({ ...one, stage })));
    const next = ready.flatMap(({ run }) => waiting.get(nameOf(run.id)) ?? []);
    for (const candidate of next) left.set(candidate, (left.get(candidate) ?? 0) - 1);
    ready = [...new Set(next)].filter((candidate) => left.get(candidate) === 0);
  }
  return {
    steps: staged.map(({ run, stage, clear }) => ({ run: run.id, stage, clear })),
    preview: {
      count: staged.length,
      runs: staged.slice(0, RUNS_SHOWN).map(({ run, stage, tasks }) => ({
        ...run.id,
        logicalDate: iso(run.logicalDate),
        timezone: run.timezone ?? 'UTC',
        stage,
        tasks: tasks.slice(0, TASKS_SHOWN),
        taskCount: tasks.length,
      })),
      blocked: candidates.length - staged.length,
      more,
      digest: digestOf(staged.map(({ run, stage, tasks }) => [nameOf(run.id), stage, tasks.toSorted()])),
    },
  };
}
