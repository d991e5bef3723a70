import type { Command } from 'commander';
import { builtFile } from '../../../local/package-files';
import { type DeploymentOptions, installationOf, withDeploymentOptions } from '../../context/connect';
import { EXIT } from '../../output/exit-codes';
import { printJson, Terminal } from '../../output/terminal';

const COLOURS = { ok: 'green', warning: 'yellow', unknown: 'yellow', failed: 'red' } as const;

export function addDoctor(program: Command): void {
  const command = program
    .command('doctor')
    .summary('check an AWS account and its installation, and say what to change')
    .description(
      "Checks the CDK's bootstrap, the Fargate and Lambda quotas, the routes of the orchestrator and of each container, and the installation's version. " +
        'It only reads, and works before the first deploy. Exits 1 if a check fails or cannot be made.',
    );
  withDeploymentOptions(command)
    .option('--qualifier <name>', 'the qualifier that cdk bootstrap was given', 'hnb659fds')
    .option('--json', 'print JSON, for scripts')
    .action(doctor);
}

async function doctor(options: DeploymentOptions & { qualifier: string; json?: boolean }): Promise<void> {
  const deployment = { ...options, installation: installationOf(options) ?? 'default' };
  const { connectToDeployment, findAccess } = await import('../../context/connect-deployment');
  // The checks have a bundle of their own, or every command would parse EC2's client, which is 2.5 MB.
  const { diagnose }: typeof import('../../../aws/doctor/doctor') = require(builtFile('doctor.js'));
  const results = await diagnose({
    ...deployment,
    access: await findAccess(deployment),
    deployedVersion: async () => (await (await connectToDeployment(deployment)).health()).version,
  });
  if (results.some(({ status }) => status === 'failed' || status === 'unknown')) process.exitCode = EXIT.failure;
  if (options.json) return printJson(results);
  const out = new Terminal(process.stdout);
  for (const { status, check, message } of results)
    out.say([COLOURS[status], status.padEnd(9)], ['bold', `${check}: `], message);
}
