import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import picomatch from 'picomatch';
import { signal } from '../../agent/process/processes';
import { SPEC_FORMAT } from '../../spec/dag';
import { LOCAL_MANIFEST_SUFFIX, LOCAL_SYNTH_VARIABLE, type LocalManifest } from '../../spec/deploy/assembly';
import { LOCAL_CACHE_VARIABLE } from '../../spec/deploy/cache';
import { LOCAL_KEY_VARIABLE, newKey, unseal } from '../../spec/deploy/sealing';
import { DefinitionError } from '../../spec/errors';
import { upgradeManifest } from '../../spec/upgrade';
import { builtFile } from '../package-files';
import { type App, commandOf, contextOf } from './app';

/** How much of the end of what the app prints is kept. Node quotes the line that threw, which may be a minified file. */
const PRINTED_LENGTH = 2_000_000;
const SHOWN_LENGTH = 16_000;

/** The command that `leeward init` puts in cdk.json. It does just what `--app` does, but takes longer. */
const THROUGH_TSX = /^node --import tsx (\w[\w./-]*)$/;

/** Nothing is uploaded, so nothing need be copied, bundled or described. */
const LOCAL_CONTEXT = {
  'aws:cdk:disable-asset-staging': true,
  'aws:cdk:bundling-stacks': [],
  'aws:cdk:disable-stack-trace': true,
};

export interface Synthesis {
  readonly manifests: readonly LocalManifest[];
  /** What the app wrote to either stream. */
  readonly printed: string;
}

/** Runs the app in a child process and reads its DAGs from the cloud assembly. Throws a `DefinitionError`. */
export async function synthesise(
  app: App,
  abort?: AbortSignal,
  variables: Record<string, string> = {},
): Promise<Synthesis> {
  abort?.throwIfAborted();
  // A kill -9 would leave this folder behind, so the app encrypts the local secrets that it writes there.
  const key = newKey();
  const scratch = mkdtempSync(join(tmpdir(), 'leeward-synth-'));
  try {
    const outdir = join(scratch, 'cdk.out');
    const contextFile = join(scratch, 'context.json');
    writeFileSync(contextFile, JSON.stringify({ ...contextOf(app.folder), ...LOCAL_CONTEXT }));
    const child = start(app, {
      ...variables,
      [LOCAL_SYNTH_VARIABLE]: '1',
      [LOCAL_KEY_VARIABLE]: key,
      // Only where the state folder exists, since some commands promise to store nothing.
      [LOCAL_CACHE_VARIABLE]: existsSync(app.stateFolder) ? join(app.stateFolder, 'cache') : '',
      // With this set, an app synthesises as it exits, whether or not it calls `synth`.
      CDK_OUTDIR: outdir,
      CDK_VALIDATION: 'false',
      // The CDK would wrap the functions of `fs` to time them, and so look like the reader of every file.
      CDK_NO_PERF_BUILTINS: 'true',
      // The variable for inline context has a size limit, which cached lookups can pass.
      CDK_CONTEXT_JSON: '{}',
      CONTEXT_OVERFLOW_LOCATION_ENV: contextFile,
    });
    const { succeeded, printed } = await finish(child, abort);
    abort?.throwIfAborted();

    const name = app.file ?? `The app (${commandOf(app.folder)})`;
    if (!succeeded) throw new DefinitionError(`${name} failed to load.\n\n${withoutNoise(printed)}`.trim());
    if (!existsSync(join(outdir, 'manifest.json'))) {
      throw new DefinitionError(`${name} synthesised nothing. It must create a CDK App, and leave its outdir unset.`);
    }
    return { manifests: select(readManifests(outdir, key), app.stacks), printed: printed.slice(-SHOWN_LENGTH) };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function start({ file, folder }: App, variables: Record<string, string>): ChildProcess {
  const PATH = [join(folder, 'node_modules/.bin'), process.env.PATH].join(delimiter);
  const options: SpawnOptions = {
    cwd: folder,
    env: { ...process.env, PATH, ...variables },
    stdio: ['ignore', 'pipe', 'pipe'],
    // A group of its own, so that a command such as `npx tsx app.ts` can be stopped whole.
    detached: true,
  };
  const entry = file ?? THROUGH_TSX.exec(commandOf(folder))?.[1];
  if (entry === undefined) return spawn(commandOf(folder), { ...options, shell: true });
  return spawn(process.execPath, ['--require', builtFile('typescript-loader.js'), entry], options);
}

async function finish(child: ChildProcess, abort?: AbortSignal): Promise<{ succeeded: boolean; printed: string }> {
  let printed = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => {
      printed = (printed + text).slice(-PRINTED_LENGTH);
    });
  }
  const kill = () => child.pid && signal(-child.pid, 'SIGKILL');
  abort?.addEventListener('abort', kill);
  const [code] = await once(child, 'close').finally(() => abort?.removeEventListener('abort', kill));
  return { succeeded: code === 0, printed: stripVTControlCharacters(printed) };
}

/**
 * Trims Node's report of a crash to the error, the frames in the user's files, and the line that threw if it is the
 * user's.
 */
function withoutNoise(printed: string): string {
  const ours = builtFile('');
  const isForeign = (place: string) => /node:|\/node_modules\/|\(<anonymous>\)/.test(place) || place.includes(ours);
  return printed
    .replace(/^(\S+:\d+)\n.*\n[ \t]*\^*\n+/m, (quote, place) => (isForeign(place) ? '' : quote))
    .replace(/^ +at .*?( \{)?\n/gm, (frame, brace) => (isForeign(frame) ? (brace ? '{\n' : '') : frame))
    .replace(/^Node\.js v[\d.]+$/m, '')
    .trim()
    .slice(-SHOWN_LENGTH);
}

function readManifests(outdir: string, key: string): LocalManifest[] {
  const files = readdirSync(outdir, { recursive: true, encoding: 'utf8' }).filter((file) =>
    file.endsWith(LOCAL_MANIFEST_SUFFIX),
  );
  const manifests = files.sort().map((file) => unseal(JSON.parse(readFileSync(join(outdir, file), 'utf8')), key));
  if (manifests.some(({ manifest }) => manifest.format > SPEC_FORMAT)) {
    throw new DefinitionError("The app uses a newer Leeward than this command. Run the project's own: npx leeward.");
  }
  return manifests.map((stack) => ({ ...stack, manifest: upgradeManifest(stack.manifest) }));
}

/** Each choice is a stack's name or, as for the CDK's command, its path or a pattern of paths. */
function select(manifests: LocalManifest[], choices: readonly string[]): LocalManifest[] {
  const chosen = choices.flatMap((choice) => {
    const matches = manifests.filter(
      ({ source, path = source }) => choice === source || (choice !== '' && picomatch.isMatch(path, choice)),
    );
    if (matches.length > 0) return matches;
    const known = [...new Set(manifests.map(({ source, path = source }) => path))].join(', ') || 'none';
    throw new DefinitionError(`--stack ${choice} matches no stack that has DAGs. Those that do: ${known}.`);
  });
  return choices.length === 0 ? manifests : manifests.filter((manifest) => chosen.includes(manifest));
}
