import { Duration } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import type { AssetCondition, DagSpec, Grants } from '../../lib/spec/dag';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import { LIMITS } from '../../lib/spec/limits';
import type { Expression } from '../../lib/spec/values/expression';
import { applySchema } from '../../lib/spec/values/schema';
import { Dag, type DagProps } from '../dag/dag';
import type { LaunchOptions } from '../dag/python-command';
import type { ScheduleProps } from '../dag/schedule';
import { GivenSchema } from '../dag/schemas/given-schema';
import type { Uses } from '../dag/tasks/task';
import { checkLink } from '../registration/links';
import type { DescribedAsset, DescribedCondition, DescribedDag, Description } from './description';
import { type AirflowAllowance, grantsOf } from './grants';
import { AirflowGraph } from './graph';
import { filesLeftBehind } from './left-behind';
import { Report } from './report';
import { duration } from './steps';
import { type Folder, TaskTranslation } from './tasks';

/** What the construct decides for every DAG of its folder. */
export interface Settings extends Pick<DagProps, 'orchestrator' | 'defaults' | 'startPaused' | 'catchupFrom'> {
  readonly launch: LaunchOptions;
  readonly allow: ReadonlyMap<string, AirflowAllowance>;
  /** Whether the container has the connection `smtp_default`. */
  readonly hasSmtp: boolean;
}

export interface Translated {
  readonly report: Report;
  /** Absent if it was refused before anything was made. */
  readonly dag?: Dag;
}

class AirflowDag extends Dag {
  constructor(
    scope: Construct,
    id: string,
    props: DagProps,
    private readonly grants: Grants,
  ) {
    super(scope, id, props);
  }

  override _compile(bind: (expression: Expression) => Expression): { spec: DagSpec } & Uses {
    const { spec, ...used } = super._compile(bind);
    // Any template may ask for these, so they are always kept.
    const refersTo = { previousSuccess: true, ...(spec.assets && { assetUpdates: true as const }) } as const;
    const schedule: DagSpec['schedule'] =
      spec.schedule?.mode === 'interval' ? { ...spec.schedule, infersIntervals: true } : spec.schedule;
    return { spec: { ...spec, schedule, refersTo, grants: this.grants }, ...used };
  }
}

/** Makes ordinary constructs from a described folder, with a report on each DAG and on each file that failed. */
export function translate(scope: Construct, { folder: path, files }: Description, settings: Settings): Translated[] {
  const described = files.flatMap(({ dags }) => dags);
  const graphs = new Map(described.map((dag) => [dag.id, new AirflowGraph(dag)]));
  const declared = described.flatMap(({ tasks, assets }) => [
    ...assetsIn(assets),
    ...tasks.flatMap(({ reads, writes }) => [...reads, ...writes]),
  ]);
  const names = new Map(declared.flatMap(({ name, uri }) => (name && uri ? [[uri, name]] : [])));
  const folder: Folder = {
    launch: settings.launch,
    hasSmtp: settings.hasSmtp,
    assetName: ({ name, uri = '' }) => name ?? names.get(uri) ?? uri,
    graphOf: (id) => graphs.get(id),
  };
  const seen = new Map<string, string>();
  const specs = new Map<string, [DagSpec, Report]>();
  const translated = files.flatMap((loaded): Translated[] => {
    const { file, dags, findings } = loaded;
    if (dags.length === 0) return findings.length > 0 ? [{ report: new Report(undefined, { file }, findings) }] : [];
    const ofFile = [...findings, ...filesLeftBehind(path, loaded)];
    return dags.map((each) => {
      const report = new Report(each.id, each.place, [...ofFile, ...each.findings]);
      if (seen.has(each.id))
        report.refuse(`${seen.get(each.id)} has a DAG with the same id. Rename one, or exclude a file.`);
      seen.set(each.id, file);
      if (report.isRefused) return { report };
      const dag = reporting(report, () => {
        const grants = grantsOf(each, settings.allow.get(each.id), report);
        const made = new AirflowDag(scope, each.id, propsOf(each, folder, settings, report), grants);
        new TaskTranslation(made, file, new AirflowGraph(each), folder, report).addAll();
        // This finds now, and for every DAG, what would otherwise stop the synthesis at the first.
        specs.set(each.id, [made._compile((expression) => expression).spec, report]);
        return made;
      });
      return { report, dag };
    });
  });
  for (const [spec, report] of specs.values()) {
    for (const task of spec.tasks.filter((each) => each.type === 'trigger' || each.type === 'waitFor')) {
      const [target] = specs.get(task.dag) ?? [];
      if (target) reporting(report, () => checkLink(spec, task, target));
    }
  }
  return translated;
}

/** Turns what the constructs refuse into a finding. */
function reporting<T>(report: Report, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof DefinitionError || error instanceof ValueError)) throw error;
    report.refuse(error.message);
    return undefined;
  }
}

function assetsIn(condition: DescribedCondition | undefined): DescribedAsset[] {
  return !condition ? [] : 'of' in condition ? condition.of.flatMap(assetsIn) : [condition];
}

function propsOf(dag: DescribedDag, folder: Folder, settings: Settings, report: Report): DagProps {
  const { orchestrator, defaults, startPaused } = settings;
  const condition = (given: DescribedCondition): AssetCondition =>
    'of' in given ? { needs: given.needs, of: given.of.map(condition) } : folder.assetName(given);
  const shortened = (name: string, text: string | undefined, length: number): string | undefined => {
    if (text === undefined || text.length <= length) return text;
    report.differ(`Its ${name} is cut to ${length} characters.`);
    return text.slice(0, length).toWellFormed();
  };
  if (startPaused === undefined && dag.startPaused === false)
    report.differ('It is deployed paused, whatever is_paused_upon_creation says, in case Airflow still runs it.');
  const timing = scheduleOf(dag, settings, report);
  applySchema({ ...dag.params, required: [] }, {});
  return {
    orchestrator,
    defaults,
    ...timing,
    timezone: dag.timezone,
    assets: dag.assets && condition(dag.assets),
    startsOn: dag.assets && timing.schedule !== undefined ? 'either' : undefined,
    params: GivenSchema.asZod(dag.params),
    description: shortened('description', dag.description, 300),
    docs: shortened('doc_md', dag.docs, LIMITS.docsLength),
    owner: shortened('owner', dag.owner, 100),
    tags: dag.tags,
    startPaused: startPaused ?? true,
    maxActiveRuns: dag.maxActiveRuns,
    maxActiveTasksPerRun: dag.maxActiveTasksPerRun,
    timeout: duration(dag.timeoutMs),
  };
}

function scheduleOf({ schedule }: DescribedDag, { catchupFrom = 'firstRun' }: Settings, report: Report): ScheduleProps {
  if (!schedule) return {};
  const { recurrence, mode, start, end, catchup } = schedule;
  if (recurrence === '@once' && start === undefined) return {};
  if (catchup && catchupFrom === 'firstRun') {
    report.differ(
      recurrence === '@once'
        ? 'If its one date has passed when it is first resumed, it does not run, since Airflow may have run it. Trigger it if not.'
        : 'Catch-up begins when it is first resumed, since Airflow may have run the earlier dates. Backfill any that it has not.',
    );
  }
  return {
    schedule: typeof recurrence === 'number' ? Duration.millis(recurrence) : recurrence,
    scheduleMode: mode,
    startDate: start,
    endDate: end,
    catchup,
    catchupFrom: catchup ? catchupFrom : undefined,
  };
}
