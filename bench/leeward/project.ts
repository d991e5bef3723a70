import { copyFileSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratch, WORK } from '../support/places';

/** A CDK project that uses the built package, as a user's would. Its apps are the leeward-*.ts files of work/. */
export function newProject(): string {
  const folder = scratch('project');
  for (const name of ['stack', 'runs', 'fleet', 'taskflow'])
    copyFileSync(join(WORK, `leeward-${name}.ts`), join(folder, `leeward-${name}.ts`));
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/leeward'));
  for (const name of ['aws-cdk-lib', 'constructs', 'zod'])
    symlinkSync(join(ROOT, 'node_modules', name), join(folder, 'node_modules', name));
  return folder;
}
