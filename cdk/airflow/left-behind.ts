import { existsSync, readdirSync } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { holdsSecrets, isNeverPacked } from '../synthesis/left-out';
import type { DescribedFile, Finding } from './description';

const hasPython = (folder: string): boolean =>
  existsSync(folder) && readdirSync(folder, { recursive: true, encoding: 'utf8' }).some((name) => name.endsWith('.py'));

const PARTS: readonly (readonly [path: string, isThere: (path: string) => boolean, advice: string])[] = [
  ['airflow.cfg', existsSync, 'Give the settings that your DAGs rely on as AIRFLOW__ variables, in `environment`.'],
  ['plugins', hasPython, 'Install what your DAGs use as a package, or move plain modules into the folder.'],
  ['config/airflow_local_settings.py', existsSync, 'Install it beside Airflow, or write its rules as policies.'],
];

const MOVE = 'Move it into the folder, unless the image has it where the DAG will look.';
const SECRETS = "Give its values in the container's `environment` or `secrets`.";

/** A sentence for each part of an Airflow home that Leeward does not read, and each file of secrets that stays here. */
export function leftBehind(folder: string): string[] {
  const beside = PARTS.flatMap(([part, isThere, advice]) => {
    const path = join(folder, '..', part);
    return isThere(path) ? `${path} is not read. ${advice}` : [];
  });
  const secrets = readdirSync(folder).filter(holdsSecrets);
  return [...beside, ...secrets.map((name) => `${join(folder, name)} does not travel with the folder. ${SECRETS}`)];
}

/** What a DAG's file reads or names here, and a task will not find. */
export function filesLeftBehind(folder: string, { file, inputs, named = [] }: DescribedFile): Finding[] {
  const loaded = new Set(inputs.flatMap(([kind, name, digest]) => (kind === 'file' && digest !== null ? name : [])));
  const inTasks = named.flatMap(({ path: name, place }): Finding[] => {
    const path = relative(folder, name);
    const parts = path.split(sep);
    if (loaded.has(name) || (parts[0] !== '..' && !parts.some(isNeverPacked))) return [];
    const advice = parts.some(holdsSecrets) ? SECRETS : MOVE;
    return [
      { kind: 'difference', ...place, message: `It names ${path}, which does not travel with the folder. ${advice}` },
    ];
  });
  return [...inputsLeftBehind(folder, file, loaded), ...inTasks];
}

function inputsLeftBehind(folder: string, file: string, loaded: ReadonlySet<string>): Finding[] {
  return [...loaded].flatMap((name): Finding[] => {
    const path = relative(folder, name);
    const parts = path.split(sep);
    const said = `It reads ${path} as it loads, and that does not travel with the folder.`;
    if (parts[0] !== '..') {
      const advice = parts.some(holdsSecrets) ? SECRETS : 'Move it, or install it in the image.';
      return parts.some(isNeverPacked) ? [{ kind: 'refusal', file, message: `${said} ${advice}` }] : [];
    }
    // Libraries read the system's files, such as its time zones, and the image has its own.
    const isUsers = name.endsWith('.py') || name.startsWith(dirname(folder) + sep);
    return isUsers ? [{ kind: 'difference', file, message: `${said} ${MOVE}` }] : [];
  });
}
