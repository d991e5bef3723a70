import { Duration } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, type ContainerProps, type Dag, type Task } from 'leeward';
import type { Stub } from 'leeward/testing';
import type { RunId } from '../../lib/engine/launch';
import { MINUTE, SECOND } from '../../lib/spec/time';
import { TESTER } from '../../lib/testing/test-run';
import { calmAccount } from '../simulation/account';
import type { UsageListener } from '../simulation/cloud';
import type { Execution } from '../simulation/fargate';
import { type Props, workshop } from '../support/dags';

export const START_MS = 30 * SECOND;

export const takes = (seconds: number): Stub => ({ takes: Duration.millis(seconds * SECOND) });

/** A DAG whose tasks run in a warm container, and a second warm container for those that name it. */
export function warmDag(warm: ContainerProps['warm'] = true, props: Props = {}) {
  const { stack, orchestrator, dag, container: cold } = workshop();
  const [container, other] = ['Warm', 'Other'].map(
    (id) => new Container(stack, id, { orchestrator, image: ContainerImage.fromRegistry(id.toLowerCase()), warm }),
  );
  return { dag: dag('warm', { ...props, defaults: { container } }), other, cold, stack, orchestrator };
}

export function chain(dag: Dag, length: number): void {
  let after: Task | undefined;
  for (let step = 0; step < length; step++) after = dag.task(`step${step}`, { command: ['true'], after });
}

/** A new account on the models of AWS, with their usual latencies, in which a container takes 30 s to start. */
export async function warmAccount(
  dags: Dag[],
  behave: (step: Execution) => Stub,
  vcpuQuota = 1_000,
  usage?: UsageListener,
) {
  const account = await calmAccount(dags, vcpuQuota, behave, { startMs: START_MS, usage });
  const { cloud, ask, referee } = account;
  const observer = cloud.observer();
  return {
    ...account,
    observer,
    trigger: (forMs = 30 * MINUTE, dagId = 'warm') => ask((runtime) => runtime.trigger(dagId, {}, TESTER), forMs),
    wait: (ms: number) => cloud.runUntil(cloud.clock.now() + ms),
    tasks: () => [...cloud.fargate.ecs.tasks.values()],
    async secondsOf(run: RunId): Promise<number> {
      const { createdAt, endedAt = '' } = await observer.run(run);
      return (Date.parse(endedAt) - Date.parse(createdAt)) / SECOND;
    },
    /** The attempts in the order in which they started, once nothing is left over and no promise is broken. */
    atRest(run?: RunId) {
      const attempts = referee.atRest(cloud).filter(({ id }) => !run || id.runId === run.runId);
      const broken = [...referee.broken, ...cloud.surprises];
      if (broken.length > 0) throw new Error(broken.slice(0, 5).join('\n'));
      return attempts.sort((a, b) => (a.execution?.startedAt ?? a.createdAt) - (b.execution?.startedAt ?? b.createdAt));
    },
  };
}

type Attempts = ReturnType<Awaited<ReturnType<typeof warmAccount>>['atRest']>;

/** From each step's exit to the next one's start, shortest first. */
export function gapsOf(attempts: Attempts): number[] {
  return attempts
    .slice(1)
    .map(({ execution }, at) => (execution?.startedAt ?? Number.NaN) - (attempts[at]?.exit?.at ?? Number.NaN))
    .sort((a, b) => a - b);
}
