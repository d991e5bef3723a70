import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { type Client, createClient } from '../../lib/client';
import type { Manifest } from '../../lib/spec/deploy/manifest';
import { markupOf, slackStandIn } from '../alerts/slack-stand-in';
import { CloudFormation } from './rehearsal/cloudformation';
import { arnOf, type Need } from './rehearsal/needs';
import { ORIGIN, observing, PATIENCE, sha256, statesOf } from './rehearsal/observing';
import { Rehearsal } from './rehearsal/rehearsal';

const SECRET = `made-up-${randomUUID()}`;

let aws: Rehearsal;
let api: Client;
let outputs: Record<string, Record<string, string>>;

const { clientOf, logOf, tasksOf, ended, takeComplaints, nextMinute } = observing(
  () => aws,
  () => api,
);
const failed = (words: string) => ({ Status: 'FAILED', Reason: expect.stringContaining(words) });

beforeAll(async () => {
  aws = await Rehearsal.open();
}, 600_000);

beforeAll(async () => {
  outputs = await aws.deploy();
  api = await clientOf('default');
});

afterEach(() => {
  expect(aws.troubles).toEqual([]);
  expect(takeComplaints()).toEqual([]);
});

afterAll(() => aws?.close());

describe("the project's own app", () => {
  test("prints the console's address and the command that invites an admin", () => {
    expect(Object.values(outputs.Leeward ?? {}).sort()).toEqual([
      expect.stringContaining('aws cognito-idp admin-create-user'),
      expect.stringMatching(/^https:\/\/\w+\.execute-api\.us-east-1\./),
    ]);
  });

  test('serves the console to anyone, and DAGs only to people with a role', async () => {
    const { fetch } = await aws.signIn('default', []);
    expect(await (await fetch(`${ORIGIN}/`)).text()).toContain('<script');
    await expect(createClient({ origin: ORIGIN, fetch }).dags()).rejects.toMatchObject({ status: 401 });
    await expect((await clientOf('default', [])).dags()).rejects.toMatchObject({ status: 403 });
  });

  test('deploys its examples paused, so that an idle tick only reads the index and notes the time', async () => {
    expect((await api.dags()).items.map(({ id, paused }) => [id, paused])).toEqual([
      ['cat_views', true],
      ['late_parcels', true],
      ['orders_review', true],
      ['visits_daily', true],
      ['visits_hourly', true],
      ['visits_load', true],
    ]);
    await aws.quiet();
    const before = aws.gateway.calls.length;
    await aws.tick();
    const calls = aws.gateway.calls.slice(before).map(({ action, input }) => `${action} ${input.IndexName ?? ''}`);
    expect(calls).toEqual(['dynamodb:GetItem ', ...Array(4).fill('dynamodb:Query byWake'), 'dynamodb:PutItem ']);
    expect(await api.health()).toMatchObject({ problems: [], lastTickAt: expect.any(String), deadLetters: 0 });
  });

  test('a tick starts orders_review, and it ends on the branch that its first query picks', async () => {
    await api.resume('orders_review');
    const { nextRunAt = '' } = await api.dag('orders_review');
    await aws.quiet();
    aws.travelTo(Date.parse(nextRunAt) + 1_000);
    await Promise.all([aws.tick(), aws.tick()]);

    const slot = async () =>
      (await api.runs({ dagId: 'orders_review' })).items.filter((run) => run.logicalDate === nextRunAt);
    await expect.poll(slot, PATIENCE).toMatchObject([{ type: 'scheduled' }]);
    const [run] = await slot();
    if (!run) throw new Error('The run has gone.');
    const result = await ended(run);
    expect(result.tasks.top_customer).toMatchObject({ state: 'success', error: null });
    const top = result.tasks.top_customer?.output as { first: { customer: string; spent: number } };
    const isOver = top.first.spent > 5_000;
    expect([result.state, statesOf(result)]).toEqual([
      'success',
      {
        top_customer: 'success',
        over_limit: 'success',
        largest_orders: isOver ? 'success' : 'skipped',
        all_clear: isOver ? 'skipped' : 'success',
      },
    ]);
    expect(tasksOf(run)).toHaveLength(2);
    await api.pause('orders_review');
  });

  test('a limit on either side of the result takes each branch', async () => {
    const strict = await api.trigger('orders_review', { params: { limit: 0 } });
    const lax = await api.trigger('orders_review', { params: { limit: 1e9 } });
    const [reviewed, cleared] = [await ended(strict), await ended(lax)];
    expect(statesOf(reviewed)).toMatchObject({ largest_orders: 'success', all_clear: 'skipped' });
    expect(reviewed.tasks.largest_orders?.output).toMatchObject({ rows: expect.arrayContaining([expect.anything()]) });
    expect(statesOf(cleared)).toMatchObject({ largest_orders: 'skipped', all_clear: 'success' });
    expect(await logOf(lax, 'all_clear')).toEqual([expect.stringMatching(/^\S.* spent the most: only [\d.]+$/)]);
  });
});

describe('a second app', () => {
  beforeAll(async () => {
    const secret = new CreateSecretCommand({ Name: 'team/api', SecretString: JSON.stringify({ token: SECRET }) });
    await new SecretsManagerClient({ endpoint: aws.moto.url }).send(secret);
    outputs = await aws.deploy(join(__dirname, 'apps/team.ts'));
  });

  test('adds DAGs by name, and has its image built for its architecture', async () => {
    expect((await api.sources()).items).toEqual(['Customers', 'Leeward', 'Team']);
    expect(readFileSync(join(aws.scratch, 'docker-calls'), 'utf8')).toMatch(/^build .*--platform linux\/arm64/m);
  });

  test('gives a task deploy-time values, a secret and a 50 KB file, all intact', async () => {
    const sql = `-- é 😀 "quoted" $HOME \`tick\` \\\r\n${randomUUID()}\n`.repeat(800);
    expect(Buffer.byteLength(sql)).toBeGreaterThan(50 * 1024);
    const result = await ended(await api.trigger('report', { params: { sql } }));
    const bucket = outputs.Team?.Bucket;
    expect(result.tasks.report).toMatchObject({
      state: 'success',
      output: {
        args: [`s3://${bucket}/report`, 'say "hi" \\ $HOME', '5432'],
        bucket,
        token: sha256(SECRET),
        file: sha256(sql),
      },
    });
  });

  test('runs a container with connections in its own security group', async () => {
    await ended(await api.trigger('quick'));
    const groups = aws.gateway.calls
      .filter(({ action }) => action === 'ecs:RunTask')
      .map(({ input }) => [
        /Tools/.test(String(input.taskDefinition)),
        /"securityGroups":\["(sg-\w+)"\]/.exec(JSON.stringify(input))?.[1],
      ]);
    const groupsOf = (own: boolean) => [
      ...new Set(groups.filter(([isOwn]) => isOwn === own).map(([, group]) => group)),
    ];
    expect([groupsOf(true), groupsOf(false)]).toEqual([[expect.any(String)], [expect.any(String)]]);
    expect(groupsOf(true)).not.toEqual(groupsOf(false));
  });

  test('keeps two installations apart', async () => {
    const staging = await clientOf('staging');
    expect((await staging.dags()).items.map(({ id }) => id)).toEqual(['quick']);
    const run = await staging.trigger('quick');
    expect(statesOf(await ended(run, staging))).toEqual({ greet_staging: 'success' });
    expect(await logOf(run, 'greet_staging', staging)).toEqual(['hello from staging']);
    await expect(api.run(run)).rejects.toMatchObject({ status: 404 });
  });

  test('a cancelled task that exits 0 is no success', async () => {
    const run = await api.trigger('slow');
    await expect.poll(() => logOf(run, 'wait').catch(() => []), PATIENCE).toEqual(['waiting']);
    await api.cancel(run);
    const { state, tasks } = await ended(run);
    expect([state, tasks.wait?.state]).not.toContain('success');
    await expect
      .poll(() => tasksOf(run), PATIENCE)
      .toMatchObject([{ lastStatus: 'STOPPED', containers: [{ exitCode: 0 }] }]);
  });

  test("with RunTask's reply and every event lost, the sweep finishes the run on one container", async () => {
    aws.losesEvents = true;
    aws.ecs.faults.push('lose reply');
    const run = await api.trigger('quick');
    await expect.poll(() => tasksOf(run), PATIENCE).toMatchObject([{ lastStatus: 'STOPPED' }]);
    expect(await ended(run, api, nextMinute)).toMatchObject({ state: 'success', tasks: { greet: { tries: 1 } } });
    expect(tasksOf(run)).toHaveLength(1);
    aws.losesEvents = false;
  });

  test("a repeated event starts one run, in its profile's network, and the failure's alert has a cause and a link", async () => {
    const channel = await slackStandIn();
    onTestFinished(channel.close);
    const secret = new CreateSecretCommand({ Name: 'team/slack', SecretString: channel.url });
    await new SecretsManagerClient({ endpoint: aws.moto.url }).send(secret);
    const note = 'a "quoted" <note> \\ é';
    const entry = { Source: 'shop', DetailType: 'Order', Detail: JSON.stringify({ orderId: 7, note }) };
    await new EventBridgeClient({ endpoint: aws.moto.url }).send(new PutEventsCommand({ Entries: [entry, entry] }));
    await expect.poll(() => aws.deliveries.notifications, PATIENCE).toHaveLength(1);
    await aws.quiet();
    const { items } = await api.runs({ dagId: 'orders' });
    expect(items).toMatchObject([{ type: 'event', state: 'failed' }]);
    const run = { dagId: 'orders', runId: items[0]?.runId ?? '' };
    expect(await logOf(run, 'refuse')).toEqual([note]);
    expect(
      aws.gateway.calls.findLast(({ action }) => action === 'ecs:RunTask')?.input.networkConfiguration,
    ).toMatchObject({
      awsvpcConfiguration: { securityGroups: [outputs.Team?.FencedGroup], assignPublicIp: 'DISABLED' },
    });
    expect(aws.deliveries.notifications.map((text) => text.split('\n'))).toEqual([
      [
        `"DAG orders, run ${run.runId}: failed. 'refuse' failed. It exited with code 3."`,
        `"https://rehearsal0.execute-api.us-east-1.amazonaws.com/dags/orders/runs/${encodeURIComponent(run.runId)}?task=refuse&try=1"`,
      ],
    ]);

    await expect.poll(() => channel.posts, PATIENCE).toHaveLength(1);
    expect(channel.posts.flatMap(markupOf)[1]).toMatch(/^<https:.*\?task=refuse&amp;try=1\|orders failed>$/);
    for (const text of ['Owner: sales', note]) expect(JSON.stringify(channel.posts)).toContain(JSON.stringify(text));
    const { testId } = await api.testAlert('orders', {});
    await expect
      .poll(async () => (await api.alertDestinations()).items, PATIENCE)
      .toMatchObject([{ lastTest: { id: testId, delivered: true } }]);
    expect(channel.posts.map(({ text }) => text)).toEqual(['orders failed', 'Test alert for orders']);
    expect(JSON.stringify(aws.gateway.calls)).not.toContain(channel.url);
  });

  test('an image for another processor fails on its first try, with the fix', async () => {
    const { tasks } = await ended(await api.trigger('foreign'));
    expect(tasks.run).toMatchObject({ state: 'failed', tries: 1, error: expect.stringContaining('architecture') });
  });

  test('values that came in several requests all reach their task', async () => {
    const parts = aws.lambdas.resourceEvents.filter(({ LogicalResourceId }) => /Values\d/.test(LogicalResourceId));
    expect(parts.length).toBeGreaterThan(1);
    const run = await api.trigger('customers');
    await ended(run);
    const expected = Array.from({ length: 200 }, (_, n) => `customer-${n}-us-east-1`);
    expect(await logOf(run, 'list')).toEqual([expected.join(' ')]);
  });

  test('dead letters are counted and listed, and can be redriven or discarded', async () => {
    const { LEEWARD_DEAD_LETTERS_URL: QueueUrl } = await aws.variablesOf('default');
    const event = { id: 'late', source: 'shop', detail: { orderId: 8, note: 'private' } };
    for (const MessageBody of [JSON.stringify({ startDag: 'orders', event }), 'private nonsense']) {
      await aws.sqs.send(new SendMessageCommand({ QueueUrl, MessageBody }));
    }
    expect(await api.health()).toMatchObject({
      deadLetters: 2,
      problems: expect.arrayContaining([expect.stringContaining('2 messages')]),
    });
    const listed = await api.deadLetters();
    expect(listed.items.map(({ kind }) => kind)).toEqual(['dag_event', 'unreadable']);
    expect(JSON.stringify(listed)).not.toContain('private');
    await expect((await clientOf('default', ['User'])).redriveDeadLetters()).rejects.toMatchObject({ status: 403 });

    expect((await api.redriveDeadLetters()).items).toEqual(listed.items.slice(0, 1));
    await expect.poll(() => aws.deliveries.notifications, PATIENCE).toHaveLength(2);
    const discarded = await api.discardDeadLetters({ ids: listed.items.map(({ id }) => id) });
    expect(discarded.items).toEqual(listed.items.slice(1));
    expect((await api.health()).deadLetters).toBe(0);
  });

  test('an update, its rollback, a move and a deletion all keep the history', async () => {
    const cloudFormation = new CloudFormation(aws);
    const first = cloudFormation.propertiesOf('Team');
    const edited = (change: (manifest: Manifest) => Partial<Manifest>) => cloudFormation.withManifest(first, change);
    const quick = async () => {
      const { source, retired } = await api.dag('quick');
      return { source, retired, runs: (await api.runs({ dagId: 'quick' })).items.length };
    };
    const before = await quick();
    expect(before).toEqual({ source: 'Team', retired: false, runs: 2 });

    const without = await edited(({ dags }) => ({ dags: dags.filter(({ id }) => id !== 'quick') }));
    expect(await cloudFormation.update(first, without)).toMatchObject({
      Status: 'SUCCESS',
      PhysicalResourceId: 'Team',
    });
    expect(await quick()).toEqual({ ...before, retired: true });
    await cloudFormation.update(without, first);
    expect(await quick()).toEqual(before);

    const newer = await edited(({ format }) => ({ format: format + 1 }));
    expect(await cloudFormation.update(first, newer)).toMatchObject(failed('newer Leeward'));
    expect(await cloudFormation.update(newer, first)).toMatchObject({ Status: 'SUCCESS' });

    const claim = async (peers: string[]) => ({
      ...(await edited(({ dags }) => ({ dags: dags.filter(({ id }) => id === 'quick'), peers }))),
      Source: 'Other',
    });
    const stranger = await claim([]);
    expect(await cloudFormation.create(stranger)).toMatchObject(failed('belongs to stack "Team"'));
    expect(await cloudFormation.delete(stranger)).toMatchObject({ Status: 'SUCCESS' });
    expect(await quick()).toEqual(before);

    const peer = await claim(['Team']);
    await cloudFormation.create(peer);
    await cloudFormation.update(first, without);
    expect(await quick()).toEqual({ ...before, source: 'Other' });
    await cloudFormation.delete(peer);
    expect(await quick()).toEqual({ ...before, source: 'Other', retired: true });
    expect(takeComplaints()).toEqual(Array(2).fill(expect.stringContaining("A stack's request was not carried out")));
  });

  test('retention deletes a run and its attempts', async () => {
    const staging = await clientOf('staging');
    const { LEEWARD_TABLE } = await aws.variablesOf('staging');
    aws.travelTo(aws.now() + 25 * 3_600_000);
    await vi.waitFor(async () => {
      await nextMinute();
      expect((await staging.runs({ dagId: 'quick' })).items).toEqual([]);
    }, PATIENCE);
    const deleted = aws.gateway.calls.filter(
      ({ action, input }) => action === 'dynamodb:DeleteItem' && input.TableName === LEEWARD_TABLE,
    );
    expect(JSON.stringify(deleted)).toMatch(/attempt\/greet_staging.*runs\/quick/);
  });
});

describe('over the whole rehearsal', () => {
  let needs: Need[];
  const needFor = (action: string, resource = /./): Need => {
    const found = needs.find((need) => need.action === action && resource.test(need.resource));
    if (!found) throw new Error(`The rehearsal never needed ${action} on ${resource}.`);
    return found;
  };

  beforeAll(async () => {
    await aws.quiet();
    needs = await aws.needs();
  });

  test('every call and delivery was allowed, by action, resource and conditions', async () => {
    expect(await aws.policies.denied(needs)).toEqual([]);
    expect([...new Set(needs.map(({ action }) => action))]).toEqual(
      expect.arrayContaining([
        ...['ecs:StopTask', 'ecs:DescribeTasks', 'ecs:TagResource', 'iam:PassRole', 'ecr:BatchGetImage'],
        ...['events:PutEvents', 'sns:Publish', 'sqs:ChangeMessageVisibility', 'sqs:DeleteMessage'],
        ...['dynamodb:DeleteItem', 'logs:GetLogEvents', 'secretsmanager:DescribeSecret'],
      ]),
    );
  });

  test('the same calls are refused with another action, resource, condition or caller', async () => {
    const [launch, pass, write] = [needFor('ecs:RunTask'), needFor('iam:PassRole'), needFor('dynamodb:PutItem')];
    const delivery = needs.find(
      ({ principal, action }) => principal === 'events.amazonaws.com' && action === 'sqs:SendMessage',
    );
    const planted: Need[] = [
      { ...write, action: 'dynamodb:Scan' },
      { ...write, resource: needFor('dynamodb:PutItem', /Staging/).resource },
      { ...launch, resource: needFor('ecs:RunTask', /leeward_staging_/).resource },
      { ...launch, context: { 'ecs:cluster': arnOf('ecs', 'cluster/other') } },
      { ...launch, principal: needFor('sqs:DeleteMessage').principal },
      { ...pass, resource: launch.principal },
      { ...pass, context: { 'iam:PassedToService': 'lambda.amazonaws.com' } },
      { ...needFor('events:PutEvents'), context: { 'events:source': 'aws.ecs' } },
      { ...write, ...delivery, context: { 'aws:SourceArn': arnOf('events', 'rule/stranger') } },
    ];
    expect(await aws.policies.denied(planted)).toEqual(planted);
  });

  test("no container's role can reach Leeward's table, queues or specs, or another container's secret", async () => {
    const roles = new Set(
      [...aws.ecs.definitions.values()].flatMap(({ taskRoleArn = '', executionRoleArn = '' }) => [
        taskRoleArn,
        executionRoleArn,
      ]),
    );
    const secret = needFor('secretsmanager:GetSecretValue', /team\/api/);
    const own = needs.filter(({ action, resource }) => /^(dynamodb|sqs):/.test(action) || /\/specs\//.test(resource));
    const kinds = new Map(own.map((need) => [need.action + need.resource.replace(/\/specs\/.*/, ''), need]));
    const tries = [...roles].flatMap((principal) =>
      [...kinds.values(), ...(principal === secret.principal ? [] : [secret])].map((need) => ({ ...need, principal })),
    );
    expect(roles.size).toBeGreaterThan(8);
    expect(await aws.policies.denied(tries)).toEqual(tries);
  });

  test('each secret was read only by the role that it is for, and is in no call or log', () => {
    const readers = aws.gateway.calls.filter(({ action }) => action === 'secretsmanager:GetSecretValue');
    const readersOf = (isChannel: boolean) =>
      readers.filter(({ input }) => (input.SecretId === 'team/slack') === isChannel).map(({ role }) => role);
    expect([...new Set(readersOf(true))]).toEqual([expect.stringContaining('LeewardNotifier')]);
    expect(readersOf(false)).toEqual([expect.stringMatching(/role\/leeward\/default\/.*ToolsExecutionRole/)]);
    expect(JSON.stringify([aws.gateway.calls, aws.lambdas.lines, [...aws.ecs.definitions]])).not.toContain(SECRET);
  });
});
