import { type Command, Option } from 'commander';
import { ValueError } from '../../../spec/errors';
import { parseExact } from '../../../spec/values/exact-json';
import { asText } from '../../../spec/values/json';
import { type CommandContext, configAction, readCommand, writeCommand } from '../../context/context';
import { type ImportOptions, importCommand, importFile } from '../../context/importing';
import { time } from '../../output/format';

interface SetOptions {
  readonly type: 'text' | 'json';
  readonly file?: string;
  readonly description?: string;
}

export function addVariables(program: Command): void {
  const variables = program.command('variables').description('manage the values that variable() reads');
  readCommand(variables, 'list', 'list variables')
    .option('--search <text>', 'a part of the key')
    .action(configAction(list));
  readCommand(variables, 'get <variable>', "print a variable's value, as a task would get it").action(
    configAction(get),
  );
  writeCommand(variables, 'set <variable> [value]', 'set a variable, which is not for secrets')
    .addOption(new Option('--type <type>', 'how to read the value').choices(['text', 'json']).default('text'))
    .option('--file <file>', 'read the value from this file; - is standard input')
    .option('--description <text>', 'shown in lists')
    .action(configAction(set));
  writeCommand(variables, 'delete <variable>', 'delete a variable').action(configAction(remove));
  importCommand(variables).action(
    configAction((context, file: string, options: ImportOptions) =>
      importFile(context, file, options, context.client.importVariables),
    ),
  );
}

function list(context: CommandContext, { search }: { search?: string }): Promise<void> {
  return context.list((page) => context.client.variables({ search, ...page }), {
    variable: ({ key }) => key,
    updated: ({ updatedAt }) => time(updatedAt),
    by: ({ updatedBy }) => updatedBy,
    value: ({ preview }) => preview,
    description: ({ description }) => description,
  });
}

async function get(context: CommandContext, key: string): Promise<void> {
  const variable = await context.client.variable(key);
  const text = asText(variable.value);
  // A script needs the value unchanged, and a terminal must not obey it.
  context.report(variable, (out) => (process.stdout.isTTY ? out.say(text) : process.stdout.write(`${text}\n`)));
}

async function set(
  context: CommandContext,
  key: string,
  given: string | undefined,
  options: SetOptions,
): Promise<void> {
  const { type, file, description } = options;
  if ((given === undefined) === (file === undefined)) throw new ValueError('Give either a value or --file.');
  const { readText } = await import('../../input/text-file');
  const text = given ?? (await readText(file ?? '-'));
  const value = type === 'json' ? parseExact(text) : text;
  const { warnings } = await context.client.setVariable(key, { value, description, note: context.note });
  for (const warning of warnings) context.warn(warning);
  context.done({ key, warnings }, `Set ${key}, as ${type === 'json' ? 'JSON' : 'text'}.`);
}

async function remove(context: CommandContext, key: string): Promise<void> {
  // Deleting what is not there succeeds, which would hide a typo.
  await context.client.variable(key);
  await context.client.deleteVariable(key, { note: context.note });
  context.done({ key }, `Deleted ${key}.`);
}
