import { isSecretName, SECRET_NAME_RULE } from '../../../spec/connections/names';
import type { ContainerTaskSpec } from '../../../spec/dag';
import { ValueError } from '../../../spec/errors';
import { hashOf } from '../../../spec/hash';
import { LIMITS } from '../../../spec/limits';
import { merged } from '../../../spec/merged';
import { describe, type Expression } from '../../../spec/values/expression';
import { asText, excerpt, type Json } from '../../../spec/values/json';
import {
  type AttemptId,
  attemptVariables,
  type ContainerRequest,
  FILES_DIRECTORY,
  type PythonRequest,
} from '../../launch';
import { type OpenRun, runField, scopeOf } from '../../run/run-scope';
import type { Instance } from '../../run/states/instance';
import { expandArguments } from '../../values/arguments';
import { evaluate, type Scope } from '../../values/evaluate';
import type { RetryState, StoredRequest } from '../record';

/** Each write of an attempt is charged for its whole size. Beyond this, a blob costs less. */
export const INLINE_BYTES = 4 * 1024;

export interface Prepared {
  readonly request: StoredRequest;
  readonly blobs: readonly { readonly key: string; readonly text: string }[];
}

/** Resolves a task's references, once, into the request that every launch call then repeats. */
export function prepareContainer(
  run: OpenRun,
  instance: Instance,
  task: ContainerTaskSpec,
  id: AttemptId,
  retryState: RetryState,
  entropy: string,
): Prepared {
  const files = new TaskFiles(entropy);
  const scope = scopeOf(run, instance, files);
  const resolve = (expression: Expression, within: Scope): string => {
    const text = asText(evaluate(expression, within));
    if (text.includes('\0'))
      throw new ValueError(
        `${describe(expression)} holds a NUL character, which no argument or variable can. Pass it with file()`,
      );
    return text;
  };

  const replaced = run.version.bindings.containers[task.container]?.environment ?? {};
  const own = Object.entries(task.environment).filter(([name]) => !Object.hasOwn(replaced, name));
  const written = [...task.command, ...own.map(([, value]) => value)];
  const texts = expandArguments(written, scope, resolve);
  const command = texts.slice(0, task.command.length).flat();
  const environment = {
    ...contextVariables(run, instance, id),
    ...Object.fromEntries(own.map(([name], at) => [name, texts[task.command.length + at]?.[0] ?? ''])),
    ...(task.output && !task.python && { LEEWARD_OUTPUT: `leeward-output-${hashOf(`${entropy}marker`).slice(0, 20)}` }),
  };

  const overrides = { command, environment: Object.entries(environment).map(([name, value]) => ({ name, value })) };
  const bytes = Buffer.byteLength(JSON.stringify(overrides)) + files.overrideBytes;
  if (bytes > LIMITS.commandBytes) {
    const sizes = texts.map((text) => JSON.stringify(text).length);
    const largest = written[sizes.indexOf(Math.max(...sizes))];
    throw new ValueError(
      `The command and environment come to ${bytes} bytes, and a container takes ${LIMITS.commandBytes}. ` +
        `Pass the largest value, ${largest && describe(largest)}, with file()`,
    );
  }
  const python = task.python && pythonRequest(task.python, scope, files);
  const taskRole = task.taskRole && asText(evaluate(task.taskRole, scope));
  return {
    blobs: files.blobs,
    request: {
      runner: 'container',
      token: hashOf(`${entropy}token`),
      shell: task.shell,
      ...(task.warm && { isWarm: true }),
      command,
      ...(python && { python }),
      environment: { ...environment, ...replaced },
      ...files.inRequest,
      ...(taskRole && { taskRole }),
      size: retryState.size ?? task.size,
      spot: task.spot && !retryState.onDemand,
      hasOutput: task.output !== undefined,
    },
  };
}

function pythonRequest(call: NonNullable<ContainerTaskSpec['python']>, scope: Scope, files: TaskFiles): PythonRequest {
  const text = JSON.stringify(evaluate(call.arguments, scope));
  const bytes = Buffer.byteLength(text);
  if (bytes > LIMITS.resolvedBytes)
    throw new ValueError(`Its arguments have ${bytes} bytes, and the limit is ${LIMITS.resolvedBytes}`);
  return { ...call, arguments: bytes > INLINE_BYTES ? { path: files.file(text) } : { text } };
}

export function contextVariables(run: OpenRun, { node, indices }: Instance, id: AttemptId): Record<string, string> {
  const { owner } = run.version.spec;
  const logicalDate = runField(run, 'logicalDate');
  return merged(attemptVariables(id), {
    LEEWARD_TASK_ID: node.spec.id,
    ...(indices.length > 0 && { LEEWARD_MAP_INDEX: String(indices.at(-1)) }),
    LEEWARD_DS: runField(run, 'ds'),
    LEEWARD_LOGICAL_DATE: logicalDate,
    LEEWARD_INTERVAL_START: runField(run, 'intervalStart'),
    LEEWARD_INTERVAL_END: runField(run, 'intervalEnd'),
    AIRFLOW_CTX_DAG_ID: id.dagId,
    AIRFLOW_CTX_DAG_RUN_ID: id.runId,
    AIRFLOW_CTX_TASK_ID: node.spec.id,
    AIRFLOW_CTX_TRY_NUMBER: String(id.tryNumber),
    AIRFLOW_CTX_LOGICAL_DATE: logicalDate.replace(/(\.000)?Z$/, '+00:00'),
    ...(owner !== undefined && { AIRFLOW_CTX_DAG_OWNER: owner }),
  });
}

/** What the file helper adds to the overrides for each file. */
const BYTES_PER_FILE = 200;

/** Collects the files that one launch asks for, while its references are resolved. */
class TaskFiles {
  /** Both are by file name, so that asking twice gives one file. */
  private readonly texts = new Map<string, string>();
  private readonly secrets = new Map<string, string>();

  constructor(private readonly entropy: string) {}

  readonly file = (text: string): string => {
    const bytes = Buffer.byteLength(text);
    if (bytes > LIMITS.resolvedBytes)
      throw new ValueError(`A file() value has ${bytes} bytes, and the limit is ${LIMITS.resolvedBytes}`);
    const fileName = hashOf(this.entropy + text);
    this.texts.set(fileName, text);
    return FILES_DIRECTORY + fileName;
  };

  readonly secretFile = (name: Json): string => {
    if (!isSecretName(name)) throw new ValueError(`secretFile() was given ${excerpt(name)}. Give ${SECRET_NAME_RULE}`);
    const fileName = `secret-${hashOf(this.entropy + name)}`;
    this.secrets.set(fileName, name);
    return FILES_DIRECTORY + fileName;
  };

  get blobs(): { key: string; text: string }[] {
    return [...this.texts].map(([fileName, text]) => ({ key: `files/${fileName}`, text }));
  }

  get inRequest(): Pick<ContainerRequest, 'files' | 'secretFiles'> {
    const files = [...this.texts.keys()].map((name) => ({ path: FILES_DIRECTORY + name, blob: `files/${name}` }));
    const secretFiles = [...this.secrets].map(([fileName, name]) => ({ path: FILES_DIRECTORY + fileName, name }));
    return secretFiles.length > 0 ? { files, secretFiles } : { files };
  }

  get overrideBytes(): number {
    return (this.texts.size + this.secrets.size) * BYTES_PER_FILE + [...this.secrets.values()].join('').length;
  }
}
