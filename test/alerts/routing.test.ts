import { App, Duration, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Dag, Orchestrator, slack, webhook } from 'leeward';
import { DagTest } from 'leeward/testing';
import { beforeAll, expect, test } from 'vitest';
import { propertiesOf } from '../aws/support/templates';
import { build } from '../support/build';
import { workshop } from '../support/dags';

beforeAll(() => build('lambdas'));

function team() {
  const shop = workshop();
  const channel = (name: string) => slack({ secret: Secret.fromSecretNameV2(shop.stack, name, name) });
  const orders = shop.dag('orders', { owner: 'data', tags: ['tier1'], timezone: 'UTC' });
  orders.task('load', { command: ['load'] });
  orders.group('money', (money) => void money.task('bill', { command: ['bill'] }), { owner: 'finance' });
  return { ...shop, orders, channel };
}

const sent = ({ alerts }: DagTest) => alerts.map(({ to, kind }) => `${to.replace('slack Data/', '')} ${kind}`).sort();

test('a failure goes to the owners of its tasks and its DAG, and only where every filter matches', async () => {
  const { orchestrator, orders, channel } = team();
  orchestrator.alertTo(channel('data'), { owners: ['data', 'ops'], tags: ['tier1'] });
  orchestrator.alertTo(channel('finance'), { owners: ['finance'] });
  orchestrator.alertTo(channel('tier2'), { owners: ['data'], tags: ['tier2'] });
  orchestrator.alertTo(channel('others'), { dags: ['returns'] });
  orchestrator.alertTo('ada@example.com', { dags: [orders] });

  const one = new DagTest(orders).stub('load', { exitCode: 3 });
  await one.run();
  expect(sent(one)).toEqual(['ada@example.com failure', 'data failure']);
  expect(one.alerts[0]).toMatchObject({
    title: 'orders failed',
    cause: '"load" failed. It exited with code 3.',
    instance: 'load',
    tryNumber: 1,
    owners: ['data'],
    tags: ['tier1'],
  });

  const both = new DagTest(orders).stub('load', { exitCode: 3 }).stub('money.bill', { exitCode: 1 });
  await both.run();
  expect(sent(both)).toEqual(['ada@example.com failure', 'data failure', 'finance failure']);
  expect(both.alerts[0]?.owners).toEqual(['finance', 'data']);
});

test('an event that two rules send to one destination is one alert', async () => {
  const { orchestrator, orders, channel } = team();
  const all = channel('all');
  orchestrator.alertTo(all);
  orders.alertTo(all, { tags: ['tier1'] });
  const test = new DagTest(orders).stub('load', { exitCode: 3 });
  await test.run();
  await test.advance(Duration.hours(2));
  expect(sent(test)).toEqual(['all failure']);
});

test('a recovery reaches whoever heard of the failure, once, and the success of an earlier date is none', async () => {
  const { orchestrator, orders, channel } = team();
  orchestrator.alertTo(channel('finance'), { owners: ['finance'], recoveries: true });
  orchestrator.alertTo(channel('quiet'));
  const test = new DagTest(orders).stub('money.bill', { exitCode: 1 });
  await test.run({ logicalDate: '2029-12-10' });
  test.stub('money.bill', {});
  await test.run({ logicalDate: '2029-12-09' });
  await test.advance(Duration.minutes(10));
  expect(sent(test)).toEqual(['finance failure', 'quiet failure']);
  for (const logicalDate of ['2029-12-11', '2029-12-12']) await test.run({ logicalDate });
  await test.advance(Duration.minutes(10));
  expect(sent(test)).toEqual(['finance failure', 'finance recovery', 'quiet failure']);
});

test('approvals are sent where they are asked for, and missed deadlines everywhere', async () => {
  const { dag, orchestrator, channel } = team();
  const release = dag('release', { deadline: Duration.hours(1) });
  release.approval('sign', { prompt: 'Ship it?', owner: 'legal' });
  orchestrator.alertTo(channel('legal'), { owners: ['legal'], approvals: true });
  orchestrator.alertTo(channel('all'));
  const test = new DagTest(release);
  await test.start();
  await test.advance(Duration.hours(2));
  expect(sent(test)).toEqual(['all deadline', 'legal approval']);
  expect(test.alerts[0]).toMatchObject({ title: 'release waits for an answer to sign', cause: 'Ship it?' });
});

test('bad options are refused by name, and an address is never repeated', () => {
  const { orchestrator, orders, channel } = team();
  const to = channel('data');
  const address = 'https://hooks.example.com/made-up-token';
  expect(() => orchestrator.alertTo(to, { owner: ['data'] } as never)).toThrow(/owner.*owners/s);
  expect(() => orchestrator.alertTo(to, { tags: [] })).toThrow('tags is empty, so nothing would be sent');
  expect(() => orchestrator.alertTo(to, { owners: 'data' as never })).toThrow('owners is "data"');
  expect(() => orders.alertTo(to, { dags: ['returns'] })).toThrow("dags is for the orchestrator's alertTo");
  expect(() => orders.alertTo('ada@example.com', { logLines: 5 })).toThrow('logLines works with slack()');
  expect(() => orders.alertTo(address)).toThrow('alertTo was given a URL');
  expect(() => slack({ secret: address as never })).toThrow(/^(?!.*made-up).*a Secrets Manager secret/);
});

test('the longest filter that is accepted fits an EventBridge rule', () => {
  const stack = new Stack(new App(), 'Data');
  const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'x'.repeat(32));
  const ids = (count: number) => Array.from({ length: count }, (_, n) => String(n).padStart(23, 'd'));
  const alert = (count: number) =>
    orchestrator.alertTo('ada@example.com', { dags: ids(count), approvals: true, recoveries: true });
  expect(() => alert(65)).toThrow('an EventBridge rule has room for 1700');
  alert(64);
  const [rule] = Object.values(Template.fromStack(stack).findResources('AWS::Events::Rule'));
  expect(JSON.stringify(rule?.Properties.EventPattern).length).toBeLessThanOrEqual(2048);
});

test('two apps that differ only in the name of their stack can alert to one channel', () => {
  const names = ['sales', 'stock'].map((stackName) => {
    const stack = new Stack(new App(), 'Dags', { stackName });
    const dag = new Dag(stack, stackName, { orchestrator: Orchestrator.fromName(stack, 'Leeward', 'default') });
    dag.join('done');
    dag.alertTo(slack({ secret: Secret.fromSecretNameV2(stack, 'Slack', 'slack') }));
    return Object.values(Template.fromStack(stack).findResources('AWS::Lambda::Function'))[0]?.Properties.FunctionName;
  });
  expect(new Set(names).size).toBe(2);
});

test("a destination adds nothing that costs while idle, and gets the installation's alarms unless it is filtered", () => {
  const stack = new Stack(new App(), 'Data');
  const orchestrator = new Orchestrator(stack, 'Leeward');
  const before = new Set(stack.node.findAll());
  orchestrator.alertTo(slack({ secret: Secret.fromSecretNameV2(stack, 'All', 'all') }));
  orchestrator.alertTo(webhook({ secret: Secret.fromSecretNameV2(stack, 'Some', 'some') }), { owners: ['data'] });
  const added = stack.node.findAll().filter((construct) => !before.has(construct));
  const types = new Set(added.flatMap((construct) => Reflect.get(construct, 'cfnResourceType') ?? []));
  expect([...types].sort()).toEqual(
    ['Events::Rule', 'IAM::Policy', 'IAM::Role', 'Lambda::Function', 'Lambda::Permission', 'Logs::LogGroup'].map(
      (type) => `AWS::${type}`,
    ),
  );
  const rules = propertiesOf<{ EventPattern?: { source: string[]; resources: [] } }>(
    Template.fromStack(stack),
    'AWS::Events::Rule',
  );
  expect(rules.filter(({ EventPattern }) => EventPattern?.source[0] === 'aws.cloudwatch')).toMatchObject([
    { EventPattern: { resources: { length: 7 }, detail: { state: { value: ['ALARM'] } } } },
  ]);
});
