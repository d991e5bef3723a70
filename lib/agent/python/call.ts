// What the two ways of running a Python step share: a fork of a server, and a process of its own.
import { accessSync, constants, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { FILES_DIRECTORY, type PythonRequest } from '../../engine/launch';
import type { FunctionResult } from '../../spec/deploy/functions';
import { LIMITS } from '../../spec/limits';
import { SECOND } from '../../spec/time';
import type { Json } from '../../spec/values/json';
import type { LogWriter } from '../log/log-writer';

/** Puts a step's question to the runtime, on behalf of its attempt. */
export type Ask = (question: unknown) => Promise<Json>;

/** Whatever a question would have stored is its `value`, which like an output may hold none of the step's secrets. */
export function withoutSecrets(ask: Ask, log: LogWriter): Ask {
  return async (question) => {
    const { value }: { value?: unknown } = Object(question);
    const name = typeof value === 'string' ? log.secretIn(value) : undefined;
    if (name === undefined) return ask(question);
    return { refused: `The value holds the secret ${name}, and would be stored. Pass the connection's id instead.` };
  };
}

/** The program to give an interpreter, in a copy of this package's `python` folder. */
export function launcherIn(library: string): string {
  return join(library, 'leeward_launcher');
}

/** The Python of the active virtual environment, or else the first on the path. */
export function findPython({ VIRTUAL_ENV, PATH = '' }: NodeJS.ProcessEnv): string | undefined {
  const folders = [...(VIRTUAL_ENV ? [join(VIRTUAL_ENV, 'bin')] : []), ...PATH.split(delimiter)];
  return ['python3', 'python'].flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** What `step.run` is given. `localise` swaps the paths of the request's files for those that the step can read. */
export function describeStep(
  { arguments: given }: PythonRequest,
  localise: (text: string) => string,
  read = (path: string) => readFileSync(localise(path), 'utf8'),
) {
  const text = 'text' in given ? given.text : read(given.path);
  const swap = (_: string, value: unknown) => (typeof value === 'string' ? localise(value) : value);
  return {
    arguments: text.includes(FILES_DIRECTORY) ? JSON.stringify(JSON.parse(text, swap)) : text,
    outputBytes: LIMITS.agentOutputBytes,
  };
}

type Outcome =
  { readonly returned: string } | { threw: string; message: string; where?: string | null; delay?: unknown };
type Said = { readonly result: Outcome } | { readonly question: unknown; readonly number: number };

const MESSAGE_LENGTH = 1000;

/** The supervisor's end of a step's channel. It answers the step's questions, and keeps its result. */
export class Conversation {
  private outcome: Outcome | undefined;
  private unfinished = '';

  constructor(
    private readonly ask: Ask,
    private readonly tell: (line: string) => void,
  ) {}

  /** Takes the next bytes that the step has written, which are ASCII. */
  hear(chunk: Buffer): void {
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = this.unfinished + lines[0];
    this.unfinished = lines.pop() ?? '';
    // A step can write anything here, and a result that cannot be read is no result.
    for (const line of lines) this.actOn(line).catch(() => {});
  }

  /** Undefined if the exit code says it all, as after `sys.exit(3)` or a kill. */
  result(exitCode: number, log: LogWriter): FunctionResult | undefined {
    const { outcome } = this;
    if (outcome && 'threw' in outcome) {
      const masked = log.masked(String(outcome.message));
      const message = masked.length > MESSAGE_LENGTH ? `${masked.slice(0, MESSAGE_LENGTH)}...` : masked;
      const where = outcome.where ? `(${outcome.where})` : '';
      const delay = typeof outcome.delay === 'number' && { delayMs: Math.ceil(outcome.delay * SECOND) };
      return { threw: String(outcome.threw), message: `${message} ${where}`.trim().toWellFormed(), ...delay };
    }
    if (exitCode !== 0) return undefined;
    if (!outcome) return { threw: 'Runtime.ExitError', message: 'Its process ended before the function had returned.' };
    const returned = String(outcome.returned);
    if (log.secretIn(returned) === undefined) return { returned };
    return { threw: 'InvalidOutput', message: 'The result holds a secret, and outputs are stored. Leave it out.' };
  }

  private async actOn(line: string): Promise<void> {
    const said: Said = JSON.parse(line);
    if ('result' in said) {
      this.outcome = said.result;
      return;
    }
    const answer = await this.ask(said.question).then(
      (reply) => ({ reply }),
      (error: Error) => ({ error: error.message }),
    );
    this.tell(`${JSON.stringify({ number: said.number, ...answer })}\n`);
  }
}
