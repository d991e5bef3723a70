import { App, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, Dag, DbtProject, Orchestrator } from 'leeward';

const stack = new Stack(new App(), 'Data');
const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'leeward');
const container = new Container(stack, 'Dbt', { orchestrator, image: ContainerImage.fromRegistry('dbt'), warm: true });

const dag = new Dag(stack, 'dbt', { orchestrator, maxActiveTasksPerRun: Number(process.env.BENCH_THREADS) });
new DbtProject(dag, 'shop', { container, folder: 'shop', python: process.env.BENCH_PYTHON, packProfiles: true });
