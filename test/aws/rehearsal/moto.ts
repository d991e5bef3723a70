import { type ChildProcess, spawn } from 'node:child_process';
import { openSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { OFFLINE } from '../../support/offline';
import { listen } from '../support/listen';

const TARGETS = { ecs: 'AmazonEC2ContainerServiceV20141113', events: 'AWSEvents' };
const VERSIONS = { ec2: '2016-11-15', cloudformation: '2010-05-15', iam: '2010-05-08' };

export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await new Promise((resolve) => server.close(resolve));
  return port;
}

/** moto's server, and the calls to it for which the project has no SDK client. */
export class Moto {
  readonly url: string;
  private child?: ChildProcess;

  constructor(readonly port: number) {
    this.url = `http://127.0.0.1:${port}`;
  }

  async start(python: string, harnessUrl: string, scratch: string): Promise<void> {
    const logFile = join(scratch, 'moto.log');
    const log = openSync(logFile, 'w');
    const args = [join(__dirname, 'launch-moto.py'), String(this.port), harnessUrl, join(scratch, 'code')];
    const env = { PATH: process.env.PATH, ...OFFLINE, AWS_ENDPOINT_URL: this.url };
    this.child = spawn(python, args, { env, stdio: ['pipe', log, log] });
    while (!(await this.answers())) {
      if (this.child.exitCode !== null) throw new Error(`moto did not start:\n${readFileSync(logFile, 'utf8')}`);
      await setTimeout(200);
    }
  }

  stop(): void {
    this.child?.kill('SIGKILL');
  }

  async json<T>(service: keyof typeof TARGETS, operation: string, input: object = {}): Promise<T> {
    const headers = {
      'x-amz-target': `${TARGETS[service]}.${operation}`,
      'content-type': 'application/x-amz-json-1.1',
    };
    return (await this.send(service, '/', input, headers)).json() as Promise<T>;
  }

  /** Gives the reply's XML. */
  async query(service: keyof typeof VERSIONS, parameters: Record<string, string>): Promise<string> {
    const form = new URLSearchParams({ ...parameters, Version: VERSIONS[service] });
    return (await this.send(service, '/', form, { 'content-type': 'application/x-www-form-urlencoded' })).text();
  }

  async lambda<T>(path: string): Promise<T> {
    return (await this.send('lambda', `/2015-03-31/${path}`)).json() as Promise<T>;
  }

  /** Throws if the function does. */
  async invoke<T>(functionArn: string, event: unknown, traceHeader = ''): Promise<T> {
    const reply = await this.send(
      'lambda',
      `/2015-03-31/functions/${functionArn.split(':').at(-1)}/invocations`,
      event,
      { 'x-amzn-trace-id': traceHeader },
    );
    if (reply.headers.has('x-amz-function-error')) throw new Error(`${functionArn} failed: ${await reply.text()}`);
    return reply.json() as Promise<T>;
  }

  /** moto finds the service in the signature's scope, and checks nothing else of it. */
  private async send(service: string, path: string, body?: unknown, headers: object = {}): Promise<Response> {
    const authorization = `AWS4-HMAC-SHA256 Credential=testing/20260101/us-east-1/${service}/aws4_request, Signature=0`;
    const reply = await fetch(this.url + path, {
      headers: { authorization, 'content-type': 'application/json', ...headers },
      ...(body !== undefined && {
        method: 'POST',
        body: body instanceof URLSearchParams ? body : JSON.stringify(body),
      }),
    });
    if (!reply.ok) throw new Error(`moto answered ${path} with ${reply.status}: ${await reply.text()}`);
    return reply;
  }

  private answers(): Promise<boolean> {
    return fetch(`${this.url}/moto-api/`).then(
      ({ ok }) => ok,
      () => false,
    );
  }
}
