import type { AttemptRecord } from '../../../lib/engine/attempt/record';
import type { DagRecord } from '../../../lib/engine/dag/record';
import type { RunRecord } from '../../../lib/engine/run/record';
import type { Instant } from '../../../lib/spec/dag';

/** Checks that a pause starts nothing that it should hold, and that a run with nothing to start keeps no other out. */
export class HoldReferee {
  private readonly heldSince = new Map<string, Instant>();
  private readonly pausedSince = new Map<string, Instant>();
  private readonly stopping = new Set<string>();

  constructor(private readonly check: (holds: boolean, promise: string) => void) {}

  /** Attempts need watching only while this is so. */
  get isHolding(): boolean {
    return this.heldSince.size > 0;
  }

  onDag({ id, pause }: DagRecord, now: Instant): void {
    if (pause) this.pausedSince.set(id, this.pausedSince.get(id) ?? now);
    else this.pausedSince.delete(id);
    if (pause?.holdsTasks) this.heldSince.set(id, this.heldSince.get(id) ?? now);
    else this.heldSince.delete(id);
  }

  onRun({ id, type, state, sequence, startedAt = -Infinity, backfillId, stopping, claims, states }: RunRecord): void {
    const isFirstStart = type === 'scheduled' && sequence === 1 && backfillId === undefined && !stopping;
    this.check(
      !isFirstStart || startedAt <= (this.pausedSince.get(id.dagId) ?? Infinity),
      `${id.dagId} ${id.runId} started during a pause`,
    );
    if (stopping) this.stopping.add(`${id.dagId} ${id.runId}`);
    if (state !== 'running' || !claims?.wanted.some(({ pool }) => pool.scope === 'allRuns')) return;
    this.check(
      states.palette.some(
        ([status, count]) => count > 0 && !status.deferrable && (status.inFlight || status.state === 'scheduled'),
      ),
      `${id.dagId} ${id.runId} kept its place under the overall limit with nothing to run`,
    );
  }

  /** A launch that was decided on before the pause was stored may still go ahead, and so may its replays. */
  onAttempt({ id, phase, launch, execution, doubtSince, calledAt }: AttemptRecord): void {
    if (!launch || this.stopping.has(`${id.dagId} ${id.runId}`)) return;
    // A step's time is that of its lease only until its agent has reported.
    const isLeased = launch.request.runner === 'function' || (launch.fleet !== undefined && phase === 'running');
    const decidedAt = isLeased ? execution?.startedAt : (doubtSince ?? calledAt);
    this.check(
      (decidedAt ?? -Infinity) <= (this.heldSince.get(id.dagId) ?? Infinity),
      `${id.dagId} ${id.runId} ${id.instance} try ${id.tryNumber} started during a hold`,
    );
  }
}
