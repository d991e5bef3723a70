import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, type ProcessId, thisProcess } from '../agent/process/processes';

/** How other commands reach a running `leeward dev`. */
export interface DevAddress {
  readonly origin: string;
  readonly token: string;
}

const fileIn = (stateFolder: string) => join(stateFolder, 'dev.json');

/** Writes the address where other commands look for it. Returns a function that removes it. */
export function publishAddress(stateFolder: string, { origin, token }: DevAddress): () => void {
  const file = fileIn(stateFolder);
  const draft = `${file}.draft`;
  // A mode applies only to a new file.
  rmSync(draft, { force: true });
  writeFileSync(draft, JSON.stringify({ origin, token, process: thisProcess() }), { mode: 0o600 });
  renameSync(draft, file);
  return () => rmSync(file, { force: true });
}

/**
 * Finds a running `dev`. A killed one leaves its file behind and its port may be reused, so this checks that the
 * process is alive.
 */
export function findAddress(stateFolder: string): DevAddress | undefined {
  let text: string;
  try {
    text = readFileSync(fileIn(stateFolder), 'utf8');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
  const { process, ...address }: DevAddress & { process: ProcessId } = JSON.parse(text);
  return isAlive(process) ? address : undefined;
}
