import { Dag, DbtProject } from 'leeward';
import { container, orchestrator, stack } from './leeward-stack';

const maxActiveTasksPerRun = Number(process.env.BENCH_THREADS);
const dag = new Dag(stack, 'dbt', { orchestrator, maxActiveTasksPerRun });
new DbtProject(dag, 'shop', { container, folder: 'shop', python: process.env.BENCH_PYTHON, packProfiles: true });
