import { withoutParticulars } from '../../../engine/run/failure';
import type { Failure } from '../../../engine/run/record';
import { render } from '../../../engine/sentence';
import type { Visibility } from '../../access/visibility';
import type { ListedRun } from '../../store/listings';
import type { FailureGroup } from '../../views/attention';
import { runSummaries } from '../lists';
import type { ErrorLine, ErrorLines, Reading } from './error-lines';

const RUNS_IN_GROUP = 10;

/**
 * What runs with one kind of failure must also share, to have the same cause: nothing more when the `platform` is at
 * fault, the same `message`, the same `origin` in another DAG, or the same `task` of one DAG.
 */
type Shared = 'platform' | 'message' | 'origin' | 'task';

const CAUSES: { readonly [Cause in Failure['cause']]?: readonly [heading: string, shared: Shared] } = {
  exited: ['Its function threw an error.', 'message'],
  out_of_memory: ['It ran out of memory.', 'task'],
  timeout: ['It passed its timeout.', 'task'],
  gave_up: ['The sensor passed its giveUpAfter.', 'task'],
  stopped: ['It was stopped from outside Leeward.', 'message'],
  spot_reclaim: ['Its Spot capacity was taken back.', 'platform'],
  lost: ['Its container or function was lost.', 'platform'],
  image_pull: ['Its image could not be pulled.', 'message'],
  failed_to_start: ['Its container or function failed to start.', 'message'],
  missing_secret: ['A secret that it needs could not be read.', 'message'],
  configuration: ['It cannot start as defined.', 'message'],
  capacity: ['There was no capacity to start it.', 'platform'],
  quota: ["It does not fit the account's quota.", 'platform'],
  input: ['A value that it needs is missing or unsuitable.', 'task'],
  output: ['Its output is missing or unsuitable.', 'task'],
  other_dag: ['A run of another DAG that it waited for did not succeed.', 'origin'],
  rejected: ['It was rejected, or reported as failed.', 'task'],
  upstream: ['It could not run, because of the state of its upstream tasks.', 'task'],
  marked: ['It was marked as failed.', 'task'],
  cancelled: ['The run was stopped before it had finished.', 'task'],
  run_timeout: ['The run passed its timeout.', 'task'],
  internal: ['Leeward could not go on with it.', 'message'],
};

const taskOf = ({ dagId, failure }: ListedRun): string => `${dagId} ${failure?.instance?.split('[')[0] ?? ''}`;

/** An error quotes that of the run which it waited for, so the last DAG in it is where the trouble began. */
function originOf({ error = '' }: ListedRun): string | undefined {
  return [error]
    .flat()
    .flatMap((part) => (typeof part === 'object' && 'dagId' in part ? part.dagId : []))
    .at(-1);
}

/** The heading of a run's group, and what else the runs in that group share. */
function causeOf(run: ListedRun, reading: Reading | undefined): [cause: string, shared: string] {
  const { dagId, failure, error = '' } = run;
  if (failure?.exitCode) {
    const heading = `It exited with code ${failure.exitCode}.`;
    if (!reading) return [heading, ''];
    const { isSpecific, text = '' } = reading.line ?? {};
    return [heading, `${isSpecific ? '' : taskOf(run)} ${withoutParticulars(text)}`];
  }
  // Runs that 0.1.0 ended have no stored cause.
  const [heading, shared] = (failure && CAUSES[failure.cause]) ?? ['It failed.', 'task'];
  const ownTask = failure?.instance === undefined ? `${dagId} ${withoutParticulars(render(error))}` : taskOf(run);
  return [heading, { platform: '', message: failure?.digest, origin: originOf(run), task: ownTask }[shared] ?? ownTask];
}

/** Only a few logs are read, so each task's latest failure comes before any task's earlier ones. */
async function readingsOf(runs: readonly ListedRun[], errorLines: ErrorLines) {
  const seen = new Map<string, number>();
  const attempts = runs
    .flatMap((run) => {
      const { dagId, runId, failure: { exitCode, instance, tryNumber } = {}, endedAt = '' } = run;
      if (!exitCode || instance === undefined || tryNumber === undefined) return [];
      const rank = seen.get(taskOf(run)) ?? 0;
      seen.set(taskOf(run), rank + 1);
      return { run, rank, attempt: { id: { dagId, runId, instance, tryNumber }, endedAt: Date.parse(endedAt) } };
    })
    .sort((a, b) => a.rank - b.rank);
  const readings = await errorLines.of(attempts.map(({ attempt }) => attempt));
  return new Map(attempts.map(({ run }, at) => [run, readings[at]]));
}

/** The specific error that more than half of these logs end with, if there is one. */
function usualLine(readings: readonly Reading[]): ErrorLine | undefined {
  const counts = new Map<string, number>();
  return readings.find(({ line }) => {
    if (!line?.isSpecific) return false;
    const text = withoutParticulars(line.text);
    const count = (counts.get(text) ?? 0) + 1;
    counts.set(text, count);
    return count > readings.length / 2;
  })?.line;
}

/**
 * Until its log is read, a failure is presumed to be like its task's latest with that exit code, or else like most
 * others with that code. Otherwise one outage would show as hundreds of separate failures.
 */
function presumption(readings: ReadonlyMap<ListedRun, Reading | undefined>) {
  const taskAndCode = (run: ListedRun) => `${taskOf(run)} ${run.failure?.exitCode}`;
  const byTask = new Map<string, Reading>();
  const byCode = new Map<number | undefined, Reading[]>();
  for (const [run, reading] of readings) {
    if (!reading) continue;
    if (!byTask.has(taskAndCode(run))) byTask.set(taskAndCode(run), reading);
    byCode.set(run.failure?.exitCode, [...(byCode.get(run.failure?.exitCode) ?? []), reading]);
  }
  const usual = new Map([...byCode].map(([code, all]) => [code, usualLine(all)]));
  return (run: ListedRun): Reading | undefined => {
    const line = usual.get(run.failure?.exitCode);
    return byTask.get(taskAndCode(run)) ?? (line && { line });
  };
}

/** Groups failed runs, which come newest first, where they have the same cause. The largest group comes first. */
export async function groupByCause(
  runs: readonly ListedRun[],
  errorLines: ErrorLines,
  visibility: Visibility,
): Promise<FailureGroup[]> {
  const readings = await readingsOf(runs, errorLines);
  const presumed = presumption(readings);
  const groups = new Map<string, { cause: string; errorLine?: string; all: ListedRun[] }>();
  for (const run of runs) {
    const reading = readings.get(run) ?? presumed(run);
    const [cause, shared] = causeOf(run, reading);
    const group = groups.get(cause + shared) ?? { cause, errorLine: reading?.line?.text, all: [] };
    group.all.push(run);
    groups.set(cause + shared, group);
  }
  const sorted = [...groups.values()].sort((a, b) => b.all.length - a.all.length);
  const summaries = await runSummaries(
    sorted.flatMap(({ all }) => all.slice(0, RUNS_IN_GROUP)),
    visibility,
  );
  return sorted.map(({ all, ...group }) => ({
    ...group,
    count: all.length,
    unreadLogs: all.filter((run) => readings.has(run) && !readings.get(run)).length || undefined,
    dagCount: new Set(all.map(({ dagId }) => dagId)).size,
    runs: summaries.splice(0, Math.min(all.length, RUNS_IN_GROUP)),
  }));
}
