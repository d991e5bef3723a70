// Node loads this before an app. It sets up `tsx`, less the two parts that take most of a small app's time: reading the
// CDK's hundreds of files for syntax to compile, and starting a thread for ES modules that an app may never import.
import { existsSync, readFileSync, realpathSync } from 'node:fs';
import Module from 'node:module';
import { dirname, join, sep } from 'node:path';
import threads from 'node:worker_threads';
import { type Compiling, cacheBytecode } from '../bytecode-cache';
import { bytecodeFolder } from '../package-files';

/** The parts of Node's CommonJS loader that `tsx` also uses. */
interface Loader {
  _resolveFilename(request: string, parent: { filename: string | null } | undefined, ...rest: unknown[]): string;
  _extensions: { '.js'(module: Module, file: string): void };
  prototype: Compiling;
}

const PEERS = /\/node_modules\/((aws-cdk-lib|@aws-cdk\/cloud-assembly-[a-z]+|constructs)\/|zod\/.*\.cjs$)/;
const loader = Module as unknown as Loader;
const [nodeResolve, nodeLoad] = [loader._resolveFilename, loader._extensions['.js']];

/** Leeward's own files and its peers' are CommonJS, and require only CommonJS. */
const isCompiled = (file: string): boolean => PEERS.test(file) || file.startsWith(__dirname + sep);

function registerForCommonJs(): void {
  require('tsx/cjs');
  const [tsxResolve, tsxLoad] = [loader._resolveFilename, loader._extensions['.js']];
  loader._resolveFilename = (request, parent, ...rest) =>
    (isCompiled(parent?.filename ?? '') ? nodeResolve : tsxResolve).call(loader, request, parent, ...rest);
  loader._extensions['.js'] = (module, file) => (isCompiled(file) ? nodeLoad : tsxLoad)(module, file);
}

/** `tsx/esm` is itself an ES module, which Node must load as one. */
function registerForEsModules(): void {
  const file = require.resolve('tsx/esm');
  nodeLoad(new Module(file), file);
}

/** Only `import()` takes a CommonJS app to the loader of ES modules. */
function registerAtFirstImport(): void {
  const { _compile: compile } = loader.prototype;
  let isRegistered = false;
  loader.prototype._compile = function (code, file, format) {
    if (!isRegistered && !isCompiled(file) && /\bimport\s*\(/.test(code)) {
      isRegistered = true;
      registerForEsModules();
    }
    return compile.call(this, code, file, format);
  };
}

function isCommonJs(file: string): boolean {
  return /\.c[jt]s$/.test(file) || (file.endsWith('.ts') && packageType(dirname(file)) !== 'module');
}

function packageType(folder: string): unknown {
  const file = join(folder, 'package.json');
  if (existsSync(file)) return JSON.parse(new TextDecoder().decode(readFileSync(file))).type;
  return folder === dirname(folder) ? undefined : packageType(dirname(folder));
}

cacheBytecode(bytecodeFolder(), isCompiled);
registerForCommonJs();
if (threads.isMainThread) {
  const [, entry = ''] = process.argv;
  if (existsSync(entry) && isCommonJs(realpathSync(entry))) registerAtFirstImport();
  else registerForEsModules();
} else if ('isInternalThread' in threads && !threads.isInternalThread) {
  // An app's workers load this file, and so does the thread of the loader itself, which Node 20 cannot tell from them.
  registerForEsModules();
}
