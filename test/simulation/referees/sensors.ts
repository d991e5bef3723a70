import type { AttemptRecord } from '../../../lib/engine/attempt/record';
import type { WorkSpec } from '../../../lib/spec/dag';
import { HOUR } from '../../../lib/spec/time';

/** Faults can delay a stop, but not for as long as a check that hangs would take. */
const LATENESS = 2 * HOUR;

/** The promises that one attempt of a sensor broke. */
export function brokenBySensor(
  { id, createdAt, retryState, launch, exit, ending }: AttemptRecord,
  task?: WorkSpec,
): string[] {
  if (!task?.sensor || !ending) return [];
  const limit = retryState.since + task.sensor.giveUpMs;
  const { cause, exitCode = 0 } = exit ?? {};
  const answers = [0, 99, ...((task.type === 'container' && task.sensor.notReadyExitCodes) || [])];
  const crashed = cause === 'exited' && !answers.includes(exitCode) && (exit?.at ?? limit) < limit;
  return [
    ending.at > limit + LATENESS && 'outlasted its giveUpAfter',
    createdAt >= limit && launch !== undefined && 'began a check after its giveUpAfter',
    crashed && ending.outcome !== 'failed' && ending.outcome !== 'up_for_retry' && 'hid the failure of its check',
  ].flatMap((broken) => (broken ? `${id.instance} try ${id.tryNumber} ${broken}` : []));
}
