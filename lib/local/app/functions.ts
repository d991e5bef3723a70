import { existsSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { type ContainerRequest, FILES_DIRECTORY, type FunctionRequest } from '../../engine/launch';
import type { Blobs } from '../../runtime/ports';
import type { LocalFunction, LocalManifest } from '../../spec/deploy/assembly';
import type { ContainerBinding } from '../../spec/deploy/manifest';
import { builtFile } from '../package-files';
import type { LocalTarget } from './target';

/** In a task's folder of files: what the function is given, and where its result is left. */
const INPUT_FILE = 'input.json';
export const RESULT_FILE = 'result.json';

/** A `TaskFunction` as it is stored with a DAG version. */
interface FunctionTarget extends Omit<LocalFunction, 'name' | 'bundle'> {
  readonly path: string;
  readonly hash?: string;
}

const bundleFileOf = (stateFolder: string, hash: string) => join(stateFolder, 'functions', hash, 'index.mjs');

export function functionBindingOf(path: string, local: LocalFunction): ContainerBinding<FunctionTarget> {
  const { name, bundle, ...settings } = local;
  return {
    image: bundle ? `${name} (${bundle.hash.slice(0, 12)})` : name,
    target: { path, hash: bundle?.hash, ...settings },
  };
}

/** Each bundle is kept by its hash, so a run keeps the code that it started with. */
export function storeBundles(stateFolder: string, manifests: readonly LocalManifest[]): void {
  for (const { bundle } of manifests.flatMap(({ functions = {} }) => Object.values(functions))) {
    const file = bundle && bundleFileOf(stateFolder, bundle.hash);
    if (!file || existsSync(file)) continue;
    mkdirSync(dirname(file), { recursive: true });
    // Another process may be about to run it.
    writeFileSync(`${file}.${process.pid}`, bundle.code);
    renameSync(`${file}.${process.pid}`, file);
  }
}

/** Turns a function call into a command for the process runner. Returns a sentence instead if it cannot run locally. */
export async function asProcess(
  { token, attempt, input, environment, timeoutMs, target: stored }: FunctionRequest,
  stateFolder: string,
  blobs: Blobs,
): Promise<ContainerRequest | string> {
  const { path, hash, missing, environment: own, connections, needsProfile, pythonFile } = stored as FunctionTarget;
  const give = `Give TaskFunction "${path}"`;
  const code = pythonFile ?? (hash && bundleFileOf(stateFolder, hash));
  if (code === undefined)
    return `Its function is on AWS, which local mode never calls. ${give} a file to run here: local: { entry: '...' }.`;
  if (missing.length > 0) {
    const fix = missing.map((name) => `${name}: '...'`).join(', ');
    return `Only a deployment knows ${missing.join(', ')}. ${give} what to use here: local: { environment: { ${fix} } }.`;
  }
  let blob = `files/${token}`;
  if (pythonFile) {
    const event = JSON.parse('text' in input ? input.text : ((await blobs.get(input.blob)) ?? ''));
    const call = { module: basename(code, '.py'), event, variables: environment, request_id: token };
    await blobs.put(blob, JSON.stringify({ ...call, timeout_ms: timeoutMs }));
  } else if ('text' in input) await blobs.put(blob, input.text);
  else blob = input.blob;
  const file = FILES_DIRECTORY + INPUT_FILE;
  const target: LocalTarget = {
    path,
    isFunction: true,
    runner: 'process',
    image: { kind: 'deployed', hint: path },
    platform: 'linux/arm64',
    workingDirectory: dirname(code),
    environment: own,
    secretNames: [],
    connections,
    needsProfile,
    missing: { environment: [], secrets: [] },
  };
  const host = [process.execPath, '--enable-source-maps', builtFile('function-host.js')];
  return {
    runner: 'container',
    token,
    attempt,
    target,
    shell: false,
    ...(pythonFile
      ? { command: [], python: { function: 'leeward_launcher.lambda_handler:call', arguments: { path: file } } }
      : { command: [...host, code, file, RESULT_FILE, JSON.stringify(environment)] }),
    environment: {},
    files: [{ path: file, blob }],
    size: { cpu: 0, memoryMiB: 0 },
    spot: false,
    hasOutput: false,
  };
}
