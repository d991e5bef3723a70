import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Token } from 'aws-cdk-lib';
import type { Container } from '../container/container';
import { type PackedFolder, packFolder } from '../registration/packed-folder';
import { isLocalSynthesis } from '../synthesis/local-synthesis';
import { referenceFault } from '../synthesis/markers';
import { askPython } from '../synthesis/python';
import type { Description } from './description';

/** Stands for a variable that only a deployment or a run knows. A profile may read it as text or as a number. */
const UNKNOWN = '0';

const isKnown = (value: unknown): boolean => !referenceFault(value, 'it') && !Token.isUnresolved(JSON.stringify(value));

/** The entries whose values synthesis knows. */
export function knownIn(values: object): Record<string, unknown> {
  if (typeof values === 'function') return {};
  return Object.fromEntries(Object.entries(values).filter(([, value]) => isKnown(value)));
}

/** As nearly as synthesis can tell, the variables that the tasks will have. */
export function variablesOf(container: Container, own: object): NodeJS.ProcessEnv {
  const given = { ...container._environment, ...own };
  const unknown = Object.keys({ ...container._secrets, ...given }).map((name) => [name, UNKNOWN]);
  const known = Object.entries(knownIn(given)).map(([name, value]) => [
    name,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  const local = isLocalSynthesis() ? container._local().overrides : {};
  return { ...Object.fromEntries(unknown), ...process.env, ...Object.fromEntries(known), ...local };
}

/** Has the user's own dbt parse the project, so there is no manifest to go stale. */
export function describeProject(
  folder: string,
  options: object,
  python: string | undefined,
  env: NodeJS.ProcessEnv,
): Description {
  try {
    return askPython({ python, module: 'leeward_dbt.describe', tool: 'dbt', env, cwd: folder }, options);
  } catch (error) {
    touchSources(folder);
    throw error;
  }
}

/** `leeward dev` watches what this process reads, and must notice when a project that dbt refused is mended. */
function touchSources(folder: string): void {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    if (/^(\.|(target|logs|node_modules|venv|cdk\.out)$)/.test(entry.name)) continue;
    if (entry.isDirectory()) touchSources(join(folder, entry.name));
    else if (entry.isFile() && /\.(sql|ya?ml|py|md)$/.test(entry.name)) readFileSync(join(folder, entry.name));
  }
}

/** Packs only what dbt reads, so that no profile, key or other stray file travels by accident. */
export function packProject(folder: string, { files, folders }: Description, packProfiles: boolean): PackedFolder {
  const wanted = new Set([...files, ...(packProfiles ? ['profiles.yml'] : [])]);
  const isWithin = (path: string, outer: string): boolean => outer === '.' || `${path}/`.startsWith(`${outer}/`);
  const mayHoldSources = (path: string): boolean =>
    folders.some((source) => isWithin(path, source) || isWithin(source, path)) &&
    statSync(join(folder, path), { throwIfNoEntry: false })?.isDirectory() === true;
  return packFolder(folder, (path) => !wanted.has(path) && !mayHoldSources(path));
}
