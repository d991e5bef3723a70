import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import type { ResourceEvent } from '../../lib/aws/registrar/custom-resource';
import { registrarHandler } from '../../lib/aws/registrar/registrar-handler';
import { Refusal } from '../../lib/spec/errors';
import { ManualClock } from './support/canned';
import { listen } from './support/listen';
import { memoryPorts } from './support/memory-ports';

const MANIFEST = { format: 1, dags: [], pools: {} };
const secret = (name: string, region = 'us-east-1') => `arn:aws:secretsmanager:${region}:123456789012:secret:${name}`;
const PROPERTIES = { Source: 'Data', Manifest: { Bucket: 'assets', Key: 'manifest.json' } };

const runtime = { register: vi.fn(), unregister: vi.fn(), settle: vi.fn() };
const { blobs } = memoryPorts().ports;
let endpoint: string;
let replies: { body: string; contentType?: string }[];
let refusedReplies: number;

/** S3, Secrets Manager, and the address at which CloudFormation takes replies. */
const server = createServer(async (request, response) => {
  const body = await text(request);
  const path = request.url?.split('?')[0];
  const send = (status: number, answer: object) => response.writeHead(status).end(JSON.stringify(answer));
  const s3Error = (status: number, code: string) =>
    response.writeHead(status).end(`<Error><Code>${code}</Code></Error>`);
  if (path === '/reply') {
    if (refusedReplies-- > 0) return send(503, {});
    replies.push({ body, contentType: request.headers['content-type'] });
    return send(200, {});
  }
  if (path === '/assets/manifest.json') return send(200, MANIFEST);
  if (path !== '/') return path?.startsWith('/assets/') ? s3Error(404, 'NoSuchKey') : s3Error(403, 'AccessDenied');
  const { SecretId } = JSON.parse(body);
  if (SecretId === secret('db')) return send(200, {});
  if (SecretId === secret('deleted')) return send(200, { DeletedDate: 1_800_000_000 });
  return send(400, { __type: SecretId === secret('theirs') ? 'AccessDeniedException' : 'ResourceNotFoundException' });
});

beforeAll(async () => {
  endpoint = `http://127.0.0.1:${await listen(server)}`;
});
afterAll(() => server.close().closeAllConnections());
beforeEach(() => {
  vi.resetAllMocks();
  [replies, refusedReplies] = [[], 0];
});

async function request(properties: object, rest: object = {}, remainingMs = 600_000) {
  const event: ResourceEvent = {
    RequestType: 'Create',
    ServiceToken: 'registrar',
    ResponseURL: `${endpoint}/reply`,
    StackId: 'stack',
    RequestId: 'request',
    LogicalResourceId: 'Dags',
    ResourceType: 'Custom::LeewardDags',
    ResourceProperties: { ServiceToken: 'registrar', ...PROPERTIES, ...properties },
    ...rest,
  };
  const handle = registrarHandler(runtime, { clock: new ManualClock(), log: () => {}, blobs }, {}, { endpoint });
  await handle(event, { getRemainingTimeInMillis: () => remainingMs });
  return JSON.parse(replies.at(-1)?.body ?? 'null');
}

const failure = (words: string) => ({
  Status: 'FAILED',
  Reason: expect.stringContaining(words),
  PhysicalResourceId: 'Data',
});

test('values get back the types that CloudFormation took from them', async () => {
  const Containers = {
    Tools: { image: 'tools', target: { taskDefinitions: { Shell: 'a:1' }, logGroup: 'g', logPrefix: 'p' } },
  };
  const reply = await request({
    Texts: { a: '007', b: 'say "hi"\\' },
    Numbers: { c: '5432' },
    Lists: { d: ['1'] },
    Containers,
  });
  expect(reply).toMatchObject({
    Status: 'SUCCESS',
    PhysicalResourceId: 'Data',
    RequestId: 'request',
    StackId: 'stack',
  });
  const values = { a: '007', b: 'say "hi"\\', c: 5432, d: ['1'] };
  expect(runtime.register).toHaveBeenCalledWith('Data', MANIFEST, { values, containers: Containers }, {});
  expect(runtime.settle).toHaveBeenCalled();
  expect(replies[0]?.contentType).toBeUndefined();
});

test.each([
  ['first', { pauseNew: expect.stringContaining('The table restored') }],
  ['restored', {}],
  // Release 0.1.0 named no table.
  [undefined, {}],
])('a stack that last registered with the table %s is registered with %j', async (Table, options) => {
  const update = { RequestType: 'Update', PhysicalResourceId: 'Data', OldResourceProperties: { ...PROPERTIES, Table } };
  await request({ Table: 'restored' }, update);
  expect(runtime.register.mock.lastCall?.[3]).toEqual(options);
});

test('an update keeps the physical id, and a delete reads nothing else', async () => {
  const update = { RequestType: 'Update', PhysicalResourceId: 'First', OldResourceProperties: PROPERTIES };
  expect(await request({}, update)).toMatchObject({ Status: 'SUCCESS', PhysicalResourceId: 'First' });
  const removal = { RequestType: 'Delete', PhysicalResourceId: 'First' };
  expect(await request({ Manifest: 'nonsense' }, removal)).toMatchObject({ Status: 'SUCCESS' });
  expect(runtime.unregister).toHaveBeenCalledWith('First');
});

test.each([
  [
    { Secrets: { Tools: { DB: `${secret('typo')}:password::` } } },
    'Container "Tools" reads DB from the secret "typo", which does not exist',
  ],
  [{ Secrets: { Tools: { DB: secret('deleted') } } }, 'scheduled for deletion'],
  [{ Manifest: { Bucket: 'assets', Key: 'gone.json' } }, 'gone.json does not exist'],
  [{ Manifest: { Bucket: 'custom', Key: 'manifest.json' } }, 'assetBuckets'],
  [{ Numbers: { port: '' } }, 'used as a number'],
  [{ Containers: { Tools: { novel: true } } }, 'version of Leeward'],
])('%j fails the deploy and registers nothing', async (properties, words) => {
  expect(await request(properties)).toMatchObject(failure(words));
  expect(runtime.register).not.toHaveBeenCalled();
});

test('secrets that exist, cannot be checked or were already in use do not stop a deploy', async () => {
  const had = { Tools: { OLD: secret('since-deleted') } };
  const Tools = {
    ...had.Tools,
    KEY: `${secret('db')}:password::`,
    THEIRS: secret('theirs'),
    FAR: secret('typo', 'eu-west-1'),
    PARAMETER: 'arn:aws:ssm:us-east-1:123456789012:parameter/x',
  };
  const update = { RequestType: 'Update', PhysicalResourceId: 'Data', OldResourceProperties: { Secrets: had } };
  expect(await request({ Secrets: { Tools } }, update)).toMatchObject({ Status: 'SUCCESS' });
});

test('values that came in parts are put together, also for a rollback after their resource has gone', async () => {
  const asPart = { ResourceType: 'Custom::LeewardValues' };
  const send = async (values: object) => (await request({ Source: undefined, ...values }, asPart)).Data.Hash;
  const Parts = [await send({ Texts: { a: '1' } }), await send({ Numbers: { b: '2' }, Texts: { c: '3' } })];
  await request({}, { ...asPart, RequestType: 'Delete', PhysicalResourceId: 'Data' });
  expect(runtime.unregister).not.toHaveBeenCalled();
  await request({ Parts });
  expect(runtime.register).toHaveBeenCalledWith(
    'Data',
    MANIFEST,
    { values: { a: '1', b: 2, c: '3' }, containers: {} },
    {},
  );

  const withSecret = [await send({ Secrets: { Tools: { DB: secret('typo') } } })];
  expect(await request({ Parts: withSecret })).toMatchObject(failure('does not exist'));
  const update = { RequestType: 'Update', PhysicalResourceId: 'Data', OldResourceProperties: { Parts: withSecret } };
  expect(await request({ Parts: [...Parts, ...withSecret] }, update)).toMatchObject({ Status: 'SUCCESS' });
});

test("a long refusal is cut to fit CloudFormation's limit", async () => {
  runtime.register.mockRejectedValue(new Refusal('conflict', `DAG "a" is taken. ${'😀"'.repeat(5_000)}`));
  expect(await request({})).toMatchObject(failure('DAG "a" is taken.'));
  expect(Buffer.byteLength(replies[0]?.body ?? '')).toBeLessThan(4_096);
});

test('CloudFormation is answered before the function times out, and again if it does not listen', async () => {
  runtime.register.mockReturnValue(new Promise(() => {}));
  refusedReplies = 2;
  expect(await request({}, {}, 20_200)).toMatchObject(failure('Out of time'));
});
