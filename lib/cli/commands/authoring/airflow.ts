import type { Command } from 'commander';
import type { CheckedDag } from '../../../../cdk/airflow/check';
import { builtFile } from '../../../local/package-files';
import { Refusal } from '../../../spec/errors';
import { EXIT } from '../../output/exit-codes';
import { printJson, Terminal } from '../../output/terminal';

export function addAirflow(program: Command): void {
  program
    .command('airflow')
    .description('work with a folder of Airflow DAGs')
    .command('check')
    .description('list each DAG as ready, different or refused, and exit 2 if any is refused; no task is run')
    .argument('<folder>', "Airflow's dags folder")
    .option('--python <path>', 'the interpreter that has Airflow (default: python3)')
    .option('--exclude <patterns...>', 'DAG ids, files or folders to leave out')
    .option('--json', 'print JSON, for scripts')
    .action(check);
}

const STATES = {
  ready: ['green', 'ready'],
  differs: ['yellow', 'ready, with differences'],
  refused: ['red', 'refused'],
} as const;

function check(folder: string, { json, ...options }: { python?: string; exclude?: string[]; json?: boolean }): void {
  // It has a bundle of its own, since it needs the CDK and no other command does.
  const { checkAirflowFolder }: typeof import('../../../../cdk/airflow/check') = require(builtFile('airflow-check.js'));
  const result = checkAirflowFolder({ folder, ...options });
  if ('fault' in result) throw new Refusal('invalid', `The folder cannot be checked: ${result.fault}`);
  const count = (state: CheckedDag['state']): number => result.dags.filter((dag) => dag.state === state).length;
  if (count('refused') > 0) process.exitCode = EXIT.badCall;
  if (json) {
    printJson(result);
    return;
  }
  const terminal = new Terminal(process.stdout);
  for (const { id, file, state, refusals, differences } of result.dags) {
    terminal.say(`${id ?? file}: `, [...STATES[state]]);
    for (const line of refusals) terminal.say(['red', '  x '], line);
    for (const line of differences) terminal.say(['yellow', '  ~ '], line);
  }
  for (const note of result.notes) terminal.say('\n', ['yellow', 'note: '], note);
  terminal.say(`\n${count('ready')} ready, ${count('differs')} ready with differences, ${count('refused')} refused.`);
}
