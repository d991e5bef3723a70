import type { FunctionTaskSpec, JobTaskSpec } from '../../../spec/dag';
import { ValueError } from '../../../spec/errors';
import { hashOf } from '../../../spec/hash';
import { LIMITS } from '../../../spec/limits';
import type { AttemptId } from '../../launch';
import { type OpenRun, scopeOf } from '../../run/run-scope';
import type { Instance } from '../../run/states/instance';
import { evaluate } from '../../values/evaluate';
import { contextVariables, INLINE_BYTES, type Prepared } from './container';

/** Resolves a function's input, once, into the request that every launch call then repeats. */
export function prepareFunction(
  run: OpenRun,
  instance: Instance,
  task: FunctionTaskSpec | JobTaskSpec,
  id: AttemptId,
  entropy: string,
): Prepared {
  const text = JSON.stringify(evaluate(task.input, scopeOf(run, instance)));
  const bytes = Buffer.byteLength(text);
  if (bytes > LIMITS.functionInputBytes) {
    throw new ValueError(
      `Its input has ${bytes} bytes, and a function takes ${LIMITS.functionInputBytes}. Pass less, or use a container task with file()`,
    );
  }
  const blob = bytes > INLINE_BYTES ? `files/${hashOf(`${entropy}input`)}` : undefined;
  const variables = Object.entries({ ...contextVariables(run, instance, id), ...task.context });
  return {
    blobs: blob ? [{ key: blob, text }] : [],
    request: {
      runner: 'function',
      token: hashOf(`${entropy}token`),
      input: blob ? { blob } : { text },
      environment: Object.fromEntries(variables.filter(([name]) => name.startsWith('LEEWARD_'))),
      timeoutMs: task.type === 'job' ? task.callTimeoutMs : task.timeoutMs,
      hasOutput: task.output !== undefined,
    },
  };
}
