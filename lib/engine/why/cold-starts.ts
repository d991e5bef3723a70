import type { Instant } from '../../spec/dag';
import { describeDuration, MINUTE, SECOND } from '../../spec/time';
import type { AttemptRecord } from '../attempt/record';

type Period = readonly [from: Instant, to: Instant];

/** Fargate takes longer than this. Local mode, where `warm` changes nothing, does not. */
const SLOW_START = 10 * SECOND;

/** How long at least one of these periods lasts. */
function covered(periods: readonly Period[]): number {
  let [total, until] = [0, -Infinity];
  for (const [from, to] of periods.toSorted((a, b) => a[0] - b[0])) {
    total += Math.max(0, to - Math.max(from, until));
    until = Math.max(until, to);
  }
  return total;
}

function roughDuration(milliseconds: number): string {
  const unit = milliseconds < 5 * MINUTE ? SECOND : MINUTE;
  return describeDuration(Math.round(milliseconds / unit) * unit);
}

/** What `warm` would save, if these attempts of one run spent most of their time doing nothing but wait for containers. */
export function coldStartAdvice(attempts: readonly AttemptRecord[]): string | undefined {
  const [lives, work, starts]: [Period[], Period[], Period[]] = [[], [], []];
  for (const { createdAt, launch, execution, exit, ending } of attempts) {
    const endedAt = exit?.at ?? ending?.at ?? createdAt;
    lives.push([createdAt, endedAt]);
    if (execution?.startedAt === undefined) continue;
    const { launchedAt, startedAt } = execution;
    work.push([startedAt, endedAt]);
    const isCold = launch?.request.runner === 'container' && !launch.request.isWarm;
    if (isCold && startedAt - launchedAt >= SLOW_START) starts.push([launchedAt, startedAt]);
  }
  const total = covered(lives);
  const waited = covered([...starts, ...work]) - covered(work);
  // A run that is triggered by hand waits for its first container even if that is warm.
  const saved = waited - Math.max(0, ...starts.map(([from, to]) => to - from));
  if (saved < SLOW_START || waited <= total / 2) return undefined;
  const share = Math.floor((100 * waited) / total);
  return `It spent ${share}% of ${roughDuration(total)} only waiting for ${starts.length} containers to start. Setting warm: true on their Container would save up to ${roughDuration(saved)}.`;
}
