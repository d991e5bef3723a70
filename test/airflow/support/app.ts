// A user's app, whose folder and settings come from the test.
import { App, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { AirflowDags, Container, Orchestrator } from 'leeward';

const { folder, python, exclude, environment, connections, allow } = JSON.parse(process.env.AIRFLOW_TEST_APP ?? '');

const stack = new Stack(new App(), 'Data');
const orchestrator = new Orchestrator(stack, 'Leeward');
const container = new Container(stack, 'Airflow', {
  orchestrator,
  image: ContainerImage.fromRegistry('apache/airflow'),
  connections,
  local: { runner: 'process', environment },
});
new AirflowDags(stack, 'Legacy', { orchestrator, container, folder, python, exclude, allow });
