import { randomBytes } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { type Contender, PARALLELISM, type Plan, type Shape, sizesOf, tasksIn } from '../plan';
import { bareEnvironment } from '../support/environment';
import { filesFrom, writeFiles } from '../support/files';
import { freePort, scratch, WORK } from '../support/places';
import { Program, run } from '../support/processes';
import { repeat, secondsFor, until } from '../support/timing';
import { type Postgres, startPostgres } from './postgres';
import { install, versionOf } from './python';

const RUNS = 'airflow_runs.py';

type Settings = 'defaults' | 'tuned';

/** What shortens the wait between one task's end and the next one's start. */
const TUNING = {
  AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME: '0.05',
  AIRFLOW__DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL: '3600',
};

/** Airflow with its defaults, on every row. */
export async function airflowDefaults(plan: Plan): Promise<Contender> {
  const airflow = await Airflow.open(plan, RUNS, 'defaults');
  const services = await airflow.serve();
  await setTimeout(plan.restMs);
  const idleMiB = [services.reduce((sum, service) => sum + service.pssMiB(), 0)];
  const runs = await airflow.timeRuns(services);
  await Promise.all(services.map((service) => service.stop()));
  const command = await repeat(plan.repeats, () => airflow.timeCommand());
  const listing = [
    await airflow.timeListing('fleet', { 'fleet.py': readFileSync(join(WORK, 'airflow_fleet.py'), 'utf8') }),
  ];
  const listingFiles = [await airflow.timeListing('single', filesFrom('airflow_single.py', plan.dags))];
  return { version: await airflow.version(), timings: { ...runs, idleMiB, command, listing, listingFiles } };
}

/** Airflow tuned for latency, on the rows where that matters. */
export const airflowTuned = (plan: Plan): Promise<Contender> => airflowRuns(plan, RUNS, 'tuned');

/** Times the chain and the fan-out of one of the files in work/. */
export async function airflowRuns(plan: Plan, file: string, settings: Settings) {
  const airflow = await Airflow.open(plan, file, settings);
  const timings = await airflow.timeRuns(await airflow.serve());
  return { version: await airflow.version(), timings };
}

class Airflow {
  static async open(plan: Plan, file: string, settings: Settings): Promise<Airflow> {
    // Like Leeward's local store, the tuned one does not wait for the disk.
    const postgres = await startPostgres(settings === 'tuned' ? { synchronous_commit: 'off' } : {});
    const [bin, home, port] = [await install('airflow'), scratch('airflow'), await freePort()];
    const origin = `http://127.0.0.1:${port}`;
    mkdirSync(join(home, 'dags'));
    copyFileSync(join(WORK, file), join(home, 'dags/runs.py'));
    const airflow = new Airflow(plan, postgres, bin, home, origin, {
      ...bareEnvironment(bin, home),
      ...sizesOf(plan),
      AIRFLOW_HOME: home,
      AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: `postgresql+psycopg2://${postgres.address}`,
      AIRFLOW__CORE__EXECUTOR: 'LocalExecutor',
      AIRFLOW__CORE__PARALLELISM: String(PARALLELISM),
      // The default asks DNS, which can stall.
      AIRFLOW__CORE__HOSTNAME_CALLABLE: 'socket.gethostname',
      AIRFLOW__CORE__LOAD_EXAMPLES: 'False',
      AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION: 'False',
      AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS: 'True',
      AIRFLOW__CORE__EXECUTION_API_SERVER_URL: `${origin}/execution/`,
      // All the DAGs of one listing row are in one file, which may take longer than the usual limits.
      AIRFLOW__CORE__DAGBAG_IMPORT_TIMEOUT: '300',
      AIRFLOW__DAG_PROCESSOR__DAG_FILE_PROCESSOR_TIMEOUT: '300',
      AIRFLOW__API__HOST: '127.0.0.1',
      AIRFLOW__API__PORT: String(port),
      AIRFLOW__API__BASE_URL: origin,
      AIRFLOW__API_AUTH__JWT_SECRET: randomBytes(64).toString('hex'),
      AIRFLOW__USAGE_DATA_COLLECTION__ENABLED: 'False',
      SCARF_ANALYTICS: 'false',
      ...(settings === 'tuned' && TUNING),
    });
    await airflow.command('db', 'migrate');
    return airflow;
  }

  private constructor(
    private readonly plan: Plan,
    private readonly postgres: Postgres,
    private readonly bin: string,
    private readonly home: string,
    private readonly origin: string,
    private readonly env: Record<string, string>,
  ) {}

  async version(): Promise<string> {
    return `${await versionOf(this.bin, 'apache-airflow')}, LocalExecutor, ${this.postgres.version}`;
  }

  /** Starts its four services, and waits until they are healthy and know the DAGs. */
  async serve(): Promise<Program[]> {
    // The servers of task logs would listen on every interface, and one machine has no use for them.
    const services = [
      this.start('api-server'),
      this.start('scheduler', '--skip-serve-logs'),
      this.start('dag-processor'),
      this.start('triggerer', '--skip-serve-logs'),
    ];
    await until('Airflow to start', 1_000, async () => {
      for (const service of services) service.checkAlive();
      const health = await this.api<Record<string, { status?: string }>>('/api/v2/monitor/health').catch(
        () => undefined,
      );
      const isUp = ['scheduler', 'triggerer', 'dag_processor'].every((part) => health?.[part]?.status === 'healthy');
      return isUp && (await this.listed('%')) === 3;
    });
    return services;
  }

  async timeRuns(services: readonly Program[]): Promise<{ chain: number[]; fan: number[] }> {
    await this.timeRun('three', services);
    return { chain: [await this.timeRun('chain', services)], fan: [await this.timeRun('fan', services)] };
  }

  async timeCommand(): Promise<number> {
    const succeeded = async () =>
      Number(
        await this.postgres.query("SELECT count(*) FROM task_instance WHERE dag_id = 'three' AND state = 'success'"),
      );
    const before = await succeeded();
    const seconds = await secondsFor(() => this.command('dags', 'test', 'three'));
    if ((await succeeded()) !== before + 3) throw new Error('airflow dags test did not run three tasks.');
    return seconds;
  }

  /** The DAG processor has the machine to itself, and finds the files as it starts rather than at its next scan. */
  async timeListing(prefix: string, files: Readonly<Record<string, string>>): Promise<number> {
    const folder = join(this.home, 'dags');
    rmSync(folder, { recursive: true });
    writeFiles(folder, files);
    const processor = this.start('dag-processor');
    const seconds = await secondsFor(() =>
      until('Airflow to list the DAGs', 250, async () => {
        processor.checkAlive();
        return (await this.listed(`${prefix}%`)) === this.plan.dags;
      }),
    );
    await processor.stop();
    return seconds;
  }

  /** By Airflow's own record, from the run's start to its end. The wait to be noticed by the scheduler is left out. */
  private async timeRun(shape: Shape, services: readonly Program[]): Promise<number> {
    const { access_token: token } = await this.api<{ access_token: string }>('/auth/token');
    const { dag_run_id: runId } = await this.api<{ dag_run_id: string }>(`/api/v2/dags/${shape}/dagRuns`, {
      method: 'POST',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
      body: JSON.stringify({ logical_date: null }),
    });
    const ofRun = `dag_id = '${shape}' AND run_id = '${runId}'`;
    const seconds = await until(`Airflow to run ${shape}`, 1_000, () => {
      for (const service of services) service.checkAlive();
      return this.postgres.query(`SELECT extract(epoch FROM end_date - start_date) FROM dag_run WHERE ${ofRun}`);
    });
    const succeeded = await this.postgres.query(
      `SELECT count(*) FROM task_instance WHERE ${ofRun} AND state = 'success'`,
    );
    if (Number(succeeded) !== tasksIn(shape, this.plan))
      throw new Error(`Only ${succeeded} tasks of ${shape} succeeded.`);
    return Number(seconds);
  }

  private async listed(pattern: string): Promise<number> {
    const sql = `SELECT count(DISTINCT dag_id) FROM serialized_dag WHERE dag_id LIKE '${pattern}'`;
    return Number(await this.postgres.query(sql));
  }

  private async api<T>(path: string, init?: RequestInit): Promise<T> {
    const reply = await fetch(this.origin + path, init);
    if (!reply.ok) throw new Error(`Airflow answered ${path} with ${reply.status}: ${await reply.text()}`);
    return (await reply.json()) as T;
  }

  private start(...args: string[]): Program {
    return new Program(join(this.bin, 'airflow'), args, { cwd: this.home, env: this.env });
  }

  private command(...args: string[]): Promise<string> {
    return run(join(this.bin, 'airflow'), args, { cwd: this.home, env: this.env });
  }
}
