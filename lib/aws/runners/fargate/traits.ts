import type { RunnerTraits } from '../../../engine/runner-traits';
import { DEFAULT_TRAITS } from '../../../runtime/runner-traits';
import { MINUTE } from '../../../spec/time';

export const FARGATE_TRAITS: RunnerTraits = {
  ...DEFAULT_TRAITS,
  platform: 'Fargate',
  onceBy: 'token',
  // Just under RunTask's documented twenty a second.
  launchesPerSecond: 19.5,
  // A small image takes from 20 to 54 seconds to start.
  agentStartMs: MINUTE,
  // ECS has no limit of its own, and has left tasks PENDING for hours. Even a very large image is pulled in minutes.
  startPatienceMs: 15 * MINUTE,
  // Just under the documented ten, which cannot be raised. Fargate pulls each image afresh for each task.
  slowRegistry: { prefix: 'public.ecr.aws/', pullsPerSecond: 9.5, detail: 'ECR Public allows ten pulls a second.' },
};
