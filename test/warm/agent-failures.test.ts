import { expect, test } from 'vitest';
import { INSTALLER_CONTAINER } from '../../lib/spec/deploy/agent-volume';
import { HOUR, MINUTE } from '../../lib/spec/time';
import type { EcsModel } from '../aws/stand-in/ecs-model';
import type { TaskState } from '../aws/stand-in/ecs-shapes';
import type { Cloud } from '../simulation/cloud';
import { chain, START_MS, takes, warmAccount, warmDag } from './account';

function exit(ecs: EcsModel, task: TaskState, exitCode: number): void {
  ecs.exit(task, 'main', exitCode);
  ecs.finish(task);
}

/** Has this happen to each container, in place of its agent's start. */
function atStart(happen: (ecs: EcsModel, task: TaskState) => void) {
  return ({ fargate: { ecs }, clock }: Cloud): void => {
    ecs.host = {
      launched: (task) => void clock.after(START_MS, () => happen(ecs, task)),
      stopping: (task) => exit(ecs, task, 137),
    };
  };
}

function oneStep(seconds: number) {
  const { dag } = warmDag();
  chain(dag, 1);
  return warmAccount([dag], () => takes(seconds));
}

test.each([
  [
    'cannot be installed',
    /installer of Leeward's agent exited with 1\. Check that the task's subnets reach S3/,
    atStart((ecs, task) => {
      Object.assign(task.containers[1] ?? {}, { name: INSTALLER_CONTAINER, exitCode: 1 });
      ecs.failToStart(task, 'Task failed to start');
      ecs.finish(task);
    }),
  ],
  [
    'crashes as it starts',
    /Its agent exited with code 127\. The container's own log stream says why/,
    atStart((ecs, task) => {
      ecs.start(task);
      exit(ecs, task, 127);
    }),
  ],
  ['hangs', /Its agent had not called Leeward after 3 minutes/, atStart((ecs, task) => ecs.start(task))],
])('an agent that %s fails each of five attempts within five minutes, and names the cause', async (_, words, plant) => {
  const { trigger, atRest, cloud } = await oneStep(1);
  plant(cloud);
  await trigger(HOUR);
  const attempts = atRest();
  expect(attempts.map(({ ending }) => ending?.outcome)).toEqual([...Array(4).fill('up_for_retry'), 'failed']);
  for (const { createdAt, ending } of attempts) {
    expect(ending).toMatchObject({ cause: 'failed_to_start', message: expect.stringMatching(words) });
    expect((ending?.at ?? Infinity) - createdAt).toBeLessThan(5 * MINUTE);
  }
});

test.each([
  [50, 'exited'],
  [70, 'lost'],
])('an agent that holds a result and cannot reach Leeward for %d minutes leaves it %s', async (minutes, cause) => {
  const { trigger, wait, atRest, cloud } = await oneStep(60);
  await trigger(MINUTE);
  cloud.down.agentApi = true;
  await wait(minutes * MINUTE);
  cloud.down.agentApi = false;
  await wait(HOUR);
  expect(atRest()[0]?.ending?.cause).toBe(cause);
});
