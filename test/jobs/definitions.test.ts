import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { AthenaClient, CreateWorkGroupCommand } from '@aws-sdk/client-athena';
import {
  BatchClient,
  CreateComputeEnvironmentCommand,
  CreateJobQueueCommand,
  RegisterJobDefinitionCommand,
} from '@aws-sdk/client-batch';
import { EMRClient, RunJobFlowCommand } from '@aws-sdk/client-emr';
import { CreateApplicationCommand, EMRServerlessClient } from '@aws-sdk/client-emr-serverless';
import { CreateJobCommand, GlueClient } from '@aws-sdk/client-glue';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { CreateSecretCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { CreateStateMachineCommand, SFNClient } from '@aws-sdk/client-sfn';
import { PutParameterCommand, SSMClient } from '@aws-sdk/client-ssm';
import { App, Stack } from 'aws-cdk-lib';
import type { Policy, Role } from 'aws-cdk-lib/aws-iam';
import {
  athenaQuery,
  batchJob,
  Dag,
  emrServerlessJob,
  emrStep,
  glueJob,
  type JobContext,
  type JobDefinition,
  type JobHandlers,
  Orchestrator,
  stateMachine,
} from 'leeward';
import { DagTest } from 'leeward/testing';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { readConnections } from '../../lib/function/connections';
import { Signal } from '../../lib/function/results';
import * as athena from '../../lib/jobs/athena';
import * as batch from '../../lib/jobs/batch';
import * as emr from '../../lib/jobs/emr';
import * as emrServerless from '../../lib/jobs/emr-serverless';
import * as glue from '../../lib/jobs/glue';
import { handler as lookForObject } from '../../lib/jobs/s3-object';
import * as states from '../../lib/jobs/state-machine';
import { CONNECTION_VARIABLE, SIGNALS } from '../../lib/spec/deploy/functions';
import { freePort, Moto } from '../aws/rehearsal/moto';
import { ACCOUNT, arnOf } from '../aws/rehearsal/needs';
import { Policies } from '../aws/rehearsal/policies';
import { pythonTool } from '../aws/support/tools';
import { OFFLINE } from '../support/offline';
import { JobServices, needsOfJobCall, REASON } from './services';

const ROLE = `arn:aws:iam::${ACCOUNT}:role/worker`;
const AWKWARD = `it's "$HOME" -- 🐈`;
const scratch = mkdtempSync(join(tmpdir(), 'leeward-jobs-'));
const made = { cluster: '', application: '' };
let moto: Moto;
let services: JobServices;
let endpoint: string;

beforeAll(async () => {
  moto = new Moto(await freePort());
  // Nothing here is a function or a stack, so moto has nothing to ask of a harness.
  await moto.start(await pythonTool('python'), OFFLINE.AWS_ENDPOINT_URL, scratch);
  services = new JobServices(moto.url);
  endpoint = await services.open();
  const config = { endpoint: moto.url };
  await moto.query('iam', { Action: 'CreateRole', RoleName: 'worker', AssumeRolePolicyDocument: '{}' });
  await new GlueClient(config).send(new CreateJobCommand({ Name: 'orders', Role: ROLE, Command: { Name: 'glueetl' } }));
  await new AthenaClient(config).send(new CreateWorkGroupCommand({ Name: 'reports' }));
  const definition = JSON.stringify({ StartAt: 'Done', States: { Done: { Type: 'Succeed' } } });
  await new SFNClient(config).send(new CreateStateMachineCommand({ name: 'tidy', roleArn: ROLE, definition }));
  const cluster = {
    Name: 'etl',
    ReleaseLabel: 'emr-7.0.0',
    Instances: { KeepJobFlowAliveWhenNoSteps: true },
    JobFlowRole: 'worker',
    ServiceRole: 'worker',
  };
  made.cluster = (await new EMRClient(config).send(new RunJobFlowCommand(cluster))).JobFlowId ?? '';
  const application = new CreateApplicationCommand({ name: 'spark', type: 'SPARK', releaseLabel: 'emr-6.6.0' });
  made.application = (await new EMRServerlessClient(config).send(application)).applicationId ?? '';
  const batches = new BatchClient(config);
  const { computeEnvironmentArn: computeEnvironment } = await batches.send(
    new CreateComputeEnvironmentCommand({
      computeEnvironmentName: 'own',
      type: 'UNMANAGED',
      state: 'ENABLED',
      serviceRole: ROLE,
    }),
  );
  const computeEnvironmentOrder = [{ order: 1, computeEnvironment }];
  await batches.send(
    new CreateJobQueueCommand({ jobQueueName: 'nightly', state: 'ENABLED', priority: 1, computeEnvironmentOrder }),
  );
  const containerProperties = { image: 'tools', vcpus: 1, memory: 512, command: ['true'] };
  await batches.send(
    new RegisterJobDefinitionCommand({ jobDefinitionName: 'render', type: 'container', containerProperties }),
  );
});

beforeEach(() => void vi.stubEnv('AWS_ENDPOINT_URL', endpoint));

afterAll(() => {
  services?.close();
  moto?.stop();
  rmSync(scratch, { recursive: true, force: true });
});

function newContext(): JobContext {
  const raise = (name: string) => (reason?: string) => {
    throw new Signal(name, reason);
  };
  const names = { dagId: 'demo', taskId: 'group.job', token: randomBytes(16).toString('hex'), since: new Date() };
  return { ...names, notReady: raise(SIGNALS.notReady), fail: raise(SIGNALS.fail) } as JobContext;
}

const signalOf = (call: unknown) =>
  Promise.resolve(call).then(
    () => 'none',
    ({ name }) => name,
  );

/** What a definition's function is given in a run, and the statements of its role. */
async function defined(definition: JobDefinition<JobHandlers<unknown>>) {
  const app = new App({ context: { '@aws-cdk/core:enablePartitionLiterals': true } });
  const stack = new Stack(app, 'Data', { env: { account: ACCOUNT, region: 'us-east-1' } });
  const dag = new Dag(stack, 'demo', { orchestrator: Orchestrator.fromName(stack, 'Leeward', 'leeward') });
  const { grantPrincipal } = dag.job('job', definition);
  const { launches } = await new DagTest(dag, { fillOutputs: true }).run();
  const { Statement } = stack.resolve(((grantPrincipal as Role).node.findChild('DefaultPolicy') as Policy).document);
  const statements: { Action: string | string[] }[] = Statement.filter(
    ({ Action }: { Action: string }) => !String(Action).startsWith('logs:'),
  );
  return { input: launches[0]?.input, statements };
}

describe.each([
  {
    name: 'glueJob',
    file: glue,
    define: () => glueJob('orders', { arguments: { '--note': AWKWARD, '--n': 3 } }),
    sends: { Arguments: { '--note': AWKWARD, '--n': '3' } },
    full: { type: 'ConcurrentRunsExceededException' },
  },
  {
    name: 'athenaQuery',
    file: athena,
    define: () =>
      athenaQuery('reports', {
        sql: 'SELECT ?, ?, ?, ?, ?, ?',
        parameters: ["' OR ''='", '2030-01-02', '', -1.5, true, null],
      }),
    sends: {
      QueryString: 'SELECT ?, ?, ?, ?, ?, ?',
      ExecutionParameters: ["''' OR ''''='''", "'2030-01-02'", "''", '-1.5', 'true', 'null'],
    },
    full: { type: 'TooManyRequestsException' },
  },
  {
    name: 'batchJob',
    file: batch,
    define: () => batchJob('render', { queue: 'nightly', command: ['render', AWKWARD, 3], environment: { N: 3 } }),
    sends: { containerOverrides: { command: ['render', AWKWARD, '3'], environment: [{ name: 'N', value: '3' }] } },
    full: { type: 'TooManyRequestsException', status: 429 },
  },
  {
    name: 'emrStep',
    file: emr,
    define: () => emrStep(made.cluster, { arguments: ['spark-submit', AWKWARD, 3] }),
    sends: { Steps: [{ HadoopJarStep: { Jar: 'command-runner.jar', Args: ['spark-submit', AWKWARD, '3'] } }] },
    full: { type: 'ValidationException', message: 'Maximum number of active steps for cluster exceeded.' },
  },
  {
    name: 'emrServerlessJob',
    file: emrServerless,
    define: () =>
      emrServerlessJob(made.application, { role: 'worker', entryPoint: 's3://code/a.py', arguments: [AWKWARD] }),
    sends: { executionRoleArn: ROLE, jobDriver: { sparkSubmit: { entryPointArguments: [AWKWARD] } } },
    full: { type: 'ServiceQuotaExceededException', status: 402 },
  },
  {
    name: 'stateMachine',
    file: states,
    define: () => stateMachine('tidy', { input: { note: AWKWARD }, output: z.object({ rows: z.number() }) }),
    sends: { input: JSON.stringify({ note: AWKWARD }) },
    full: { type: 'ExecutionLimitExceeded' },
  },
])('$name', ({ name, define, sends, full, ...given }) => {
  const file = given.file as Required<JobHandlers<unknown>>;
  let input: unknown;
  let statements: Awaited<ReturnType<typeof defined>>['statements'];

  beforeAll(async () => {
    ({ input, statements } = await defined(define()));
    services.calls.length = 0;
  });

  test("starts with its values unchanged, and ends as its job does, in the service's own words", async () => {
    const context = newContext();
    const { id, link } = await file.start(input, context);
    expect(services.calls.at(-1)?.input).toMatchObject(sends);
    expect(link).toMatch(/^https:\/\/console\.aws\.amazon\.com\/\w+\/home\?region=us-east-1#/);
    expect((await file.check(id, input, context)).state).not.toBe('failed');
    const statuses = [];
    for (const fate of ['running', 'failed', 'succeeded'] as const) {
      services.fates.set(id, fate);
      statuses.push(await file.check(id, input, context));
    }
    expect(statuses).toMatchObject([
      { state: 'running' },
      { state: 'failed', reason: expect.stringContaining(`FAILED: ${REASON}`) },
      { state: 'succeeded', output: name === 'stateMachine' ? { rows: 7 } : { id } },
    ]);
  });

  test('finds the job whose reply was lost, without starting another, and cancels it', async () => {
    const context = newContext();
    const other = await file.start(input, newContext());
    const before = services.calls.length;
    services.next = 'lose the reply';
    expect(await signalOf(file.start(input, context))).not.toMatch(/^(Leeward|none)/);
    expect(services.calls.length).toBe(before + 1);
    const { id = '' } = (await file.find(input, context)) ?? {};
    expect(['', other.id]).not.toContain(id);
    expect((await file.find(input, context))?.id).toBe(id);
    if (name !== 'athenaQuery') expect(await file.find(input, newContext())).toBeUndefined();
    await file.cancel(id, input, context);
    expect((await file.check(id, input, context)).state).toBe('failed');
  });

  test('waits at a quota or a rate, fails at a refusal, and takes an internal error to prove nothing', async () => {
    const signals = [];
    for (const error of [
      full,
      { type: 'ThrottlingException' },
      { type: 'AccessDeniedException' },
      { type: 'InternalServiceException' },
    ]) {
      services.next = error;
      signals.push(await signalOf(file.start(input, newContext())));
    }
    expect(signals).toEqual([SIGNALS.notReady, SIGNALS.notReady, SIGNALS.fail, 'InternalServiceException']);
  });

  test('is granted what it called, nothing else, and nothing of another resource', async () => {
    const policies = new Policies();
    policies.deployed.push({ PolicyDocument: { Statement: statements }, Roles: ['job'] });
    const needs = services.calls.flatMap((call) => needsOfJobCall(call, `arn:aws:iam::${ACCOUNT}:role/job`, 'reports'));
    expect(await policies.denied(needs)).toEqual([]);
    expect(new Set(statements.flatMap(({ Action }) => Action))).toEqual(new Set(needs.map(({ action }) => action)));
    const [start] = needs.map((need) => ({ ...need, resource: `${need.resource}2` }));
    expect(await policies.denied(start ? [start] : [])).toHaveLength(1);
  });
});

test("batchJob may terminate only its own stack's jobs", async () => {
  const policies = new Policies();
  const { statements } = await defined(batchJob('render', { queue: 'nightly' }));
  policies.deployed.push({ PolicyDocument: { Statement: statements }, Roles: ['job'] });
  const [own, ...others] = [{ 'leeward:stack': 'Data' }, { 'leeward:stack': 'Other' }, {}].flatMap((tags) => {
    const call = { action: 'batch:TerminateJob', input: { jobId: 'j' } as never, path: '/', tags };
    return needsOfJobCall(call, `arn:aws:iam::${ACCOUNT}:role/job`, '');
  });
  expect(await policies.denied([own as never, ...others])).toEqual(others);
});

test("a state machine's alias can be started", async () => {
  const stateMachineArn = arnOf('states', 'stateMachine:tidy:live');
  const policies = new Policies();
  const { statements } = await defined(stateMachine(stateMachineArn));
  policies.deployed.push({ PolicyDocument: { Statement: statements }, Roles: ['job'] });
  const call = { action: 'states:StartExecution', input: { stateMachineArn } as never, path: '/' };
  expect(await policies.denied(needsOfJobCall(call, `arn:aws:iam::${ACCOUNT}:role/job`, ''))).toEqual([]);
});

test('a second start of an execution that has already ended follows that execution', async () => {
  const [input, context] = [{ machine: arnOf('states', 'stateMachine:tidy'), hasOutput: false }, newContext()];
  const first = await states.start(input, context);
  services.next = { type: 'ExecutionAlreadyExists' };
  expect(await states.start(input, context)).toEqual(first);
});

test('Athena is sent no parameter that it would not take as one value', async () => {
  const before = services.calls.length;
  const start = (value: never) =>
    athena.start({ workGroup: 'reports', sql: 'SELECT ?', parameters: [value] }, newContext());
  await expect(start(['a'] as never)).rejects.toThrow('Parameter 1 is ["a"]');
  await expect(start("'".repeat(512) as never)).rejects.toThrow('Parameter 1 has 1026 characters once quoted');
  expect(services.calls.length).toBe(before);
});

test('waitForObject takes neither a longer key for a key, nor a folder for its contents', async () => {
  vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
  const s3 = new S3Client();
  await s3.send(new CreateBucketCommand({ Bucket: 'landing' }));
  const put = (Key: string) => s3.send(new PutObjectCommand({ Bucket: 'landing', Key, Body: Buffer.alloc(0) }));
  const look = () =>
    Promise.all(
      [{ key: 'done/_SUCCESS' }, { prefix: 'in/' }].map((what) =>
        signalOf(lookForObject({ bucket: 'landing', ...what }, newContext())),
      ),
    );
  await Promise.all([put('done/_SUCCESS.tmp'), put('in/')]);
  expect(await look()).toEqual([SIGNALS.notReady, SIGNALS.notReady]);
  await Promise.all([put('done/_SUCCESS'), put('in/empty.csv')]);
  expect(await look()).toEqual(['none', 'none']);
});

test("a function reads a connection from a secret's key or a parameter, and never quotes one that it cannot read", async () => {
  vi.stubEnv('AWS_ENDPOINT_URL', moto.url);
  const secrets = new SecretsManagerClient();
  const { ARN: keyed } = await secrets.send(
    new CreateSecretCommand({ Name: 'keyed', SecretString: '{"uri":"ftp://a"}' }),
  );
  const { ARN: plain } = await secrets.send(new CreateSecretCommand({ Name: 'plain', SecretString: 'hunter2' }));
  await new SSMClient().send(new PutParameterCommand({ Name: '/crm', Type: 'String', Value: 'https://b' }));
  for (const name of ['AIRFLOW_CONN_FTP', 'AIRFLOW_CONN_CRM']) vi.stubEnv(name, '');
  vi.stubEnv(`${CONNECTION_VARIABLE}0`, `ftp ${keyed}:uri::`);
  vi.stubEnv(`${CONNECTION_VARIABLE}1`, `crm ${arnOf('ssm', 'parameter/crm')}`);
  await readConnections();
  expect([process.env.AIRFLOW_CONN_FTP, process.env.AIRFLOW_CONN_CRM]).toEqual(['ftp://a', 'https://b']);
  vi.stubEnv(`${CONNECTION_VARIABLE}1`, `crm ${plain}:uri::`);
  await expect(readConnections()).rejects.toThrow(
    /^Connection "crm" could not be read from \S+ It holds no such text\.$/,
  );
});
