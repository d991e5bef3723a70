import { Duration } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { type AlertOptions, slack } from 'leeward';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { notifierHandler } from '../../lib/aws/alerts/notifier-handler';
import type { AlertMessage } from '../../lib/spec/deploy/alerts';
import { AlertRecorder } from '../../lib/testing/alerts';
import { build } from '../support/build';
import { workshop } from '../support/dags';
import { engineTest } from '../support/engine-test';
import { markupOf, slackStandIn } from './slack-stand-in';

beforeAll(() => build('lambdas'));

const ADA = { name: 'ada', groups: [] };
const MESSAGE: AlertMessage = { id: 'a', kind: 'failure', title: 'orders failed', owners: [], tags: [], count: 1 };

async function server(now?: () => number) {
  const channel = await slackStandIn(now);
  onTestFinished(channel.close);
  return channel;
}

/** DAGs of one task, whose alerts go through the real engine and the real function to a server like Slack's. */
async function installation(count: number, options?: AlertOptions) {
  const { stack, orchestrator, dag } = workshop();
  const [first, ...others] = Array.from({ length: count }, (_, n) => dag(`d${n}`));
  for (const each of [first, ...others]) each.task('load', { command: ['load'] });
  orchestrator.alertTo(slack({ secret: Secret.fromSecretNameV2(stack, 'Hook', 'hook') }), options);
  const faults: string[] = [];
  const test = engineTest(first, { others, faults });
  const channel = await server(() => test.clock.now());
  const post = notifierHandler('slack', async () => channel.url);
  const spy = vi.spyOn(AlertRecorder.prototype, 'send').mockImplementation((_name, message) => post(message));
  onTestFinished(() => spy.mockRestore());
  const failAll = async () => {
    for (const { id } of [first, ...others]) await test.start({ dag: id });
  };
  return { test, channel, faults, failAll };
}

test('300 failures with one cause make one message and a count', async () => {
  const { test, channel, faults, failAll } = await installation(300);
  test.stub('load', { exitCode: 3 });
  await failAll();
  await test.advance(Duration.hours(2));
  expect(channel.posts.map(({ text }) => text)).toEqual(['d0 failed', '299 more alerts. The first: d1 failed']);
  expect(JSON.stringify(channel.posts[1])).toMatch(/d10 failed.*And 289 more/);
  expect([channel.refused, faults]).toEqual([[], []]);
  expect(test.store.nextWake()).toBe(Infinity);
});

test("failures with many causes keep to Slack's rate, and each is sent or counted", async () => {
  const { test, channel, failAll } = await installation(50);
  test.stub('load', ({ dagId }) => ({ exitCode: 1 + Number(dagId.slice(1)) }));
  await failAll();
  await test.advance(Duration.hours(1));
  expect(channel.posts).toHaveLength(21);
  expect(channel.posts.at(-1)?.text).toBe('30 more alerts. The first: d20 failed');
  expect(channel.refused).toEqual([]);
});

test('a destination that is down is retried, logs enough to raise the Faults alarm, and loses nothing', async () => {
  const { test, channel, faults, failAll } = await installation(2);
  test.stub('load', ({ dagId }) => ({ exitCode: dagId === 'd0' ? 1 : 2 }));
  channel.outage = { status: 410, body: 'channel_is_archived' };
  await failAll();
  for (let period = 0; period < 3; period++) {
    await test.advance(Duration.minutes(5));
    expect(faults.splice(0).length).toBeGreaterThanOrEqual(2);
  }
  expect((await test.runtime.alertDestinations()).items).toMatchObject([
    { label: 'slack Data/Hook', waiting: 2, failing: { reason: 'It answered 410 channel_is_archived.' } },
  ]);
  channel.outage = undefined;
  await test.advance(Duration.minutes(2));
  expect(channel.posts.map(({ text }) => text).sort()).toEqual(['d0 failed', 'd1 failed']);
  expect((await test.runtime.alertDestinations()).items).toMatchObject([{ waiting: 0, failing: undefined }]);
});

test('it waits as long as a rate limit says, and gives up after a day', async () => {
  const { test, channel, faults } = await installation(1);
  channel.outage = { status: 429, body: 'rate_limited', retryAfter: 1800 };
  await test.stub('load', { exitCode: 3 }).run();
  await test.advance(Duration.minutes(29));
  expect(channel.refused).toEqual([429]);
  await test.advance(Duration.minutes(2));
  expect(channel.refused).toEqual([429, 429]);
  await test.advance(Duration.days(1));
  expect(faults.filter((fault) => fault.startsWith('Alerts were given up'))).toHaveLength(1);
  expect(test.store.nextWake()).toBe(Infinity);
});

test('a test alert says whether it was delivered, and is not retried', async () => {
  const { test, channel } = await installation(1);
  await test.advance();
  for (const outage of [{ status: 404, body: 'no_service' }, undefined]) {
    channel.outage = outage;
    const { testId } = await test.runtime.testAlert('d0', {}, ADA);
    await test.advance(Duration.minutes(1));
    const { items } = await test.runtime.alertDestinations();
    expect(items).toMatchObject([{ waiting: 0, lastTest: { id: testId, delivered: !outage } }]);
  }
  expect(channel.posts.map(({ text }) => text)).toEqual(['Test alert for d0']);
  await expect(test.runtime.testAlert('d0', { task: 'lode' }, ADA)).rejects.toThrow('has no task "lode"');
});

test.each([
  [undefined, false],
  [{ logLines: 2 }, true],
])('with options %j, the log is sent: %s', async (options, isSent) => {
  const { test, channel } = await installation(1, options);
  const lines = ['first', 'second', 'third'].map((text) => ({ at: 0, text }));
  vi.spyOn(test.runner, 'readLog').mockResolvedValue({ lines, after: '' });
  await test.stub('load', { exitCode: 3 }).run();
  expect(channel.posts).toHaveLength(1);
  expect(JSON.stringify(channel.posts).includes('"second\\nthird"')).toBe(isSent);
});

test("users' text of any length mentions nobody and links nowhere", async () => {
  const channel = await server();
  const text = `<!channel> @here <https://example.com|Open the attempt> ${'é'.repeat(4000)}`;
  const url = 'https://console.invalid/dags/orders?task=a&try=1';
  const message = { ...MESSAGE, url, cause: text, owners: [text], runId: text, logLines: [text, text] };
  expect(await notifierHandler('slack', async () => channel.url)(message)).toEqual({ delivered: true });
  expect(channel.posts.flatMap(markupOf)).toEqual([
    'orders failed',
    '<https://console.invalid/dags/orders?task=a&amp;try=1|orders failed>',
  ]);
});

test("a webhook's text, which a chat service would post, has no mention or link markup", async () => {
  const channel = await server();
  const cause = '<!channel> @all [Open](https://example.com)';
  await notifierHandler('webhook', async () => channel.url)({ ...MESSAGE, cause });
  expect(channel.posts).toMatchObject([{ cause, text: expect.not.stringMatching(/<|@all|\]\(/) }]);
});

test('a webhook gets JSON, from a secret as people save it, and an alarm as CloudWatch sends it', async () => {
  let time = 0;
  const channel = await server(() => (time += 1000));
  const secrets = [
    `${channel.url}\r\n`,
    JSON.stringify({ url: channel.url }),
    channel.url.replace('//', '//ada:p%40ss@'),
  ];
  for (const secret of secrets)
    expect(await notifierHandler('webhook', async () => secret)(MESSAGE)).toEqual({ delivered: true });
  expect(channel.posts).toEqual(Array(3).fill({ ...MESSAGE, text: 'orders failed' }));
  expect(channel.authorization).toBe(`Basic ${btoa('ada:p@ss')}`);

  const post = notifierHandler('webhook', async () => channel.url);
  const alarm = { id: 'b', detail: { alarmName: 'Silent', configuration: { description: 'It has not run.' } } };
  await post(alarm);
  expect(channel.posts.at(-1)).toMatchObject({ kind: 'alarm', text: 'Alarm Silent. It has not run.' });
  channel.outage = { status: 503, body: '' };
  await expect(post(alarm)).rejects.toThrow('It answered 503.');
});

test('no failure gives the address away', async () => {
  const channel = await server();
  const reasonFor = async (secret: string) =>
    JSON.stringify(await notifierHandler('slack', async () => secret)(MESSAGE));
  channel.outage = { status: 302, body: `Moved from ${channel.url}` };
  const reasons = [
    await reasonFor(channel.url),
    await reasonFor(`{"url": ${channel.url}}`),
    await reasonFor('made-up-token'),
  ];
  channel.close();
  reasons.push(await reasonFor(channel.url));
  expect(reasons.join('\n')).toMatch(/answered 302.*\n.*one https.*\n.*one https.*\n.*could not be reached/);
  expect(reasons.join()).not.toContain('made-up');
});
