import { mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { DescribeSecretCommand, GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SQSClient } from '@aws-sdk/client-sqs';
import { OFFLINE } from '../../support/offline';
import { EcsModel } from '../stand-in/ecs-model';
import type { TaskDefinition, TaskEvent } from '../stand-in/ecs-shapes';
import { LogsModel } from '../stand-in/logs-model';
import { ProcessHost } from '../stand-in/process-host';
import { build, node24, pythonTool, ROOT, run } from '../support/tools';
import { apiGateway } from './api-gateway';
import { CloudFormation } from './cloudformation';
import { Deliveries } from './deliveries';
import { Gateway } from './gateway';
import { Images, STAND_IN_PROGRAMS } from './images';
import { type Issuer, openIssuer } from './issuer';
import { Lambdas } from './lambdas';
import { freePort, Moto } from './moto';
import { arnOf, deliveryNeed, type Need, needsOf } from './needs';
import { Policies } from './policies';
import { type Mapping, poll } from './queue-poller';

interface DeployedFunction {
  readonly FunctionArn: string;
  readonly Environment: { readonly Variables: Record<string, string> };
}

/** An AWS account on loopback: moto, the Fargate stand-in, and what moto lacks to join them up. */
export class Rehearsal {
  static async open(): Promise<Rehearsal> {
    const [python, node] = await Promise.all([pythonTool('python'), node24(), build('library', 'lambdas')]);
    const rehearsal = new Rehearsal(new Moto(await freePort()), node);
    try {
      await rehearsal.start(python);
      return rehearsal;
    } catch (error) {
      await rehearsal.close();
      throw error;
    }
  }

  readonly scratch = mkdtempSync(join(tmpdir(), 'leeward-rehearsal-'));
  readonly now = (): number => Date.now() + this.clockOffsetMs;
  readonly ecs = new EcsModel({ now: this.now, emit: (event) => this.inBackground(this.publish(event)) });
  readonly logs = new LogsModel({ now: this.now });
  readonly gateway: Gateway;
  readonly lambdas: Lambdas;
  readonly images: Images;
  readonly sqs: SQSClient;
  readonly deliveries: Deliveries;
  readonly policies = new Policies();
  /** What went wrong in the background, such as a scheduler that threw. */
  readonly troubles: unknown[] = [];
  /** While true, task events are lost on their way to EventBridge. */
  losesEvents = false;
  /** Where events link to, in place of the address in the template. Set it before the deploy. */
  consoleUrl?: string;

  private clockOffsetMs = 0;
  private issuer?: Issuer;
  private readonly host: ProcessHost;
  private readonly polled = new Set<string>();
  private readonly background: Promise<unknown>[] = [];
  private readonly closing = new AbortController();

  private constructor(
    readonly moto: Moto,
    node: string,
  ) {
    this.sqs = new SQSClient({ endpoint: moto.url, useQueueUrlAsEndpoint: false });
    this.deliveries = new Deliveries(this.sqs);
    this.images = new Images(node);
    this.gateway = new Gateway(this, moto.port);
    this.lambdas = new Lambdas(node, ({ environment, role }) => ({
      ...environment,
      ...this.gateway.environmentOf(role),
      // A departure from the template: the user pool's keys are served on loopback.
      ...(environment.LEEWARD_OIDC_ISSUER && { LEEWARD_OIDC_ISSUER: this.issuer?.url }),
      ...(environment.LEEWARD_CONSOLE_URL && this.consoleUrl && { LEEWARD_CONSOLE_URL: this.consoleUrl }),
    }));
    this.host = new ProcessHost(this, {
      scratch: join(this.scratch, 'volumes'),
      pull: (image) => this.images.pull(image),
      credentials: (role, taskId) => this.gateway.taskEnvironmentOf(role, taskId),
      readSecret: (valueFrom, role) => this.readSecret(valueFrom, role),
    });
    this.ecs.host = this.host;
    // Here a task starts at once, where on Fargate the lag is long over by then.
    this.ecs.describeLagMs = 0;
  }

  /** Runs `cdk deploy`, on the project's own app unless another file is named. Gives the stacks' outputs. */
  async deploy(app?: string): Promise<Record<string, Record<string, string>>> {
    const assembly = mkdtempSync(join(this.scratch, 'cdk.out-'));
    const outputs = join(assembly, 'outputs.json');
    await this.cdk(
      ...['deploy', '--all', '--method=direct', '--no-previous-parameters', '--require-approval=never'],
      ...['--output', assembly, '--outputs-file', outputs],
      ...(app ? ['--app', `node --import tsx ${JSON.stringify(app)}`] : []),
    );
    this.images.addAssembly(assembly);
    return JSON.parse(readFileSync(outputs, 'utf8'));
  }

  /** Waits until the deployed code has made no call for a while. */
  async quiet(): Promise<void> {
    for (let seen = -1; seen !== this.gateway.calls.length || this.lambdas.busy > 0; ) {
      seen = this.gateway.calls.length;
      await setTimeout(1_500);
    }
  }

  /** Moves the clock of the functions and the stand-in forward. */
  travelTo(instant: number): void {
    this.clockOffsetMs += Math.max(0, instant - this.now());
  }

  /** Fires each deployed schedule once. */
  async tick(): Promise<void> {
    const { Rules } = await this.moto.json<{ Rules: { Name: string; ScheduleExpression?: string }[] }>(
      'events',
      'ListRules',
    );
    for (const { Name } of Rules.filter((rule) => rule.ScheduleExpression)) {
      const { Targets } = await this.moto.json<{ Targets: { Arn: string; Input: string }[] }>(
        'events',
        'ListTargetsByRule',
        { Rule: Name },
      );
      for (const { Arn, Input } of Targets) await this.moto.invoke(Arn, JSON.parse(Input));
    }
  }

  /** An installation's API, and the token of someone who is in these groups. */
  async signIn(installation: string, groups: readonly string[]): Promise<{ fetch: typeof fetch; token: string }> {
    const { Functions } = await this.moto.lambda<{ Functions: DeployedFunction[] }>('functions');
    for (const { FunctionArn, Environment } of Functions) {
      const { LEEWARD_INSTALLATION, LEEWARD_OIDC_CLIENT_ID: clientId } = Environment.Variables;
      if (LEEWARD_INSTALLATION !== installation || !clientId || !this.issuer) continue;
      return { fetch: apiGateway(this.moto, FunctionArn), token: await this.issuer.accessToken(clientId, groups) };
    }
    throw new Error(`No API is deployed for the installation "${installation}".`);
  }

  /** The environment that the template gave an installation's functions. */
  async variablesOf(installation: string): Promise<Record<string, string>> {
    const { Configuration } = await this.moto.lambda<{ Configuration: DeployedFunction }>(
      `functions/leeward-${installation}-registrar`,
    );
    return Configuration.Environment.Variables;
  }

  /** Everything that IAM would have been asked so far. */
  async needs(): Promise<Need[]> {
    const secrets = new SecretsManagerClient({ endpoint: this.moto.url });
    const secretArn = async (SecretId: string) => {
      const found = await secrets.send(new DescribeSecretCommand({ SecretId })).catch(() => undefined);
      return found?.ARN ?? arnOf('secretsmanager', `secret:${SecretId.split(':')[6] ?? SecretId}-AbCdEf`);
    };
    const needs = this.deliveries.made.map(deliveryNeed);
    for (const call of this.gateway.calls) needs.push(...(await needsOf(call, { ...this.ecs, secretArn })));
    return needs;
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.host.close();
    await Promise.all(this.background);
    this.lambdas.close();
    this.moto.stop();
    this.gateway.close();
    rmSync(this.scratch, { recursive: true, force: true });
  }

  private async start(python: string): Promise<void> {
    // Staged images lie under this folder. The project's packages stand for those that their Dockerfiles install.
    symlinkSync(join(ROOT, 'node_modules'), join(this.scratch, 'node_modules'));
    await this.gateway.open();
    this.issuer = await openIssuer(this.gateway);
    this.gateway.routes.set('/harness/invoke', (body) => this.lambdas.invoke(JSON.parse(body), this.clockOffsetMs));
    this.gateway.routes.set('/harness/policy', (body) => this.policies.deployed.push(JSON.parse(body)));
    this.gateway.routes.set('/harness/deliver', (body) =>
      this.deliveries.deliver(JSON.parse(body)).catch((error) => void this.troubles.push(error)),
    );
    this.gateway.routes.set('/harness/cluster', (body) => void this.ecs.clusters.add(JSON.parse(body)));
    this.gateway.routes.set('/harness/created', () => this.adoptResources());
    this.gateway.routes.set('/harness/delete', (body) => new CloudFormation(this).deleteCreatedBy(JSON.parse(body)));
    await this.moto.start(python, this.gateway.url, this.scratch);
    await this.cdk('bootstrap', 'aws://123456789012/us-east-1', '--app', '');
  }

  /** With these variables, the CDK's command and an SDK reach this account. */
  get environment(): Record<string, string> {
    return {
      ...OFFLINE,
      AWS_ENDPOINT_URL: this.moto.url,
      AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: `http://localhost:${this.moto.port}`,
      CDK_HOME: join(this.scratch, 'cdk-home'),
      CDK_DOCKER: join(STAND_IN_PROGRAMS, 'docker'),
      DOCKER_CALLS: join(this.scratch, 'docker-calls'),
    };
  }

  private async cdk(...args: string[]): Promise<void> {
    await run(join(ROOT, 'node_modules/.bin/cdk'), ['--no-notices', ...args], this.environment).catch((error) => {
      // When moto crashes the CDK tries again, and reports only what followed from that.
      const log = readFileSync(join(this.scratch, 'moto.log'), 'utf8');
      throw new Error(`${error.message}\n${/^Traceback[\s\S]*?^\w+(\.\w+)*: .*/m.exec(log)?.[0].slice(-2_000) ?? ''}`);
    });
  }

  /** Tells the stand-in what CloudFormation made in moto, and starts polling any new queue. */
  private async adoptResources(): Promise<void> {
    const { moto, ecs } = this;
    const subnets = await moto.query('ec2', { Action: 'DescribeSubnets' });
    for (const subnet of subnets.match(/(?<=<subnetId>)[^<]+/g) ?? []) ecs.subnets.add(subnet);
    for (const arn of (await moto.json<{ clusterArns: string[] }>('ecs', 'ListClusters')).clusterArns)
      ecs.clusters.add(arn);
    const { taskDefinitionArns } = await moto.json<{ taskDefinitionArns: string[] }>('ecs', 'ListTaskDefinitions');
    for (const arn of taskDefinitionArns) {
      const reply = await moto.json<{ taskDefinition: TaskDefinition }>('ecs', 'DescribeTaskDefinition', {
        taskDefinition: arn,
      });
      ecs.definitions.set(arn, reply.taskDefinition);
    }
    const { EventSourceMappings } = await moto.lambda<{ EventSourceMappings: Mapping[] }>('event-source-mappings');
    for (const mapping of EventSourceMappings.filter(({ UUID }) => !this.polled.has(UUID))) {
      this.polled.add(mapping.UUID);
      this.inBackground(poll(moto, this.sqs, mapping, this.closing.signal));
    }
  }

  private async publish(event: TaskEvent): Promise<void> {
    if (this.losesEvents) return;
    const { source: Source, 'detail-type': DetailType, resources, detail } = event;
    const Entries = [{ Source, DetailType, Resources: [...resources], Detail: JSON.stringify(detail) }];
    await new EventBridgeClient({ endpoint: this.moto.url }).send(new PutEventsCommand({ Entries }));
  }

  private async readSecret(valueFrom: string, role: string): Promise<string> {
    const accessKeyId = this.gateway.environmentOf(role).AWS_ACCESS_KEY_ID;
    const client = new SecretsManagerClient({
      endpoint: this.gateway.url,
      credentials: { accessKeyId, secretAccessKey: 'testing' },
    });
    const parts = valueFrom.split(':');
    const { SecretString = '' } = await client.send(
      new GetSecretValueCommand({ SecretId: parts.slice(0, 7).join(':') }),
    );
    const value: unknown = parts[7] ? JSON.parse(SecretString)[parts[7]] : SecretString;
    if (typeof value !== 'string') throw new Error(`retrieved secret did not contain json key ${parts[7]}`);
    return value;
  }

  private inBackground(work: Promise<unknown>): void {
    this.background.push(work.catch((error) => this.troubles.push(error)));
  }
}
