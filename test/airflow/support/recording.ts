import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Json, JsonObject } from '../../../lib/spec/values/json';
import { airflowPython } from '../../support/airflow';
import { OFFLINE } from '../../support/offline';

/** What one run did. A mapped task is listed by item, and `results` are the files that tasks saved under $RESULTS. */
export interface Outcome {
  readonly run: string;
  readonly tasks: Readonly<Record<string, string | null>>;
  readonly results: Readonly<Record<string, Json>>;
}

/** The conditions of a run, which are the same under Airflow and under Leeward. */
export interface Conditions {
  readonly logicalDate: string;
  readonly environment: Readonly<Record<string, string>>;
  /** By DAG id, for those that need some. */
  readonly params?: Readonly<Record<string, JsonObject>>;
  /** By DAG id, the assets that have one update before it runs. */
  readonly assetEvents?: Readonly<Record<string, readonly string[]>>;
  /** The DAGs that `dag.test()` cannot run, each with those that it triggers. */
  readonly underScheduler?: Readonly<Record<string, readonly string[]>>;
}

/** What the real Airflow did with one manual run of each DAG. */
export interface Recording extends Conditions {
  readonly recordedWith: string;
  readonly cases: readonly {
    readonly id: string;
    readonly expect: Outcome;
    /** By the id of each task that failed, its exception's type and first line. */
    readonly causes?: Readonly<Record<string, string>>;
  }[];
}

export const DATA = join(__dirname, '../../data/airflow');

export function readRecording(name: string): Recording {
  return JSON.parse(readFileSync(join(DATA, name), 'utf8'));
}

export function writeRecording(name: string, recording: Recording): void {
  writeFileSync(join(DATA, name), `${JSON.stringify(recording, null, 2)}\n`);
}

/** Runs these DAGs, or all in the folder, under the real Airflow. It gets nothing of the user's own settings. */
export async function recordWithAirflow(
  folder: string,
  conditions: Conditions,
  dagIds: readonly string[] = [],
): Promise<Recording> {
  const { logicalDate, environment, params, assetEvents, underScheduler } = conditions;
  const given = { logicalDate, params, assetEvents, underScheduler };
  const python = await airflowPython();
  const home = mkdtempSync(join(tmpdir(), 'leeward-airflow-'));
  const [results, output] = [join(home, 'results'), join(home, 'recorded.json')];
  mkdirSync(results);
  const env = {
    ...OFFLINE,
    PATH: `${dirname(python)}:/usr/bin:/bin`,
    HOME: home,
    AIRFLOW_HOME: home,
    AIRFLOW__CORE__DAGS_FOLDER: folder,
    AIRFLOW__CORE__LOAD_EXAMPLES: 'False',
    RESULTS: results,
    DO_NOT_TRACK: '1',
    ...environment,
  };
  try {
    const args = ['-B', join(__dirname, 'record.py'), JSON.stringify(given), output, ...dagIds];
    execFileSync(python, args, {
      env,
      cwd: home,
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      maxBuffer: 2 ** 30,
    });
    // A number that JavaScript would round has no place in a result, so tasks save it as text.
    const { recordedWith, cases } = JSON.parse(readFileSync(output, 'utf8'));
    return { recordedWith, ...given, environment, cases };
  } finally {
    rmSync(home, { recursive: true, force: true });
  }
}
