import type { ContainerTaskSpec, Placement, TaskSpec } from '../../../spec/dag';
import type { DagVersion } from '../../../spec/deploy/manifest';
import { hashOf } from '../../../spec/hash';
import { asText } from '../../../spec/values/json';
import type { Shape } from '../../fleet/record';
import { container } from '../../kinds/container';
import type { RoutedRun } from '../../kinds/kind';
import { unlessItThrows } from '../../last-resort';
import { deployedValue } from '../run-scope';

export function mayBeWarm(task: TaskSpec): task is ContainerTaskSpec {
  return (
    task.type === 'container' && [task, ...(task.routes ?? []).map((route) => route.placement)].some(({ warm }) => warm)
  );
}

/** Steps share containers exactly when they give the same name. */
export function fleetName(shape: Shape): string {
  const { version, container, size, spot, taskRole, maxContainers, idleMs, stepsPerContainer } = shape;
  const parts = [version, container, size.cpu, size.memoryMiB, size.diskGiB, spot, taskRole];
  return hashOf(JSON.stringify([...parts, maxContainers, idleMs, stepsPerContainer])).slice(0, 16);
}

export function roleOf({ taskRole }: ContainerTaskSpec, version: DagVersion): string | undefined {
  return (taskRole && asText(deployedValue(taskRole, version))) || undefined;
}

/** A run, or the run that a slot will make. */
export interface PlannedRun extends RoutedRun {
  readonly version: string;
}

export interface NamedShape {
  readonly name: string;
  readonly shape: Shape;
}

/** A placement belongs to one task of one version. */
const shapes = new WeakMap<Placement, NamedShape | undefined>();

/** The fleet that a first try of this task would join now, if it is warm. */
export function fleetOfTask(task: TaskSpec, run: PlannedRun, version: DagVersion, now: number): NamedShape | undefined {
  if (task.type !== 'container') return undefined;
  const placement = task.routes?.[container.chooseRoute?.(task, run, now) ?? -1]?.placement ?? task;
  const { warm, size, spot } = placement;
  if (!warm) return undefined;
  // A role with no value fails the task's own attempt, which says why.
  const named = () => {
    const taskRole = roleOf(task, version);
    const shape = { ...warm, version: run.version, container: placement.container, size, spot, taskRole };
    return { name: fleetName(shape), shape };
  };
  if (!shapes.has(placement)) shapes.set(placement, unlessItThrows(named));
  return shapes.get(placement);
}
