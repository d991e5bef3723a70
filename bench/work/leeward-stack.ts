import { App, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, type ContainerTaskProps, Dag, type DagProps, Orchestrator, type Task } from 'leeward';

export const stack = new Stack(new App(), 'Data');
export const orchestrator = new Orchestrator(stack, 'Leeward');
export const container = new Container(stack, 'Tools', {
  orchestrator,
  image: ContainerImage.fromRegistry('alpine'),
  local: { runner: 'process' },
});

export const TRUE = { command: ['/bin/true'] };

export function newDag(id: string, props: Pick<DagProps<unknown>, 'schedule'> = {}) {
  return new Dag(stack, id, { orchestrator, defaults: { container }, ...props });
}

export function addChain(dag: Dag, length: number, step: ContainerTaskProps = TRUE): Dag {
  let after: Task[] = [];
  for (let n = 0; n < length; n++) after = [dag.task(`t${n}`, { ...step, after })];
  return dag;
}

export function addFan(dag: Dag, width: number, step: ContainerTaskProps = TRUE): Dag {
  const first = dag.task('first', step);
  const middle = Array.from({ length: width }, (_, n) => dag.task(`t${n}`, { ...step, after: [first] }));
  dag.task('last', { ...step, after: middle });
  return dag;
}
