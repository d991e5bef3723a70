import { join } from 'node:path';
import { pythonEnvironment } from './tools';

/** An interpreter that has the pinned Airflow, its Amazon provider and pandas. */
export async function airflowPython(): Promise<string> {
  return join(await pythonEnvironment('airflow', join(__dirname, 'airflow-requirements.txt')), 'python');
}
