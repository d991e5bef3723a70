import type { Contender, Plan } from '../plan';
import { timeOnNode } from './node';
import { startPostgres } from './postgres';

/** DBOS's fastest way: workflows called in a warm process, with steps rather than a queue. */
export async function dbos(plan: Plan): Promise<Contender> {
  const postgres = await startPostgres();
  const { version, timings } = await timeOnNode('dbos', postgres.address, plan);
  return { version: `${version}, ${postgres.version}`, timings };
}
