import { text } from 'node:stream/consumers';
import { App, Stack } from 'aws-cdk-lib';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { diagnose, OLDEST_BOOTSTRAP } from '../../lib/aws/doctor/doctor';
import { toAttributes } from '../../lib/aws/store/dynamo-items';
import { keyOf } from '../../lib/runtime/store/keys';
import { STORE_FORMAT } from '../../lib/runtime/store/migrations';
import { VERSION } from '../../lib/spec/version';
import { listen } from '../api/listen';

// The SDK's clients call a server on loopback, whose replies have the shapes in each service's API reference.

const route = (target: string, state = 'active') =>
  `<item><destinationCidrBlock>0.0.0.0/0</destinationCidrBlock>${target}<state>${state}</state></item>`;
const INTERNET = route('<gatewayId>igw-1</gatewayId>');
const NAT = '<natGatewayId>nat-1</natGatewayId>';

const OWN_IMAGE = '123456789012.dkr.ecr.us-east-1.amazonaws.com/tools:1';
const IN_VPC = ['s3', 'logs', 'ecr.api', 'ecr.dkr'];

/** An account whose orchestrator has a route out, and whose one container runs in a subnet that has none. */
const isolated = (variant: string, endpoints: string[], helperImage?: string) => {
  const target = { taskDefinitions: { [variant]: 'tools:1' }, logGroup: 'g', logPrefix: 'p', subnets: ['subnet-b'] };
  const containers = {
    'Data/Tools': { image: OWN_IMAGE, helperImage, target },
    'Data/Step': { image: 'f', target: {} },
  };
  return { ownSubnets: 'subnet-a', mainRoutes: '', endpoints, containers };
};

const SOUND = {
  bootstrap: '28' as string | undefined,
  /** An account's own values. The default is 6. */
  quotas: { 'L-3032A538': 4_000, 'L-36FBB829': 4_000 } as Record<string, number>,
  unreserved: 1_000,
  isInstalled: true,
  publicIp: 'ENABLED',
  ownSubnets: 'subnet-a,subnet-b',
  subnets: ['subnet-a', 'subnet-b'],
  /** subnet-a has a table of its own, and subnet-b the VPC's main one. */
  ownRoutes: INTERNET,
  mainRoutes: INTERNET,
  endpoints: [] as string[],
  /** The bindings of the one DAG. */
  containers: {} as Record<string, object>,
  version: VERSION,
  denied: '',
};
let account: typeof SOUND;
let calls: Set<string>;

const error = (type: string, status = 400) =>
  Response.json({ __type: type, message: `${type} was the answer` }, { status, headers: { 'x-amzn-errortype': type } });
const quota = (Value: number | undefined) =>
  Value === undefined ? error('NoSuchResourceException') : { Quota: { Value } };
const set = (name: string, items: readonly string[]) =>
  `<${name}>${items.map((item) => `<item>${item}</item>`).join('')}</${name}>`;
const table = (id: string, association: string, routes: string) =>
  `<routeTableId>${id}</routeTableId>${set('associationSet', [association])}<routeSet>${routes}</routeSet>`;
const endpoint = (service: string) =>
  `<serviceName>com.amazonaws.us-east-1.${service}</serviceName><state>available</state>` +
  (['s3', 'dynamodb'].includes(service)
    ? `<vpcEndpointType>Gateway</vpcEndpointType>${set('routeTableIdSet', ['rtb-main'])}`
    : '<vpcEndpointType>Interface</vpcEndpointType><privateDnsEnabled>true</privateDnsEnabled>');

/** Only calls that read. EC2 answers in XML. */
const OPERATIONS: Record<string, (input: Record<string, string>) => object | string> = {
  GetParameter({ Name = '' }) {
    const Value = {
      '/cdk-bootstrap/hnb659fds/version': account.bootstrap,
      '/leeward/default/queue-arn': 'arn:aws:sqs:us-east-1:123456789012:inbox',
    }[Name];
    return Value ? { Parameter: { Value } } : error('ParameterNotFound');
  },
  GetServiceQuota: ({ QuotaCode = '' }) => quota(account.quotas[QuotaCode]),
  GetAWSDefaultServiceQuota: () => quota(6),
  'GET /2016-08-19/account-settings': () => ({
    AccountLimit: { ConcurrentExecutions: account.unreserved, UnreservedConcurrentExecutions: account.unreserved },
  }),
  'GET /2015-03-31/event-source-mappings': () => ({
    EventSourceMappings: [{ ScalingConfig: { MaximumConcurrency: 5 } }],
  }),
  'GET /2015-03-31/functions/leeward-default-registrar/configuration'() {
    const Variables = {
      LEEWARD_TABLE: 'records',
      LEEWARD_BUCKET: 'versions',
      LEEWARD_SUBNETS: account.ownSubnets,
      LEEWARD_SECURITY_GROUPS: 'sg-1',
      LEEWARD_ASSIGN_PUBLIC_IP: account.publicIp,
      LEEWARD_SETTINGS: '{"maxActiveFunctions":2}',
    };
    return account.isInstalled ? { Environment: { Variables } } : error('ResourceNotFoundException', 404);
  },
  Query: () => ({ Items: [{ parentOrder: { S: 'orders' }, summary: { S: '{"id":"orders"}' } }] }),
  BatchGetItem() {
    const stored = { format: STORE_FORMAT, record: { id: 'orders', version: 'abc' } };
    const { body, ...rest } = toAttributes({ ...keyOf({ kind: 'dag', id: 'orders' }), revision: 1, body: stored });
    return { Responses: { records: [{ ...rest, body: { B: Buffer.from(body?.B ?? []).toString('base64') } }] } };
  },
  'GET /versions/specs/abc.json': () => ({ bindings: { containers: account.containers } }),
  DescribeSubnets: () =>
    set(
      'subnetSet',
      account.subnets.map((id) => `<subnetId>${id}</subnetId><vpcId>vpc-1</vpcId>`),
    ),
  DescribeRouteTables: () =>
    set('routeTableSet', [
      table('rtb-main', '<main>true</main>', account.mainRoutes),
      table('rtb-own', '<main>false</main><subnetId>subnet-a</subnetId>', account.ownRoutes),
    ]),
  DescribeVpcEndpoints: () => set('vpcEndpointSet', account.endpoints.map(endpoint)),
};

let server: Awaited<ReturnType<typeof listen>>;
beforeAll(async () => {
  server = await listen();
  server.handle(async (request, response) => {
    const body = await text(request);
    const name =
      request.headers['x-amz-target']?.toString().split('.').at(-1) ??
      new URLSearchParams(body).get('Action') ??
      `${request.method} ${request.url?.replace(/\/?(\?.*)?$/, '')}`;
    calls.add(name);
    const input = body.startsWith('{') ? JSON.parse(body) : {};
    const reply =
      name === account.denied ? error('AccessDeniedException') : (OPERATIONS[name]?.(input) ?? error('Unknown'));
    if (reply instanceof Response)
      response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
    else
      response.end(typeof reply === 'string' ? `<${name}Response>${reply}</${name}Response>` : JSON.stringify(reply));
  });
});
afterAll(() => server.close());
beforeEach(() => {
  calls = new Set();
  vi.stubEnv('AWS_ENDPOINT_URL', server.origin);
});

test.each<[string, Partial<typeof SOUND>, RegExp[]]>([
  ['a sound account', {}, []],
  ['no bootstrap', { bootstrap: undefined }, [/^failed Bootstrap: .*cdk bootstrap/]],
  ['an old bootstrap', { bootstrap: '4' }, [/^failed Bootstrap: .*version 4/]],
  [
    'a new account, before the first deploy',
    { quotas: {}, unreserved: 10, isInstalled: false },
    [
      /^warning Fargate: .* 6 vCPUs.*L-3032A538/,
      /^warning Fargate Spot: .*L-36FBB829/,
      /^warning Lambda: .*L-B99A9384/,
      /^warning Subnets/,
      /^warning Containers/,
      /^warning Version: There is no installation/,
    ],
  ],
  ['no vCPUs', { quotas: { 'L-3032A538': 0, 'L-36FBB829': 0 } }, [/^failed Fargate: /, /^warning Fargate Spot: /]],
  ['limits that take every execution', { unreserved: 10 }, [/^failed Lambda: .*take 10.*schedulerConcurrency/]],
  ['a subnet that is gone', { subnets: ['subnet-a'] }, [/^failed Subnets: There is no subnet-b/]],
  ['public subnets and no address', { publicIp: 'DISABLED' }, [/^failed Subnets: subnet-a .*assignPublicIp.*subnet-b/]],
  ['NAT gateways', { publicIp: 'DISABLED', ownRoutes: route(NAT), mainRoutes: route(NAT) }, []],
  ['a deleted NAT gateway', { ownRoutes: route(NAT, 'blackhole') }, [/^failed Subnets: subnet-a .*no longer exists/]],
  [
    'too few endpoints',
    { mainRoutes: '', endpoints: ['s3', 'logs'] },
    [/^failed Subnets: subnet-b .*for ecr.api, ecr.dkr\.$/],
  ],
  [
    'all the endpoints',
    { mainRoutes: '', endpoints: ['s3', 'logs', 'ecr.api', 'ecr.dkr'] },
    [/^warning Subnets: .*no public image/],
  ],
  [
    "an S3 endpoint on another subnet's table",
    { ownRoutes: '', endpoints: ['s3', 'logs', 'ecr.api', 'ecr.dkr'] },
    [/^failed Subnets: .*for s3\.$/],
  ],
  [
    "a container's own subnet with no way out",
    isolated('Plain', []),
    [/^failed Containers: "Data\/Tools": subnet-b .*its vpcSubnets.*ecr.api/],
  ],
  ['a container with its endpoints', isolated('Plain', IN_VPC), []],
  [
    'an agent that can neither be installed nor reach Leeward',
    isolated('Agent', IN_VPC, 'public.ecr.aws/node'),
    [/^failed Containers: .*endpoints for lambda, and copy public.ecr.aws\/node to/],
  ],
  [
    'an agent that cannot read its bell',
    isolated('Agent', [...IN_VPC, 'lambda'], OWN_IMAGE),
    [/^warning Containers: .*DynamoDB/],
  ],
  ['an agent with its endpoints', isolated('Agent', [...IN_VPC, 'lambda', 'dynamodb'], OWN_IMAGE), []],
  ['an older installation', { version: '0.0.9' }, [/^failed Version: .*Deploy the orchestrator/]],
  ['a newer installation', { version: '100.0.0' }, [/^warning Version: .*Upgrade leeward/]],
  ['a call that is denied', { denied: 'GetServiceQuota' }, [/^unknown Fargate: AccessDenied/, /^unknown Fargate Spot/]],
])('the doctor reads %s', async (_case, changes, expected) => {
  account = { ...SOUND, ...changes };
  const deployedVersion = async () => account.version;
  const results = await diagnose({ installation: 'default', qualifier: 'hnb659fds', access: {}, deployedVersion });
  const lines = results.map(({ status, check, message }) => `${status} ${check}: ${message}`);
  expect(lines.filter((line) => !line.startsWith('ok '))).toEqual(expected.map((line) => expect.stringMatching(line)));
  expect(Object.keys(OPERATIONS)).toEqual(expect.arrayContaining([...calls]));
});

test('it asks for the bootstrap that the CDK does', () => {
  const app = new App();
  new Stack(app, 'Any');
  expect(app.synth().getStackByName('Any').requiresBootstrapStackVersion).toBe(OLDEST_BOOTSTRAP);
});
