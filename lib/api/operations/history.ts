import * as z from 'zod';
import { AttemptSpan, Change, Grid, SinceSuccess, VersionSummary, WarmContainer } from '../../runtime/views/history';
import type { DagSpec } from '../../spec/dag';
import { count, PATH_FIELDS, PageQuery, pageOf } from '../fields';
import { ok, operation } from '../operation';

/** The document describes only its id, since the rest follows the spec's own format. */
const Spec = z
  .custom<DagSpec>()
  .meta({ type: 'object', properties: { id: { type: 'string' } }, required: ['id'], additionalProperties: true });

export const historyOperations = {
  getGrid: operation({
    summary: "Get the task states of a DAG's recent runs",
    path: '/dags/{dagId}/grid',
    permission: 'read',
    input: PageQuery.extend({ limit: count(50).default(25) }),
    output: ok('Tasks by runs.', Grid),
    client: 'grid',
    handle: ({ runtime, path, input }) => runtime.grid(path.dagId, input),
  }),

  getTimeline: operation({
    summary: 'List the times of every attempt of a run',
    path: '/dags/{dagId}/runs/{runId}/timeline',
    permission: 'read',
    input: PageQuery.extend({ limit: count(1000).default(500) }),
    output: ok('A page of attempts, by instance and try.', pageOf(AttemptSpan)),
    client: 'timeline',
    handle: ({ runtime, path, input }) => runtime.timeline(path, input),
  }),

  listWarmContainers: operation({
    summary: "List a run's warm containers",
    path: '/dags/{dagId}/runs/{runId}/warm-containers',
    permission: 'read',
    input: PageQuery.extend({ limit: count(1000).default(500) }),
    output: ok('A page of containers, including those that ran no step.', pageOf(WarmContainer)),
    client: 'warmContainers',
    handle: ({ runtime, path, input }) => runtime.warmContainers(path, input),
  }),

  listVersions: operation({
    summary: "List a DAG's latest ten versions",
    path: '/dags/{dagId}/versions',
    permission: 'read',
    output: ok('Newest first.', z.object({ items: z.array(VersionSummary) })),
    client: 'versions',
    handle: async ({ runtime, path }) => ({ items: await runtime.versions(path.dagId) }),
  }),

  getSpec: operation({
    summary: 'Get the definition of a version',
    path: '/dags/{dagId}/versions/{version}',
    permission: 'read',
    output: ok('The DAG as data, as synthesis made it.', Spec),
    client: 'spec',
    handle: ({ runtime, path }) => runtime.spec(path.dagId, path.version),
  }),

  listChanges: operation({
    summary: 'List what changed between two versions',
    path: '/dags/{dagId}/versions/{version}/changes',
    permission: 'read',
    input: z.strictObject({ since: PATH_FIELDS.version.describe('The earlier version.') }),
    output: ok('The changes, in plain sentences.', z.object({ items: z.array(Change) })),
    handle: async ({ runtime, path, input }) => ({
      items: await runtime.changes(path.dagId, input.since, path.version),
    }),
  }),

  getChangesSinceSuccess: operation({
    summary: 'Learn what changed since a task last succeeded',
    path: '/dags/{dagId}/runs/{runId}/instances/{instance}/since-success',
    permission: 'read',
    output: ok("The changes, with the task's own first.", SinceSuccess),
    client: 'sinceSuccess',
    handle: ({ runtime, path: { instance, ...run } }) => runtime.sinceSuccess(run, instance),
  }),
};
