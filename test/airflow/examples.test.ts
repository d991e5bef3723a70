import { expect, onTestFinished, test } from 'vitest';
import { LEFT_OUT, withExamples } from './examples/catalogue';
import { LocalAirflow } from './support/local';
import { readRecording } from './support/recording';

/** Quick ones, of many features. `npm run airflow:examples` runs them all. */
const SAMPLE = [
  'core/example_dynamic_task_mapping.py',
  'core/example_failed_dag.py',
  'core/example_nested_branch_dag.py',
  'core/example_params_trigger_ui.py',
  'core/example_setup_teardown_taskflow.py',
  'core/example_skip_dag.py',
  'core/example_xcom.py',
  'core/tutorial_taskflow_templates.py',
  'standard/example_sensor_decorator.py',
  'standard/example_short_circuit_operator.py',
];

test("a sample of Airflow's own examples runs to the states that it had under Airflow", () =>
  withExamples(async (folder, files) => {
    expect(files).toEqual(expect.arrayContaining([...SAMPLE, ...Object.keys(LEFT_OUT)]));
    const leeward = await LocalAirflow.open(folder, { exclude: files.filter((file) => !SAMPLE.includes(file)) });
    onTestFinished(() => leeward.close());
    const { cases, logicalDate } = readRecording('examples.json');
    const { items } = await leeward.runtime.dags({ limit: 100 });
    expect(items).toHaveLength(12);
    for (const { id } of items)
      expect(await leeward.outcomeOf(id, { logicalDate }), id).toEqual(cases.find((each) => each.id === id)?.expect);
  }));
