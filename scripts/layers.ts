// The layer rules, and the check of them that `npm run lint` makes.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseSync } from 'vite';

interface Layer {
  /** The folders of ours that it may import, besides its own. */
  readonly uses: readonly string[];
  /** Folders from which it may import types alone. */
  readonly types?: readonly string[];
  /** The only packages that it may import. By default, any. */
  readonly packages?: readonly string[];
}

const CORE = ['lib/spec', 'lib/engine', 'lib/runtime'];

/** A file belongs to the longest of these folders that holds it. */
export const LAYERS: Readonly<Record<string, Layer>> = {
  'lib/spec': { uses: [], packages: ['node:crypto', 'temporal-polyfill', 'ajv', 'jsonc-parser'] },
  'lib/engine': { uses: ['lib/spec'], packages: [] },
  'lib/runtime': {
    uses: CORE,
    packages: ['node:crypto', 'node:zlib', 'node:timers/promises', 'node:util', 'lru-cache', 'p-map'],
  },
  'lib/runtime/views': { uses: CORE, packages: ['zod'] },
  'lib/agent': { uses: ['lib/spec', 'lib/engine'], packages: ['node:', 'aws4fetch'] },
  'lib/aws': { uses: [...CORE, 'lib/agent'] },
  'lib/local': { uses: [...CORE, 'lib/agent', 'lib/function'] },
  'lib/api': { uses: CORE },
  'lib/function': {
    uses: ['lib/spec'],
    packages: ['node:', '@aws-sdk/client-secrets-manager', '@aws-sdk/client-ssm'],
  },
  'lib/jobs': { uses: ['lib/spec'] },
  'lib/client': { uses: [], types: ['lib/api'] },
  'lib/cli': { uses: ['lib'], types: ['cdk/airflow'] },
  'lib/testing': { uses: ['lib', 'cdk'] },
  lambdas: { uses: ['lib'] },
  cdk: { uses: ['lib/spec'] },
  'console/src': { uses: ['lib/client'] },
};

interface Import {
  readonly source: string;
  readonly isType: boolean;
}

const isIn = (path: string, folder: string): boolean => `${path}/`.startsWith(`${folder}/`);

function importsOf(file: string, code: string): Import[] {
  const { staticImports, staticExports, dynamicImports } = parseSync(file, code).module;
  return [
    ...staticImports.map(({ moduleRequest, entries }) => ({
      source: moduleRequest.value,
      isType: entries.length > 0 && entries.every(({ isType }) => isType),
    })),
    ...staticExports
      .flatMap(({ entries }) => entries)
      .flatMap(({ moduleRequest, isType }) => (moduleRequest ? [{ source: moduleRequest.value, isType }] : [])),
    ...dynamicImports.map(({ moduleRequest: { start, end } }) => ({
      source: code.slice(start + 1, end - 1),
      isType: false,
    })),
  ];
}

function allows(folder: string, layer: Layer, file: string, { source, isType }: Import): boolean {
  if (source.startsWith('.')) {
    const target = join(dirname(file), source);
    const allowed = [folder, ...layer.uses, ...((isType && layer.types) || [])];
    return target === 'package.json' || allowed.some((each) => isIn(target, each));
  }
  // The package's own name would be a way round the table.
  if (isIn(source, 'leeward')) return source === 'leeward/package.json';
  return layer.packages?.some((name) => (name.endsWith(':') ? source.startsWith(name) : isIn(source, name))) ?? true;
}

/** A sentence for each import in a file that its layer may not make. */
export function breachesIn(file: string, code: string): string[] {
  const [folder = '', layer] =
    Object.entries(LAYERS)
      .filter(([each]) => isIn(file, each))
      .sort(([a], [b]) => b.length - a.length)[0] ?? [];
  if (!layer) return [`${file} is in no layer. Move it, or add its folder to scripts/layers.ts.`];
  return importsOf(file, code)
    .filter((each) => !allows(folder, layer, file, each))
    .map(({ source }) => `${file} imports "${source}", which ${folder} may not. See scripts/layers.ts.`);
}

/**
 * A sentence for each step of a cycle among the entries of one folder, where a subfolder counts as a single entry.
 * Imports of types alone are left out, since they vanish when compiled.
 */
export function cyclesIn(files: Readonly<Record<string, string>>): string[] {
  const graph = new Map<string, Map<string, string>>();
  for (const [file, code] of Object.entries(files)) {
    for (const { source, isType } of importsOf(file, code)) {
      if (isType || !source.startsWith('.')) continue;
      const [from, to] = [file.replace(/\.tsx?$/, '').split('/'), join(dirname(file), source).split('/')];
      const depth = from.findIndex((part, at) => part !== to[at]) + 1;
      // Between the top folders, the table of layers decides.
      if (depth < 2) continue;
      const [importer, imported] = [from.slice(0, depth).join('/'), to.slice(0, depth).join('/')];
      graph.set(importer, (graph.get(importer) ?? new Map()).set(imported, `${file} imports "${source}"`));
    }
  }
  const dependsOn = (start: string, end: string): boolean => {
    const found = new Set([start]);
    for (const each of found) for (const next of graph.get(each)?.keys() ?? []) found.add(next);
    return found.has(end);
  };
  return [...graph].flatMap(([importer, imports]) =>
    [...imports]
      .filter(([imported]) => dependsOn(imported, importer))
      .map(([imported, example]) => `${example}, but ${imported} depends on ${importer}. Move what they share.`),
  );
}

if (process.argv[1]?.endsWith('layers.ts')) {
  const files = ['lib', 'lambdas', 'cdk', 'console/src']
    .flatMap((root) => readdirSync(root, { recursive: true, encoding: 'utf8' }).map((path) => join(root, path)))
    .filter((file) => /\.tsx?$/.test(file))
    .map((file) => [file, readFileSync(file, 'utf8')] as const);
  const breaches = [...files.flatMap(([file, code]) => breachesIn(file, code)), ...cyclesIn(Object.fromEntries(files))];
  for (const breach of breaches) console.error(breach);
  process.exitCode = breaches.length > 0 ? 1 : 0;
}
