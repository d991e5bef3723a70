import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { OFFLINE } from '../../support/offline';
import { answer, type Models } from '../stand-in/protocol';
import { answerAboutStack } from '../stand-in/stack-queries';
import { callerIdentity, type Session, userIdOf } from '../stand-in/sts';
import { listen } from '../support/listen';

/** One call to AWS by a deployed function or a task. */
export interface AwsCall {
  /** The ARN of the role that made it. */
  readonly role: string;
  /** For a task, what a policy knows as `aws:userid`. */
  readonly userId?: string;
  /** As in IAM, such as `dynamodb:PutItem`. */
  readonly action: string;
  /** The request's JSON, or for S3 its bucket and key. */
  readonly input: Readonly<Record<string, unknown>>;
}

/** The one endpoint that deployed code knows. ECS and Logs are the stand-in's, and the rest is moto's. */
export class Gateway {
  readonly calls: AwsCall[] = [];
  /** The harness's own paths. Each takes and gives JSON. */
  readonly routes = new Map<string, (body: string) => unknown>();
  url = '';
  private readonly roles: string[] = [];
  private readonly sessions = new Map<string, Session>();
  private readonly server = createServer((incoming, response) => {
    this.serve(incoming, response).catch((error) => response.writeHead(500).end(String(error)));
  });

  constructor(
    private readonly models: Models,
    private readonly motoPort: number,
  ) {}

  async open(): Promise<void> {
    this.server.keepAliveTimeout = 0;
    this.url = `http://127.0.0.1:${await listen(this.server)}`;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  /** Each role has a made-up access key of its own, which is how its calls are known. */
  environmentOf(role: string): typeof OFFLINE {
    if (!this.roles.includes(role)) this.roles.push(role);
    return { ...OFFLINE, AWS_ENDPOINT_URL: this.url, AWS_ACCESS_KEY_ID: `role-${this.roles.indexOf(role)}` };
  }

  /** As on ECS, a task has no keys in its variables, only the address of credentials whose session is named after it. */
  taskEnvironmentOf(role: string, taskId: string): Record<string, string> {
    const {
      AWS_ACCESS_KEY_ID: AccessKeyId,
      AWS_SECRET_ACCESS_KEY: SecretAccessKey,
      ...rest
    } = this.environmentOf(role);
    const Token = randomUUID();
    this.sessions.set(Token, { role, name: taskId });
    const path = `/harness/credentials/${Token}`;
    const expiration = () => new Date(Date.now() + 6 * 3_600_000).toISOString();
    this.routes.set(path, () => ({ AccessKeyId, SecretAccessKey, Token, Expiration: expiration(), RoleArn: role }));
    return { ...rest, AWS_CONTAINER_CREDENTIALS_FULL_URI: this.url + path, LEEWARD_AGENT_ENDPOINT: this.url };
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, url: path = '', headers } = incoming;
    const body = await buffer(incoming);
    const route = this.routes.get(path);
    if (route) {
      const json = JSON.stringify((await route(body.toString())) ?? null);
      response.writeHead(200, { 'content-type': 'application/json' }).end(json);
      return;
    }

    const [, index, service = ''] =
      /Credential=role-(\d+)\/\d+\/[\w-]+\/([\w-]+)\//.exec(headers.authorization ?? '') ?? [];
    const role = this.roles[Number(index)];
    if (!role) throw new Error(`${method} ${path} was not signed by a role.`);
    const target = String(headers['x-amz-target']);
    const session = this.sessions.get(String(headers['x-amz-security-token']));
    if (service === 'sts') {
      // Anyone may ask who they are, so IAM has nothing to check.
      const reply = callerIdentity(
        { method: method ?? '', url: path, headers, body: body.toString() },
        session ?? { role, name: 'function' },
      );
      response.writeHead(reply.statusCode, reply.headers).end(reply.body);
      return;
    }
    if (service === 'cloudformation') {
      // moto makes a stack's remaining resources when it is asked about one. It makes no Cognito users in any case.
      const query = new URLSearchParams(body.toString());
      this.calls.push({ role, action: `cloudformation:${query.get('Action')}`, input: Object.fromEntries(query) });
      const reply = answerAboutStack({ status: 'CREATE_IN_PROGRESS', physicalIdOf: () => undefined }, query);
      response.writeHead(reply.statusCode, reply.headers).end(reply.body);
      return;
    }
    if (service === 'lambda') this.calls.push({ role, ...invokeCall(incoming, body) });
    else
      this.calls.push({
        role,
        userId: session && userIdOf(session.name),
        ...(service === 's3' ? s3Call(method, path) : jsonCall(service, target, body)),
      });

    if (service === 'ecs' || service === 'logs') {
      const reply = answer(this.models, target, body.toString());
      response.writeHead(reply.statusCode, reply.headers).end(reply.body);
      return;
    }
    const { expect: _, ...forwarded } = headers;
    const outgoing = request({
      host: '127.0.0.1',
      port: this.motoPort,
      method,
      path,
      headers: forwarded,
      agent: false,
    });
    const [reply] = (await once(outgoing.end(body), 'response')) as [IncomingMessage];
    reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers));
  }
}

function jsonCall(service: string, target: string, body: Buffer): Omit<AwsCall, 'role'> {
  // IAM has no action of its own for SQS's batch calls.
  const operation = target
    .split('.')
    .at(-1)
    ?.replace(/Batch$/, '');
  return { action: `${service}:${operation}`, input: JSON.parse(body.toString()) };
}

function invokeCall({ url = '', headers }: IncomingMessage, body: Buffer): Omit<AwsCall, 'role'> {
  const FunctionName = decodeURIComponent(url.split('/')[3] ?? '');
  const input = { FunctionName, InvocationType: headers['x-amz-invocation-type'], Payload: body.toString() };
  return { action: 'lambda:InvokeFunction', input };
}

function s3Call(method: string | undefined, path: string): Omit<AwsCall, 'role'> {
  const [, Bucket, ...key] = decodeURIComponent(path.split('?')[0] ?? '').split('/');
  if (method === 'GET' && key.join('') === '') return { action: 's3:ListBucket', input: { Bucket } };
  const verb = { GET: 'Get', HEAD: 'Get', PUT: 'Put', DELETE: 'Delete' }[method ?? ''] ?? method;
  return { action: `s3:${verb}Object`, input: { Bucket, Key: key.join('/') } };
}
