import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { ValueError } from '../../lib/spec/errors';
import { optional, text } from './checks';

export interface PythonModule {
  readonly python?: string;
  /** It is given the paths of its request and of its answer, both JSON. An answer with a `fault` is a refusal. */
  readonly module: string;
  /** The user's tool that it drives, for messages. */
  readonly tool: string;
  readonly env: NodeJS.ProcessEnv;
  readonly cwd?: string;
}

const SHOWN_LENGTH = 2_000;

/** Checks a `python` option. A virtual environment's interpreter is a link, which must not be followed. */
export function interpreterOf(python: string | undefined): string | undefined {
  return optional(python, (given) => (text('python', given, 4096).includes('/') ? resolve(given) : given));
}

/** Runs one of Leeward's own modules in the user's interpreter. */
export function askPython<Answer extends object>(
  { python = 'python3', module, tool, env, cwd }: PythonModule,
  question: object,
): Answer {
  const library = join(dirname(require.resolve('leeward/package.json')), 'python');
  // Tasks cannot import from the working directory, so it comes off the path here too.
  const start = `import runpy, sys
sys.path = list(filter(None, sys.path))
runpy.run_module("${module}", run_name="__main__")`;
  const scratch = mkdtempSync(join(tmpdir(), 'leeward-python-'));
  try {
    const [request, result] = [join(scratch, 'request.json'), join(scratch, 'result.json')];
    writeFileSync(request, JSON.stringify(question));
    const { error, stderr } = spawnSync(python, ['-B', '-c', start, request, result], {
      cwd,
      env: { ...env, PYTHONPATH: [env.PYTHONPATH ?? [], library].flat().join(delimiter) },
      stdio: ['ignore', 'ignore', 'pipe'],
      encoding: 'utf8',
      maxBuffer: Number.POSITIVE_INFINITY,
    });
    if (error)
      throw new ValueError(`${python} could not be started (${error.message}). Choose a Python that has ${tool}.`);
    if (!existsSync(result)) throw new ValueError(`${tool} failed to start.\n\n${stderr.slice(-SHOWN_LENGTH)}`);
    const answer: Answer | { fault: string } = JSON.parse(readFileSync(result, 'utf8'));
    if ('fault' in answer) throw new ValueError(answer.fault);
    return answer;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}
