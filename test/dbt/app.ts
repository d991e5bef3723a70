// A user's app, whose folder and settings come from the test.
import { App, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, Dag, DbtProject, Orchestrator } from 'leeward';
import * as z from 'zod';

const { folder, python, environment } = JSON.parse(process.env.DBT_TEST_APP ?? '');

const stack = new Stack(new App(), 'Data');
const orchestrator = new Orchestrator(stack, 'Leeward');
const container = new Container(stack, 'Dbt', {
  orchestrator,
  image: ContainerImage.fromRegistry('dbt'),
  local: { runner: 'process', environment },
});
const params = z.object({
  fault: z.string().default(''),
  note: z.string().default(''),
  sleep: z.number().default(0),
  full: z.boolean().default(false),
});

const DAGS = { all: {}, once: { select: 'visits' }, one: { select: 'visits', hooks: 'eachTask' } } as const;

for (const [id, props] of Object.entries(DAGS)) {
  const dag = new Dag(stack, id, { orchestrator, params });
  const { fault, note, sleep, full: fullRefresh } = dag.params;
  const vars = { fault, note, sleep };
  new DbtProject(dag, 'shop', { container, folder, python, packProfiles: true, vars, fullRefresh, ...props });
}
