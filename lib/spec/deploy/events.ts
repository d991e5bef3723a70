// What an installation tells the outside. Users' rules, alarms and dashboards depend on every name here.

/** The `detail-type` of each event. */
export const EVENT_TYPES = {
  run: 'Run State Change',
  task: 'Task State Change',
  question: 'Task Awaits Answer',
  deadline: 'Deadline Missed',
  recovery: 'DAG Recovered',
  test: 'Test Alert',
} as const;

export const METRIC_NAMESPACE = 'Leeward';
/** The only dimension, so that the number of metrics, and their cost, does not follow the number of DAGs. */
export const METRIC_DIMENSION = 'Installation';
export const METRIC_UNITS = {
  WakeUpLateness: 'Seconds',
  Faults: 'Count',
  RunsSucceeded: 'Count',
  RunsFailed: 'Count',
  DeadlinesMissed: 'Count',
} as const;
export type MetricName = keyof typeof METRIC_UNITS;
