import type { Command } from 'commander';
import { ApiError, type PoolView } from '../../../client';
import { LIMITS } from '../../../spec/limits';
import { type CommandContext, configAction, readCommand, writeCommand } from '../../context/context';
import { type ImportOptions, importCommand, importFile } from '../../context/importing';
import { readList } from '../../context/pages';
import { confirm, type PreviewOptions, withDryRun } from '../../context/previews';
import { wholeNumber } from '../../input/options';
import { counted } from '../../output/format';
import { sayHowToConfirm } from '../../output/preview';
import { type Columns, showTable } from '../../output/table';

export function addPools(program: Command): void {
  const pools = program.command('pools').description('manage the limits that tasks share across DAGs');
  readCommand(pools, 'list', 'list pools').action(configAction(list));
  readCommand(pools, 'get <pool>', "show who holds a pool's slots, and who waits").action(configAction(get));
  withDryRun(writeCommand(pools, 'set <pool>', 'create or resize a pool'))
    .argument('<slots>', 'with 0, its tasks wait', wholeNumber(0, LIMITS.poolSlots))
    .action(configAction(set));
  withDryRun(writeCommand(pools, 'delete <pool>', 'delete a pool; tasks that name it then fail')).action(
    configAction(remove),
  );
  importCommand(pools).action(
    configAction((context, file: string, options: ImportOptions) =>
      importFile(context, file, options, context.client.importPools),
    ),
  );
}

function list(context: CommandContext): Promise<void> {
  return context.list(context.client.pools, {
    pool: ({ name }) => name,
    slots: ({ slots }) => slots,
    used: ({ used }) => used,
    waiting: ({ waiting, moreWaiting }) => `${waiting.length}${moreWaiting ? '+' : ''}`,
    'declared by': ({ source }) => source,
  });
}

async function find({ client }: CommandContext, wanted: string): Promise<PoolView | undefined> {
  return (await readList(client.pools)).find(({ name }) => name === wanted);
}

async function existing(context: CommandContext, name: string): Promise<PoolView> {
  const pool = await find(context, name);
  if (!pool) throw new ApiError('not_found', `There is no pool "${name}".`);
  return pool;
}

const CLAIMANT_COLUMNS: Columns<PoolView['waiting'][number]> = {
  slots: ({ slots }) => slots,
  dag: ({ dagId }) => dagId,
  run: ({ runId }) => runId,
  task: ({ instance }) => instance,
};

async function get(context: CommandContext, name: string): Promise<void> {
  const pool = await existing(context, name);
  const claims = [
    ...pool.holders.map((claim) => ({ ...claim, state: 'holds' })),
    ...pool.waiting.map((claim) => ({ ...claim, state: 'waits' })),
  ];
  context.report(pool, (out) => {
    out.say(['bold', name], ` has ${pool.used} of ${counted(pool.slots, 'slot')} in use.`);
    showTable(out, claims, { state: ({ state }) => state, ...CLAIMANT_COLUMNS });
    if (pool.moreWaiting) out.say(['dim', 'More are waiting.']);
  });
}

async function showPreview(context: CommandContext, name: string, slots?: number): Promise<void> {
  const preview = await context.client.previewPool(name, { slots });
  context.report(preview, (out) => {
    showTable(out, preview.failing, CLAIMANT_COLUMNS);
    out.say(`${counted(preview.count, 'waiting task')} would fail. This was a dry run.`);
  });
  sayHowToConfirm(context, preview);
}

/** Gives the digest to act on, if the change would fail tasks and a person agrees to that. */
async function confirmFailures(context: CommandContext, name: string, slots?: number): Promise<string | undefined> {
  const { count, digest } = await context.client.previewPool(name, { slots });
  return count > 0 ? confirm(context, `This fails ${counted(count, 'waiting task')}.`, digest) : undefined;
}

async function set(context: CommandContext, name: string, slots: number, options: PreviewOptions): Promise<void> {
  if (options.dryRun) return showPreview(context, name, slots);
  const ifPreview = options.ifPreview ?? (await confirmFailures(context, name, slots));
  const before = await find(context, name);
  await context.client.setPool(name, { slots, ifPreview, note: context.note });
  warnIfDeclared(context, before, 'replaces this size when it declares another');
  context.done({ name, slots }, `${before ? 'Resized' : 'Created'} ${name}, with ${counted(slots, 'slot')}.`);
}

async function remove(context: CommandContext, name: string, options: PreviewOptions): Promise<void> {
  const before = await existing(context, name);
  if (options.dryRun) return showPreview(context, name);
  const ifPreview = options.ifPreview ?? (await confirmFailures(context, name));
  await context.client.deletePool(name, { ifPreview, note: context.note });
  warnIfDeclared(context, before, 'brings it back when it next registers its DAGs');
  context.done({ name }, `Deleted ${name}.`);
}

function warnIfDeclared(context: CommandContext, pool: PoolView | undefined, effect: string): void {
  if (pool?.source) context.warn(`Stack "${pool.source}" declares ${pool.name}, and ${effect}.`);
}
