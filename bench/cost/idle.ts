import type { Template } from 'aws-cdk-lib/assertions';
import { FARGATE_TRAITS } from '../../lib/aws/runners/fargate/traits';
import { schedulerHandler } from '../../lib/aws/scheduler-handler';
import { DynamoStore } from '../../lib/aws/store/dynamo-store';
import type { Ports } from '../../lib/runtime/ports';
import { createRuntime } from '../../lib/runtime/runtime';
import { MINUTE } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { FakeClock } from '../../lib/testing/fake-clock';
import { everyRunner } from '../../lib/testing/stub-runner';
import { defaultTemplate, startDynalite, TABLE } from '../leeward/dynalite';
import { countDags } from '../leeward/runs';
import type { Plan } from '../plan';
import { below, count, type Section, table } from '../report';
import { Meter } from './meter';
import { ASSUMED_POLLS_A_MINUTE, Bill, CHARGES, type Charge, schedulerIn } from './prices';

const TICKS = 60;
const MINUTES_A_MONTH = 730 * 60;
const TARGET = 1.5;

const STANDING: Readonly<Record<string, Charge>> = {
  'AWS::CloudWatch::Alarm': 'Alarms',
  'AWS::SecretsManager::Secret': 'Secrets',
  'AWS::EC2::NatGateway': 'NAT gateways',
};
const UNPRICED = ['AWS::CloudWatch::Dashboard', 'AWS::KMS::Key', 'AWS::EC2::EIP'];

/** An hour of the scheduler's ticks over DAGs whose schedules are all on and none due, scaled to a month. */
export async function idleMonth({ idleDags }: Plan): Promise<Section> {
  const template = defaultTemplate();
  const meter = new Meter(schedulerIn(template));
  const { client } = await startDynalite(template);
  let current = new Bill();
  client.middlewareStack.add(
    (next, { commandName = '' }) =>
      (args) => {
        const { body } = args.request as { body: string | Uint8Array };
        const input = JSON.parse(typeof body === 'string' ? body : new TextDecoder().decode(body));
        meter.call({ action: `dynamodb:${commandName.replace(/Command$/, '')}`, input }, current);
        return next(args);
      },
    { step: 'build' },
  );

  const month = new Bill();
  const metrics = new Set<string>();
  const clock = new FakeClock(Date.UTC(2030, 5, 1));
  const refuse = () => Promise.reject(new Error('An idle installation has no use for this.'));
  const ports: Ports = {
    clock,
    store: new DynamoStore(client, TABLE, clock),
    blobs: { put: async (_, text) => month.add('S3 bytes kept for a month', text.length), get: refuse, delete: refuse },
    queue: { isShared: true, wake: refuse },
    events: { publish: refuse },
    runners: everyRunner({
      traits: FARGATE_TRAITS,
      launch: refuse,
      stop: refuse,
      inspect: refuse,
      findOutput: refuse,
      readLog: refuse,
    }),
    log(level, message, fields) {
      const line = JSON.stringify({ level, message, ...fields });
      if (level !== 'info') throw new Error(line);
      current.add('Log bytes', line.length);
      for (const name of line.match(/"Name":"\w+"/g) ?? []) metrics.add(name);
    },
  };
  const runtime = createRuntime(ports, { role: 'scheduler', schedules: true });
  const { addChain, newDag } = await import('../work/leeward-stack');
  const dags = Array.from({ length: idleDags }, (_, n) => addChain(newDag(`fleet_${n}`, { schedule: '0 6 1 1 *' }), 5));
  const { manifest, bindings } = compileDags(dags);
  await runtime.register('Data', manifest, bindings);
  await runtime.settle();
  if ((await countDags(runtime)) !== idleDags) throw new Error('Some DAGs are not listed.');

  current = new Bill();
  const handler = schedulerHandler(runtime, ports, 'default');
  for (let tick = 0; tick < TICKS; tick++) {
    clock.moveTo(clock.now() + MINUTE);
    await handler({ sweep: true }, { getRemainingTimeInMillis: () => MINUTE });
    meter.invocations(1, current);
  }
  client.destroy();

  for (const [charge, quantity] of current.quantities) month.add(charge, (quantity / TICKS) * MINUTES_A_MONTH);
  month.add('DynamoDB bytes kept for a month, with point-in-time recovery', meter.table.storedBytes());
  month.add('Custom metrics', metrics.size);
  addResources(template, month);
  return describe(month, idleDags);
}

function addResources(template: Template, month: Bill): void {
  const countOf = (type: string) => Object.keys(template.findResources(type)).length;
  const unpriced = UNPRICED.find((type) => countOf(type) > 0);
  if (unpriced) throw new Error(`There is no price for ${unpriced}.`);
  for (const [type, charge] of Object.entries(STANDING)) month.add(charge, countOf(type));
  month.add('SQS requests', countOf('AWS::Lambda::EventSourceMapping') * ASSUMED_POLLS_A_MINUTE * MINUTES_A_MONTH);
}

function describe(month: Bill, dags: number): Section {
  const rows = CHARGES.filter((charge) => month.quantity(charge) > 0).map((charge) => [
    charge,
    count(month.quantity(charge)),
    `$${month.dollars(charge).toFixed(3)}`,
  ]);
  const total = [`$${month.dollars().toFixed(2)}`, `under $${TARGET.toFixed(2)}`, below(month.dollars(), TARGET)];
  return {
    title: `An idle month with ${count(dags)} DAGs`,
    blocks: [table(['Charge', 'Quantity', 'Cost'], rows), table(['In all', 'Target', 'Result'], [total])],
  };
}
