import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import Module, { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { constants, Script } from 'node:vm';

/** The method with which Node runs the text of a CommonJS file. */
export interface Compiling {
  _compile(this: Module, code: string, file: string, format?: string): unknown;
}

const digestOf = (...parts: (string | Buffer)[]): Buffer =>
  parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
const DIGEST_BYTES = 32;

/**
 * Keeps V8's bytecode for the chosen CommonJS files, as Python keeps .pyc files. Node has such a cache only from
 * version 22. The folder must be one that only those who could change the code itself can write to.
 */
export function cacheBytecode(folder: string, isChosen: (file: string) => boolean): void {
  const prototype = Module.prototype as unknown as Compiling;
  const { _compile: compile } = prototype;
  const unsaved: { entry: string; code: string; script: Script }[] = [];

  prototype._compile = function (code, file, format) {
    if (format === 'module' || !isChosen(file)) return compile.call(this, code, file, format);
    const entry = join(folder, digestOf(process.version, process.arch, file).toString('hex'));
    const cachedData = read(entry, code);
    const importModuleDynamically = constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
    const script = new Script(Module.wrap(code), { filename: file, cachedData, importModuleDynamically });
    if (!cachedData || script.cachedDataRejected) unsaved.push({ entry, code, script });
    return script.runInThisContext().call(this.exports, this.exports, createRequire(file), this, file, dirname(file));
  };

  // By then the bytecode includes the functions that were compiled at their first call.
  process.on('exit', () => {
    try {
      for (const { entry, code, script } of unsaved) write(entry, code, script);
    } catch {
      // Where nothing can be written, every start compiles afresh.
    }
  });
}

/** V8 checks neither that bytecode is whole nor that it is of this code, so an entry begins with a digest of both. */
function read(entry: string, code: string): Buffer | undefined {
  try {
    const bytes = readFileSync(entry);
    const bytecode = bytes.subarray(DIGEST_BYTES);
    return digestOf(code, bytecode).equals(bytes.subarray(0, DIGEST_BYTES)) ? bytecode : undefined;
  } catch {
    return undefined;
  }
}

function write(entry: string, code: string, script: Script): void {
  mkdirSync(dirname(entry), { recursive: true });
  const bytecode = script.createCachedData();
  writeFileSync(entry, Buffer.concat([digestOf(code, bytecode), bytecode]));
}
