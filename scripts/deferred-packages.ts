import { join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';

/** Large packages that most commands and apps never call. Inside a bundle, every start would still have to parse them. */
const PACKAGES: Record<string, { readonly file: string; readonly names: readonly string[] }> = {
  '@babel/parser': { file: 'babel-parser.js', names: ['parse'] },
  'ajv/dist/2020.js': { file: 'ajv.js', names: ['Ajv2020'] },
  yaml: { file: 'yaml.js', names: ['parseDocument'] },
};

export const DEFERRED_FOLDER = 'deferred';

export async function buildDeferred(options: BuildOptions, out: string): Promise<void> {
  for (const [name, { file, names }] of Object.entries(PACKAGES)) {
    const stdin = { contents: `export { ${names} } from '${name}';`, resolveDir: options.absWorkingDir };
    await build({ ...options, stdin, outfile: join(out, file) });
  }
}

/** Makes a bundle at the top of `dist` load each at its first call. To import a name that is not listed fails the build. */
export const deferPackages: Plugin = {
  name: 'deferred',
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /./, namespace: 'deferred' }, ({ path }) => ({ path, external: true }));
    onResolve({ filter: new RegExp(`^(${Object.keys(PACKAGES).join('|')})$`) }, ({ path }) => ({
      path,
      namespace: 'deferred',
    }));
    onLoad({ filter: /./, namespace: 'deferred' }, ({ path }) => {
      const { file, names = [] } = PACKAGES[path] ?? {};
      const lines = names.map((name) => {
        const real = `require('./${DEFERRED_FOLDER}/${file}').${name}`;
        return `export function ${name}(...args) { return new.target ? new (${real})(...args) : ${real}(...args); }`;
      });
      return { contents: lines.join('\n') };
    });
  },
};
