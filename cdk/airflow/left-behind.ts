import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

const hasPython = (folder: string): boolean =>
  existsSync(folder) && readdirSync(folder, { recursive: true, encoding: 'utf8' }).some((name) => name.endsWith('.py'));

const PARTS: readonly (readonly [path: string, isThere: (path: string) => boolean, advice: string])[] = [
  ['airflow.cfg', existsSync, 'Give the settings that your DAGs rely on as AIRFLOW__ variables, in `environment`.'],
  ['plugins', hasPython, 'Install what your DAGs use as a package, or move plain modules into the folder.'],
  ['config/airflow_local_settings.py', existsSync, 'Install it beside Airflow, or write its rules as policies.'],
];

/** A sentence for each part of an Airflow home that lies beside the folder, and that Leeward does not read. */
export function leftBehind(folder: string): string[] {
  return PARTS.flatMap(([part, isThere, advice]) => {
    const path = join(folder, '..', part);
    return isThere(path) ? `${path} is not read. ${advice}` : [];
  });
}
