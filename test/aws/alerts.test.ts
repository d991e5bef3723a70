import { App, Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { EventBus } from 'aws-cdk-lib/aws-events';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { Dag, type IRunEvents, Orchestrator } from 'leeward';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { forPeople } from '../../lib/aws/messaging/bus-events';
import { counted } from '../../lib/aws/metrics';
import { workshop } from '../support/dags';
import { type InputTransformer, transform } from './stand-in/input-transformer';
import { propertiesOf } from './support/templates';
import { build } from './support/tools';

interface RuleProperties {
  readonly EventPattern: object;
  readonly Targets: readonly { readonly InputTransformer: InputTransformer }[];
}

const CONSOLE = 'https://console.invalid/';
const rulesIn = (stack: Stack, id = '') =>
  propertiesOf<RuleProperties>(Template.fromStack(stack), 'AWS::Events::Rule', id);

function team() {
  const shop = workshop();
  const orders = shop.dag('orders');
  orders.task('load', { command: ['load'] });
  return { ...shop, orders };
}

beforeAll(() => build('lambdas'));

test('each rule matches its own events, of one DAG or of the whole installation', () => {
  const { stack, orchestrator, orders } = team();
  const cases: [Exclude<keyof IRunEvents, 'alertTo'>, string?, string?][] = [
    ['onEvent'],
    ['onSuccess', 'Run State Change', 'success'],
    ['onFailure', 'Run State Change', 'failed'],
    ['onDeadlineMissed', 'Deadline Missed'],
    ['onTaskFailure', 'Task State Change', 'failed'],
    ['onTaskRetry', 'Task State Change', 'up_for_retry'],
    ['onAwaitingAnswer', 'Task Awaits Answer'],
  ];
  for (const [method] of cases) for (const source of [orchestrator, orders]) source[method](method);
  const patterns = (dagId?: string[]) =>
    cases.map(([, type, state]) => ({
      source: ['leeward'],
      'detail-type': type && [type],
      detail: { installation: ['leeward'], dagId, state: state && [state] },
    }));
  expect(rulesIn(stack).map(({ EventPattern }) => EventPattern)).toEqual([...patterns(), ...patterns(['orders'])]);
});

test("a rule in another stack is on the installation's own bus", () => {
  const app = new App();
  const [platform, dags] = [new Stack(app, 'Platform'), new Stack(app, 'Dags')];
  const orchestrator = new Orchestrator(platform, 'Leeward', { eventBus: new EventBus(platform, 'Bus') });
  const orders = new Dag(dags, 'orders', { orchestrator });
  orders.join('done');
  orders.onFailure('Failed');
  Template.fromStack(platform).hasResourceProperties('AWS::SSM::Parameter', {
    Name: '/leeward/default/event-bus',
    Value: { Ref: Match.stringLikeRegexp('^Bus') },
  });
  expect(rulesIn(dags)).toMatchObject([{ EventBusName: { Ref: expect.stringContaining('leewarddefaulteventbus') } }]);
});

describe('alertTo', () => {
  test('an address has one topic, however often it is named, and a bad one is refused', () => {
    const { stack, orchestrator, orders } = team();
    for (const source of [orchestrator, orders, orders]) source.alertTo('ada@example.com');
    expect(() => orders.alertTo('ada')).toThrow('Data/orders: alertTo was given "ada"');
    const template = Template.fromStack(stack);
    template.resourceCountIs('AWS::Events::Rule', 2);
    expect(propertiesOf(template, 'AWS::SNS::Subscription')).toMatchObject([{ Endpoint: 'ada@example.com' }]);
    template.allResourcesProperties('AWS::Events::Rule', {
      EventPattern: {
        'detail-type': ['Run State Change', 'Deadline Missed', 'Test Alert'],
        detail: { state: ['failed', { exists: false }] },
      },
    });
  });

  test("the installation's alarms go there too, once, and the topic's new policy admits them", () => {
    const stack = new Stack(new App(), 'Data');
    const topic = new Topic(stack, 'Pager');
    new Orchestrator(stack, 'Leeward', { alarmTopic: topic }).alertTo(topic);
    const template = Template.fromStack(stack);
    template.allResourcesProperties('AWS::CloudWatch::Alarm', { AlarmActions: [stack.resolve(topic.topicArn)] });
    expect(JSON.stringify(propertiesOf(template, 'AWS::SNS::TopicPolicy'))).toMatch(
      /cloudwatch\.amazonaws\.com.*events\.amazonaws\.com/,
    );
  });

  test("a cause with quotes and newlines survives EventBridge's template, which escapes nothing", () => {
    const { stack, orders } = team();
    orders.alertTo('ada@example.com');
    const template = rulesIn(stack)[0]?.Targets[0]?.InputTransformer ?? { InputTemplate: '' };
    const detail = { dagId: 'orders', runId: 'a+b', state: 'failed', error: '"load" failed.\nC:\\x\u0000' };
    const text = forPeople('Run State Change', detail, CONSOLE);
    expect(transform(template, { detail: text })).toBe(
      `"DAG orders, run a+b: failed. 'load' failed. C:/x"\n"${CONSOLE}dags/orders/runs/a%2Bb"`,
    );
    expect(() => transform(template, { detail: { ...text, summary: detail.error } })).toThrow(SyntaxError);
  });
});

test.each([
  ['Deadline Missed', { message: 'No run was made.' }, 'DAG d: deadline missed. No run was made.', 'dags/d'],
  [
    'Task Awaits Answer',
    { runId: 'r', instance: 'ask[1]', tryNumber: 2, prompt: 'Ship?' },
    'DAG d, run r, task ask[1]: awaits an answer. Ship?',
    'dags/d/runs/r?task=ask%5B1%5D&try=2',
  ],
])('%s reads as a sentence, and links to its page', (type, detail, summary, path) => {
  expect(forPeople(type, { dagId: 'd', ...detail }, CONSOLE)).toEqual({ summary, url: CONSOLE + path });
});

test('runs and deadlines are counted once they are published, and tasks are not', async () => {
  const [publish, metrics] = [vi.fn().mockRejectedValueOnce(new Error('Throttled')), vi.fn()];
  const events = [
    ...['failed', 'failed', 'running'].map((state) => ({ type: 'Run State Change', detail: { state } })),
    { type: 'Task State Change', detail: { state: 'success' } },
    { type: 'Deadline Missed', detail: {} },
  ];
  await expect(counted({ publish }, metrics).publish(events)).rejects.toThrow('Throttled');
  await counted({ publish }, metrics).publish(events);
  expect(metrics.mock.calls).toEqual([[{ RunsFailed: 2, DeadlinesMissed: 1 }]]);
});

describe('monitoring', () => {
  function templateWith(dashboard?: boolean): Template {
    const stack = new Stack(new App(), 'Data');
    new Orchestrator(stack, 'Leeward', { dashboard });
    return Template.fromStack(stack);
  }

  test('seven alarms and one standing metric leave an idle month under $1.50', () => {
    const template = templateWith();
    const alarms = propertiesOf(template, 'AWS::CloudWatch::Alarm');
    expect(alarms.map((alarm) => [alarm.MetricName, alarm.ComparisonOperator, alarm.TreatMissingData])).toEqual([
      ['Invocations', 'LessThanThreshold', 'breaching'],
      ...['Errors', 'Faults', 'Invocations', 'WakeUpLateness', 'ApproximateNumberOfMessagesVisible', 'Errors'].map(
        (name) => [name, 'GreaterThanOrEqualToThreshold', 'notBreaching'],
      ),
    ]);
    for (const billed of ['CloudWatch::Dashboard', 'SecretsManager::Secret', 'KMS::Key'])
      template.resourceCountIs(`AWS::${billed}`, 0);

    // us-east-1 prices. A tick is taken to last 200 ms, and to make four reads, one write and 1 KB of log.
    const [scheduler] = propertiesOf<{ MemorySize: number }>(template, 'AWS::Lambda::Function', 'Scheduler');
    const gigabyteSeconds = (0.2 * Number(scheduler?.MemorySize)) / 1024;
    const tick = gigabyteSeconds * 0.0000133334 + (0.2 + 4 * 0.5 * 0.125 + 0.625 + 0.5) / 1e6;
    const pollers = propertiesOf(template, 'AWS::Lambda::EventSourceMapping').length * 0.26;
    expect(43_200 * tick + pollers + alarms.length * 0.1 + 0.3).toBeLessThan(1.5);
  });

  test("the invoker's alarm is raised by one call that fails on every try, and not by one that a retry mends", () => {
    const template = templateWith();
    const [invoker] = Object.keys(
      template.findResources('AWS::Lambda::Function', { Properties: { FunctionName: 'leeward-default-invoker' } }),
    );
    expect(propertiesOf(template, 'AWS::CloudWatch::Alarm', 'Invoker')).toMatchObject([
      {
        MetricName: 'Errors',
        Dimensions: [{ Value: { Ref: invoker } }],
        Period: 300,
        Threshold: 2,
        EvaluationPeriods: 1,
      },
    ]);
    expect(propertiesOf(template, 'AWS::Lambda::EventInvokeConfig', 'Invoker')).toMatchObject([
      { MaximumRetryAttempts: 2 },
    ]);
  });

  test('the dashboard is made on request, and shows every metric', () => {
    const body = JSON.stringify(propertiesOf(templateWith(true), 'AWS::CloudWatch::Dashboard'));
    expect(body).toMatch(/RunsSucceeded.*RunsFailed.*DeadlinesMissed.*WakeUpLateness/);
  });
});
