import { createInterface, type Interface } from 'node:readline/promises';
import { splitInstanceId } from '../../engine/run/states/instance';
import type { Runtime } from '../../runtime/runtime-types';
import type { AttemptView } from '../../runtime/views/attempts';
import type { RunView } from '../../runtime/views/runs';
import { Refusal, ValueError } from '../../spec/errors';
import { parseExact } from '../../spec/values/exact-json';
import { shellLine } from '../output/format';
import type { Terminal } from '../output/terminal';
import { LOCAL_ACTOR } from './options';

interface OpenQuestion extends NonNullable<AttemptView['question']> {
  readonly run: { readonly dagId: string; readonly runId: string };
  readonly instance: string;
  readonly isApproval: boolean;
  /** Aborted once it no longer waits, as when it has timed out or been answered elsewhere. */
  readonly open: AbortController;
}

/**
 * Handles approvals and callbacks during `leeward run`. On a terminal it asks for the answer, and otherwise it prints
 * how to give one.
 */
export class Questions {
  isAsking = false;
  private readonly known = new Map<string, OpenQuestion>();
  private turn: Promise<void> = Promise.resolve();
  private keyboard: Interface | undefined;
  private hasKeyboard: boolean;

  constructor(
    private readonly runtime: Runtime,
    private readonly terminal: Terminal,
    private readonly appArguments: readonly string[],
  ) {
    this.hasKeyboard = terminal.isLive && process.stdin.isTTY === true;
  }

  async watch({ dagId, runId, tasks }: RunView): Promise<void> {
    const kinds = new Map(tasks.flatMap(({ id, type }) => (/^(approval|callback)$/.test(type) ? [[id, type]] : [])));
    if (kinds.size === 0) return;
    const run = { dagId, runId };
    // Unlike the run itself, its result has the items of maps.
    for (const [instance, { state, tries }] of Object.entries((await this.runtime.result(run)).tasks)) {
      const kind = kinds.get(splitInstanceId(instance).task);
      const name = `${runId} ${instance} ${tries}`;
      if (state !== 'deferred') this.known.get(name)?.open.abort();
      if (!kind || state !== 'deferred' || this.known.has(name)) continue;
      const [attempt] = (await this.runtime.attempts(run, instance, { limit: 1 })).items;
      if (!attempt?.question || attempt.state !== 'deferred') continue;
      const open = new AbortController();
      const question = { ...attempt.question, run, instance, isApproval: kind === 'approval', open };
      this.known.set(name, question);
      if (this.hasKeyboard && question.isApproval) this.turn = this.turn.then(() => this.ask(question));
      else this.sayHow(question);
    }
  }

  close(): void {
    for (const { open } of this.known.values()) open.abort();
    this.keyboard?.close();
  }

  private sayHow({ run, instance, isApproval, prompt, schema }: OpenQuestion): void {
    const line = (verb: string) => shellLine(['leeward', verb, run.dagId, run.runId, instance, ...this.appArguments]);
    this.terminal.say(['bold', `${instance} needs an answer`], prompt ? `: ${prompt}` : '.');
    this.terminal.say(`  ${line(isApproval ? 'approve' : 'callback')}${schema ? ' --value JSON' : ''}`);
    this.terminal.say(`  ${line('reject')}`);
  }

  private async ask(question: OpenQuestion): Promise<void> {
    const { signal } = question.open;
    this.isAsking = true;
    this.terminal.show([]);
    while (!signal.aborted && this.hasKeyboard) {
      await this.askOnce(question).catch((error: Error) => {
        if (!signal.aborted) this.terminal.error(error.message);
        if (!signal.aborted && !(error instanceof Refusal || error instanceof ValueError)) this.hasKeyboard = false;
      });
    }
    if (!signal.aborted) this.sayHow(question);
    this.isAsking = false;
  }

  private async askOnce({ run, instance, prompt, schema, digest, open }: OpenQuestion): Promise<void> {
    this.terminal.say(['bold', `${instance}: `], prompt ? `${prompt} ` : '', ['cyan', 'Approve? [y/n]']);
    const reply = await this.readLine(open.signal);
    if (!/^(y|yes|n|no)$/i.test(reply)) return;
    const accept = /^y/i.test(reply);
    if (accept && schema) this.terminal.say(['cyan', 'Its value, as JSON'], ['dim', ` ${JSON.stringify(schema)}`]);
    const text = accept && schema ? await this.readLine(open.signal) : '';
    const value = text ? parseExact(text) : undefined;
    await this.runtime.answer(run, instance, { accept, value, ifPreview: digest }, LOCAL_ACTOR);
    open.abort();
  }

  /** The terminal does the editing, so that Ctrl-C stays a signal. */
  private readLine(signal: AbortSignal): Promise<string> {
    this.keyboard ??= createInterface({ input: process.stdin, terminal: false });
    const { keyboard } = this;
    return new Promise((resolve, reject) => {
      const ended = () => reject(new Error('The input has ended, so nothing more can be asked here.'));
      keyboard.once('close', ended);
      keyboard
        .question('', { signal })
        .then((line) => resolve(line.trim()), reject)
        .finally(() => keyboard.off('close', ended));
    });
  }
}
