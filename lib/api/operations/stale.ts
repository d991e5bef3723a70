import * as z from 'zod';
import { RepairProgress, RepairStarted } from '../../runtime/views/repairs';
import { RunSummary } from '../../runtime/views/runs';
import { LIMITS } from '../../spec/limits';
import { Noted, PageQuery, Previewable, pageOf, text } from '../fields';
import { ok, operation } from '../operation';

const dagId = text(LIMITS.idLength).optional().describe('Only the runs of this DAG.');

export const RepairRequest = Previewable.extend({
  concurrency: z
    .int()
    .min(1)
    .max(LIMITS.backfillConcurrency)
    .optional()
    .describe('How many runs at once. 8 by default.'),
});

export const staleOperations = {
  listStaleRuns: operation({
    summary: 'List the runs that have stale results',
    path: '/stale',
    permission: 'read',
    input: PageQuery.extend({ dagId }),
    output: ok('A page of runs, by DAG and then by date.', pageOf(RunSummary)),
    client: 'staleRuns',
    handle: ({ runtime, input }) => runtime.staleRuns(input),
  }),

  refreshStale: operation({
    summary: 'Rerun all that is stale, each run once and in order',
    description: 'It takes in only the DAGs in which the caller may clear tasks.',
    method: 'post',
    path: '/stale/refresh',
    permission: 'clear',
    input: RepairRequest.extend({ dagId }),
    output: ok('The runs, and the repair that reruns them.', RepairStarted),
    client: 'refresh',
    handle: ({ runtime, input, actor, authority }) => runtime.refresh(input, actor, authority.reach('clear')),
  }),

  listRepairs: operation({
    summary: 'List the repairs of many runs',
    path: '/repairs',
    permission: 'read',
    input: PageQuery,
    output: ok('A page of repairs, newest first.', pageOf(RepairProgress)),
    client: 'repairs',
    handle: ({ runtime, input }) => runtime.repairs(input),
  }),

  getRepair: operation({
    summary: 'Get a repair, with its progress',
    path: '/repairs/{repairId}',
    permission: 'read',
    output: ok('The repair.', RepairProgress),
    client: 'repairProgress',
    handle: ({ runtime, path }) => runtime.repairProgress(path.repairId),
  }),

  steerRepair: operation({
    summary: 'Pause, resume or cancel a repair',
    method: 'post',
    path: '/repairs/{repairId}/steer',
    permission: 'clear',
    input: Noted.extend({
      state: z.enum(['running', 'paused', 'cancelled']).describe('The runs in progress finish in any case.'),
    }),
    output: ok('The repair.', RepairProgress),
    handle: ({ runtime, path, input, actor, authority }) =>
      runtime.steerRepair(path.repairId, input.state, actor, authority.reach('clear')),
  }),
};
