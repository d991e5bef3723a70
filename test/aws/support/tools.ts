import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { once, run, VENV } from '../../support/tools';

export { build } from '../../support/build';
export { ROOT, run } from '../../support/tools';

const REQUIREMENTS = join(__dirname, 'requirements.txt');
/** Lambda's runtime. As a dev dependency it would replace `node` in every npm script. */
const NODE_24 = 'node@24.24.0';

/** The path of a program from the pinned Python requirements, which are installed on first use. */
export async function pythonTool(name: 'python' | 'cfn-lint'): Promise<string> {
  await once('python', readFileSync(REQUIREMENTS, 'utf8'), async () => {
    await run('python3', ['-m', 'venv', VENV]);
    await run(join(VENV, 'bin/pip'), ['install', '--quiet', '--no-compile', '--requirement', REQUIREMENTS]);
  });
  return join(VENV, 'bin', name);
}

export async function node24(): Promise<string> {
  const prefix = join(VENV, 'node24');
  await once('node24', NODE_24, async () => {
    mkdirSync(prefix, { recursive: true });
    writeFileSync(join(prefix, 'package.json'), JSON.stringify({ private: true, allowScripts: { node: true } }));
    await run('npm', ['install', '--prefix', prefix, '--no-audit', '--no-fund', NODE_24]);
  });
  return join(prefix, 'node_modules/node/bin/node');
}
