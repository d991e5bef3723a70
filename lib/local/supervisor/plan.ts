import { join } from 'node:path';
import { unpackFolder } from '../../agent/python/folders';
import { type ContainerRequest, FILES_DIRECTORY } from '../../engine/launch';
import type { Blobs } from '../../runtime/ports';
import { connectionVariables } from '../../spec/connections/names';
import type { LocalContainer, LocalImage } from '../../spec/deploy/assembly';
import { DEFAULT_ENVIRONMENT } from '../../spec/deploy/task-environment';
import { type LocalTarget, targetOf } from '../app/target';
import type { LocalConnections } from '../store/connections';
import type { ContainerEnding } from '../store/containers';

export interface RunnerOptions {
  /** Replaces each container's own choice. */
  readonly runner?: LocalContainer['runner'];
  /** The AWS profile whose credentials tasks get. Without it they get none. */
  readonly profile?: string;
  /** How many containers run at once. */
  readonly parallelism: number;
  /** How long a container has between TERM and KILL. */
  readonly stopGraceMs: number;
}

/** All that a supervisor needs to run one container. It holds secrets, so it is sent and never stored. */
export interface Plan extends Omit<RunnerOptions, 'parallelism'> {
  readonly request: ContainerRequest;
  readonly target: LocalTarget;
  readonly runner: LocalContainer['runner'];
  readonly environment: Readonly<Record<string, string>>;
  readonly secrets: Readonly<Record<string, string>>;
  /** Further values to mask in the log, by the names that messages use for them. */
  readonly masked: Readonly<Record<string, string>>;
  readonly files: readonly { readonly path: string; readonly text: string }[];
  /** Where the folder that travels with a Python step's DAG has been unpacked. */
  readonly folder?: string;
  /** The image as the app's files now describe it, which is all that can be built from them. */
  readonly latestImage: LocalImage;
}

export function logFileOf(stateFolder: string, token: string): string {
  return join(stateFolder, 'logs', `${token}.log`);
}

export function filesFolderOf(stateFolder: string, token: string): string {
  return join(stateFolder, 'files', token);
}

/** Swaps the paths of the plan's files for those in `folder`. Whole paths are swapped, which no value can hold by chance. */
export function localiser({ files }: Plan, folder: string): (text: string) => string {
  return (text) =>
    files.reduce(
      (rest, { path }) => rest.replaceAll(path, () => join(folder, path.slice(FILES_DIRECTORY.length))),
      text,
    );
}

export function textOf({ files }: Plan, wanted: string): string {
  return files.find(({ path }) => path === wanted)?.text ?? '';
}

/** Joins a stored request to what is only in memory. `latest` is its container as the app last defined it. */
export async function planFor(
  request: ContainerRequest,
  latest: LocalContainer | undefined,
  { blobs, connections, stateFolder }: { blobs: Blobs; connections: LocalConnections; stateFolder: string },
  options: RunnerOptions,
): Promise<Plan | ContainerEnding> {
  const target = targetOf(request);
  if (target.needsProfile && options.profile === undefined) {
    const detail =
      'It calls AWS, which local mode does only when it is given --profile NAME. To try the DAG without AWS, stub the task in a DagTest.';
    return { cause: 'configuration', detail };
  }
  const secrets: Record<string, string> = {};
  for (const name of target.secretNames) {
    if (Object.hasOwn(request.environment, name)) continue;
    const value = latest?.secrets[name];
    if (value === undefined) {
      const detail =
        `This run needs the secret ${name}, which the app does not now give Container "${target.path}". ` +
        'Secrets are never stored, so the app must load and have it in local.secrets.';
      return { cause: 'missing_secret', detail };
    }
    secrets[name] = value;
  }

  const masked: Record<string, string> = {};
  for (const id of target.connections ?? []) {
    const found = connections.read(id);
    if ('cause' in found) return found;
    for (const name of connectionVariables(id)) secrets[name] = found.value;
    for (const [at, part] of found.secretParts.entries()) masked[`of connection "${id}" (part ${at + 1})`] = part;
  }

  const files = [];
  for (const { path, name } of request.secretFiles ?? []) {
    const given = latest?.secretFiles ?? {};
    const text = Object.hasOwn(given, name) ? given[name] : undefined;
    if (text === undefined) {
      const detail = `Only a deployment knows the secret "${name}". Give Container "${target.path}" what to use here: local: { secretFiles: { '${name}': '...' } }.`;
      return { cause: 'missing_secret', detail };
    }
    files.push({ path, text });
    masked[name] = text;
  }
  for (const { path, blob } of request.files) {
    const text = await blobs.get(blob);
    if (text === undefined) return { cause: 'failed_to_start', detail: `The contents of ${path} were not stored.` };
    files.push({ path, text });
  }

  const hash = request.python?.folder;
  return {
    request,
    target,
    runner: options.runner ?? target.runner,
    profile: options.profile,
    stopGraceMs: options.stopGraceMs,
    environment: { ...DEFAULT_ENVIRONMENT, ...target.environment, ...request.environment },
    secrets,
    masked,
    files,
    folder: hash && (await unpackFolder(join(stateFolder, 'folders'), hash, (key) => blobs.get(key))),
    latestImage: latest?.image ?? target.image,
  };
}
