// One Airflow file, on a warm container and on one that is not.
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { AirflowDags, Container, Orchestrator } from 'leeward';

const stack = new Stack(new App(), 'Airflow');
const orchestrator = new Orchestrator(stack, 'Leeward');
const image = ContainerImage.fromRegistry('airflow');

for (const [KIND, warm] of Object.entries({ cold: false, warm: { maxContainers: 1 } })) {
  new AirflowDags(stack, `${KIND}Dags`, {
    orchestrator,
    container: new Container(stack, KIND, { orchestrator, image, warm }),
    folder: join(__dirname, '../../data/airflow/rehearsal'),
    python: join(__dirname, '../../../.venv/airflow/bin/python'),
    environment: { KIND },
  });
}
