import { type Command, Option } from 'commander';
import type { ConnectionImportRequest, ConnectionView } from '../../../client';
import { ValueError } from '../../../spec/errors';
import { ID_RULE, isId } from '../../../spec/names';
import { type CommandContext, configAction, readCommand, writeCommand } from '../../context/context';
import { type ImportOptions, importCommand, importFile } from '../../context/importing';
import { time } from '../../output/format';
import { showFields } from '../../output/table';

type Format = ConnectionImportRequest['format'];

const FORMATS: Readonly<Record<string, Format>> = { '.json': 'json', '.yaml': 'yaml', '.yml': 'yaml', '.env': 'env' };

export function addConnections(program: Command): void {
  const connections = program.command('connections').description('manage connections, whose values are write-only');
  readCommand(connections, 'list', 'list connections')
    .option('--search <text>', 'a part of the id')
    .action(configAction(list));
  readCommand(connections, 'get <connection>', 'show a connection, without its value').action(configAction(get));
  writeCommand(
    connections,
    'set <connection>',
    'set one to a URI or JSON, which is asked for or read from standard input',
  )
    .option('--file <file>', 'read the value from this file')
    .option('--description <text>', 'shown in lists')
    // Commander's own complaint would quote the value.
    .allowExcessArguments()
    .hook('preAction', ({ args }) => refuseValueIn(args))
    .action(configAction(set));
  writeCommand(connections, 'describe <connection> <text>', 'change its description, and keep its value').action(
    configAction(describe),
  );
  writeCommand(connections, 'delete <connection>', 'delete a connection').action(configAction(remove));
  importCommand(connections)
    .addOption(new Option('--format <format>', "(default: by the file's name)").choices(['json', 'yaml', 'env']))
    .action(configAction(importConnections));
}

/** An argument stays in the shell's history, and an id goes into the access log. */
function refuseValueIn([id, ...rest]: readonly string[]): void {
  if (isId(id) && rest.length === 0) return;
  throw new ValueError(
    `Give only the connection's id, of ${ID_RULE}. Its value is asked for, or read from standard input or --file.`,
  );
}

const COLUMNS = {
  connection: ({ id }: ConnectionView) => id,
  type: ({ type }: ConnectionView) => type,
  updated: ({ updatedAt }: ConnectionView) => time(updatedAt),
  by: ({ updatedBy }: ConnectionView) => updatedBy,
  description: ({ description }: ConnectionView) => description,
};

function list(context: CommandContext, { search }: { search?: string }): Promise<void> {
  return context.list((page) => context.client.connections({ search, ...page }), COLUMNS);
}

async function get(context: CommandContext, id: string): Promise<void> {
  const connection = await context.client.connection(id);
  const fields = Object.entries(COLUMNS).map(([name, read]) => [name, read(connection)]);
  context.report(connection, (out) => showFields(out, Object.fromEntries(fields)));
}

async function set(
  context: CommandContext,
  id: string,
  options: { file?: string; description?: string },
): Promise<void> {
  const { askUnseen, readText } = await import('../../input/text-file');
  const { file, description } = options;
  const given = file === undefined && process.stdin.isTTY ? askUnseen(`Value of ${id}: `) : readText(file ?? '-');
  const value = (await given).trim();
  const { warnings } = await context.client.setConnection(id, { value, description, note: context.note });
  for (const warning of warnings) context.warn(warning);
  context.done({ id, warnings }, `Set ${id}. Tasks get it as they start.`);
}

async function describe(context: CommandContext, id: string, text: string): Promise<void> {
  await context.client.setConnection(id, { description: text || undefined, note: context.note });
  context.done({ id }, `Changed the description of ${id}.`);
}

async function remove(context: CommandContext, id: string): Promise<void> {
  // Deleting what is not there succeeds, which would hide a typo.
  await context.client.connection(id);
  await context.client.deleteConnection(id, { note: context.note });
  context.done({ id }, `Deleted ${id}.`);
}

function importConnections(context: CommandContext, file: string, options: ImportOptions & { format?: Format }) {
  const format = options.format ?? Object.entries(FORMATS).find(([ending]) => file.toLowerCase().endsWith(ending))?.[1];
  if (!format) throw new ValueError(`The name "${file}" does not print its format. Add --format json, yaml or env.`);
  return importFile(context, file, options, (request) => context.client.importConnections({ ...request, format }));
}
