import { type ChildProcess, spawn } from 'node:child_process';
import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdirSync, readFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { pack, unpack } from '../../lib/agent/packing';
import { identify, stopTree } from '../../lib/agent/process/processes';
import type { AgentEvent, QuestionCall, Step, StepEnd, WorkCall } from '../../lib/engine/fleet/protocol';
import type { ContainerRequest } from '../../lib/engine/launch';
import { AGENT_VARIABLES } from '../../lib/spec/deploy/agent';
import { agentEntryPoint, SETTINGS_VARIABLE } from '../../lib/spec/deploy/agent-volume';
import { EcsModel } from '../aws/stand-in/ecs-model';
import { LogsModel } from '../aws/stand-in/logs-model';
import { answer } from '../aws/stand-in/protocol';
import { listen } from '../aws/support/listen';
import { PATIENTLY, ROOT, writeFiles } from '../local/support';
import { OFFLINE } from '../support/offline';

export const MARKER = 'leeward-output-test';
const PLACE = { region: OFFLINE.AWS_REGION, urlSuffix: 'invalid' };
const foldersUnder = (root: string) => ({
  agent: `${root}/leeward-agent/`,
  scratch: `${root}/leeward-scratch/`,
  files: `${root}/leeward-files/`,
});

/** All that an agent calls, on loopback. In place of Leeward it hands out the steps that a test gives it. */
export class Services {
  readonly logs = new LogsModel({ now: Date.now });
  readonly objects = new Map([['agent', readFileSync(join(ROOT, 'dist/agent/package.txt'), 'utf8')]]);
  readonly secrets = new Map<string, string>();
  readonly calls: (WorkCall | QuestionCall)[] = [];
  readonly waiting: Step[] = [];
  isOver = false;
  /** Calls to CloudWatch are answered only once this has resolved. */
  logsAreUp: Promise<unknown> = Promise.resolve();
  private url = '';
  private readonly server = createServer(async (request, response) => {
    const { statusCode = 200, body } = await this.reply(request, await text(request));
    response.writeHead(statusCode).end(typeof body === 'string' ? body : JSON.stringify(body));
  });

  async open(): Promise<this> {
    this.url = `http://127.0.0.1:${await listen(this.server)}`;
    return this;
  }

  close(): void {
    this.server.close().closeAllConnections();
  }

  get variables(): Record<string, string> {
    return {
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${this.url}/credentials`,
      LEEWARD_AGENT_ENDPOINT: this.url.replace('127.0.0.1', 'localhost'),
    };
  }

  private async reply(
    { url = '', headers }: IncomingMessage,
    body: string,
  ): Promise<{ statusCode?: number; body: unknown }> {
    const target = String(headers['x-amz-target']);
    const refusal = (statusCode: number, __type: string) => ({ statusCode, body: { __type, message: 'No.' } });
    if (url === '/credentials')
      return { body: { AccessKeyId: 'task', SecretAccessKey: 'testing', Token: 't', Expiration: '2999-01-01' } };
    if (!headers.authorization?.includes(`Credential=task/`)) return refusal(403, 'AccessDenied');
    if (url.startsWith('/bucket/')) {
      const object = this.objects.get(url.slice('/bucket/'.length));
      return object === undefined ? refusal(403, 'AccessDenied') : { body: object };
    }
    if (target.startsWith('Logs')) {
      await this.logsAreUp;
      return answer({ logs: this.logs, ecs: new EcsModel({ now: Date.now, emit() {} }) }, target, body);
    }
    if (target.startsWith('secretsmanager')) {
      const SecretString = this.secrets.get(JSON.parse(body).SecretId);
      return SecretString === undefined ? refusal(400, 'ResourceNotFoundException') : { body: { SecretString } };
    }
    if (target.startsWith('DynamoDB'))
      return { body: { Item: { summary: { S: this.waiting.length > 0 || this.isOver ? 'one' : '' } } } };
    const call = unpack((JSON.parse(body) as AgentEvent).call) as WorkCall | QuestionCall;
    this.calls.push(call);
    return { body: { table: 'table', reply: pack(this.replyTo(call)) } };
  }

  private replyTo(call: WorkCall | QuestionCall): unknown {
    if (call.type === 'question') return { answer: [call.step, call.question] };
    if (call.retiring || this.isOver) return { type: 'exit', reason: 'It is over.' };
    if (this.waiting.length > 0) return { type: 'steps', steps: this.waiting.splice(0, 1) };
    return { type: 'wait', forMs: 60_000, bell: { partition: 'fleet/a', sort: 'b', name: 'one' } };
  }
}

/** Runs the built installer, as its container would, with volumes under this folder. Gives its exit code and errors. */
export async function installUnder(root: string, services: Services, sha256?: string) {
  const folders = foldersUnder(root);
  for (const folder of Object.values(folders)) mkdirSync(folder, { recursive: true, mode: 0o755 });
  chmodSync(root, 0o755);
  const digest = createHash('sha256').update(services.objects.get('agent') ?? '');
  const settings = {
    ...PLACE,
    folders,
    package: { bucket: 'bucket', key: 'agent', sha256: sha256 ?? digest.digest('hex') },
  };
  const child = spawn(process.execPath, ['--eval', readFileSync(join(ROOT, 'dist/agent/installer.js'), 'utf8')], {
    env: { PATH: process.env.PATH, ...services.variables, [SETTINGS_VARIABLE]: JSON.stringify(settings) },
  });
  const [errors, [code]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  return { code, errors };
}

/**
 * Makes a command run with this folder as its root, as a user who is not root, under an init process. The mounts are
 * those that every container has, and they end with the command.
 */
function inBareRoot(root: string, command: string[]): string[] {
  mkdirSync(join(root, 'proc'), { recursive: true });
  writeFiles(root, { 'dev/null': '', 'etc/hosts': '127.0.0.1 localhost\n' });
  const [outer, inner] =
    process.getuid?.() === 0
      ? [[], ['--setuid=1000', '--setgid=1000']]
      : [['--map-root-user'], ['--map-user=1000', '--map-group=1000']];
  const init = 'mount -t proc proc "$0/proc" && mount --bind /dev/null "$0/dev/null" && "$@"; exit $?';
  const isolated = ['unshare', ...outer, '--mount', '--pid', '--fork', '--kill-child'];
  return [...isolated, 'sh', '-c', init, root, 'unshare', ...inner, `--root=${root}`, ...command];
}

export interface AgentOptions {
  readonly isBare?: boolean;
  /** The image's. */
  readonly variables?: Record<string, string>;
  readonly settings?: object;
}

/** Starts the agent that was installed under this folder, for the length of a test. */
export async function startAgent(root: string, { isBare, variables, settings }: AgentOptions = {}) {
  const services = await new Services().open();
  const folders = foldersUnder(isBare ? '' : root);
  const own = {
    ...PLACE,
    folders,
    bucket: 'bucket',
    logGroup: 'logs',
    entryPoint: [],
    secrets: [],
    stopGraceMs: 5_000,
  };
  const entryPoint = agentEntryPoint(folders.agent);
  const [program = '', ...args] = isBare ? inBareRoot(root, entryPoint) : entryPoint;
  const child: ChildProcess = spawn(program, args, {
    cwd: root,
    detached: true,
    stdio: ['ignore', 'ignore', 'inherit'],
    env: {
      PATH: process.env.PATH,
      AWS_EC2_METADATA_DISABLED: 'true',
      ...variables,
      ...services.variables,
      [SETTINGS_VARIABLE]: JSON.stringify({ ...own, ...settings }),
      [AGENT_VARIABLES.api]: 'agent-api',
      [AGENT_VARIABLES.container]: 'one',
    },
  });
  const id = identify(child.pid ?? -1);
  const exited = once(child, 'exit').then(([code]) => code);
  onTestFinished(async () => {
    if (id) await stopTree(id, 0, 'SIGKILL');
    services.close();
  });

  const give = (given: string | Partial<ContainerRequest>, timeoutMs?: number): string => {
    const token = randomBytes(16).toString('hex');
    const own = typeof given === 'string' ? { shell: true, command: [given] } : given;
    const request: ContainerRequest = {
      ...{ runner: 'container', token, attempt: { dagId: 'd', runId: 'r', instance: 't', tryNumber: 1 }, target: {} },
      ...{ shell: false, command: [], files: [], size: { cpu: 256, memoryMiB: 512 }, spot: false, hasOutput: true },
      ...own,
      environment: { LEEWARD_OUTPUT: MARKER, ...(typeof given === 'string' ? {} : given.environment) },
    };
    services.waiting.push({ id: token, request, timeoutMs });
    return token;
  };
  const endOf = (token: string): Promise<StepEnd> => {
    const ends = () => services.calls.flatMap((call) => (call.type === 'work' ? call.ended : []));
    return vi.waitUntil(() => ends().find((end) => end.id === token) as StepEnd, PATIENTLY);
  };
  return {
    services,
    child,
    exited,
    give,
    endOf,
    run: (...step: Parameters<typeof give>) => endOf(give(...step)),
    logOf: (token: string) => services.logs.streams.get(`logs:task/step/${token}`)?.map(({ message }) => message),
    /** Tells it that there is no more work, and gives its exit code. */
    finish(): Promise<number> {
      services.isOver = true;
      return exited;
    },
  };
}

export function outputOf({ outputLines = [] }: StepEnd): unknown {
  return JSON.parse(outputLines[0]?.slice(MARKER.length) ?? 'null');
}
