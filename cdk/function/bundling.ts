import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { BuildFailure, BuildOptions, Metafile } from 'esbuild';
import { ValueError } from '../../lib/spec/errors';

/** Packages that a function may not import. They define infrastructure, and would add tens of megabytes to a bundle. */
const SYNTHESIS_ONLY = ['leeward', 'aws-cdk-lib', 'constructs'];

/** CommonJS packages expect these, and a bundle is an ES module. */
const COMMON_JS_GLOBALS = [
  "globalThis.require = (await import('node:module')).createRequire(import.meta.url);",
  "globalThis.__filename = (await import('node:url')).fileURLToPath(import.meta.url);",
  "globalThis.__dirname = (await import('node:path')).dirname(globalThis.__filename);",
].join('\n');

export interface Bundle {
  readonly code: string;
  /** The project's files that went into it. */
  readonly inputs: readonly string[];
  readonly exports: readonly string[];
}

/** One ES module that holds a handler's file, all that it imports and Leeward's wrapper. A laptop runs the same one. */
export function bundle(entry: string, hasConnections = false): Bundle {
  // Loaded on first use, so that an app with no function does not wait for it.
  const { buildSync } = require('esbuild') as typeof import('esbuild');
  const folder = dirname(entry);
  const contents = [
    `import { wrap } from ${JSON.stringify(packageFile('function-wrapper.mjs', 'function/wrapper.ts'))};`,
    hasConnections
      ? `import { readConnections as prepare } from ${JSON.stringify(packageFile('jobs/connections.mjs', 'function/connections.ts'))};`
      : 'const prepare = undefined;',
    `export const handler = await wrap(() => import(${JSON.stringify(entry)}), prepare);`,
  ].join('\n');
  const shared = { absWorkingDir: folder, platform: 'node', format: 'esm', write: false, logLevel: 'silent' } as const;
  const build = (options: BuildOptions) => {
    try {
      return buildSync({ ...options, ...shared, outfile: join(folder, 'index.mjs'), metafile: true });
    } catch (error) {
      throw new ValueError(`${entry} could not be bundled. ${problemsIn(error as BuildFailure)}`);
    }
  };
  const exports = outputsOf(build({ entryPoints: [entry] }).metafile).flatMap((output) => output.exports);
  const { outputFiles, metafile } = build({
    stdin: { contents, resolveDir: folder, sourcefile: `leeward-${basename(entry)}.mjs` },
    bundle: true,
    target: 'node20',
    external: SYNTHESIS_ONLY,
    banner: { js: COMMON_JS_GLOBALS },
    sourcemap: 'inline',
    sourcesContent: false,
  });
  refuseConstructs(entry, metafile);
  const own = Object.keys(metafile.inputs).filter((path) => !path.includes('node_modules/'));
  return {
    code: outputFiles.map(({ text }) => text).join(''),
    inputs: own.map((path) => resolve(folder, path)),
    exports,
  };
}

function outputsOf({ outputs }: Metafile): Metafile['outputs'][string][] {
  return Object.values(outputs);
}

function refuseConstructs(entry: string, metafile: Metafile): void {
  const kept = outputsOf(metafile).flatMap(({ imports }) => imports.map(({ path }) => path));
  const name = kept.find((path) => SYNTHESIS_ONLY.includes(path.split('/')[0] ?? ''));
  if (name === undefined) return;
  throw new ValueError(
    `${entry} brings in ${name}, which works only at synthesis. Import only types from it, and from files that use it.`,
  );
}

function problemsIn({ errors, message }: BuildFailure): string {
  if (!errors?.length) return message;
  return errors
    .slice(0, 5)
    .map(({ location, text }) => (location ? `${location.file}:${location.line}: ${text}` : text))
    .join('; ');
}

/** A file of Leeward's own. This code runs from `dist` in the package, and from its source, beside `lib`, in a clone. */
export function packageFile(inDist: string, inLib: string): string {
  const built = join(__dirname, inDist);
  return existsSync(built) ? built : join(__dirname, '../../lib', inLib);
}
