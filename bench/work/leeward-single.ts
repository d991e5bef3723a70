// One of the DAGs that are listed from a file each. airflow_single.py defines the same.
import { newDag, TRUE } from './leeward-stack';

const dag = newDag('single_NUMBER');
const t0 = dag.task('t0', TRUE);
const t1 = dag.task('t1', { ...TRUE, after: t0 });
const t2 = dag.task('t2', { ...TRUE, after: t1 });
const t3 = dag.task('t3', { ...TRUE, after: t2 });
dag.task('t4', { ...TRUE, after: t3 });
