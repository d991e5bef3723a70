import { dirname, join } from 'node:path';

const packageFolder = (): string => dirname(require.resolve('leeward/package.json'));

/** A path in this package's `dist`, whether the caller runs from there or from source. */
export function builtFile(path: string): string {
  return join(packageFolder(), 'dist', path);
}

/** Where this package keeps the bytecode of the files that it loads. */
export function bytecodeFolder(): string {
  return join(packageFolder(), 'node_modules/.cache/leeward');
}

/** The Python modules that this package ships. */
export function pythonLibrary(): string {
  return join(packageFolder(), 'python');
}
