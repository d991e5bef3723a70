import * as z from 'zod';
import { AnyJson } from '../../runtime/views/configuration';
import { RepairStarted } from '../../runtime/views/repairs';
import { RepairView } from '../../runtime/views/runs';
import { Confirmable, localTime, Previewable, taskIds } from '../fields';
import { noContent, ok, operation } from '../operation';
import { RepairRequest } from './stale';

export const CancelRequest = Previewable.extend({
  force: z
    .boolean()
    .optional()
    .describe(
      'Also stop its teardowns, which leaves up what they would have removed, and give up jobs that cannot be checked.',
    ),
});

const tasks = z
  .union([z.enum(['failures', 'all']), taskIds], { error: 'Expected a list of task ids, "failures" or "all"' })
  .describe("Instance ids, or a word. A task's id stands for all of its instances.");

const clearing = {
  downstream: z.boolean().optional().describe('True by default.'),
  onlyFailed: z.boolean().optional().describe("Only what has failed among them, such as some of a map's items."),
  onLatestVersion: z.boolean().optional().describe("Move the run to the DAG's latest version."),
};

const changes = ok('What changed or, in a dry run, would.', RepairView);

export const repairOperations = {
  cancelRun: operation({
    summary: 'Cancel a run',
    description: 'Stops its tasks and then runs its teardowns. It is safe to repeat. Only `force` stops teardowns.',
    method: 'post',
    path: '/dags/{dagId}/runs/{runId}/cancel',
    permission: 'cancel',
    input: CancelRequest,
    output: changes,
    client: 'cancel',
    handle: ({ runtime, path, input, actor }) => runtime.cancel(path, actor, input),
  }),

  clearTasks: operation({
    summary: 'Run tasks again',
    method: 'post',
    path: '/dags/{dagId}/runs/{runId}/clear',
    permission: 'clear',
    input: Previewable.extend({ tasks, ...clearing }),
    output: changes,
    client: 'clear',
    handle: ({ runtime, path, input, actor }) => runtime.clear(path, input, actor),
  }),

  clearRange: operation({
    summary: 'Run tasks again in each run of a range of dates',
    method: 'post',
    path: '/dags/{dagId}/clear',
    permission: 'clear',
    input: RepairRequest.extend({
      from: localTime.describe("The first logical date. With no offset it is read in the DAG's time zone."),
      to: localTime.describe('The last logical date. With no time it includes its day.'),
      tasks: taskIds.optional().describe('By default, all of them.'),
      ...clearing,
      acrossDags: z
        .boolean()
        .optional()
        .describe('Also what used their results in the other DAGs that the caller may clear.'),
    }),
    output: ok('The runs, and the repair that reruns them.', RepairStarted),
    handle: ({ runtime, path, input, actor, authority }) =>
      runtime.clearRange(path.dagId, input, actor, authority.reach('clear')),
  }),

  markTasks: operation({
    summary: 'Set the state of tasks',
    method: 'post',
    path: '/dags/{dagId}/runs/{runId}/mark',
    permission: 'mark',
    input: Previewable.extend({
      tasks,
      state: z.enum(['success', 'failed', 'skipped']),
      downstream: z.boolean().optional().describe('False by default.'),
    }),
    output: changes,
    client: 'mark',
    handle: ({ runtime, path, input, actor }) => runtime.mark(path, input, actor),
  }),

  answerTask: operation({
    summary: 'Answer an approval or a callback',
    method: 'post',
    path: '/dags/{dagId}/runs/{runId}/instances/{instance}/answer',
    permission: 'answer',
    input: Confirmable.extend({
      accept: z.boolean().optional().describe('False rejects it. True by default.'),
      value: AnyJson.meta({ ...AnyJson.meta(), description: "Checked against the task's output schema." }).optional(),
    }),
    output: noContent('The answer is recorded.'),
    client: 'answer',
    handle: ({ runtime, path: { instance, ...run }, input, actor }) =>
      runtime.answer(run, instance, { ...input, note: actor.note }, actor),
  }),
};
