import { setTimeout as sleep } from 'node:timers/promises';
import type { RunId } from '../../engine/launch';
import { isFinal, type TaskState } from '../../engine/states';
import type { Queries } from '../../runtime/queries';
import type { InstanceView, RunView } from '../../runtime/views/runs';
import { notesOn, stateSpan } from './format';
import type { Span, Terminal } from './terminal';

const STATE_WIDTH = 'up_for_reschedule '.length;

/** Most waits are over in an instant, and are not worth a sentence. */
const EXPLAIN_AFTER_MS = 500;
const EXPLAINED_AT_ONCE = 20;
/** The blockers that name a run which holds a slot. */
const LIMITS: readonly string[] = ['pool', 'task_limit', 'run_limit'];

export interface FollowOptions {
  /** The runtime, or the client. */
  readonly source: Pick<Queries, 'run' | 'why'>;
  /** The first is the one that was asked for. The list may grow, and may name a run just before it exists. */
  runs(): readonly RunId[];
  readonly terminal: Terminal;
  /** What Ctrl-C does, for the footer. */
  readonly hint: string;
  /** The least time between two polls. */
  readonly pauseMs: number;
  /** Cuts a pause short, for a source that knows when the first run has ended. */
  readonly ended?: AbortSignal;
  /** Called with each run at each poll. */
  watch?(run: RunView): Promise<void>;
  /** What the user must do to free the slots that a run holds, if it will not free them by itself. */
  howToFree?(holder: RunId): string | undefined;
  /** While it is true, the live block would get in the way of what a person is typing. */
  isAsking?(): boolean;
}

export function hasEnded({ state }: Pick<RunView, 'state'>): boolean {
  return state === 'success' || state === 'failed';
}

/** Resolves when every run has ended. Each task gets a line as it ends; on a terminal, those under way show below. */
export async function followRuns(following: FollowOptions): Promise<void> {
  const { source, terminal, pauseMs } = following;
  const began = performance.now();
  const progresses = new Map<string, RunProgress>();
  for (;;) {
    const asked = performance.now();
    const signal = following.ended?.aborted ? undefined : following.ended;
    for (const [at, id] of following.runs().entries()) {
      const progress = progresses.get(id.runId) ?? new RunProgress(following, at > 0);
      progresses.set(id.runId, progress);
      if (progress.isOver) continue;
      const run = await source.run(id).catch((error: Error & { code?: string }) => {
        if (at === 0 || error.code !== 'not_found') throw error;
      });
      if (!run) continue;
      await progress.print(run);
      await following.watch?.(run);
    }
    const isOver = following.runs().every(({ runId }) => progresses.get(runId)?.isOver);
    terminal.show(isOver || following.isAsking?.() ? [] : underWay([...progresses.values()], following, asked - began));
    if (isOver) return;
    // Watching takes a small share of the scheduler's time, however large or long the run.
    const rest = Math.min(10 * (performance.now() - asked), 5000);
    await sleep(Math.max(pauseMs + Math.min((asked - began) / 100, 200), rest), undefined, { signal }).catch(() => {});
  }
}

function underWay(progresses: readonly RunProgress[], { terminal, hint }: FollowOptions, elapsedMs: number): Span[][] {
  const all = progresses.flatMap((progress) =>
    (progress.run?.instances ?? []).map((instance) => ({ progress, instance })),
  );
  const done = all.filter(({ instance }) => isFinal(instance.state)).length;
  const active = all.filter(({ instance }) => isUnderWay(instance)).slice(0, Math.max(0, terminal.rows - 3));
  const footer = `${done} of ${all.length} tasks done, ${Math.floor(elapsedMs / 1000)} s. ${hint}`;
  return [...active.map(({ progress, instance }) => progress.describe(instance)), [['dim', footer]]];
}

function isUnderWay({ state }: InstanceView): boolean {
  return !isFinal(state) && state !== 'none';
}

function isNews(state: TaskState, isLive: boolean): boolean {
  if (isFinal(state) || state === 'up_for_retry') return true;
  return !isLive && (state === 'running' || state === 'deferred');
}

/** Remembers what has been printed about one run, so that nothing is printed twice. */
class RunProgress {
  run: RunView | undefined;
  private readonly said = new Set<string>();
  private readonly announced = new Map<string, string>();
  private explainedAt = performance.now();

  constructor(
    private readonly following: FollowOptions,
    private readonly isTriggered: boolean,
  ) {}

  get isOver(): boolean {
    return this.run !== undefined && hasEnded(this.run);
  }

  async print(run: RunView): Promise<void> {
    const { terminal } = this.following;
    const before = this.run;
    this.run = run;
    if (!before) terminal.say(['bold', run.dagId], ['dim', ` ${run.runId}`]);
    for (const instance of run.instances) {
      const news = `${instance.state} ${instance.tries}`;
      if (this.announced.get(instance.id) === news || !isNews(instance.state, terminal.isLive)) continue;
      this.announced.set(instance.id, news);
      terminal.say(...this.describe(instance));
    }
    if (this.isOver && this.isTriggered) {
      terminal.say(['bold', run.dagId], ' ', stateSpan(run.state), run.error ? ` ${run.error}` : '');
    }
    if (!this.isOver && performance.now() - this.explainedAt > EXPLAIN_AFTER_MS) await this.explain(run);
  }

  describe(instance: InstanceView): Span[] {
    const notes = [...(instance.tries > 1 ? [`try ${instance.tries}`] : []), ...notesOn(instance)];
    const note: Span[] = notes.length > 0 ? [['dim', `  ${notes.join(', ')}`]] : [];
    const name = this.isTriggered ? `${this.run?.dagId}: ${instance.id}` : instance.id;
    return ['  ', stateSpan(instance.state, STATE_WIDTH), name, ...note];
  }

  private async explain({ dagId, runId, instances }: RunView): Promise<void> {
    const { source, terminal, howToFree } = this.following;
    this.explainedAt = performance.now();
    const waiting = instances.filter((each) => isUnderWay(each) && (each.state !== 'running' || each.items));
    // With no task under way, it is the run itself that waits.
    const subjects = instances.some(isUnderWay) ? waiting.slice(0, EXPLAINED_AT_ONCE) : [undefined];
    for (const instance of subjects) {
      const { blocker, message, see } = await source.why(dagId, runId, instance?.id);
      const holder = LIMITS.includes(blocker) && see?.dagId && see.runId && { dagId: see.dagId, runId: see.runId };
      const advice = holder ? howToFree?.(holder) : undefined;
      const news = `${instance?.id} ${instance?.tries} ${blocker} ${advice}`;
      if (blocker === 'nothing' || blocker === 'ended' || this.said.has(news)) continue;
      this.said.add(news);
      terminal.say('  ', ['yellow', `${instance?.id ?? dagId}: `], advice ? `${message} ${advice}` : message);
    }
  }
}
