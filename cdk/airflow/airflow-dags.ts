import { realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Annotations } from 'aws-cdk-lib';
import { Construct } from 'constructs';
import { DefinitionError, ValueError } from '../../lib/spec/errors';
import { Container } from '../container/container';
import type { Dag, DagProps } from '../dag/dag';
import type { IOrchestrator } from '../installation/orchestrator';
import { packFolder } from '../registration/packed-folder';
import { at, flag, knownOnly, listOf, oneOf, optional, text, wrong } from '../synthesis/checks';
import { interpreterOf } from '../synthesis/python';
import { describeFolder } from './describer';
import { type AirflowAllowance, checkAllowances } from './grants';
import { leftBehind } from './left-behind';
import { type Translated, translate } from './translation';

export interface AirflowDagsProps {
  readonly orchestrator: IOrchestrator;
  /** Where the operators run. Its image needs Airflow and the DAGs' dependencies, and not the DAGs themselves. */
  readonly container: Container;
  /** Airflow's `dags` folder, from the directory that the app runs in. */
  readonly folder: string;
  /**
   * The interpreter whose Airflow reads the folder. The process runner runs the tasks with it too.
   * @default - `python3` on the PATH, which is that of the active virtual environment
   */
  readonly python?: string;
  /**
   * DAG ids, and files or folders within `folder`, to leave out. `*` matches any characters.
   * @default - none
   */
  readonly exclude?: readonly string[];
  /**
   * Variables besides the container's, such as `AIRFLOW__` settings. Both are set as the folder is read and as tasks run.
   * @default - none
   */
  readonly environment?: Readonly<Record<string, string>>;
  /**
   * By DAG id, what its tasks may do that the folder's code does not show, as when a key is wholly computed.
   * @default - nothing more
   */
  readonly allow?: Readonly<Record<string, AirflowAllowance>>;
  /**
   * Applies to each DAG's first deploy only.
   * @default true
   */
  readonly startPaused?: boolean;
  /**
   * Where a DAG with `catchup` begins. Use `startDate` only for DAGs that Airflow has never run.
   * @default 'firstRun'
   */
  readonly catchupFrom?: DagProps['catchupFrom'];
}

const PROPS = [
  'orchestrator',
  'container',
  'folder',
  'python',
  'exclude',
  'environment',
  'allow',
  'startPaused',
  'catchupFrom',
];

const SMTP = 'AIRFLOW_CONN_SMTP_DEFAULT';

/** Makes a `Dag` of each DAG in an Airflow folder. It refuses any that could not run as it does in Airflow. */
export class AirflowDags extends Construct {
  readonly dags: readonly Dag[];

  constructor(scope: Construct, id: string, props: AirflowDagsProps) {
    super(scope, id);
    const where = `AirflowDags "${this.node.path}"`;
    const translated = at(where, () => readFolder(this, props));
    const refused = translated.map(({ report }) => report).filter(({ isRefused }) => isRefused);
    if (refused.length > 0) {
      const lines = refused.flatMap((report) => [
        report.dagId ?? report.place.file,
        ...report.lines('refusal').map((line) => `  ${line}`),
      ]);
      throw new DefinitionError(
        `${where}: these cannot run. Change them, or list them in \`exclude\`.\n\n${lines.join('\n')}`,
      );
    }
    const differing = translated.filter(({ report }) => report.findings.length > 0).length;
    const notes = leftBehind(props.folder);
    if (differing > 0) notes.push(`${differing} of its DAGs differ from Airflow. \`leeward airflow check\` says how.`);
    for (const note of notes) Annotations.of(this).addInfo(note);
    this.dags = translated.flatMap(({ dag }) => dag ?? []);
  }

  /** One of its DAGs, for a `waitFor`, a `trigger`, an alert or a `DagTest`. */
  dag(id: string): Dag {
    const found = this.dags.find((dag) => dag.id === id);
    if (found) return found;
    const ids = this.dags.map((dag) => dag.id);
    throw new DefinitionError(
      `AirflowDags "${this.node.path}" has no DAG "${id}". Choose from: ${ids.slice(0, 20).join(', ')}${ids.length > 20 ? ', ...' : '.'}`,
    );
  }
}

/** Synthesis and `leeward airflow check` both go through this, so they refuse the same DAGs. */
export function readFolder(scope: Construct, props: AirflowDagsProps): Translated[] {
  knownOnly(props, PROPS);
  const { orchestrator, container, environment } = props;
  if (!(container instanceof Container)) throw wrong('container', container, 'a Container');
  const path = resolve(text('folder', props.folder, 4096));
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory())
    throw new ValueError(`there is no folder ${path}. Give the folder that holds the DAG files.`);
  const folder = realpathSync(path);
  const python = interpreterOf(props.python);
  const exclude = listOf('exclude', props.exclude ?? []).map((entry) => text('an entry of exclude', entry, 4096));
  for (const [name, value] of Object.entries(environment ?? {})) text(`environment.${name}`, value, 100_000);
  const allow = checkAllowances(props.allow ?? {});
  const startPaused = optional(props.startPaused, (given) => flag('startPaused', given));
  const catchupFrom = optional(props.catchupFrom, (given) =>
    oneOf('catchupFrom', given, ['firstRun', 'startDate'] as const),
  );

  const preload = { function: 'leeward_airflow.step:preload', arguments: {} };
  const launch = { folder: packFolder(folder), preload, localInterpreter: python };
  const variables = { ...container._environment, ...environment };
  const description = describeFolder({ folder, python, exclude, environment: variables });
  const [unused] = description.unusedExcludes;
  if (unused !== undefined)
    throw new ValueError(`exclude has "${unused}", which matches no DAG or file in ${folder}. Correct or remove it.`);
  const defaults = { container, environment };
  const hasSmtp = SMTP in variables || container._hasSecret(SMTP);
  const settings = { orchestrator, defaults, startPaused, catchupFrom, launch, allow, hasSmtp };
  const translated = translate(scope, description, settings);
  const unknown = [...allow.keys()].find((id) => !translated.some(({ report }) => report.dagId === id));
  // A file that could not be loaded may hold it, and that is the fault to report.
  if (unknown !== undefined && translated.every(({ report }) => report.dagId !== undefined))
    throw new ValueError(`allow has "${unknown}", which is no DAG in ${folder}. Correct or remove it.`);
  if (translated.length === 0) throw new ValueError(`there are no DAGs in ${folder}. Give the folder that holds them.`);
  return translated;
}
