import type { Command } from 'commander';
import { readAll } from '../../../client/pages';
import { findApp } from '../../../local/app/app';
import { hasState } from '../../../local/store/state-folder';
import type { Log } from '../../../runtime/ports';
import type { VariableView } from '../../../runtime/views/configuration';
import { ValueError } from '../../../spec/errors';
import { excerpt, isObject, type Json } from '../../../spec/values/json';
import { findDag, loadApp } from '../../authoring/definitions';
import { findSubject, isolate, nameOf, referencesOf, type Subject } from '../../authoring/isolation';
import { connectLocally } from '../../context/connect';
import {
  collect,
  LOCAL_ACTOR,
  type LocalRunOptions,
  type ParamOptions,
  runnerOptions,
  withDate,
  withParams,
  withRunnerOptions,
} from '../../input/options';
import { readJson, readObjectFile, readParams, typeParams } from '../../input/params';
import { EXIT } from '../../output/exit-codes';
import { stateSpan } from '../../output/format';
import { printJson, Terminal } from '../../output/terminal';

interface TestOptions extends Omit<LocalRunOptions, 'parallelism'>, ParamOptions {
  readonly date?: string;
  readonly value?: string[];
  readonly values?: string;
  readonly json?: boolean;
}

export function addTest(tasks: Command): void {
  withRunnerOptions(withDate(withParams(tasks.command('test <dag> <task>'))))
    .description('run one task on this machine, attached to the terminal, with no history')
    .option('--value <name=json>', 'what a reference gives, as in pull.output=\'{"views":3}\'; repeatable', collect)
    .option('--values <file>', 'a JSON object of them; --value replaces its entries')
    .option('--json', "print only the result on standard output; the task's own goes to standard error")
    .action(test);
}

async function test(dagId: string, instance: string, options: TestOptions): Promise<void> {
  const stderr = new Terminal(process.stderr);
  const app = findApp(options);
  const values = await readValues(options);
  const given = values.get('params') ?? {};
  if (!isObject(given)) throw new ValueError(`params must be an object, and is ${excerpt(given)}.`);
  const saved = { ...given, ...(await readParams(options)) };
  const [manifests, { runInForeground }] = await Promise.all([
    loadApp(app, stderr),
    import('../../../local/foreground'),
  ]);
  const { dag, stack } = findDag(dagId, manifests);
  const subject = findSubject(dag, instance);
  const variables = await storedVariables(subject, app.stateFolder, stderr.log);
  for (const reference of referencesOf(subject)) {
    const stored = variables.find(({ key }) => reference.op === 'variable' && reference.key === key);
    if (stored && !values.has(nameOf(reference))) values.set(nameOf(reference), stored.value);
  }

  const attempt = await runInForeground({
    dag: isolate(subject, values),
    stack,
    trigger: { params: { ...saved, ...typeParams(options.param ?? [], dag.params) }, logicalDate: options.date },
    actor: LOCAL_ACTOR,
    variables,
    options: runnerOptions({ ...options, parallelism: 1 }),
    stateFolder: app.stateFolder,
    stdout: options.json ? process.stderr : process.stdout,
    log: stderr.log,
  });

  const { exitCode, message, output = null } = attempt;
  // A scheduler would try again after a fault of the platform. Here one try is all.
  const state = attempt.state === 'up_for_retry' ? 'failed' : attempt.state;
  if (options.json) printJson({ dagId, instance, state, exitCode, message, output });
  else stderr.say(`\n${instance} `, stateSpan(state), `: ${message}`);
  if (!options.json && output !== null) stderr.say(['dim', `${instance}.output = `], JSON.stringify(output));
  if (state !== 'success' && state !== 'skipped') process.exitCode = EXIT.failure;
}

async function readValues({ value: pairs = [], values: file }: TestOptions): Promise<Map<string, Json>> {
  const values = new Map<string, Json>();
  for (const pair of pairs) {
    const at = pair.indexOf('=');
    if (at < 1) throw new ValueError(`--value ${excerpt(pair)} is not of the form name=JSON.`);
    const [name, text] = [pair.slice(0, at), pair.slice(at + 1)];
    if (values.has(name)) throw new ValueError(`--value ${name} is given twice.`);
    values.set(
      name,
      /^run\.(?!output$|item$|previousOutput$|previousSuccess$|assetUpdates$)\w+$/.test(name)
        ? text
        : readJson(`--value ${name}`, text),
    );
  }
  return new Map([...Object.entries(file === undefined ? {} : await readObjectFile('--values', file)), ...values]);
}

/** The variables that `leeward run` would give the task. A Python step may ask for any of them. */
async function storedVariables(subject: Subject, stateFolder: string, log: Log): Promise<VariableView[]> {
  const named = referencesOf(subject).flatMap((each) => (each.op === 'variable' ? each.key : []));
  const asks = subject.task.type === 'container' && subject.task.python !== undefined;
  if ((named.length === 0 && !asks) || !hasState(stateFolder)) return [];
  const { client, close } = await connectLocally(stateFolder, log);
  try {
    const all = await readAll((after) => client.variables({ limit: 500, after }));
    const wanted = all.filter(({ key }) => asks || named.includes(key));
    return await Promise.all(wanted.map(({ key }) => client.variable(key)));
  } finally {
    await close?.();
  }
}
