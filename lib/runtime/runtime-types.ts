import type { Settings } from '../engine/decision';
import type { AttemptId, ContainerReport, Lease } from '../engine/launch';
import type { Instant } from '../spec/dag';
import type { AlertTarget, RaisedAlert } from '../spec/deploy/alerts';
import type { DagVisibility } from './access/visibility';
import type { Agents } from './agents';
import type { Commands } from './commands';
import type { createRecovery } from './core/recovery';
import type { Registration } from './deploy/registration';
import type { Key } from './ports';
import type { Queries } from './queries';
import type { StepQuestions } from './steps';

/** Every runtime on one store must be given the same settings. */
export interface RuntimeOptions extends Settings {
  /** A `client`, such as the API or the registrar, commits its own changes and leaves their effects to a scheduler. */
  readonly role: 'scheduler' | 'client';
}

/** What drives a scheduler. Each call resolves once its change is stored; `settle` waits for what follows. */
export interface Scheduler {
  /** Sweeps, and stores a heartbeat. Gives how late the most overdue wake-up was, in milliseconds. */
  tick(): Promise<number>;
  /**
   * Wakes every record that is due, and sets timers for those due within two minutes, except the timers that the
   * sweep at the time `previous` has set. Gives the time from which the earliest wake-up counts as late.
   */
  sweep(previous?: Instant): Promise<Instant | undefined>;
  wake(key: Key): Promise<void>;
  report(attempt: AttemptId, report: ContainerReport): Promise<void>;
  /** Gives a Slack channel or a webhook an alert to send, or to count with others. */
  alert(target: AlertTarget, raised: RaisedAlert): Promise<void>;
  /** Asks for the sole right to call an attempt's function. Asking again with the same lease gives the same answer. */
  lease(attempt: AttemptId, token: string, lease: Lease): Promise<boolean>;
  /** Resolves when nothing is in progress. Effects that come up after `handOffAt` go to the queue instead. */
  settle(handOffAt?: Instant): Promise<void>;
}

export interface Runtime
  extends Scheduler,
    Agents,
    ReturnType<typeof createRecovery>,
    Registration,
    Commands,
    Queries,
    StepQuestions {
  /** The same runtime, with lists, sentences and bulk actions that leave out the DAGs which `isVisible` rejects. */
  within(isVisible: DagVisibility): Runtime;
}
