// Warm containers, and a Python step on a container that is not warm.
import { App, Duration, Stack } from 'aws-cdk-lib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Container, Dag, file, Orchestrator, python, secretFile, sh, TaskRole } from 'leeward';
import * as z from 'zod';

const stack = new Stack(new App(), 'Warm');
const orchestrator = new Orchestrator(stack, 'Leeward');
const image = ContainerImage.fromRegistry('tools');
const container = new Container(stack, 'Tools', { orchestrator, image, warm: { maxContainers: 2 } });
const dag = (id: string) => new Dag(stack, id, { orchestrator, defaults: { container } });

// Each step outputs the process that started it, which is its container's agent.
const chain = dag('chain');
let last = chain.task('step_1', { command: sh`echo first; echo "$LEEWARD_OUTPUT [$PPID]"`, output: z.array(z.int()) });
for (let n = 2; n <= 4; n++) {
  const command = sh`echo "$LEEWARD_OUTPUT $(sed "s/]/,$PPID]/" ${file(last.output)})"`;
  // During the wait the agent is idle, and hears of its next step from the bell.
  const after = n === 3 ? [chain.wait('pause', { for: Duration.seconds(2), after: [last] })] : [];
  last = chain.task(`step_${n}`, { command, after, output: z.array(z.int()) });
}

const fanOut = dag('fan_out');
const listed = fanOut.task('list', {
  command: [
    'node',
    '-p',
    'process.env.LEEWARD_OUTPUT + " " + JSON.stringify({ items: [1, 2, 3, 4, 5], padding: "é".repeat(1e6) })',
  ],
  output: z.object({ items: z.array(z.int()), padding: z.string() }),
});
const doubled = fanOut.map('double', listed.output.items, (item) => ({
  command: sh`n=${item}; echo "$LEEWARD_OUTPUT $((2 * n))"`,
  output: z.int(),
}));
fanOut.task('gather', { command: sh`echo ${doubled.output}; wc -c < ${file(listed.output.padding)}`, warm: false });

// One item kills its agent, in the middle of a batch.
const single = new Container(stack, 'Single', { orchestrator, image, warm: { maxContainers: 1 } });
new Dag(stack, 'batch', { orchestrator, defaults: { container: single } }).map('each', [0, 1, 2, 3, 4, 5], (item) => ({
  command: sh`n=${item}; [ $n != 3 ] || kill -9 $PPID; echo "$LEEWARD_OUTPUT $n"`,
  output: z.int(),
}));

const taskRole = new TaskRole(stack, 'Acme', { orchestrator });
taskRole.grantSecretsNamed('customers/acme');
const customer = dag('customer');
const before = customer.task('before', { command: ['true'] });
customer.task('sync', { after: [before], taskRole, command: sh`sha256sum < ${secretFile('customers/acme')}` });

const slow = dag('slow');
const hung = slow.task('hung', { command: sh`trap 'exit 0' TERM; sleep 600 & wait`, timeout: Duration.seconds(1) });
slow.task('after', { after: [hung], triggerRule: 'all_done', command: ['true'] });

const endless = dag('endless');
for (const id of ['left', 'right'])
  endless.task(id, { command: sh`trap 'echo tidied; exit 0' TERM; echo begun; sleep 600 & wait` });

new Dag(stack, 'python', { orchestrator }).task('capitalise', {
  container: new Container(stack, 'Cold', { orchestrator, image }),
  command: python('string:capwords', { s: 'warm and dry' }),
});
