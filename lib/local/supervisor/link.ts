import { type ChildProcess, fork } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { MARK_VARIABLE } from '../../agent/process/processes';
import { builtFile } from '../package-files';
import type { Plan } from './plan';

export type Instruction =
  | { readonly type: 'start'; readonly plan: Plan }
  /** A stop has been requested. The supervisor would find it by itself a little later. */
  | { readonly type: 'check stops' }
  /** Stop every container, and end each as lost for this reason. */
  | { readonly type: 'abandon'; readonly reason: string };

export type SupervisorMessage =
  /** It has written to the `containers` table. */
  | 'changed'
  | 'disk full'
  /** Its containers have stopped, and it stays only to record their endings once the disk has room. */
  | 'lingering';

/** What becomes of running containers when their scheduler is killed. */
export type WhenOrphaned = 'finish' | 'stop';

export interface SupervisorEvents {
  changed(): void;
  diskFull(): void;
  died(): void;
}

/** A scheduler's channel to its supervisor, the small process that is the parent of its containers. */
export class SupervisorLink {
  private readonly child: ChildProcess;
  private readonly gone: Promise<void>;

  constructor(databaseFile: string, whenOrphaned: WhenOrphaned, events: SupervisorEvents) {
    // Detached, so that the terminal's Ctrl-C reaches only the scheduler, which decides what it means.
    this.child = fork(builtFile('supervisor.js'), [databaseFile, whenOrphaned], {
      detached: true,
      env: { ...process.env, [MARK_VARIABLE]: randomUUID() },
      execArgv: [],
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.gone = new Promise<void>((resolve) => {
      this.child.on('message', (message: SupervisorMessage) => {
        if (message === 'changed') return events.changed();
        if (message === 'disk full') return events.diskFull();
        this.child.unref();
        this.child.channel?.unref();
        resolve();
      });
      this.child.on('exit', () => resolve()).on('error', () => resolve());
    }).then(events.died);
  }

  send(instruction: Instruction): void {
    // A message fails only when the supervisor is dead, and `died` says so.
    this.child.send(instruction, () => {});
  }

  /** Resolves once its containers have stopped. */
  close(reason: string): Promise<void> {
    this.send({ type: 'abandon', reason });
    return this.gone;
  }
}
