import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LOCAL_CACHE_VARIABLE } from '../../lib/spec/deploy/cache';
import { digest } from '../synthesis/digest';
import { askPython } from '../synthesis/python';
import type { Description } from './description';

export interface DescribeOptions {
  /** Its real path. */
  readonly folder: string;
  readonly python?: string;
  readonly exclude?: readonly string[];
  readonly environment?: Readonly<Record<string, string>>;
}

/** These differ at every synthesis, so a file that copied the whole environment could never be cached. */
const OF_THIS_SYNTHESIS = /^(CDK_OUTDIR|CONTEXT_OVERFLOW_LOCATION_ENV|LEEWARD_(LOCAL_|READS_).*)$/;

/** Has the user's own Airflow load a folder. Only local mode keeps a cache, so a deploy always reads every file. */
export function describeFolder({
  folder,
  python = 'python3',
  exclude = [],
  environment,
}: DescribeOptions): Description {
  const caches = process.env[LOCAL_CACHE_VARIABLE];
  const cache = caches && join(caches, `airflow-${digest(`${python}\n${folder}`).slice(0, 16)}.json`);
  const inherited = Object.entries(process.env).filter(([name]) => !OF_THIS_SYNTHESIS.test(name));
  const env = { ...Object.fromEntries(inherited), ...environment };
  const module = { python, module: 'leeward_airflow.describe', tool: 'Airflow', env };
  const described = askPython<Description>(module, { folder, exclude, cache });
  touchInputs(described);
  return described;
}

/** `leeward dev` watches what this process reads, and cannot see what Python did. */
function touchInputs({ files }: Description): void {
  const inputs = new Map(
    files.flatMap(({ inputs }) => inputs).map(([kind, name]) => [`${kind} ${name}`, { kind, name }]),
  );
  for (const { kind, name } of inputs.values()) {
    if (kind !== 'variable' && existsSync(name) && kind === 'folder' && statSync(name).isDirectory()) readdirSync(name);
  }
}
