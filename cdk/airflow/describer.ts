import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { LOCAL_CACHE_VARIABLE } from '../../lib/spec/deploy/cache';
import { ValueError } from '../../lib/spec/errors';
import { digest } from '../synthesis/digest';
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

const SHOWN_LENGTH = 2_000;

/** Has the user's own Airflow load a folder. Only local mode keeps a cache, so a deploy always reads every file. */
export function describeFolder({
  folder,
  python = 'python3',
  exclude = [],
  environment,
}: DescribeOptions): Description {
  const caches = process.env[LOCAL_CACHE_VARIABLE];
  const cache = caches && join(caches, `airflow-${digest(`${python}\n${folder}`).slice(0, 16)}.json`);
  const library = join(dirname(require.resolve('leeward/package.json')), 'python');
  const inherited = Object.entries(process.env).filter(([name]) => !OF_THIS_SYNTHESIS.test(name));
  const env = { ...Object.fromEntries(inherited), ...environment };
  const scratch = mkdtempSync(join(tmpdir(), 'leeward-airflow-'));
  try {
    const [request, result] = [join(scratch, 'request.json'), join(scratch, 'result.json')];
    writeFileSync(request, JSON.stringify({ folder, exclude, cache }));
    const { error, stderr } = spawnSync(python, ['-B', '-c', START, request, result], {
      env: { ...env, PYTHONPATH: [env.PYTHONPATH ?? [], library].flat().join(delimiter) },
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      maxBuffer: Number.POSITIVE_INFINITY,
    });
    if (error)
      throw new ValueError(`${python} could not be started (${error.message}). Choose a Python that has Airflow.`);
    if (!existsSync(result)) throw new ValueError(`Airflow failed to start.\n\n${stderr.slice(-SHOWN_LENGTH)}`);
    const described: Description | { fault: string } = JSON.parse(readFileSync(result, 'utf8'));
    if ('fault' in described) throw new ValueError(described.fault);
    touchInputs(described);
    return described;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Tasks cannot import from the working directory, so it comes off the path here too. */
const START = `import runpy, sys
sys.path = list(filter(None, sys.path))
runpy.run_module("leeward_airflow.describe", run_name="__main__")`;

/** `leeward dev` watches what this process reads, and cannot see what Python did. */
function touchInputs({ files }: Description): void {
  const inputs = new Map(
    files.flatMap(({ inputs }) => inputs).map(([kind, name]) => [`${kind} ${name}`, { kind, name }]),
  );
  for (const { kind, name } of inputs.values()) {
    if (kind !== 'variable' && existsSync(name) && kind === 'folder' && statSync(name).isDirectory()) readdirSync(name);
  }
}
