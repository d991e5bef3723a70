import * as z from 'zod';
import type { ContainerReport, Exit, ExitCause } from '../../../engine/launch';
import type { Instant } from '../../../spec/dag';
import { INSTALLER_CONTAINER } from '../../../spec/deploy/agent-volume';
import { FILE_HELPER_CONTAINER, MAIN_CONTAINER, SECRET_REFUSED_EXIT_CODE } from '../../../spec/deploy/deployment';
import { withAdvice } from './ecs-refusals';

/** Events write times as text, and the SDK gives dates. */
const instant = z.coerce
  .date()
  .transform((date) => date.getTime())
  .optional();
const text = z.string().optional();
const variables = z.array(z.object({ name: z.string(), value: text })).optional();

/** What Leeward reads of a task, in an event or from DescribeTasks. */
export const ecsTask = z.object({
  taskArn: z.string(),
  lastStatus: text,
  startedBy: text,
  stopCode: text,
  stoppedReason: text,
  startedAt: instant,
  executionStoppedAt: instant,
  stoppedAt: instant,
  containers: z
    .array(z.object({ name: text, lastStatus: text, exitCode: z.number().optional(), reason: text, imageDigest: text }))
    .default([]),
  overrides: z
    .object({ containerOverrides: z.array(z.object({ name: text, environment: variables })).optional() })
    .optional(),
});
export type EcsTask = z.infer<typeof ecsTask>;

const MAX_DETAIL_LENGTH = 1_000;

/** Why a task never started. The first match decides. */
const START_FAILURES: readonly [RegExp, ExitCause, string][] = [
  [
    /exec format error|descriptor matching platform|no match for platform/i,
    'configuration',
    "The image is for another processor. Set the Container's architecture to match it.",
  ],
  [
    /executable file not found|CannotStartContainerError.*(no such file|permission denied)/is,
    'configuration',
    'Check that the image has this command and may execute it. An sh task needs /bin/sh.',
  ],
  [/no space left/i, 'configuration', 'Raise diskGiB.'],
  [
    /toomanyrequests|too many requests|rate exceeded|throttl|\b50[0234] [A-Z]/i,
    'failed_to_start',
    'If this recurs with a public image, copy it to your own ECR repository.',
  ],
  [
    /i\/o timeout|deadline exceeded|connection (issue|refused|reset)|dial tcp/i,
    'failed_to_start',
    "If this recurs, check that the task's subnets have a route to its image, its secrets and CloudWatch Logs.",
  ],
  [
    /CannotPullContainerError.*\/cdk-[\w-]+-container-assets-.*not found/is,
    'image_pull',
    'The image is no longer in the CDK\'s repository. "cdk gc" deletes those that only earlier deploys use. Clear the task with --latest-version.',
  ],
  [
    /CannotPullContainerError|retrieve ecr registry auth|pull registry auth/i,
    'image_pull',
    "Check the image's name, and that the Container's execution role may pull it.",
  ],
  [
    /unable to pull secrets|did not contain json key/i,
    'missing_secret',
    "Check that each of the Container's secrets exists, has the key named, and is still granted. A connection must be set first.",
  ],
];

export function reportOf(task: EcsTask, token: string, now: Instant): ContainerReport {
  const main = containerOf(task, MAIN_CONTAINER);
  const exitedAt = task.executionStoppedAt ?? task.stoppedAt ?? now;
  // A command can end before ECS has seen it start.
  const startedAt =
    task.stopCode === 'TaskFailedToStart'
      ? undefined
      : (task.startedAt ?? (main?.exitCode === undefined ? undefined : exitedAt));
  const known = {
    token,
    handle: task.taskArn,
    ...(startedAt !== undefined && { startedAt }),
    ...(main?.imageDigest && { imageDigest: main.imageDigest }),
  };
  if (!hasEnded(task)) return { ...known, status: startedAt === undefined ? 'pending' : 'running' };
  const exitCode = main?.exitCode;
  return {
    ...known,
    status: 'stopped',
    ...(task.lastStatus === 'STOPPED' && { released: true }),
    exit: { ...endingOf(task), ...(exitCode !== undefined && { exitCode }), at: exitedAt },
  };
}

function containerOf(task: EcsTask, name: string): EcsTask['containers'][number] | undefined {
  return task.containers.find((container) => container.name === name);
}

/** A task's outcome is known some twenty seconds before it is STOPPED. It counts once ECS has given all of it. */
function hasEnded(task: EcsTask): boolean {
  if (task.lastStatus === 'STOPPED' || task.lastStatus === 'DELETED') return true;
  const main = containerOf(task, MAIN_CONTAINER);
  return main?.lastStatus === 'STOPPED' && main.exitCode !== undefined && task.stopCode !== undefined;
}

function endingOf(task: EcsTask): Pick<Exit, 'cause' | 'detail'> {
  const { stopCode, stoppedReason } = task;
  const main = containerOf(task, MAIN_CONTAINER);
  const reasons = [...new Set([stoppedReason, main?.reason])].filter(Boolean).join(': ');
  const detail = reasons.slice(0, MAX_DETAIL_LENGTH).toWellFormed() || 'ECS stopped the task and gave no reason.';

  if (stopCode === 'UserInitiated') return { cause: 'stopped', detail };
  if (
    stopCode === 'SpotInterruption' ||
    stopCode === 'TerminationNotice' ||
    /spot task was interrupted/i.test(reasons)
  ) {
    return { cause: 'spot_reclaim', detail };
  }
  // The command can still exit 0 when only its child was killed.
  if (/OutOfMemory/i.test(reasons)) {
    return { cause: 'out_of_memory', detail: withAdvice(main?.reason ?? detail, 'Raise memoryMiB.') };
  }
  if (stopCode === 'EssentialContainerExited' && main?.exitCode !== undefined) return { cause: 'exited' };

  const neverRan = task.startedAt === undefined && main?.exitCode === undefined;
  const failure = stopCode === 'TaskFailedToStart' || neverRan ? startFailureOf(task, reasons, detail) : undefined;
  return failure ?? { cause: stopCode === 'TaskFailedToStart' ? 'failed_to_start' : 'lost', detail };
}

function startFailureOf(task: EcsTask, reasons: string, detail: string): Pick<Exit, 'cause' | 'detail'> | undefined {
  const helper = containerOf(task, FILE_HELPER_CONTAINER);
  if (helper?.exitCode === SECRET_REFUSED_EXIT_CODE) {
    const advice = "Check that each secretFile() exists, holds text, and is granted to the task's role.";
    return { cause: 'missing_secret', detail: withAdvice(detail, advice) };
  }
  if (helper?.exitCode) {
    const advice = `The helper that fetches file values exited with ${helper.exitCode}. Check that the task's subnets reach S3, and that a taskRole may read the files.`;
    return { cause: 'failed_to_start', detail: withAdvice(detail, advice) };
  }
  const installer = containerOf(task, INSTALLER_CONTAINER);
  if (installer?.exitCode) {
    const advice = `The installer of Leeward's agent exited with ${installer.exitCode}. Check that the task's subnets reach S3, that a taskRole has the agent's grants, and that "cdk gc" has not deleted this version's agent.`;
    return { cause: 'failed_to_start', detail: withAdvice(detail, advice) };
  }
  const match = START_FAILURES.find(([pattern]) => pattern.test(reasons));
  if (!match) return undefined;
  const [, cause, advice] = match;
  return { cause, detail: withAdvice(detail, advice) };
}
