import * as z from 'zod';
import type { RunId } from '../../engine/launch';
import { type AttemptView, LogView } from '../../runtime/views/attempts';
import { InstanceView } from '../../runtime/views/runs';
import { Refusal } from '../../spec/errors';
import { type Api, type ApiEnv, json, route } from '../route';
import { AttemptDetails } from '../schemas';
import { count, cursor, flag, InstancePath, PageQuery, pageOf } from './fields';

const LogQuery = z
  .strictObject({
    limit: count(5000).default(500),
    after: cursor.optional().describe('The `after` of an earlier reply, for newer lines.'),
    before: cursor.optional().describe('The `before` of an earlier reply, for older lines.'),
    fromStart: flag.optional(),
  })
  .refine(({ after, before, fromStart }) => [after, before, fromStart].filter(Boolean).length <= 1, {
    error: 'Give at most one of "after", "before" and "fromStart".',
  });

/** Tries an answer and throws it away, so that what is offered cannot drift from what is enforced. */
async function mayAnswer({ runtime, authority, actor }: ApiEnv['Variables'], run: RunId, attempt: AttemptView) {
  if (attempt.endedAt !== undefined || !authority.mayOn('answer', await runtime.accessTo(run.dagId))) return false;
  try {
    // A rejection needs no value.
    await runtime.answer(run, attempt.instance, { accept: false, dryRun: true }, actor);
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

export function instanceRoutes(api: Api): void {
  api.openapi(
    route('read', {
      operationId: 'listChildren',
      summary: 'List the items of a map, or the members of a group',
      method: 'get',
      path: '/dags/{dagId}/runs/{runId}/instances/{instance}/children',
      request: { params: InstancePath, query: PageQuery.extend({ state: InstanceView.shape.state.optional() }) },
      responses: { 200: json('A page of instances.', pageOf(InstanceView)) },
    }),
    async (c) => {
      const { instance, ...run } = c.req.valid('param');
      return c.json(await c.var.runtime.instances(run, instance, c.req.valid('query')), 200);
    },
  );

  api.openapi(
    route('read', {
      operationId: 'listAttempts',
      summary: 'List the attempts of a task instance',
      method: 'get',
      path: '/dags/{dagId}/runs/{runId}/instances/{instance}/attempts',
      request: { params: InstancePath, query: PageQuery },
      responses: { 200: json('A page of attempts, newest first.', pageOf(AttemptDetails)) },
    }),
    async (c) => {
      const { instance, ...run } = c.req.valid('param');
      const { items, next } = await c.var.runtime.attempts(run, instance, c.req.valid('query'));
      const detailed = items.map(async (attempt) => ({
        ...attempt,
        question: attempt.question && { ...attempt.question, mayAnswer: await mayAnswer(c.var, run, attempt) },
      }));
      return c.json({ items: await Promise.all(detailed), next }, 200);
    },
  );

  api.openapi(
    route('read', {
      operationId: 'getLog',
      summary: "Read part of an attempt's log",
      description: 'With no cursor, the tail.',
      method: 'get',
      path: '/dags/{dagId}/runs/{runId}/instances/{instance}/attempts/{tryNumber}/log',
      request: { params: InstancePath.extend({ tryNumber: count(1_000_000_000) }), query: LogQuery },
      responses: { 200: json('Lines, oldest first.', LogView) },
    }),
    async (c) => c.json(await c.var.runtime.log(c.req.valid('param'), c.req.valid('query')), 200),
  );
}
