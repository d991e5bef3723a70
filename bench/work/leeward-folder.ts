import { AirflowDags } from 'leeward';
import { container, orchestrator, stack } from './leeward-stack';

new AirflowDags(stack, 'Legacy', { orchestrator, container, folder: 'dags', python: process.env.BENCH_PYTHON });
