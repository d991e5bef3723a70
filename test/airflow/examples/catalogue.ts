import { mkdtempSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { airflowPython } from '../../support/airflow';
import { run } from '../../support/tools';

/** Where the installed packages keep their examples. */
const SOURCES = {
  core: 'airflow/example_dags',
  standard: 'airflow/providers/standard/example_dags',
  sql: 'airflow/providers/common/sql/example_dags',
};

const INSTALLS = 'installs packages from the network';
const CLUSTER = 'needs Kubernetes';
const FETCHES = 'calls a web service';

/** Files that are neither run nor counted. Each holds one DAG. */
export const LEFT_OUT: Readonly<Record<string, string>> = {
  'core/example_dag_decorator.py': FETCHES,
  'core/example_kubernetes_executor.py': CLUSTER,
  'core/example_local_kubernetes_executor.py': CLUSTER,
  'core/example_retry_policy.py': FETCHES,
  'core/tutorial_objectstorage.py': FETCHES,
  'core/tutorial_taskflow_api_virtualenv.py': INSTALLS,
  'sql/example_analytics.py': 'reads cloud storage',
  'standard/example_branch_operator.py': INSTALLS,
  'standard/example_branch_operator_decorator.py': INSTALLS,
  'standard/example_python_decorator.py': INSTALLS,
  'standard/example_python_operator.py': INSTALLS,
};

/** What Airflow's default connection and `airflow_local_settings.py` give to both sides. */
export const ENVIRONMENT = { AIRFLOW_CONN_FS_DEFAULT: 'fs://?path=%2F', PYTHONPATH: __dirname };

/** What these do depends on the day or the hour, so Airflow runs them afresh for each comparison. */
export const READ_THE_CLOCK = ['example_branch_datetime_operator_2', 'example_weekday_branch_operator'];

/** Gives a folder of links to the installed examples, and their files, for as long as `use` takes. */
export async function withExamples<T>(use: (folder: string, files: string[]) => Promise<T>): Promise<T> {
  const packages = await run(await airflowPython(), ['-c', 'import sysconfig; print(sysconfig.get_path("purelib"))']);
  const folder = mkdtempSync(join(tmpdir(), 'leeward-examples-'));
  try {
    for (const [name, path] of Object.entries(SOURCES)) symlinkSync(join(packages.trim(), path), join(folder, name));
    const files = Object.keys(SOURCES).flatMap((name) =>
      readdirSync(join(folder, name)).flatMap((file) => (file.endsWith('.py') ? `${name}/${file}` : [])),
    );
    return await use(folder, files);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
