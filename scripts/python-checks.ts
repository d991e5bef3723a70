// Usage: tsx scripts/python-checks.ts lint | format | types. The tools are installed on first use.
import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { pythonEnvironment, ROOT } from '../test/support/tools';

const JOBS: Readonly<Record<string, readonly string[]>> = {
  lint: ['ruff check --quiet', 'ruff format --check --quiet'],
  format: ['ruff check --fix --quiet', 'ruff format --quiet'],
  types: ['mypy'],
};

async function main([job = '', ...paths]: string[]): Promise<void> {
  const commands = JOBS[job];
  if (!commands) throw new Error(`No job is called "${job}". Choose from: ${Object.keys(JOBS).join(', ')}.`);
  const bin = await pythonEnvironment('checks', join(__dirname, 'python-checks.txt'));
  for (const [tool = '', ...args] of commands.map((command) => command.split(' '))) {
    const { status } = spawnSync(join(bin, tool), [...args, ...paths], { cwd: ROOT, stdio: 'inherit' });
    if (status !== 0) process.exitCode = 1;
  }
}

main(process.argv.slice(2)).catch((error: Error) => {
  console.error(error.message);
  process.exitCode = 1;
});
