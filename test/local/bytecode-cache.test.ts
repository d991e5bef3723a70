import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { expect, test } from 'vitest';
import { ROOT, scratch, writeFiles } from './support';

const saying = (word: string) => ({ 'said.js': `exports.say = () => '${word} ' + require('./name.js');` });

function program(cacheFolder = 'cache') {
  const folder = scratch({
    ...saying('hello'),
    'name.js': "module.exports = 'world';",
    'main.js': `require('./cache.js').cacheBytecode('${cacheFolder}', (file) => file.endsWith('said.js'));
                process.stdout.write(require('./said.js').say());`,
  });
  const entryPoints = [join(ROOT, 'lib/local/bytecode-cache.ts')];
  buildSync({ entryPoints, outfile: join(folder, 'cache.js'), format: 'cjs' });
  return {
    folder,
    run: () => execFileSync(process.execPath, ['main.js'], { cwd: folder, encoding: 'utf8' }),
    entry: () => join(folder, 'cache', ...readdirSync(join(folder, 'cache'))),
  };
}

test('bytecode is used again until the file changes, even to text of the same length', () => {
  const { folder, run, entry } = program();
  expect(run()).toBe('hello world');
  const written = statSync(entry()).mtimeMs;
  expect(run()).toBe('hello world');
  expect(statSync(entry()).mtimeMs).toBe(written);

  writeFiles(folder, saying('howdy'));
  expect(run()).toBe('howdy world');
});

test('a damaged entry is not run', () => {
  const { run, entry } = program();
  run();
  const whole = readFileSync(entry(), 'latin1');
  expect(whole).toContain('hello');
  writeFileSync(entry(), whole.replace('hello', 'jello'), 'latin1');
  expect(run()).toBe('hello world');
});

test('a folder that cannot be written stops nothing', () => {
  expect(program('name.js/cache').run()).toBe('hello world');
});
