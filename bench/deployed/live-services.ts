import { createHash } from 'node:crypto';
import { createServer, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SendMessageBatchRequestEntry } from '@aws-sdk/client-sqs';
import { SECOND } from '../../lib/spec/time';
import { EcsModel } from '../../test/aws/stand-in/ecs-model';
import { LogsModel } from '../../test/aws/stand-in/logs-model';
import { answer } from '../../test/aws/stand-in/protocol';
import { ServiceError } from '../../test/aws/stand-in/service-error';
import { listen } from '../../test/aws/support/listen';
import { TASK_ROLE } from '../../test/simulation/agents';
import { latencyOf } from '../../test/simulation/latency';
import { ThrottledTable } from '../../test/simulation/throttled-table';
import { ASSUMED_CALL_MS } from '../cost/prices';

interface Reply {
  readonly statusCode?: number;
  readonly headers?: Record<string, string>;
  readonly body: string;
}

export interface Functions {
  /** Hands the scheduler a message of its queue. */
  deliver(body: string): void;
  /** Calls the agents' function. Undefined if the account has no execution to spare. */
  invoke(event: unknown): Promise<{ readonly failed: boolean; readonly result?: unknown } | undefined>;
}

const json = (body: unknown, statusCode = 200): Reply => ({ statusCode, body: JSON.stringify(body) });

/** The simulation's models of AWS, served on loopback. Each call really waits for as long as it is assumed to take. */
export class LiveServices {
  readonly ecs = new EcsModel({
    now: Date.now,
    emit: (event) => {
      if (['RUNNING', 'DEPROVISIONING', 'STOPPED'].includes(String(event.detail.lastStatus)))
        this.enqueue(JSON.stringify(event), 0);
    },
  });
  readonly logs = new LogsModel({ now: Date.now });
  readonly objects = new Map<string, string>();
  url = '';
  private readonly table = new ThrottledTable({ now: Date.now, lag: (update) => update(), cutShort: () => false });
  private readonly timers = new Set<NodeJS.Timeout>();
  private readonly server = createServer(async (request, response) => {
    const [latencyMs, serve] = this.route(request, await text(request));
    await sleep(latencyMs / 2);
    const { statusCode = 200, headers, body } = await serve();
    await sleep(latencyMs / 2);
    response.writeHead(statusCode, headers).end(body);
  });

  constructor(private readonly functions: Functions) {}

  async open(): Promise<void> {
    this.url = `http://127.0.0.1:${await listen(this.server)}`;
  }

  close(): void {
    for (const timer of this.timers) clearTimeout(timer);
    this.server.close().closeAllConnections();
  }

  after(delayMs: number, action: () => void): void {
    this.timers.add(setTimeout(action, delayMs));
  }

  /** Where a container gets its credentials. Their key is its task's id, which is how STS then knows it. */
  credentialsUrl(taskId: string): string {
    return `${this.url}/credentials/${taskId}`;
  }

  private enqueue(body: string, delayMs: number): void {
    this.after(delayMs + latencyOf('ReceiveMessage'), () => this.functions.deliver(body));
  }

  private route(request: IncomingMessage, body: string): [latencyMs: number, serve: () => Reply | Promise<Reply>] {
    const { headers, method } = request;
    const path = new URL(request.url ?? '', this.url).pathname;
    const [, key, service] = /Credential=([^/]+)\/[^/]+\/[^/]+\/([^/]+)/.exec(headers.authorization ?? '') ?? [];
    const target = String(headers['x-amz-target']);
    const operation = target.split('.').at(-1) ?? '';
    switch (service) {
      case undefined:
        return [
          0,
          () =>
            json({
              AccessKeyId: path.split('/').at(-1),
              SecretAccessKey: 'testing',
              Token: 't',
              Expiration: '2999-01-01',
            }),
        ];
      case 'sts': {
        const role = TASK_ROLE.replace(':iam:', ':sts:').replace(/role\/.*\//, 'assumed-role/');
        return [
          ASSUMED_CALL_MS.sts as number,
          () => ({ body: `<Arn>${role}/${key}</Arn><UserId>AROA:${key}</UserId>` }),
        ];
      }
      case 'lambda':
        return [latencyOf('Invoke'), () => this.invoke(body)];
      case 's3':
        return [latencyOf('GetObject'), () => (method === 'PUT' ? this.put(path, body) : this.get(path))];
      case 'ecs':
      case 'logs':
        return [latencyOf(operation), () => answer(this, target, body)];
      default:
        return [latencyOf(operation), () => this.operate(operation, JSON.parse(body) as never)];
    }
  }

  private async invoke(body: string): Promise<Reply> {
    const outcome = await this.functions.invoke(JSON.parse(body));
    return outcome
      ? json(outcome.result)
      : json({ __type: 'TooManyRequestsException', message: 'Rate Exceeded.' }, 429);
  }

  private put(path: string, body: string): Reply {
    this.objects.set(path, body);
    return { body: '' };
  }

  private get(path: string): Reply {
    const body = this.objects.get(path);
    return body === undefined ? { statusCode: 404, body: '<Error><Code>NoSuchKey</Code></Error>' } : { body };
  }

  private operate(operation: string, input: never): Reply {
    if (operation === 'PutEvents' || operation === 'ReceiveMessage') return json({});
    if (operation === 'SendMessageBatch') return this.sendMessages(input);
    try {
      return json(this.table[operation as 'GetItem'](input));
    } catch (error) {
      const { name, message } = error as Error;
      if (error instanceof TypeError) throw error;
      return json({ __type: error instanceof ServiceError ? error.type : name, message }, 400);
    }
  }

  private sendMessages({ Entries }: { Entries: SendMessageBatchRequestEntry[] }): Reply {
    const Successful = Entries.map(({ Id, MessageBody = '', DelaySeconds = 0 }) => {
      this.enqueue(MessageBody, DelaySeconds * SECOND);
      return { Id, MD5OfMessageBody: createHash('md5').update(MessageBody).digest('hex') };
    });
    return json({ Successful, Failed: [] });
  }
}
