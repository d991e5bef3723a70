import type { Command } from 'commander';
import { findApp } from '../../../local/app/app';
import { DefinitionError } from '../../../spec/errors';
import { definitionsIn, loadApp } from '../../authoring/definitions';
import { checkPythonCalls } from '../../authoring/python-calls';
import { unmetDependencies } from '../../authoring/unmet-dependencies';
import { type AppChoice, withAppOptions } from '../../input/options';
import { counted } from '../../output/format';
import { printJson, Terminal } from '../../output/terminal';

export function addValidate(program: Command): void {
  withAppOptions(program.command('validate'))
    .description('load the app and check its DAGs, and exit 2 if any is wrong; nothing is run or stored')
    .option('--json', 'print JSON, for scripts')
    .action(validate);
}

async function validate(options: AppChoice & { json?: boolean }): Promise<void> {
  const stderr = new Terminal(process.stderr);
  const [manifests, { withScratchRuntime }] = await Promise.all([
    loadApp(findApp(options), stderr),
    import('../../../local/passive-runtime'),
  ]);
  const { faults, warnings } = checkPythonCalls(manifests);
  if (faults.length > 0) throw new DefinitionError([...new Set(faults)].join('\n'));
  // Stages are deployed apart, and usually have the same DAGs.
  for (const stage of new Set(manifests.map(({ stage }) => stage))) {
    const stacks = manifests.filter((stack) => stack.stage === stage);
    // Registering makes the checks that a deploy would make after synthesis.
    await withScratchRuntime(stacks, { log: stderr.log }, async () => {});
    const unmet = unmetDependencies(
      stacks.map(({ manifest }) => manifest),
      Date.now(),
    );
    warnings.push(...unmet.map((warning) => (stage ? `${stage}: ${warning}` : warning)));
  }

  const dags = definitionsIn(manifests).map(({ dag, stack }) => ({ id: dag.id, stack: stack.source }));
  if (dags.length === 0) warnings.push('The app defines no DAG.');
  if (options.json) return printJson({ dags, warnings });
  for (const warning of warnings) stderr.say(['yellow', 'warning: '], warning);
  new Terminal(process.stdout).say(['green', `${counted(dags.length, 'DAG')} checked, and none is wrong.`]);
}
