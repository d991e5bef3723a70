// Work that meets Lambda's loop detection, and outages of CloudWatch Logs.
import { join } from 'node:path';
import { App, Aspects, Duration, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { CfnFunction } from 'aws-cdk-lib/aws-lambda';
import { Container, Dag, type IOrchestrator, Orchestrator, sh, type Task, TaskFunction } from 'leeward';
import * as z from 'zod';

const app = new App();

function install(installationName: string): { stack: Stack; orchestrator: IOrchestrator } {
  const stack = new Stack(app, installationName);
  const orchestrator = new Orchestrator(stack, 'Leeward', { installationName });
  const timers = new Dag(stack, 'timers', { orchestrator });
  let after: Task[] = [];
  for (let n = 1; n <= 20; n++) after = [timers.wait(`timer_${n}`, { for: Duration.seconds(1), after })];
  return { stack, orchestrator };
}

Aspects.of(install('detecting').stack).add({
  visit(node) {
    if (node instanceof CfnFunction) node.recursiveLoop = undefined;
  },
});

const { stack, orchestrator } = install('default');
new Dag(stack, 'sensor', { orchestrator }).invoke('check', {
  function: new TaskFunction(stack, 'Check', { orchestrator, entry: join(__dirname, 'functions/twentieth.ts') }),
  sensor: { interval: Duration.seconds(1) },
});

const container = new Container(stack, 'Plain', {
  orchestrator,
  image: ContainerImage.fromAsset(join(__dirname, 'image')),
});
for (const [id, output] of [
  ['with_output', z.number()],
  ['without_output', undefined],
] as const) {
  const dag = new Dag(stack, id, { orchestrator, params: z.object({ gate: z.string(), lines: z.int() }) });
  const { gate, lines } = dag.params;
  dag.task('print', {
    container,
    command: sh`echo waiting; until [ -e ${gate} ]; do sleep 0.1; done
      yes "$(printf %08000d 0)" | head -n ${lines}
      echo "$LEEWARD_OUTPUT" 7`,
    output,
  });
}
