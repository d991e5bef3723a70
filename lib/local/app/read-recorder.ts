import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type FileRead, READS_VARIABLE } from './reads';

// `leeward dev` has Node load this before the app. It notes what the app reads, as it happens, so a crash loses nothing.

/** These list every folder of a project or an image, and keep caches. Of all that, only code affects the DAGs. */
const TOOL = /\/node_modules\/(typescript|ts-node|tsx|npm|aws-cdk-lib)\//;
const CODE = /\.([cm]?[jt]sx?|json)$/;

const noted = new Set<string>();

function note(file: string, isListing: boolean, [given, options]: unknown[], caller: () => string): void {
  if (typeof given !== 'string' && !(given instanceof URL && given.protocol === 'file:')) return;
  const path = typeof given === 'string' ? resolve(given) : fileURLToPath(given);
  if (path.includes('/node_modules/')) return;
  const read: FileRead = { kind: isListing ? (Object(options).recursive ? 'tree' : 'folder') : 'file', path };
  const line = `${JSON.stringify(read)}\n`;
  if (noted.has(line) || ((isListing || !CODE.test(path)) && TOOL.test(caller()))) return;
  noted.add(line);
  fs.appendFileSync(file, line);
}

/** The file that made a call. A stack as text would take a source map to write, for each file that the app loads. */
function callerOf(callee: (...args: never[]) => unknown): string {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Error.stackTraceLimit = 1;
  Error.prepareStackTrace = (_, [site]) => site?.getFileName() ?? '';
  try {
    const holder = { stack: '' };
    Error.captureStackTrace(holder, callee);
    return holder.stack;
  } finally {
    Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  }
}

function record(file: string, owner: object, names: readonly string[]): void {
  for (const name of names) {
    const handler: ProxyHandler<(...args: unknown[]) => unknown> = {
      apply: function apply(original, self, args) {
        try {
          note(file, name.includes('dir'), args, () => callerOf(apply));
        } catch {
          // The app must load even if its reads cannot be noted.
        }
        return Reflect.apply(original, self, args);
      },
    };
    Reflect.set(owner, name, new Proxy(Reflect.get(owner, name), handler));
  }
}

const file = process.env[READS_VARIABLE];
if (file) {
  record(file, fs, ['readFileSync', 'readFile', 'createReadStream', 'existsSync', 'statSync']);
  record(file, fs, ['readdirSync', 'readdir', 'opendirSync']);
  record(file, fs.promises, ['readFile', 'readdir', 'opendir']);
  syncBuiltinESMExports();
}
