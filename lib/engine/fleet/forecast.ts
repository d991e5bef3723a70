import type { Instant } from '../../spec/dag';
import { SECOND } from '../../spec/time';
import { isList } from '../../spec/values/json';
import type { AttemptRecord } from '../attempt/record';
import { gather } from '../facts';
import { isWork, kindOf } from '../kinds/table';
import { conditionsOf } from '../run/distant';
import { graphOf, type Node } from '../run/graph';
import { hasEnded } from '../run/lifecycle';
import { latestAttemptId, type OpenRun, openRun } from '../run/run-scope';
import { type Instance, isMap, itemOf } from '../run/states/instance';
import { InstanceStates } from '../run/states/instance-states';
import { isSettled } from '../run/states/instance-status';
import { fleetOfTask, type PlannedRun } from '../run/warm/shape';
import type { Fleet } from './fleet';
import { launchAhead } from './launching';
import { type ComingSlot, isLive } from './record';
import { containersFor, pastItemMs } from './sizing';

// What a run will need of a fleet, from its graph and from how long its tasks took in the run before. A wrong guess
// costs an idle container or a cold start, and never changes a result.

/** A forecast reads the past of at most this many tasks, and takes the rest to be far off. */
const MAX_TIMED = 300;
const SHORTEST_WAIT = 10 * SECOND;

interface Outlook {
  readonly states: InstanceStates;
  /** Absent before a slot's run exists. */
  readonly run?: OpenRun;
  isOwn(node: Node): boolean;
}

/** Undefined if the fleet's run is over, is on another version, or will not come. */
function outlookOf({ id, record: { shape, slot }, context: { fact, now }, traits }: Fleet): Outlook | undefined {
  const record = fact('run', { dagId: id.dagId, runId: id.runId });
  if (record ? hasEnded(record) || record.version !== shape.version : !slot) return undefined;
  if (!record && slot && now > slot.runAfter + (traits.agentStartMs ?? 0)) return undefined;
  const version = fact('version', shape.version);
  const planned: PlannedRun = record ?? {
    type: 'scheduled',
    logicalDate: slot?.logicalDate ?? now,
    version: shape.version,
  };
  const run = record && openRun(record, fact);
  return {
    run,
    states: run?.states ?? new InstanceStates(graphOf(version.spec)),
    isOwn: ({ spec }) => fleetOfTask(spec, planned, version, now)?.name === id.name,
  };
}

const whole = (node: Node): Instance => ({ node, indices: [] });

/** A node and all that is inside it. */
const within = (node: Node): Node[] => [node, ...node.members.flatMap(within)];

/** Whether any step of the run may yet come to this fleet. */
export function hasUse(fleet: Fleet): boolean {
  // Steps that went out together may be handed back.
  if (fleet.record.containers.some(({ steps }) => steps.length > 1)) return true;
  const outlook = outlookOf(fleet);
  if (!outlook) return false;
  const { states, isOwn } = outlook;
  const hasMore = (node: Node): boolean => {
    const status = states.get(whole(node));
    if (isSettled(status)) return false;
    if (node.members.length > 0) return node.spec.map !== undefined && within(node).some(isOwn);
    const parts = status.items === undefined ? [status] : states.distinctItems(whole(node));
    return isOwn(node) && parts.some((part) => !isSettled(part) && part.state !== 'running');
  };
  return states.graph.outsideMaps.some(hasMore);
}

/** When a task is expected to run, and on how many containers of the fleet. */
interface Span {
  readonly node: Node;
  readonly from: Instant;
  readonly to: Instant;
  readonly width: number;
}

class Forecast {
  readonly spans: Span[] = [];
  private readonly past: OpenRun | undefined;
  private readonly durations: ReadonlyMap<Node, number | undefined>;
  private readonly beginnings: ReadonlyMap<Node, Instant | undefined>;

  constructor(
    private readonly fleet: Fleet,
    private readonly outlook: Outlook,
    private readonly lead: number,
  ) {
    const { fact, now } = fleet.context;
    const { states } = outlook;
    const before = fact('runBefore', { dagId: fleet.id.dagId, runId: fleet.id.runId });
    this.past = before && openRun(before, fact);
    const timed = states.graph.outsideMaps
      .filter((node) => isWork(node.spec) && !isSettled(states.get(whole(node))))
      .slice(0, MAX_TIMED);
    const read = gather(timed, (node) => gather([outlook.run, this.past], (run) => this.attemptsOf(run, node)));
    this.durations = new Map(timed.map((node, at) => [node, durationOf(read[at]?.[1] ?? [])]));
    this.beginnings = new Map(timed.map((node, at) => [node, this.beginningOf(node, read[at]?.[0]?.[0])]));
    this.place(states.graph.top, Math.max(now, outlook.run ? now : (fleet.record.slot?.runAfter ?? now)));
  }

  /** When a task that is under way began, or will. There is no telling for one that is held up. */
  private beginningOf(node: Node, attempt: AttemptRecord | undefined): Instant | undefined {
    const { now, record } = this.fleet;
    const { state, waitsForPast } = this.outlook.states.get(whole(node));
    if (state === 'none' && !waitsForPast) return undefined;
    if (attempt?.execution?.startedAt !== undefined) return attempt.execution.startedAt;
    const isMoving = attempt ? now - attempt.createdAt < 2 * this.lead : state === 'queued';
    if (!isMoving) return Infinity;
    const hasContainer = this.outlook.isOwn(node) && record.containers.some((one) => one.state === 'ready');
    return node.spec.type === 'container' && !hasContainer ? now + this.lead / 2 : now;
  }

  /** The latest attempts of a task's first and last items, or twice its own. */
  private attemptsOf(run: OpenRun | undefined, { spec }: Node): (AttemptRecord | undefined)[] {
    const node = run?.states.graph.byId.get(spec.id);
    if (!run || node?.depth !== 0) return [];
    const { items = 0 } = run.states.get(whole(node));
    const ends = [0, items - 1].map((index) => (isMap(whole(node)) ? itemOf(whole(node), index) : whole(node)));
    return gather(ends, (instance) =>
      run.states.get(instance).tries > 0
        ? this.fleet.context.fact('attempt', latestAttemptId(run, instance))
        : undefined,
    );
  }

  /** Gives each of a group's tasks its span, and says when the last will end. Infinity stands for unknown. */
  private place(nodes: readonly Node[], earliest: Instant): Instant {
    const ends = new Map<Node, Instant>();
    let last = earliest;
    for (const node of nodes) {
      if (isSettled(this.outlook.states.get(whole(node)))) continue;
      const from = node.upstream.reduce((latest, other) => Math.max(latest, ends.get(other) ?? latest), earliest);
      const to = node.members.length > 0 && !node.spec.map ? this.place(node.members, from) : this.endOf(node, from);
      const width = this.widthOf(node);
      if (width > 0 && from < Infinity) this.spans.push({ node, from, to, width });
      ends.set(node, to);
      last = Math.max(last, to);
    }
    return last;
  }

  private endOf(node: Node, from: Instant): Instant {
    const { spec } = node;
    const { now, fact } = this.fleet.context;
    const { run, states, isOwn } = this.outlook;
    if (spec.type === 'wait' && !spec.map) {
      if (run && states.get(whole(node)).inFlight)
        return fact('attempt', latestAttemptId(run, whole(node)))?.waiting?.until ?? endOfWait(spec.until, now);
      return endOfWait(spec.until, from);
    }
    if (!isWork(spec)) return node.members.length === 0 && kindOf(spec).mode !== 'wait' ? from : Infinity;
    const [began, duration] = [this.beginnings.get(node), this.durations.get(node)];
    const coldStart = spec.type === 'container' && !spec.warm && !isOwn(node) ? this.lead / 2 : 0;
    if (began === undefined) return from + coldStart + (duration ?? Infinity);
    // With no past, it is taken to be short. Once it is well overdue, there is no telling.
    const expected = began + (duration ?? 0);
    return expected < now - this.lead ? Infinity : Math.max(expected, from + 1);
  }

  private widthOf(node: Node): number {
    const { states, isOwn } = this.outlook;
    const { spec } = node;
    const own = (spec.map ? within(node) : [node]).find(isOwn);
    // What a branch may skip, or what only follows a failure, is left until it is certain.
    const isInDoubt = spec.triggerRule.endsWith('_failed') && !spec.triggerRule.startsWith('none');
    if (!own || isInDoubt || [...conditionsOf(node)].some((other) => !isSettled(states.get(whole(other))))) return 0;
    if (!spec.map) return 1;
    // Once a map has its items, they ask for containers themselves.
    if (states.get(whole(node)).items !== undefined) return 0;
    const { over, concurrency = Infinity } = spec.map;
    const before = this.past?.states.graph.byId.get(spec.id);
    const known = over.op === 'value' && isList(over.value) ? over.value.length : undefined;
    const items = known ?? (before?.depth === 0 ? this.past?.states.get(whole(before)).items : undefined) ?? 1;
    const claim = isWork(own.spec) ? own.spec.pool : undefined;
    const slots = claim && this.fleet.context.fact('pool', { scope: 'named', name: claim.pool })?.size;
    const itemMs = this.fleet.record.shape.stepsPerContainer ? undefined : pastItemMs(this.fleet, this.past, spec.id);
    const worth = itemMs === undefined ? items : containersFor(this.fleet, { items, itemMs, ready: 0, startMs: 0 });
    return Math.min(items, worth, concurrency, claim ? Math.floor((slots ?? 0) / claim.slots) : Infinity);
  }
}

function endOfWait(until: { readonly afterMs: number } | object, from: Instant): Instant {
  return 'afterMs' in until ? from + until.afterMs : Infinity;
}

function durationOf([first, last]: readonly (AttemptRecord | undefined)[]): number | undefined {
  const [from, to] = [first?.execution?.startedAt, last?.exit?.at];
  return from === undefined || to === undefined ? undefined : Math.max(1, to - from);
}

/** The most containers that are in use at one time. */
function peakOf(spans: readonly Span[]): number {
  const changes = spans.flatMap(({ from, to, width }) => [
    { at: from, by: width },
    { at: Math.min(to, Number.MAX_SAFE_INTEGER), by: -width },
  ]);
  let [inUse, peak] = [0, 0];
  for (const { by } of changes.sort((a, b) => a.at - b.at || a.by - b.by)) {
    inUse += by;
    peak = Math.max(peak, inUse);
  }
  return peak;
}

/** Starts the containers that steps will need within the time that one takes to start, and sets when to look again. */
export function startAhead(fleet: Fleet, slot?: ComingSlot): void {
  if (slot) fleet.set({ slot });
  const { now, record, traits } = fleet;
  const lead = traits.agentStartMs ?? 0;
  const outlook = outlookOf(fleet);
  const run = outlook?.run?.record;
  if (record.forecastAt !== undefined) fleet.set({ forecastAt: undefined });
  if (!outlook || (run && (run.state !== 'running' || run.stopping))) return;
  const { spans } = new Forecast(fleet, outlook, lead);
  const near = spans.filter(({ from }) => from <= now + lead);
  const next = spans.reduce((first, { from }) => (from > now + lead ? Math.min(first, from) : first), Infinity);
  if (next < Infinity) fleet.set({ forecastAt: Math.max(now + SHORTEST_WAIT, Math.round(next - lead)) });

  const upcoming = near.filter(({ node }) => outlook.states.get(whole(node)).state === 'none');
  // A task that is late would otherwise have one container after another started for it.
  if (upcoming.every(({ node }) => record.prepared?.includes(node.order))) return;
  fleet.set({ prepared: upcoming.slice(0, MAX_TIMED).map(({ node }) => node.order) });
  const { stepsPerContainer } = record.shape;
  const { maxActiveTasksPerRun, maxActiveTasks = Infinity } = outlook.states.graph.spec;
  const live = record.containers.filter(isLive);
  const forWidth = Math.min(peakOf(near), maxActiveTasksPerRun, maxActiveTasks) - live.length;
  const steps = near.reduce((sum, { width }) => sum + width, 0) + live.reduce((sum, one) => sum + one.stepsRun, 0);
  const forSteps = stepsPerContainer === undefined ? 0 : Math.ceil(steps / stepsPerContainer) - live.length;
  const expectedAt = upcoming.reduce((latest, { from }) => Math.max(latest, from), now);
  launchAhead(fleet, Math.max(forWidth, forSteps), Math.round(expectedAt));
}
