import * as z from 'zod';
import type { RunId } from '../../engine/launch';
import { type AttemptView, LogView, OutputView } from '../../runtime/views/attempts';
import { InstanceView } from '../../runtime/views/runs';
import { Refusal } from '../../spec/errors';
import { count, cursor, flag, PATH_FIELDS, PageQuery, pageOf } from '../fields';
import { type Context, ok, operation } from '../operation';
import { AttemptDetails } from '../schemas';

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

/** Makes a dry run of an answer, so that what is offered cannot differ from what is enforced. */
async function mayAnswer({ runtime, authority, actor }: Context, run: RunId, attempt: AttemptView) {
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

export const instanceOperations = {
  listChildren: operation({
    summary: 'List the items of a map, or the members of a group',
    path: '/dags/{dagId}/runs/{runId}/instances/{instance}/children',
    permission: 'read',
    input: PageQuery.extend({ state: InstanceView.shape.state.optional() }),
    output: ok('A page of instances.', pageOf(InstanceView)),
    client: 'instances',
    handle: ({ runtime, path: { instance, ...run }, input }) => runtime.instances(run, instance, input),
  }),

  listAttempts: operation({
    summary: 'List the attempts of a task instance',
    path: '/dags/{dagId}/runs/{runId}/instances/{instance}/attempts',
    permission: 'read',
    input: PageQuery,
    output: ok('A page of attempts, newest first.', pageOf(AttemptDetails)),
    client: 'attempts',
    async handle({ path: { instance, ...run }, input, ...context }) {
      const { items, next } = await context.runtime.attempts(run, instance, input);
      const detailed = items.map(async (attempt) => ({
        ...attempt,
        question: attempt.question && { ...attempt.question, mayAnswer: await mayAnswer(context, run, attempt) },
      }));
      return { items: await Promise.all(detailed), next };
    },
  }),

  getOutput: operation({
    summary: "Get a task instance's output",
    path: '/dags/{dagId}/runs/{runId}/instances/{instance}/output',
    permission: 'read',
    input: z.strictObject({ tryNumber: PATH_FIELDS.tryNumber.optional().describe('By default, the latest.') }),
    output: ok('The output, which is null if there is none.', OutputView),
    client: 'output',
    handle: ({ runtime, path: { instance, ...run }, input }) => runtime.output(run, instance, input.tryNumber),
  }),

  getLog: operation({
    summary: "Read part of an attempt's log",
    description: 'With no cursor, the tail.',
    path: '/dags/{dagId}/runs/{runId}/instances/{instance}/attempts/{tryNumber}/log',
    permission: 'read',
    input: LogQuery,
    output: ok('Lines, oldest first.', LogView),
    client: 'log',
    handle: ({ runtime, path, input }) => runtime.log(path, input),
  }),
};
