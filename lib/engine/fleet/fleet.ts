import type { ContainerBinding } from '../../spec/deploy/manifest';
import type { StepMessage } from '../attempt/record';
import { type Context, type Decision, type Effect, type Row, send } from '../decision';
import type { FleetId } from '../launch';
import type { RunnerTraits } from '../runner-traits';
import { type AgentContainer, attemptOf, type FleetRecord, lifeOf, mayBeAlive, type StepId } from './record';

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
    const { token, notes, hasNotes } = container;
    this.set({ containers: this.record.containers.filter((one) => one.token !== token) });
    if (notes && hasNotes) this.effects.push({ do: 'dropNotes', name: notes, mayBeAlive: mayBeAlive(container) });
    const value = lifeOf(container, this.record.shape);
    const run = { dagId: this.id.dagId, runId: this.id.runId };
    // A slot's containers can come and go with no run, and nothing would delete their rows.
    const owner = value && this.context.fact('run', run);
    if (value && owner && !owner.expiring) this.rows.push({ kind: 'container', run, token, value });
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
