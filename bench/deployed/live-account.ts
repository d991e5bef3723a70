import { type ChildProcess, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Dag } from 'leeward';
import { DEFAULT_SCHEDULERS } from '../../cdk/installation/functions/scheduler';
import { ENDPOINT_VARIABLE } from '../../lib/agent/aws/aws-calls';
import { awsPorts } from '../../lib/aws/ports';
import { settingsFrom } from '../../lib/aws/settings';
import { createRuntime } from '../../lib/runtime/runtime';
import type { Runtime } from '../../lib/runtime/runtime-types';
import { agentEntryPoint, SETTINGS_VARIABLE } from '../../lib/spec/deploy/agent-volume';
import { MAIN_CONTAINER } from '../../lib/spec/deploy/deployment';
import { MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { Lambdas } from '../../test/aws/rehearsal/lambdas';
import type { TaskState } from '../../test/aws/stand-in/ecs-shapes';
import { NEW_ACCOUNT_CONCURRENCY } from '../../test/simulation/account';
import { bindingFor } from '../../test/simulation/cloud';
import { CLUSTER, LOG_GROUP } from '../../test/simulation/fargate';
import { OFFLINE } from '../../test/support/offline';
import { START_MS } from '../../test/warm/account';
import { VARIABLES } from '../leeward/bundle';
import { ROOT, scratch } from '../support/places';
import { run } from '../support/processes';
import { until } from '../support/timing';
import { LiveServices } from './live-services';

const ENVIRONMENT = {
  ...VARIABLES,
  LEEWARD_CLUSTER_ARN: CLUSTER,
  LEEWARD_TASK_LOGS: LOG_GROUP,
  LEEWARD_SUBNETS: 'subnet-1',
};
const SETTINGS = settingsFrom(ENVIRONMENT);
const PLACE = { region: OFFLINE.AWS_REGION, urlSuffix: 'invalid' };
/** After each step the agent looks through every process. As in a container, it sees only its own, under an init process. */
const OWN_PROCESSES = ['--map-root-user', '--pid', '--mount-proc', '--kill-child', 'sh', '-c', '"$@"; exit $?', 'init'];

/** A new account on the real clock, in which the built scheduler, agents' function and agent are real processes. */
export class LiveAccount {
  private readonly services = new LiveServices({
    deliver: (body) => {
      this.messages.push(body);
      this.poll();
    },
    invoke: async (event) =>
      this.lambdas.busy < NEW_ACCOUNT_CONCURRENCY ? this.invoke('agent-api', event) : undefined,
  });
  private readonly lambdas: Lambdas;
  private readonly messages: string[] = [];
  private schedulers = 0;
  private readonly agents = new Map<TaskState, ChildProcess>();
  private readonly folder = scratch('deployed');
  private readonly folders = {
    agent: `${this.folder}/agent/`,
    scratch: `${this.folder}/scratch/`,
    files: `${this.folder}/files/`,
  };

  /** `node` runs the bundles and the agent. It has one set of volumes, so only one container may run at a time. */
  constructor(private readonly node: string) {
    this.lambdas = new Lambdas(node, () => ({ ...OFFLINE, ...ENVIRONMENT, AWS_ENDPOINT_URL: this.services.url }));
    const { ecs } = this.services;
    ecs.clusters.add(CLUSTER);
    ecs.subnets.add('subnet-1');
    ecs.host = {
      launched: (task) => this.services.after(START_MS, () => this.startAgent(task)),
      stopping: (task) => void this.agents.get(task)?.kill('SIGKILL'),
    };
  }

  /** Deploys a DAG, triggers it, and gives the seconds from before the trigger to the end that the run records. */
  async secondsToRun(dag: Dag): Promise<number> {
    await this.services.open();
    try {
      await this.installAgent();
      const client = await this.deploy(dag);
      const began = Date.now();
      const id = await client.trigger(dag.id, {}, TESTER);
      await client.settle();
      const { state, endedAt = '' } = await until('the run to end', 2 * SECOND, async () => {
        const complaint = this.lambdas.lines.find((line) => /"level":"(warn|error)"/.test(line));
        if (complaint) throw new Error(`Leeward complained: ${complaint}`);
        const view = await client.run(id);
        return view.endedAt !== undefined && view;
      });
      if (state !== 'success')
        throw new Error(`The run is ${state}: ${(await client.why(id.dagId, id.runId)).message}`);
      await until('the containers to stop', 100, async () => this.agents.size === 0);
      return (Date.parse(endedAt) - began) / SECOND;
    } finally {
      for (const agent of this.agents.values()) agent.kill('SIGKILL');
      this.lambdas.close();
      this.services.close();
    }
  }

  /** Every line that a step has logged. */
  get logged(): string[] {
    return [...this.services.logs.streams.values()].flatMap((events) => events.map(({ message }) => message));
  }

  private async deploy(dag: Dag): Promise<Runtime> {
    const ports = awsPorts(SETTINGS, { log: () => {}, config: { endpoint: this.services.url } });
    const client = createRuntime(ports, { role: 'client', schedules: true });
    const containers = { 'Data/Warm': bindingFor(this.services, 1) };
    await client.register('stack', compileDags([dag]).manifest, { values: {}, containers });
    await client.settle();
    // The minute's tick keeps a scheduler loaded. The agents' function starts cold.
    await this.invoke('scheduler', { sweep: true });
    return client;
  }

  private invoke(name: 'scheduler' | 'agent-api', event: unknown) {
    const directory = join(ROOT, 'dist/lambdas', name);
    const invocation = { name, role: name, directory, handler: 'index.handler', environment: {}, timeoutMs: MINUTE };
    return this.lambdas.invoke({ ...invocation, event }, 0);
  }

  private poll(): void {
    if (this.messages.length === 0 || this.schedulers >= DEFAULT_SCHEDULERS.concurrency) return;
    const Records = this.messages.splice(0, 10).map((body, at) => ({ messageId: String(at), body }));
    this.schedulers++;
    void this.invoke('scheduler', { Records }).then(() => {
      this.schedulers--;
      this.poll();
    });
  }

  private variablesOf(taskId: string, settings: object): NodeJS.ProcessEnv {
    return {
      PATH: process.env.PATH,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONTAINER_CREDENTIALS_FULL_URI: this.services.credentialsUrl(taskId),
      [ENDPOINT_VARIABLE]: this.services.url,
      [SETTINGS_VARIABLE]: JSON.stringify({ ...PLACE, folders: this.folders, ...settings }),
    };
  }

  /** On Fargate this is part of each container's start. */
  private async installAgent(): Promise<void> {
    const built = (file: string) => readFileSync(join(ROOT, 'dist/agent', file), 'utf8');
    const { bucket } = SETTINGS;
    const body = built('package.txt');
    this.services.objects.set(`/${bucket}/agent`, body);
    for (const folder of Object.values(this.folders)) mkdirSync(folder);
    const source = { bucket, key: 'agent', sha256: createHash('sha256').update(body).digest('hex') };
    await run(this.node, ['--eval', built('installer.js')], {
      env: this.variablesOf('installer', { package: source }),
    });
  }

  private startAgent(task: TaskState): void {
    const { ecs } = this.services;
    const given = task.overrides.containerOverrides?.[0]?.environment ?? [];
    const settings = { bucket: SETTINGS.bucket, logGroup: LOG_GROUP, entryPoint: [], secrets: [], stopGraceMs: SECOND };
    const agent = spawn('unshare', [...OWN_PROCESSES, ...agentEntryPoint(this.folders.agent)], {
      cwd: this.folder,
      stdio: ['ignore', 'ignore', 'inherit'],
      env: {
        ...this.variablesOf(task.taskArn.split('/').at(-1) ?? '', settings),
        ...Object.fromEntries(given.map(({ name, value }) => [name, value])),
      },
    });
    this.agents.set(task, agent);
    ecs.start(task);
    agent.on('exit', (exitCode) => {
      ecs.exit(task, MAIN_CONTAINER, exitCode ?? 137);
      ecs.finish(task);
      this.agents.delete(task);
    });
  }
}
