import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { Command } from 'commander';
import { builtFile } from '../../../local/package-files';
import { Refusal } from '../../../spec/errors';
import { onInterrupt } from '../../authoring/interrupts';
import { type DeploymentOptions, installationOf, withDeploymentOptions } from '../../context/connect';
import { EXIT } from '../../output/exit-codes';
import { Terminal } from '../../output/terminal';

export function addSmoke(program: Command): void {
  const command = program
    .command('smoke')
    .summary('check a deployed installation against the real AWS')
    .description(
      'Deploys a small stack beside an installation, runs five short Fargate tasks, and destroys it. ' +
        'Its run fails on purpose, so alerts for the whole installation fire once. Exits 0 if every check holds.',
    );
  withDeploymentOptions(command).action(smoke);
}

async function smoke(options: DeploymentOptions): Promise<void> {
  const cdkFile = findCdk();
  const installation = installationOf(options) ?? 'default';
  const { connectToDeployment, locate } = await import('../../context/connect-deployment');
  const { region, credentials } = await locate({ ...options, installation });
  // The CDK prefers keys in the environment to AWS_PROFILE, and could deploy to another account.
  const profile = options.profile === undefined ? [] : ['--profile', options.profile];
  const [progress, results] = [new Terminal(process.stderr), new Terminal(process.stdout)];
  const interrupted = new AbortController();
  const stopListening = onInterrupt((count) => (count === 1 ? interrupted.abort() : process.exit(EXIT.failure)));
  const { smokeTest } = await import('../../../aws/smoke/smoke');
  const findings = await smokeTest({
    installation,
    appFile: builtFile('smoke.js'),
    signal: interrupted.signal,
    access: { region, credentials },
    say: (text) => progress.say(['bold', text]),
    readRun: async (run) => (await connectToDeployment({ ...options, installation })).result(run),
    async cdk(...args) {
      const child = spawn(process.execPath, [cdkFile, ...args, ...profile], {
        env: { ...process.env, AWS_REGION: region },
        stdio: ['inherit', process.stderr, 'inherit'],
      });
      const [code] = await once(child, 'close');
      if (code !== 0) throw new Error(`cdk ${args[0]} failed. Its output, above, says why.`);
    },
  }).finally(stopListening);

  for (const { check, problem, measured } of findings) {
    if (problem === undefined)
      results.say(['green', 'ok      '], check, ['dim', measured ? `\n        ${measured}` : '']);
    else results.say(['red', 'failed  '], check, ['dim', `\n        ${problem}`]);
  }
  if (findings.some(({ problem }) => problem !== undefined)) process.exitCode = EXIT.failure;
}

function findCdk(): string {
  try {
    return createRequire(join(process.cwd(), 'package.json')).resolve('aws-cdk/bin/cdk');
  } catch {
    throw new Refusal('invalid', 'The CDK is not installed here. Run this in your project, after "npm i -D aws-cdk".');
  }
}
