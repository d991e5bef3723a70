import type { Command } from 'commander';
import pMap from 'p-map';
import type { Change, Client } from '../../../client';
import { findApp } from '../../../local/app/app';
import type { LocalManifest } from '../../../spec/deploy/assembly';
import { diffDags } from '../../../spec/diff';
import { Refusal } from '../../../spec/errors';
import { describeSchedule } from '../../../spec/schedule/timetable';
import { type Definition, definitionsIn, loadApp } from '../../authoring/definitions';
import { installationOf } from '../../context/connect';
import { type CommandContext, type ContextOptions, readCommand, withContext } from '../../context/context';
import { readList } from '../../context/pages';
import { EXIT } from '../../output/exit-codes';
import { counted } from '../../output/format';
import { Terminal } from '../../output/terminal';

const CONCURRENCY = 10;
const SIGNS = { added: ['green', '+ '], removed: ['red', '- '], changed: ['yellow', '~ '] } as const;

interface Difference {
  readonly subject: 'DAG' | 'pool';
  readonly name: string;
  readonly kind: Change['kind'];
  readonly changes: readonly Change[];
}

export function addDiff(program: Command): void {
  readCommand(program, 'diff', 'show what deploying the app would change in its schedules, graphs and pools')
    .option('--fail', 'exit 1 if anything would')
    .action(diff);
}

async function diff(options: ContextOptions & { fail?: boolean }): Promise<void> {
  const installation = installationOf(options);
  const app = findApp(options);
  // Here --app and --stack choose what is compared, and so go with a deployment too.
  const target = installation === undefined ? options : { ...options, app: undefined, stack: undefined };
  await withContext(target, async (context) => {
    const all = await loadApp(app, new Terminal(process.stderr));
    const manifests = all.filter((stack) => installation === undefined || stack.installation === installation);
    if (manifests.length === 0 && all.length > 0) {
      const names = [...new Set(all.map((stack) => stack.installation))].join(', ');
      throw new Refusal('invalid', `The app has no DAGs for "${installation}". It has them for: ${names}.`);
    }
    const differences = [...(await diffDagsOf(manifests, context)), ...(await diffPools(manifests, context.client))];
    context.report(differences, (out) => {
      for (const { subject, name, kind, changes } of differences) {
        out.say(SIGNS[kind], ['bold', `${subject} ${name}`]);
        for (const change of changes) {
          out.say('    ', SIGNS[change.kind], change.message);
          for (const line of change.before?.split('\n') ?? []) out.say('        ', SIGNS.removed, line);
          for (const line of change.after?.split('\n') ?? []) out.say('        ', SIGNS.added, line);
        }
      }
      if (differences.length === 0) out.say('No differences.');
    });
    if (context.kind === 'dev') context.warn('This compares with leeward dev. For AWS, pass --installation NAME.');
    if (options.fail && differences.length > 0) process.exitCode = EXIT.failure;
  });
}

function whole(subject: Difference['subject'], name: string, kind: Change['kind'], message: string): Difference {
  return { subject, name, kind, changes: [{ kind, message }] };
}

async function diffDagsOf(manifests: readonly LocalManifest[], context: CommandContext): Promise<Difference[]> {
  const { client } = context;
  const wanted = new Map<string, Definition>();
  for (const definition of definitionsIn(manifests)) {
    const { id } = definition.dag;
    if (wanted.has(id)) throw new Refusal('invalid', `DAG "${id}" is in two stacks. Choose one with --stack.`);
    wanted.set(id, definition);
  }
  const sources = new Set(manifests.map(({ source }) => source));
  const deployed = new Set((await readList(client.dags)).map(({ id }) => id));
  const ids = [...new Set([...wanted.keys(), ...deployed])].sort();

  async function compare(id: string, at: number): Promise<Difference[]> {
    context.progress(`Comparing ${at + 1} of ${counted(ids.length, 'DAG')}`);
    const definition = wanted.get(id);
    if (definition && !deployed.has(id)) return [whole('DAG', id, 'added', describeNew(definition))];
    const { version, source } = await client.dag(id);
    if (!definition) {
      return sources.has(source) ? [whole('DAG', id, 'removed', 'It would be retired. Its history stays.')] : [];
    }
    const changes = diffDags(await client.spec(id, version), definition.dag);
    const home = definition.stack.source;
    if (home !== source) changes.unshift({ kind: 'changed', message: `It moves from stack ${source} to ${home}.` });
    return changes.length > 0 ? [{ subject: 'DAG', name: id, kind: 'changed', changes }] : [];
  }
  return (await pMap(ids, compare, { concurrency: CONCURRENCY })).flat();
}

function describeNew({ dag: { tasks, schedule, timezone, startPaused } }: Definition): string {
  const timing = schedule ? `the schedule ${describeSchedule(schedule)} in ${timezone}` : 'no schedule';
  const catchup = schedule?.catchup && !schedule.catchupFrom ? ' It catches up on past slots.' : '';
  return `It has ${counted(tasks.length, 'task')} and ${timing}.${catchup}${startPaused ? ' It starts paused.' : ''}`;
}

async function diffPools(manifests: readonly LocalManifest[], client: Client): Promise<Difference[]> {
  const wanted = new Map(manifests.flatMap(({ manifest }) => Object.entries(manifest.pools)));
  const deployed = await readList(client.pools);
  const removed = deployed
    .filter(({ name, source }) => !wanted.has(name) && manifests.some((stack) => stack.source === source))
    .map(({ name }) => whole('pool', name, 'removed', 'It would be deleted.'));
  const others = [...wanted].flatMap(([name, slots]) => {
    const before = deployed.find((pool) => pool.name === name)?.slots;
    if (before === undefined) return whole('pool', name, 'added', `It has ${counted(slots, 'slot')}.`);
    return before === slots ? [] : whole('pool', name, 'changed', `Its slots changed from ${before} to ${slots}.`);
  });
  return [...others, ...removed];
}
