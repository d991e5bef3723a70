import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AirflowDagsProps } from 'leeward';
import type { LocalInstallation } from '../../../lib/local/installation';
import type { TaskNode } from '../../../lib/runtime/views/dags';
import type { RunResult } from '../../../lib/runtime/views/runs';
import type { Json } from '../../../lib/spec/values/json';
import { TESTER } from '../../../lib/testing/test-run';
import { airflowPython } from '../../support/airflow';
import { LocalApp, serveApp } from '../../support/local-app';
import { OFFLINE } from '../../support/offline';
import type { Conditions, Outcome } from './recording';

/** Airflow lists a map by its items, or once if it has none. It has no state for a group, nor a task for a DAG's callback. */
export function statesOf({ tasks }: RunResult, nodes: readonly TaskNode[]): Record<string, string> {
  const states: Record<string, string> = {};
  const ids = Object.keys(tasks);
  const outermost = (node?: TaskNode): string | undefined =>
    node?.group === undefined ? node?.id : outermost(nodes.find(({ id }) => id === node.group));
  for (const node of nodes.filter(({ id, type }) => type !== 'group' && id !== 'dag_callback')) {
    const items = ids.filter((id) => id.startsWith(`${node.id}[`));
    for (const id of items) states[id] = tasks[id]?.state ?? '';
    if (items.length === 0) states[node.id] = tasks[outermost(node) ?? '']?.state ?? '';
  }
  return states;
}

export interface LocalOptions {
  readonly environment?: Readonly<Record<string, string>>;
  readonly exclude?: readonly string[];
  readonly allow?: AirflowDagsProps['allow'];
  /** The ids of those that the test sets through the runtime. */
  readonly connections?: readonly string[];
}

/** Local Leeward, as `leeward dev` runs it, on a folder of Airflow DAGs. */
export class LocalAirflow extends LocalApp {
  static async open(folder: string, { environment, ...options }: LocalOptions = {}): Promise<LocalAirflow> {
    const home = mkdtempSync(join(tmpdir(), 'leeward-airflow-'));
    const results = join(home, 'results');
    mkdirSync(results);
    const variables = { ...OFFLINE, DO_NOT_TRACK: '1', AIRFLOW_HOME: home, RESULTS: results, ...environment };
    const settings = { folder, ...options, python: await airflowPython(), environment: variables };
    const installation = await serveApp(join(__dirname, 'app.ts'), home, {
      AIRFLOW_TEST_APP: JSON.stringify(settings),
    });
    return new LocalAirflow(installation, home, results);
  }

  private constructor(
    installation: LocalInstallation,
    home: string,
    private readonly results: string,
  ) {
    super(installation, home);
  }

  /** What tasks have saved under $RESULTS since this was last asked. */
  takeResults(): Record<string, Json> {
    const names = readdirSync(this.results);
    const saved = names.map((name) => [name, JSON.parse(readFileSync(join(this.results, name), 'utf8'))]);
    for (const name of names) rmSync(join(this.results, name));
    return Object.fromEntries(saved);
  }

  /** One manual run, in the terms of a recording. */
  async outcomeOf(dagId: string, conditions: Omit<Conditions, 'environment'>): Promise<Outcome> {
    return this.outcomeIn(await this.runAsRecorded(dagId, conditions));
  }

  async runAsRecorded(dagId: string, conditions: Omit<Conditions, 'environment'>): Promise<RunResult> {
    const { logicalDate, params, assetEvents, underScheduler } = conditions;
    for (const asset of assetEvents?.[dagId] ?? []) {
      // An asset is known only once the messages that follow a deploy have arrived.
      await this.runtime.settle();
      await this.runtime.updateAsset(asset, TESTER, {});
    }
    for (const other of underScheduler?.[dagId] ?? []) await this.runtime.resume(other, TESTER, {});
    return this.run(dagId, { logicalDate, params: params?.[dagId] });
  }

  async outcomeIn(result: RunResult): Promise<Outcome> {
    const { tasks } = await this.runtime.run(result);
    return { run: result.state, tasks: statesOf(result, tasks), results: this.takeResults() };
  }
}
