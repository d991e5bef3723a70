import type { Command } from 'commander';
import { type PartitionCalendar, readAsset } from '../../client';
import { apiAction, type CommandContext, readCommand, writeCommand } from '../context/context';
import { type PreviewOptions, withDryRun } from '../context/previews';
import { counted, stateSpan, time } from '../output/format';
import { sayHowToConfirm } from '../output/preview';
import { showTable } from '../output/table';
import { type RepairFlags, reportPlan, withRepairFlags } from './repairs/repairs';

export function addAssets(program: Command): void {
  const assets = program
    .command('assets')
    .description('list assets and their partitions, backfill them and report updates');
  readCommand(assets, 'list', 'list assets').option('--search <text>', 'a part of the name').action(apiAction(list));
  readCommand(assets, 'show <asset>', "show an asset's DAGs and latest updates").action(apiAction(show));
  readCommand(assets, 'partitions <asset>', 'show which partitions are present, stale, running, failed or missing')
    .option('--date <date>', 'a date in the month, year or decade to show (default: that of the latest data)')
    .action(apiAction(partitions));
  withRepairFlags(writeCommand(assets, 'backfill <asset>', 'write missing partitions, after those that they need'))
    .requiredOption('--from <date>', "when the first partition starts, in its writer's time zone")
    .requiredOption('--to <date>', 'when the last one starts; with no time it includes its day')
    .action(apiAction(backfill));
  withDryRun(writeCommand(assets, 'update <asset>', 'report an update that happened outside Leeward'))
    .option('--date <date>', 'the logical date of the data, in UTC unless it has an offset')
    .option('--interval-start <time>', 'the start of the time that the data covers')
    .option('--interval-end <time>', 'the end of that time, which is not part of it')
    .option('--key <text>', 'calls that share a key count once')
    .action(apiAction(update));
}

function list(context: CommandContext, { search }: { search?: string }): Promise<void> {
  return context.list((page) => context.client.assets({ search, ...page }), {
    asset: ({ name }) => name,
    updates: ({ updates }) => updates,
    updated: ({ updatedAt }) => time(updatedAt),
  });
}

async function show(context: CommandContext, name: string): Promise<void> {
  const asset = await readAsset(context.client, name);
  context.report(asset, (out) => {
    out.say(['bold', name], ` has had ${counted(asset.updates, 'update')}.\n`);
    showTable(out, asset.dags, {
      dag: ({ dagId }) => dagId,
      'starts on it': ({ startsIt }) => (startsIt ? 'yes' : undefined),
      'read by': ({ reads }) => reads.join(', '),
      'written by': ({ writes }) => writes.join(', '),
    });
    if (asset.latest.length > 0) out.say();
    showTable(out, asset.latest, {
      updated: ({ at }) => time(at),
      from: ({ intervalStart }) => time(intervalStart),
      to: ({ intervalEnd }) => time(intervalEnd),
      by: ({ by, dagId, runId, task }) => by ?? `${dagId} ${runId} ${task}`,
    });
  });
}

type Cell = PartitionCalendar['cells'][number];

async function partitions(context: CommandContext, name: string, { date }: { date?: string }): Promise<void> {
  const calendar = await context.client.partitions({ name, date });
  const { cells, unit, timezone, from, earlier, later } = calendar;
  const stretches: { first: Cell; last: Cell; count: number }[] = [];
  for (const cell of cells) {
    const open = stretches.at(-1);
    if (open?.last.state === cell.state && open.last.end === cell.start)
      Object.assign(open, { last: cell, count: open.count + 1 });
    else stretches.push({ first: cell, last: cell, count: 1 });
  }
  const nameOf = ({ local }: Cell): string => (unit === 'hour' ? local : local.slice(0, 10));
  context.report(calendar, (out) => {
    out.say(
      ['bold', name],
      ` ${cells.length > 0 ? 'by' : 'has no partitions by'} ${unit} from ${from} until ${later}, in ${timezone}.\n`,
    );
    showTable(out, stretches, {
      first: ({ first }) => nameOf(first),
      last: ({ last }) => nameOf(last),
      count: ({ count }) => count,
      state: ({ first }) => stateSpan(first.state),
    });
    context.stderr.say(['dim', `For other dates, use --date ${earlier} or --date ${later}`]);
  });
}

function backfill(
  context: CommandContext,
  name: string,
  flags: RepairFlags & { from: string; to: string },
): Promise<void> {
  const { from, to } = flags;
  return reportPlan(context, flags, (request) => context.client.backfillAsset({ ...request, name, from, to }));
}

async function showPreview(context: CommandContext, name: string, dates: object): Promise<void> {
  const preview = await context.client.previewAssetUpdate({ name, ...dates });
  context.report(preview, (out) => {
    showTable(out, preview.dags, {
      dag: ({ dagId }) => dagId,
      starts: ({ startsRun }) => (startsRun ? 'yes' : 'no'),
      why: ({ message }) => message,
    });
    const starting = preview.dags.filter(({ startsRun }) => startsRun).length;
    out.say(`${counted(starting, 'DAG')} would start. This was a dry run.`);
  });
  sayHowToConfirm(context, preview);
}

type UpdateOptions = PreviewOptions & Partial<Record<'key' | 'date' | 'intervalStart' | 'intervalEnd', string>>;

async function update(
  context: CommandContext,
  name: string,
  { key, dryRun, ifPreview, date, intervalStart, intervalEnd }: UpdateOptions,
): Promise<void> {
  const dates = { logicalDate: date, intervalStart, intervalEnd };
  if (dryRun) return showPreview(context, name, dates);
  await context.client.updateAsset(name, { ...dates, idempotencyKey: key, ifPreview, note: context.note });
  context.done({ name }, `Reported an update to ${name}.`);
}
