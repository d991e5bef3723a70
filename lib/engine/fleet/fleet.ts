import type { ContainerBinding } from '../../spec/deploy/manifest';
import type { StepMessage } from '../attempt/record';
import { type Context, type Decision, type Effect, type Row, send } from '../decision';
import type { GetFact } from '../facts';
import type { FleetId } from '../launch';
import type { RunnerTraits } from '../runner-traits';
import {
  type AgentContainer,
  attemptOf,
  type FleetRecord,
  lifeOf,
  mayBeAlive,
  type Shape,
  type StepId,
} from './record';

/** A fleet within one decision, with the effects of its changes so far. */
export class Fleet {
  readonly effects: Effect[] = [];
  private readonly rows: Row[] = [];

  constructor(
    readonly id: FleetId,
    public record: FleetRecord,
    readonly context: Context,
  ) {}

  get now(): number {
    return this.context.now;
  }

  get traits(): RunnerTraits {
    return this.context.fact('runner', 'container');
  }

  get binding(): ContainerBinding {
    const { version, container } = this.record.shape;
    const binding = this.context.fact('version', version).bindings.containers[container];
    if (!binding) throw new Error(`"${container}" is not bound in version ${version}.`);
    return binding;
  }

  find(token: string): AgentContainer | undefined {
    return this.record.containers.find((container) => container.token === token);
  }

  set(changes: Partial<FleetRecord>): void {
    this.record = { ...this.record, ...changes };
  }

  /** Changes a container, and gives it as it then is. */
  change(container: AgentContainer, changes: Partial<AgentContainer>): AgentContainer {
    const changed = { ...container, ...changes };
    this.set({ containers: this.record.containers.map((one) => (one.token === container.token ? changed : one)) });
    return changed;
  }

  remove(container: AgentContainer): void {
    this.set({ containers: this.record.containers.filter((one) => one.token !== container.token) });
    const { effects, rows } = forget(this.id, container, this.record.shape, this.context.fact);
    this.effects.push(...effects);
    this.rows.push(...rows);
  }

  tell(step: StepId, message: StepMessage): void {
    this.effects.push(send('attempt', attemptOf(this.id, step), message));
  }

  /** A fleet exists only while it has something to do. */
  decision(): Decision<FleetRecord> {
    const { containers, waiting, forecastAt } = this.record;
    const isNeeded = containers.length > 0 || waiting.length > 0 || forecastAt !== undefined;
    return { record: isNeeded ? this.record : undefined, effects: this.effects, rows: this.rows };
  }
}

/** What a fleet leaves of a container: a row in its run's history, through which notes that stay closed are deleted. */
export function forget(
  { dagId, runId }: FleetId,
  container: AgentContainer,
  shape: Shape,
  fact: GetFact,
): { effects: Effect[]; rows: Row[] } {
  const { token, notes, hasNotes } = container;
  const run = { dagId, runId };
  const value = lifeOf(container, shape);
  // A container can come and go with no run, or outlast its run's history. Nothing would then delete what it left.
  const owner = value && fact('run', run);
  const isKept = owner !== undefined && !owner.expiring;
  const staysClosed = mayBeAlive(container) && (isKept || !value);
  return {
    effects: notes && hasNotes ? [{ do: 'dropNotes', name: notes, mayBeAlive: staysClosed }] : [],
    rows: value && isKept ? [{ kind: 'container', run, token, value }] : [],
  };
}
