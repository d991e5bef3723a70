import type { StopCause } from '../../attempt/record';
import { isFinal, type TaskState } from '../../states';
import type { Node } from '../graph';

/** What a run knows of one instance. */
export interface InstanceStatus {
  readonly state: TaskState;
  /** Never falls, so that an attempt's id is never reused. */
  readonly tries: number;
  /** Its latest attempt has been started, and has not reported its end. */
  readonly inFlight?: true;
  /** It only waits, and so takes none of the run's slots. */
  readonly deferrable?: true;
  /** Its attempt has yet to be sent a stop, with this cause. */
  readonly stop?: StopCause | 'held';
  /** Its next attempt carries on the last one's count of retries. */
  readonly retrying?: true;
  /** It waits for the same task in the run before. */
  readonly waitsForPast?: true;
  /**
   * Where its final state came from, when not from running it: its trigger rule, a person's mark, or the run's cancel or
   * timeout. One that a backfill leaves out is `omitted` from the start.
   */
  readonly by?: 'rule' | 'mark' | 'stop' | 'omitted';
  /** The length of a map's list. */
  readonly items?: number;
  /** The tasks that a branch chose, which `choiceOf` reads. A closed gate chose none. */
  readonly chose?: readonly (string | number)[];
  readonly error?: string;
}

export const BLANK: InstanceStatus = { state: 'none', tries: 0 };

/** It has its final state, and its attempt has ended too. */
export function isSettled(status: InstanceStatus): boolean {
  return isFinal(status.state) && !status.inFlight;
}

/** The part of a status that outlasts a change of state. */
export function carriedOver(status: InstanceStatus): Omit<InstanceStatus, 'state'> {
  const { tries, inFlight, deferrable, stop } = status;
  return inFlight ? { tries, inFlight, deferrable, stop } : { tries };
}

/** A cleared task whose old container has yet to stop is restarting. */
export function shownState({ state, inFlight }: InstanceStatus): TaskState {
  return inFlight && (state === 'none' || state === 'scheduled') ? 'restarting' : state;
}

/** Gives each task as its position among the branch's children, so that many branches can share one status. */
export function storedChoice({ downstream }: Node, ids: readonly string[] | undefined): InstanceStatus['chose'] {
  const children = ids?.length ? new Map(downstream.map(({ spec }, position) => [spec.id, position])) : undefined;
  return ids?.map((id) => children?.get(id) ?? id);
}

/** The ids of the tasks that a branch chose. */
export function choiceOf({ downstream }: Node, { chose }: InstanceStatus): string[] | undefined {
  return chose?.flatMap((task) => (typeof task === 'string' ? task : (downstream[task]?.spec.id ?? [])));
}
