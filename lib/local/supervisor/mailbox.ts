import { appendFileSync, chmodSync, closeSync, mkdirSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Conversation, describeStep, withoutSecrets } from '../../agent/python/call';
import type { PythonRequest } from '../../engine/launch';
import type { ContainerEnding } from '../store/containers';
import type { Job } from './job';
import { textOf } from './plan';

const POLL_MS = 5;

/**
 * Runs a Python step that has a process of its own, as it does on a terminal. Its messages pass through
 * files in a folder, which is all that Docker can share on every system. `run` starts `leeward_launcher once FOLDER`.
 */
export async function withMailbox(
  { plan, filesFolder, log, ask }: Job,
  call: PythonRequest,
  localise: (text: string) => string,
  run: (folder: string) => Promise<ContainerEnding>,
): Promise<ContainerEnding> {
  const folder = join(filesFolder, 'mailbox');
  const [said, told] = [join(folder, 'said'), join(folder, 'told')];
  mkdirSync(folder, { recursive: true });
  const description = {
    ...describeStep(call, localise, (path) => textOf(plan, path)),
    call: { ...call, arguments: undefined },
  };
  writeFileSync(join(folder, 'step.json'), JSON.stringify(description));
  for (const file of [said, told]) writeFileSync(file, '');
  // An image may have a user of its own.
  chmodSync(said, 0o666);

  const conversation = new Conversation(withoutSecrets(ask, log), (line) => appendFileSync(told, line));
  const reader = openSync(said, 'r');
  const listen = () => conversation.hear(readFileSync(reader));
  const timer = setInterval(listen, POLL_MS);
  try {
    const ending = await run(folder);
    listen();
    const { cause, exitCode } = ending;
    if (cause !== 'exited' || exitCode === undefined) return ending;
    return { ...ending, result: conversation.result(exitCode, log) };
  } finally {
    clearInterval(timer);
    closeSync(reader);
  }
}
