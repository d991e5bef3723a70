import type { ContainerTaskSpec } from '../../spec/dag';
import { literal } from '../../spec/values/expression';
import { BRANCH_SKIPS } from './branch';
import type { WorkKind } from './kind';

/** Runs a command in a container. */
export const container: WorkKind<ContainerTaskSpec> = {
  mode: 'work',
  hasOutput: ({ output }) => output !== undefined,
  skips: ({ skips }) => (skips === 'branches' ? BRANCH_SKIPS : skips && { reach: skips, teardowns: false }),
  bindings: (task) => [task.container, ...(task.routes ?? []).map(({ placement }) => placement.container)],
  inputs: ({ command, environment, taskRole, python }) =>
    [...command, ...Object.values(environment)].concat(taskRole ?? [], python?.arguments ?? []),
  withoutInputs: (task) => ({
    ...task,
    command: [],
    environment: {},
    taskRole: undefined,
    python: task.python && { ...task.python, arguments: literal({}) },
  }),
  chooseRoute({ routes = [] }, run, now) {
    const type = run.backfillId === undefined ? run.type : 'backfill';
    const route = routes.findIndex(
      ({ olderThanMs = -Infinity, runTypes }) =>
        now - run.logicalDate > olderThanMs && (runTypes?.includes(type) ?? true),
    );
    return route < 0 ? undefined : route;
  },
  onRoute: (task, route) => ({ ...task, pool: undefined, warm: undefined, ...task.routes?.[route]?.placement }),
  capacity: ({ size, spot }) => ({ size, spot }),
  notReadyExitCodes: ({ sensor }) => sensor?.notReadyExitCodes,
  succeeded: 'It exited with code 0.',
};
