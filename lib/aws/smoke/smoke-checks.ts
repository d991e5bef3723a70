import * as z from 'zod';
import { EVENT_TYPES } from '../../spec/deploy/events';
import { SMOKE } from '../../spec/deploy/smoke';
import { MINUTE, SECOND } from '../../spec/time';

const optional = z.string().optional();
export const smokeEvent = z.object({
  'detail-type': z.string(),
  detail: z.object({
    dagId: z.string(),
    runId: z.string(),
    summary: z.string(),
    url: z.string(),
    instance: optional,
    state: optional,
    cause: optional,
    message: optional,
  }),
});

/** An event from the installation, and when the test received it. */
export type ReceivedEvent = z.infer<typeof smokeEvent>['detail'] & { readonly type: string; readonly at: number };

export interface Finding {
  readonly check: string;
  /** Absent when it holds. */
  readonly problem?: string;
  /** What was measured, as a sentence. */
  readonly measured?: string;
}

/** The scheduler asks ECS after three minutes, so an ending that is known sooner came as an event. */
const EVENTS_WITHIN = 3 * MINUTE;
const FROM_ECS = ['exited', 'failed_to_start', 'image_pull'];
const PROBES = ['file', 'exit', 'timeout', `timer_${SMOKE.timers}`];

const runEvents = (received: readonly ReceivedEvent[], dagId: string) =>
  received.filter((event) => event.type === EVENT_TYPES.run && event.dagId === dagId);

/** How a probe ended for good. The platform's own faults are tried again first. */
const endingOf = (received: readonly ReceivedEvent[], probe: string) =>
  received.find(
    ({ type, instance, state }) => type === EVENT_TYPES.task && instance === probe && state !== 'up_for_retry',
  );

export function hasStarted(received: readonly ReceivedEvent[]): boolean {
  return received.some(({ dagId }) => dagId === SMOKE.probesDag);
}

/** Events come in any order, so the run's own ending is not enough. */
export function isComplete(received: readonly ReceivedEvent[]): boolean {
  const probes = endingOf(received, 'file')?.state === 'success' ? [...PROBES, 'intact'] : PROBES;
  return (
    probes.every((probe) => endingOf(received, probe)) &&
    runEvents(received, SMOKE.probesDag).some(({ state }) => state !== 'running') &&
    runEvents(received, SMOKE.tickDag).length > 0
  );
}

export function judge(received: readonly ReceivedEvent[]): Finding[] {
  const finding = (check: string, holds: boolean, problem: string): Finding => (holds ? { check } : { check, problem });
  const probe = (check: string, name: string, expected: (ending: ReceivedEvent) => boolean): Finding => {
    const ending = endingOf(received, name);
    const latest = ending ?? received.findLast(({ instance }) => instance === name);
    const problem = latest ? `${latest.summary} ${latest.url}` : `Task ${name} did not end.`;
    return finding(check, ending !== undefined && expected(ending), problem);
  };
  const succeeded = ({ state }: ReceivedEvent) => state === 'success';
  const runs = runEvents(received, SMOKE.probesDag);
  const runCount = new Set(runs.map(({ runId }) => runId)).size;
  // The scheduler asks ECS about a task with a timeout sooner, so such a task proves nothing about events.
  // A warm step's exit comes from its agent.
  const firstExit = received.find(
    ({ instance = '', cause = '' }) => !/^(timeout|warm_)/.test(instance) && FROM_ECS.includes(cause),
  );

  return [
    finding(
      'An event, sent twice, starts one run',
      runCount === 1,
      `${runCount} runs were heard of. Look at the dead letters and the scheduler's log.`,
    ),
    finding(
      'A schedule starts a run',
      runEvents(received, SMOKE.tickDag).length > 0,
      "No scheduled run was heard of. Check that the scheduler's Tick rule is enabled.",
    ),
    probe(`A chain of ${SMOKE.timers} timers finishes`, `timer_${SMOKE.timers}`, succeeded),
    probe('Fargate runs a task, and its exit code fails it', 'exit', ({ state, message }) => {
      return state === 'failed' && /code 3\b/.test(message ?? '');
    }),
    finding(
      "ECS's events reach the scheduler",
      firstExit !== undefined && firstExit.at - (runs[0]?.at ?? 0) < EVENTS_WITHIN,
      'No task was known to end within three minutes. Unless launches waited for a quota, check the TaskEvents rule.',
    ),
    probe('An output is read from CloudWatch Logs', 'file', succeeded),
    probe('A 50 KB value reaches a task intact', 'intact', succeeded),
    probe('A timeout stops a task, and its exit 0 is no success', 'timeout', ({ state, cause }) => {
      return state === 'failed' && cause === 'timeout';
    }),
    finding(
      'The failure is published, with its cause',
      runs.some(({ state, summary }) => state === 'failed' && /'\w+' failed/.test(summary)),
      runs.at(-1)?.summary ?? 'No event came.',
    ),
  ];
}

/** How each task of a run ended, by its id. */
export type TaskResults = Readonly<
  Record<string, { readonly state: string; readonly output?: unknown; readonly error?: string | null }>
>;

/** No container starts this quickly, so steps that are closer together found one that was already up. */
const WARM_GAP = 5 * SECOND;

export function judgeWarmChain(tasks: TaskResults): Finding {
  const check = `A warm container runs a chain of ${SMOKE.warmSteps} steps`;
  const times: number[] = [];
  for (let n = 1; n <= SMOKE.warmSteps; n++) {
    const { output, error } = tasks[`warm_${n}`] ?? {};
    if (typeof output !== 'number')
      return { check, problem: `Task warm_${n} did not succeed. ${error ?? 'It did not end.'}` };
    times.push(output);
  }
  const gaps = times.slice(1).map((time, at) => time - (times[at] ?? 0));
  const median = gaps.toSorted((a, b) => a - b)[Math.floor(gaps.length / 2)] ?? 0;
  const measured = `From one step to the next took ${median} ms at the median, and ${Math.max(...gaps)} ms at most.`;
  if (median < WARM_GAP) return { check, measured };
  return { check, problem: `${measured} Look for throttles of the agent API's function, and at its log.` };
}
