import { join } from 'node:path';
import { pythonEnvironment } from './tools';

/** Keeps dbt from reporting its use. */
export const DBT_OFFLINE = { DO_NOT_TRACK: '1', DBT_SEND_ANONYMOUS_USAGE_STATS: 'false' };

/** The pinned dbt with its PostgreSQL adapter, and the interpreter that has them. `TEST_DBT` names another's `bin`. */
export async function dbtPrograms(): Promise<{ dbt: string; python: string }> {
  const bin = process.env.TEST_DBT ?? (await pythonEnvironment('dbt', join(__dirname, 'dbt-requirements.txt')));
  return { dbt: join(bin, 'dbt'), python: join(bin, 'python') };
}
