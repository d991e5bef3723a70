import type { JobTaskSpec } from '../../spec/dag';
import { literal } from '../../spec/values/expression';
import type { WorkKind } from './kind';

/** Starts something on another service, and follows it there with brief calls of a function. */
export const job: WorkKind<JobTaskSpec> = {
  mode: 'work',
  hasOutput: () => true,
  bindings: (task) => [task.function],
  inputs: ({ input }) => [input],
  withoutInputs: (task) => ({ ...task, input: literal(null) }),
  succeeded: 'Its job succeeded.',
};
