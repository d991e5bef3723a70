import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/places';
import { run } from '../support/processes';

/** Each has an environment of its own, since their requirements clash. */
const REQUIREMENTS = {
  airflow: ['apache-airflow>=3,<4', 'apache-airflow-providers-postgres', 'psycopg2-binary', 'asyncpg'],
  prefect: ['prefect>=3,<4'],
};

export type Rival = keyof typeof REQUIREMENTS;

/** The folder of its programs. The latest release is installed on first use; delete .venv/bench to get a newer one. */
export async function install(rival: Rival): Promise<string> {
  const venv = join(ROOT, '.venv/bench', rival);
  const [bin, stamp, wanted] = [join(venv, 'bin'), join(venv, 'installed'), REQUIREMENTS[rival].join('\n')];
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === wanted) return bin;
  console.error(`Installing ${rival} in ${venv}`);
  await run('python3', ['-m', 'venv', venv]);
  await run(join(bin, 'pip'), ['install', '--quiet', '--disable-pip-version-check', ...REQUIREMENTS[rival]]);
  writeFileSync(stamp, wanted);
  return bin;
}

export async function versionOf(bin: string, distribution: string): Promise<string> {
  const script = `import importlib.metadata as m, platform; print(m.version("${distribution}"), "on Python", platform.python_version())`;
  return (await run(join(bin, 'python'), ['-c', script])).trim();
}
