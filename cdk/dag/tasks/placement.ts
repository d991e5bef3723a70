import { type Placement, type Route, RUN_TYPES, type WarmSpec } from '../../../lib/spec/dag';
import { DEFAULT_WARM } from '../../../lib/spec/deploy/agent';
import { fargateSize } from '../../../lib/spec/deploy/fargate';
import { ValueError } from '../../../lib/spec/errors';
import { LIMITS } from '../../../lib/spec/limits';
import { bindingKey, ComputeProfile } from '../../container/compute-profile';
import { Container } from '../../container/container';
import type { DefinitionKind } from '../../container/task-definition';
import {
  checkId,
  flag,
  knownOnly,
  listOf,
  milliseconds,
  oneOf,
  optional,
  wholeNumber,
  wrong,
} from '../../synthesis/checks';
import { layered, type RunOptions } from '../defaults';
import type { Compiler } from './task';

export function containerIn({ container }: RunOptions): Container {
  if (container === undefined)
    throw new ValueError("it has no container. Set `container` on the task, or in the DAG's `defaults`.");
  if (!(container instanceof Container)) throw wrong('container', container, 'a Container');
  return container;
}

export function warmOf(options: RunOptions): WarmSpec | undefined {
  const { _warm } = containerIn(options);
  return flag('warm', options.warm ?? _warm !== undefined) ? (_warm ?? DEFAULT_WARM) : undefined;
}

/** Where a container task runs, and in what order. */
export function placementOf(options: RunOptions, variant: DefinitionKind, compiler: Compiler): Placement {
  const container = containerIn(options);
  const { compute, cpu, memoryMiB, diskGiB } = options;
  if (compute !== undefined && !(compute instanceof ComputeProfile))
    throw wrong('compute', compute, 'a ComputeProfile');
  const warm = warmOf(options);
  compiler.use({ container, profile: compute, variant, isWarm: warm !== undefined });
  return {
    container: bindingKey(container, compute),
    size: fargateSize({
      cpu: cpu ?? container._size.cpu,
      memoryMiB: memoryMiB ?? container._size.memoryMiB,
      diskGiB: diskGiB ?? container._size.diskGiB,
    }),
    spot: flag('spot', options.spot ?? container._spot),
    warm,
    ...orderOf(options),
  };
}

/** The pool that a task needs a slot in, and its priority among the tasks that wait. */
export function orderOf({ pool, poolSlots, priority = 0 }: RunOptions): Pick<Placement, 'pool' | 'priority'> {
  if (pool === undefined && poolSlots !== undefined)
    throw new ValueError('poolSlots is set, but pool is not. Name the pool.');
  return {
    pool: optional(pool, (named) => ({
      pool: checkId(typeof named === 'string' ? named : named.name, 'pool'),
      slots: wholeNumber(
        'poolSlots',
        poolSlots ?? 1,
        1,
        typeof named === 'string' ? LIMITS.poolSlots : named.slots || LIMITS.poolSlots,
      ),
    })),
    priority: wholeNumber('priority', priority, -LIMITS.priority, LIMITS.priority),
  };
}

export function routesOf(options: RunOptions, variant: DefinitionKind, compiler: Compiler): Route[] | undefined {
  if (options.routes === undefined) return undefined;
  return listOf('routes', options.routes, 10).map((route) => {
    knownOnly(route, ['olderThan', 'runTypes', 'pool', 'poolSlots', 'priority', 'compute', 'spot']);
    const { olderThan, runTypes, ...changes } = route;
    if (olderThan === undefined && runTypes === undefined)
      throw new ValueError('a route has no condition. Give it olderThan or runTypes.');
    return {
      olderThanMs: optional(olderThan, (age) => milliseconds('olderThan', age)),
      runTypes: optional(runTypes, (types) =>
        listOf('runTypes', types).map((type) => oneOf('a type in runTypes', type, RUN_TYPES)),
      ),
      placement: placementOf(layered([options, changes]), variant, compiler),
    };
  });
}
