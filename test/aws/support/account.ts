import { createServer, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import type { ResourceEvent } from '../../../lib/aws/registrar/custom-resource';
import { lifecycleActions } from '../../../lib/aws/registrar/lifecycle';
import { registrarHandler } from '../../../lib/aws/registrar/registrar-handler';
import { createRuntime } from '../../../lib/runtime/runtime';
import { EcsModel } from '../stand-in/ecs-model';
import { LogsModel } from '../stand-in/logs-model';
import { type Answer, answer } from '../stand-in/protocol';
import { type Properties, type Provider, type Resource, StackModel } from '../stand-in/stack-model';
import { answerAboutStack } from '../stand-in/stack-queries';
import { listen } from './listen';
import { memoryPorts } from './memory-ports';

export const CLUSTER = 'arn:aws:ecs:us-east-1:123456789012:cluster/tasks';
/** From SIGTERM until ECS reports that a task has stopped. */
const STOPPING_MS = 45_000;

/** The services that one orchestrator's stack touches as it is deployed and deleted, with the real registrar. */
export class Account {
  readonly memory = memoryPorts();
  readonly clock = this.memory.ports.clock;
  readonly runtime = createRuntime(this.memory.ports, { role: 'scheduler', schedules: true });
  readonly ecs = new EcsModel({ now: this.clock.now, emit: () => {} });
  readonly stack: StackModel;
  /** What exists, of the types in which something is stored, as `Type id`. */
  readonly stored = new Set<string>();
  /** Each person's groups. */
  readonly people = new Map<string, Set<string>>();
  /** The settings of each version of a task's function, oldest first. */
  readonly versions: Properties[] = [];
  /** The type of a resource that cannot be made. */
  failing?: string;
  /** Called as a function is made, changed or deleted. */
  onFunction = (_change: 'put' | 'delete', _logicalId: string): unknown => undefined;

  private readonly functions = new Map<string, Properties>();
  private readonly logs = new LogsModel({ now: this.clock.now });
  private reply: { Status?: string; Reason?: string; PhysicalResourceId?: string; Data?: Properties } = {};
  private endpoint = '';
  private readonly server = createServer(async (request, response) => {
    const { statusCode, headers, body } = this.serve(request, await text(request));
    response.writeHead(statusCode, headers).end(body);
  });

  constructor(partition?: string) {
    const urgent = ['AWS::ECS::ClusterCapacityProviderAssociations', 'AWS::Lambda::Function', 'AWS::ECS::Cluster'];
    this.stack = new StackModel((type) => this.providerOf(type), urgent, partition);
  }

  async open(): Promise<this> {
    this.endpoint = `http://127.0.0.1:${await listen(this.server)}`;
    return this;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  private serve({ url = '', method, headers }: IncomingMessage, body: string): Answer {
    const ok = (answer = '') => ({ statusCode: 200, headers: {}, body: answer });
    for (const task of this.ecs.tasks.values())
      if (task.lastStatus !== 'STOPPED' && this.clock.now() >= (task.stoppingAt ?? Infinity) + STOPPING_MS)
        this.ecs.finish(task);
    const { pathname } = new URL(url, this.endpoint);
    const target = headers['x-amz-target'];
    if (target) return answer({ ecs: this.ecs, logs: this.logs }, String(target), body);
    if (pathname === '/') return answerAboutStack(this.stack, new URLSearchParams(body));
    if (pathname === '/reply') this.reply = JSON.parse(body);
    else if (method === 'DELETE') {
      const key = pathname.split('/').slice(2).join('/');
      if (!this.mayDelete(key)) return { ...ok('<Error><Code>AccessDenied</Code></Error>'), statusCode: 403 };
      this.memory.texts.delete(key);
    } else {
      const contents = [...this.memory.texts.keys()].map((key) => `<Contents><Key>${key}</Key></Contents>`);
      return ok(`<ListBucketResult>${contents.join('')}</ListBucketResult>`);
    }
    return ok();
  }

  /** Whether the registrar's deployed policy lets it delete this object. */
  private mayDelete(key: string): boolean {
    type Document = { Statement: { Action: string | string[]; Resource: string | string[] }[] };
    return this.stack
      .ofType('AWS::IAM::Policy', 'Registrar')
      .flatMap(({ properties }) => (properties.PolicyDocument as Document).Statement)
      .filter(({ Action }) => [Action].flat().includes('s3:DeleteObject'))
      .flatMap(({ Resource }) => Resource)
      .some((arn) => key.startsWith(/\/([^/]+\/)?\*$/.exec(arn)?.[1] ?? ''));
  }

  private providerOf(type: string): Provider | undefined {
    if (type === this.failing) return { create: () => Promise.reject(new Error(`No ${type} could be made.`)) };
    const { people, ecs, clock } = this;
    const groupsOf = ({ Username }: Properties) => people.get(String(Username));
    switch (type) {
      case 'Custom::LeewardValues':
      case 'Custom::LeewardEcsRole':
      case 'Custom::LeewardLifecycle':
        return this.customResource(type);
      case 'AWS::S3::Bucket':
      case 'AWS::DynamoDB::Table':
      case 'AWS::Cognito::UserPool':
        return this.store(type);
      case 'AWS::Cognito::UserPoolUser':
        return {
          fixed: ['Username'],
          create(properties) {
            if (groupsOf(properties)) throw new Error('User account already exists.');
            people.set(String(properties.Username), new Set());
            return { id: String(properties.Username) };
          },
          delete: ({ id }) => people.delete(id),
        };
      case 'AWS::Cognito::UserPoolUserToGroupAttachment':
        return {
          fixed: ['Username'],
          create(properties) {
            groupsOf(properties)?.add(String(properties.GroupName));
            return { id: `${properties.GroupName}|${properties.Username}` };
          },
          delete: ({ properties }) => groupsOf(properties)?.delete(String(properties.GroupName)),
        };
      case 'AWS::Cognito::UserPoolGroup':
        return {
          create: ({ GroupName }) => ({ id: String(GroupName) }),
          delete: ({ id }) => [...people.values()].map((groups) => groups.delete(id)),
        };
      case 'AWS::ECS::Cluster':
        return {
          create() {
            ecs.clusters.add(CLUSTER);
            ecs.roleReadyAt = clock.now() + 20_000;
            return { id: 'tasks', attributes: { Arn: CLUSTER } };
          },
          delete() {
            if ([...ecs.tasks.values()].some(({ lastStatus }) => lastStatus !== 'STOPPED'))
              throw new Error('The Cluster cannot be deleted while Tasks are active.');
          },
        };
      case 'AWS::ECS::ClusterCapacityProviderAssociations':
        return {
          create({ CapacityProviders }) {
            if (ecs.capacityProviders.get(CLUSTER)?.length) throw new Error('The cluster already has associations.');
            ecs.putClusterCapacityProviders({ cluster: CLUSTER, capacityProviders: CapacityProviders as string[] });
            return { id: 'tasks' };
          },
          delete: () => ecs.capacityProviders.delete(CLUSTER),
        };
      case 'AWS::Lambda::Function': {
        const put = async (id: string, properties: Properties) => {
          await this.onFunction('put', id);
          this.functions.set(id, properties);
          return { id };
        };
        return {
          create: (properties, id) => put(id, properties),
          update: ({ id }, properties) => put(id, properties),
          delete: ({ id }) => this.onFunction('delete', id),
        };
      }
      case 'AWS::Lambda::Version':
        return {
          fixed: ['FunctionName', 'Description'],
          create: ({ FunctionName }) => {
            const settings = this.functions.get(String(FunctionName)) ?? {};
            if (isDeepStrictEqual(settings, this.versions.at(-1)))
              throw new Error(
                'A version for this Lambda function exists. Modify the function to create a new version.',
              );
            return { id: `${FunctionName}:${this.versions.push(settings)}` };
          },
        };
      default:
        return undefined;
    }
  }

  private store(type: string): Provider {
    return {
      create: (_, logicalId) => {
        const id = `${logicalId}-${this.stored.size}`.toLowerCase();
        this.stored.add(`${type} ${id}`);
        return { id };
      },
      delete: ({ id }) => {
        if (type === 'AWS::S3::Bucket' && this.memory.texts.size > 0) throw new Error('The bucket is not empty.');
        this.stored.delete(`${type} ${id}`);
      },
    };
  }

  private customResource(ResourceType: string): Provider {
    const { ports } = this.memory;
    const config = { endpoint: this.endpoint };
    const send = async (request: object) => {
      const settings = { clusterArn: CLUSTER, installation: 'default', bucket: 'versions' };
      const handle = registrarHandler(
        this.runtime,
        ports,
        lifecycleActions(this.runtime, ports, settings, config),
        config,
      );
      const event = { ResourceType, StackId: 'Data', ResponseURL: `${this.endpoint}/reply`, ...request };
      await handle(event as ResourceEvent, { getRemainingTimeInMillis: () => 600_000 });
      if (this.reply.Status !== 'SUCCESS') throw new Error(this.reply.Reason);
      return { id: String(this.reply.PhysicalResourceId), attributes: this.reply.Data };
    };
    const about = ({ id, properties }: Resource) => ({ PhysicalResourceId: id, ResourceProperties: properties });
    return {
      create: (ResourceProperties, LogicalResourceId) =>
        send({ RequestType: 'Create', LogicalResourceId, ResourceProperties }),
      update: (old, ResourceProperties) =>
        send({ ...about(old), RequestType: 'Update', OldResourceProperties: old.properties, ResourceProperties }),
      delete: (resource) => send({ ...about(resource), RequestType: 'Delete' }),
    };
  }
}
