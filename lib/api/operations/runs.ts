import { RunResult, RunSummary, RunView } from '../../runtime/views/runs';
import { DagSelection, localTime, order, pageOf, params, Repeatable, TimedQuery, text, withInstants } from '../fields';
import { created, ok, operation } from '../operation';

export const TriggerRequest = Repeatable.extend({
  params: params.optional(),
  logicalDate: localTime
    .optional()
    .describe("An ISO date or time. With no offset it is read in the DAG's time zone. Now by default."),
});

const RunQuery = TimedQuery.extend({
  state: RunSummary.shape.state.optional(),
  type: RunSummary.shape.type.optional(),
  search: text(200).optional().describe("Words that must all be in its id or its DAG's."),
  ...DagSelection.pick({ tag: true, owner: true }).shape,
  order: order.optional().describe('By time. `desc` by default.'),
});

const runPage = ok('A page of runs, newest first.', pageOf(RunSummary));

export const runOperations = {
  listAllRuns: operation({
    summary: 'List the runs of all DAGs',
    description: 'They go by when they ended or, until then, were created. `from` and `to` bound that time.',
    path: '/runs',
    permission: 'read',
    input: RunQuery,
    output: runPage,
    handle: ({ runtime, input }) => runtime.runs(withInstants(input)),
  }),

  listRuns: operation({
    summary: "List a DAG's runs",
    description: 'They go by logical date, which `from` and `to` bound.',
    path: '/dags/{dagId}/runs',
    permission: 'read',
    input: RunQuery,
    output: runPage,
    handle: ({ runtime, path, input }) => runtime.runs({ ...path, ...withInstants(input) }),
  }),

  triggerRun: operation({
    summary: 'Trigger a run',
    method: 'post',
    path: '/dags/{dagId}/runs',
    permission: 'trigger',
    input: TriggerRequest,
    output: created('The new run, or the one that already has this idempotency key.', RunSummary),
    client: 'trigger',
    handle: ({ runtime, path, input, actor }) => runtime.trigger(path.dagId, input, actor),
  }),

  getRun: operation({
    summary: 'Get a run, with its graph and states',
    path: '/dags/{dagId}/runs/{runId}',
    permission: 'read',
    output: ok('The run.', RunView),
    client: 'run',
    handle: ({ runtime, path }) => runtime.run(path),
  }),

  getRunResult: operation({
    summary: 'Get the state and output of every task of a run',
    path: '/dags/{dagId}/runs/{runId}/result',
    permission: 'read',
    output: ok('What `leeward run --json` prints, less any output of over 200 KiB.', RunResult),
    client: 'result',
    handle: ({ runtime, path }) => runtime.result(path, { largeOutputs: false }),
  }),
};
