// Runs airflow_taskflow.py, which is in the folder `dags`.
import { AirflowDags } from 'leeward';
import { container, orchestrator, stack } from './leeward-stack';

const { BENCH_PYTHON, BENCH_CHAIN = '', BENCH_FAN = '', AIRFLOW_HOME = '' } = process.env;

new AirflowDags(stack, 'Airflow', {
  orchestrator,
  container,
  folder: 'dags',
  python: BENCH_PYTHON,
  environment: { BENCH_CHAIN, BENCH_FAN, AIRFLOW_HOME },
  startPaused: false,
});
