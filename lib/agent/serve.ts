import type { Bell, Notes, Step, StepEnd, WorkCall, WorkReply } from '../engine/fleet/protocol';
import { BATCH } from '../engine/run/warm/batches';
import type { Instant } from '../spec/dag';
import { HOUR, MINUTE, SECOND } from '../spec/time';

/** All that the agent's loop needs of the world. */
export interface AgentPorts {
  now(): Instant;
  /** Resolves early, and never rejects, once `until` is aborted. */
  sleep(milliseconds: number, until: AbortSignal): Promise<void>;
  /** One try. It throws, within half a minute, if it gets no reply. */
  call(call: WorkCall): Promise<WorkReply>;
  isRinging(bell: Bell): Promise<boolean>;
  /** One try. It throws, within a second, unless they are known to be stored. */
  note(name: string, notes: Notes): Promise<void>;
  /** Runs a step, enforces its timeout, and stops it when `terminated` is aborted. It never rejects. */
  run(step: Step): Promise<StepResult>;
  /** Aborted when the platform asks the container to stop. */
  readonly terminated: AbortSignal;
  warn(message: string): void;
}

export interface StepResult extends Omit<StepEnd, 'id'> {
  /** The step left something behind that could not be removed. */
  readonly spoilsContainer?: boolean;
}

/** An agent that cannot reach Leeward exits, so that no container outlives its use. */
const PATIENCE = 2 * MINUTE;
/** It holds on to a result for as long as ECS remembers an exit code. */
const PATIENCE_WITH_RESULTS = HOUR;
const LONGEST_PAUSE = 5 * SECOND;
/** Steps that came together are handed back if they have not begun by then, so that a slow one holds up no other. */
const BATCH_TIME = SECOND;

/** Takes steps from Leeward and runs them one at a time. Gives Leeward's reason to exit, or undefined if it was out of reach. */
export function serve(ports: AgentPorts): Promise<string | undefined> {
  return new Agent(ports).serve();
}

class Agent {
  private ended: StepEnd[] = [];
  private unbegun: Step[] = [];
  private running: string | undefined;
  private isSpoilt = false;
  /** Leeward may have heard that the rest of the batch is handed back, so none of it may begin. */
  private hasHandedBack = false;
  private cannotNote = false;

  constructor(private readonly ports: AgentPorts) {}

  async serve(): Promise<string | undefined> {
    for (;;) {
      const reply = await this.report();
      if (!reply || reply.type === 'exit') return reply?.reason;
      if (reply.type === 'wait') await this.wait(reply);
      else await this.runAll(reply.steps);
    }
  }

  private get isRetiring(): boolean {
    return this.isSpoilt || this.ports.terminated.aborted;
  }

  /** Tells Leeward all that it has yet to hear. Undefined if it cannot be reached. */
  private async report(patience = this.ended.length > 0 ? PATIENCE_WITH_RESULTS : PATIENCE) {
    const { ports, ended, running } = this;
    const returned = this.unbegun.map(({ id }) => id);
    this.hasHandedBack = true;
    const giveUpAt = ports.now() + patience;
    for (let pause = 50; ; pause = Math.min(LONGEST_PAUSE, pause * 2)) {
      try {
        const reply = await ports.call({
          type: 'work',
          ended,
          returned,
          running,
          retiring: this.isRetiring || undefined,
          cannotNote: this.cannotNote || undefined,
        });
        this.ended = [];
        this.unbegun = [];
        this.cannotNote = false;
        return reply;
      } catch (error) {
        ports.warn(`Leeward could not be reached. ${String(error)}`);
        if (ports.now() + pause >= giveUpAt) return undefined;
        await ports.sleep(pause, new AbortController().signal);
      }
    }
  }

  /** Work most often comes soon after other work, so the bell is read less and less often. */
  private async wait({ forMs, bell }: WorkReply & { type: 'wait' }): Promise<void> {
    const { ports } = this;
    const until = ports.now() + forMs;
    for (let pause = 20; ports.now() < until; pause = Math.min(SECOND / 4, pause * 1.25)) {
      await ports.sleep(Math.min(Math.round(pause), until - ports.now()), ports.terminated);
      if (this.isRetiring) return;
      try {
        if (await ports.isRinging(bell)) return;
      } catch (error) {
        ports.warn(`The bell could not be read, so steps will start late. ${String(error)}`);
        return ports.sleep(Math.max(0, Math.min(SECOND, until - ports.now())), ports.terminated);
      }
    }
  }

  private async runAll(steps: readonly Step[]): Promise<void> {
    const handBackAt = this.ports.now() + BATCH_TIME;
    this.unbegun = [...steps];
    this.hasHandedBack = false;
    const isOver = (): boolean =>
      this.isRetiring || this.hasHandedBack || this.cannotNote || this.ports.now() > handBackAt;
    for (const step of steps) {
      if (step.notes !== undefined && !isOver()) await this.noteBeginning(step.id, step.notes);
      if (isOver()) return;
      this.unbegun.shift();
      const { spoilsContainer, ...end } = await this.run(step, steps.length > 1 ? handBackAt : undefined);
      // Only the platform knows why it stopped the container, so its report is what ends this step.
      if (this.ports.terminated.aborted && end.exit.cause === 'stopped') return;
      this.running = undefined;
      this.ended.push({ ...end, id: step.id });
      this.isSpoilt = spoilsContainer === true || end.exit.cause === 'timeout' || end.exit.cause === 'out_of_memory';
      if (JSON.stringify(this.ended).length > BATCH.resultsLength) return;
    }
  }

  private async noteBeginning(running: string, name: string): Promise<void> {
    try {
      await this.ports.note(name, { ended: this.ended, running });
    } catch (error) {
      this.ports.warn(`The notes could not be stored, so steps will come one at a time. ${String(error)}`);
      this.cannotNote = true;
    }
  }

  /** If the step is still running at `handBackAt`, the others that came with it are reported or handed back meanwhile. */
  private async run(step: Step, handBackAt: Instant | undefined): Promise<StepResult> {
    const { ports } = this;
    this.running = step.id;
    const finished = new AbortController();
    const result = ports.run(step).finally(() => finished.abort());
    if (handBackAt === undefined) return result;
    await ports.sleep(Math.max(0, handBackAt - ports.now()), finished.signal);
    while (!finished.signal.aborted && !(await this.report(0))) await ports.sleep(LONGEST_PAUSE, finished.signal);
    return result;
  }
}
