// Usage: npm run airflow:record. Records again what the real Airflow does with test/data/airflow/features.
import { join } from 'node:path';
import { DATA, readRecording, recordWithAirflow, writeRecording } from './support/recording';

void recordWithAirflow(join(DATA, 'features'), readRecording('features.json')).then((recording) =>
  writeRecording('features.json', recording),
);
