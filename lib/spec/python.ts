import type { JsonObject } from './values/json';

/** A Python function that a step calls in place of a command. */
export interface PythonCall {
  /** `module:function`. */
  readonly function: string;
  /** Called once, before any step is forked. Steps share a launcher only if this is the same for them. */
  readonly preload?: { readonly function: string; readonly arguments: JsonObject };
  /** The hash of a folder that travels with the DAG's version. It is the step's working directory. */
  readonly folder?: string;
  /** What asks the step to stop, in place of SIGTERM. */
  readonly stopSignal?: 'SIGINT';
  /** What the process runner uses in place of the active Python. Only a local synthesis sets it. */
  readonly localInterpreter?: string;
}

/** A folder is stored as a list of these, in JSON that is gzipped and written in base64. */
export interface PackedFile {
  /** From the folder, with `/` between its parts. */
  readonly path: string;
  readonly base64: string;
  readonly executable?: true;
}

export function folderBlob(hash: string): string {
  return `folders/${hash}`;
}
