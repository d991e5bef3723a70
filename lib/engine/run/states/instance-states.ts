import { isFinal } from '../../states';
import type { Graph, Node } from '../graph';
import { type Instance, isMap, itemOf, parseInstance, suffixOf } from './instance';
import { BLANK, choiceOf, type InstanceStatus } from './instance-status';
import { type PackedStrings, type Place, positions, StateStrings } from './state-strings';

/**
 * A run's instance states as stored. Few are distinct, so each instance is one character that points into the palette.
 * One string has a character for each task outside any map. Every other string is named after a task in a map, and has
 * a character for each item.
 */
export interface PackedStates {
  readonly palette: readonly (readonly [status: InstanceStatus, count: number])[];
  readonly strings: PackedStrings;
}

interface Span {
  readonly place: Place;
  readonly from: number;
  readonly to: number;
}

/** The part of a run's states that some work read. */
export interface Basis {
  readonly parts: readonly (Span & { readonly characters: string })[];
  readonly meanings: string;
}

const OUTSIDE_MAPS: Place = { task: '', outer: [] };
const FIRST_CHARACTER = 0x5d;
const characterOf = (entry: number): string => String.fromCharCode(FIRST_CHARACTER + entry);

const keys = new WeakMap<InstanceStatus, string>();

function keyOf(status: InstanceStatus): string {
  const key = keys.get(status) ?? describe(status);
  keys.set(status, key);
  return key;
}

function describe(status: InstanceStatus): string {
  const { state, tries, inFlight, deferrable, stop, retrying, waitsForPast, by, items, chose, error } = status;
  return [
    state,
    tries,
    inFlight,
    deferrable,
    stop,
    retrying,
    waitsForPast,
    by,
    items,
    chose && JSON.stringify(chose),
    error,
  ].join('|');
}

/** A working copy of a run's instance states. Reading or writing one costs next to nothing, however many there are. */
export class InstanceStates {
  private readonly palette: [InstanceStatus, number][];
  private readonly strings: StateStrings;
  private entries: Map<string, number> | undefined;
  private changed = false;
  /** At least the number of instances. */
  private sizeBound: number | undefined;
  private readonly gates = new Map<string, Map<Node, 'open' | 'closed'>>();
  private readonly traces: Map<string, Span>[] = [];

  constructor(
    readonly graph: Graph,
    private readonly stored: PackedStates = {
      palette: [[BLANK, 0]],
      strings: [[OUTSIDE_MAPS.task, characterOf(0).repeat(graph.outsideMaps.length)]],
    },
  ) {
    this.palette = stored.palette.map(([status, count]) => [status, count]);
    this.strings = new StateStrings(stored.strings);
  }

  /** The stored object itself when nothing has changed. */
  pack(): PackedStates {
    if (!this.changed) return this.stored;
    const used = this.palette.findLastIndex(([, count]) => count > 0);
    const palette = this.palette
      .slice(0, Math.max(used, 0) + 1)
      .map(([status, count]) => [count > 0 ? status : BLANK, count] as const);
    return { palette, strings: this.strings.pack() };
  }

  get(instance: Instance): InstanceStatus {
    const [place, position] = locate(instance);
    return this.statusAt(this.read(place, position, position + 1), 0);
  }

  set(instance: Instance, status: InstanceStatus): void {
    const [place, position] = locate(instance);
    const characters = this.strings.get(place).padEnd(position + 1, characterOf(0));
    const [before, after] = [characters.charCodeAt(position) - FIRST_CHARACTER, this.entryFor(status)];
    if (before === after) return;
    if (instance.node.skipsDescendants && isFinal(this.statusAt(characters, position).state)) this.gates.clear();
    this.adjust(before, -1);
    this.adjust(after, 1);
    this.strings.set(place, characters.slice(0, position) + characterOf(after) + characters.slice(position + 1));
    this.changed = true;
  }

  /** Gives a map's items, and everything inside them, their places. */
  expand(map: Instance, items: number): void {
    for (const place of placesIn(map)) {
      this.strings.set(place, this.strings.get(place).padEnd(items, characterOf(0)));
      if (this.sizeBound !== undefined) this.sizeBound += items;
    }
    this.changed = true;
  }

  /** How many instances the run would have if the map had this many items, if that is over the limit. */
  sizeIfOver(limit: number, map: Instance, items: number): number | undefined {
    const added = placesIn(map).reduce((sum, place) => sum + Math.max(0, items - this.strings.get(place).length), 0);
    this.sizeBound ??= this.strings.length(false);
    if (this.sizeBound + added > limit) this.sizeBound = this.strings.length(true);
    return this.sizeBound + added > limit ? this.sizeBound + added : undefined;
  }

  /** What has been worked out about the gates in one item of a map. It is dropped if a gate that has ended changes. */
  gateResults(indices: readonly number[]): Map<Node, 'open' | 'closed'> {
    const item = suffixOf(indices);
    const results = this.gates.get(item) ?? new Map();
    this.gates.set(item, results);
    return results;
  }

  /** Runs some work, and says what it read of the states. */
  tracing<T>(work: () => T): { result: T; basis: Basis } {
    const spans = new Map<string, Span>();
    this.traces.push(spans);
    try {
      const result = work();
      const parts = [...spans.values()].map((span) => ({
        ...span,
        characters: this.read(span.place, span.from, span.to),
      }));
      return { result, basis: { parts, meanings: this.meaningsOf(parts) } };
    } finally {
      this.traces.pop();
    }
  }

  /** Whether the same work would read the same now. */
  agreesWith({ parts, meanings }: Basis): boolean {
    return (
      parts.every(({ place, from, to, characters }) => this.read(place, from, to) === characters) &&
      this.meaningsOf(parts) === meanings
    );
  }

  /** A map's items, or a group's members. */
  inside(instance: Instance): Instance[] {
    if (isMap(instance))
      return Array.from({ length: this.get(instance).items ?? 0 }, (_, index) => itemOf(instance, index));
    return instance.node.members.map((node) => ({ node, indices: instance.indices }));
  }

  /** Every instance under the given ones, or in the run, each before those inside it. */
  *walk(instances: readonly Instance[] = this.graph.top.map((node) => ({ node, indices: [] }))): Generator<Instance> {
    for (const instance of instances) {
      yield instance;
      yield* this.walk(this.inside(instance));
    }
  }

  /** The distinct statuses in a range of the tasks outside any map. */
  distinctOutsideMaps(from = 0, to = this.graph.outsideMaps.length): InstanceStatus[] {
    return this.distinct(this.read(OUTSIDE_MAPS, from, to));
  }

  distinctItems(map: Instance): InstanceStatus[] {
    return this.distinct(this.itemString(map));
  }

  /** The first items of a map that match, in order. */
  findItems(map: Instance, matches: (status: InstanceStatus) => boolean, limit = Infinity): Instance[] {
    return positions(this.itemString(map), this.charactersOf(matches), limit).map((index) => itemOf(map, index));
  }

  /** Instances anywhere that match, with at most `limit` of each task in a map. Outside maps, those of highest priority. */
  find(matches: (status: InstanceStatus) => boolean, limit = Infinity): Instance[] {
    return this.count(matches) === 0 ? [] : this.findIn(this.strings, this.charactersOf(matches), limit);
  }

  /** The first that match: by priority, and then by item, so that one item of a mapped group ends before the next begins. */
  findNext(matches: (status: InstanceStatus) => boolean, limit: number): Instance[] {
    if (limit <= 0 || this.count(matches) === 0) return [];
    const wanted = this.charactersOf(matches);
    const strings = this.strings.best(wanted, limit, this.graph.byId);
    const byItem = (a: Instance, b: Instance): number =>
      a.indices.reduce((order, index, level) => order || index - (b.indices[level] ?? -1), 0) ||
      a.indices.length - b.indices.length;
    return this.findIn(strings, wanted, limit)
      .sort((a, b) => b.node.priority - a.node.priority || byItem(a, b) || a.node.order - b.node.order)
      .slice(0, limit);
  }

  private findIn(strings: StateStrings, wanted: readonly string[], limit: number): Instance[] {
    const found: Instance[] = this.findOutsideMaps(wanted, limit).map((node) => ({ node, indices: [] }));
    for (const { task, indices } of strings.find(wanted, limit, OUTSIDE_MAPS.task)) {
      const instance = parseInstance(this.graph, task + suffixOf(indices));
      if (instance) found.push(instance);
    }
    return found;
  }

  /** Every status that an instance may have now. */
  present(): InstanceStatus[] {
    return this.palette.flatMap(([status, count], entry) => (entry === 0 || count > 0 ? [status] : []));
  }

  /** Instances that are still `BLANK` are not counted. */
  count(matches: (status: InstanceStatus) => boolean): number {
    return this.palette.reduce((sum, slot) => (slot[1] > 0 && matches(slot[0]) ? sum + slot[1] : sum), 0);
  }

  /**
   * The same states, laid out for another version of the DAG. A task that the version lacks keeps its
   * count of tries in a string of its own, in case a later version brings it back.
   */
  movedTo(graph: Graph): InstanceStates {
    const old = new InstanceStates(this.graph, this.pack());
    // A position among a branch's children would mean another task there.
    for (const instance of old.find(({ chose }) => chose !== undefined)) {
      const status = old.get(instance);
      old.set(instance, { ...status, chose: choiceOf(instance.node, status) });
    }
    const { palette, strings } = old.pack();
    const byName = new Map(strings.map((entry) => [entry[0], entry]));
    const parked = (node: Node): string => `-${node.spec.id}/`;
    const top = old.strings.get(OUTSIDE_MAPS);
    for (const node of this.graph.outsideMaps) byName.set(parked(node), [parked(node), top.charAt(node.position)]);
    const characters = graph.outsideMaps.map((node) => byName.get(parked(node))?.[1] ?? characterOf(0)).join('');
    byName.set(OUTSIDE_MAPS.task, [OUTSIDE_MAPS.task, characters]);
    for (const node of graph.outsideMaps) byName.delete(parked(node));
    return new InstanceStates(graph, { palette, strings: [...byName.values()] });
  }

  /** The ids of the instances that have had a try, and whose task the run's present version lacks. */
  removed(): string[] {
    const isRemoved = (task: string): boolean => task !== OUTSIDE_MAPS.task && !this.graph.byId.has(task);
    const taskOf = (name: string): string => /^-(.*)\/$/.exec(name)?.[1] ?? name.replaceAll('[]', '');
    const strings = new StateStrings(this.strings.pack().filter(([name]) => isRemoved(taskOf(name))));
    const tried = this.charactersOf(({ tries }) => tries > 0);
    return [...strings.find(tried, Infinity)].map(({ task, indices }) =>
      task === taskOf(task) ? task + suffixOf(indices) : taskOf(task),
    );
  }

  private read(place: Place, from: number, to: number): string {
    for (const spans of this.traces) {
      const name = place.task + suffixOf(place.outer);
      const known = spans.get(name) ?? { from, to };
      spans.set(name, { place, from: Math.min(from, known.from), to: Math.max(to, known.to) });
    }
    return this.strings.get(place).slice(from, to);
  }

  /** A character can come to stand for another status, once no instance has the first. */
  private meaningsOf(parts: Basis['parts']): string {
    const isRead = (entry: number): boolean => parts.some(({ characters }) => characters.includes(characterOf(entry)));
    return this.palette.flatMap(([status], entry) => (isRead(entry) ? `${entry} ${keyOf(status)}` : [])).join('\n');
  }

  private itemString(map: Instance): string {
    return this.read({ task: map.node.spec.id, outer: map.indices }, 0, this.get(map).items ?? 0);
  }

  private statusAt(characters: string, position: number): InstanceStatus {
    return this.palette[characters.charCodeAt(position) - FIRST_CHARACTER]?.[0] ?? BLANK;
  }

  private distinct(characters: string): InstanceStatus[] {
    if (characters.length === 1) return [this.statusAt(characters, 0)];
    return this.palette.filter((_, entry) => characters.includes(characterOf(entry))).map(([status]) => status);
  }

  private charactersOf(matches: (status: InstanceStatus) => boolean): string[] {
    const characters: string[] = [];
    this.palette.forEach((slot, entry) => {
      if ((entry === 0 || slot[1] > 0) && matches(slot[0])) characters.push(characterOf(entry));
    });
    return characters;
  }

  private findOutsideMaps(wanted: readonly string[], limit: number): Node[] {
    const { outsideMaps, byPriority } = this.graph;
    const characters = this.strings.get(OUTSIDE_MAPS);
    const first = positions(characters, wanted, byPriority ? limit + 1 : limit).flatMap((at) => outsideMaps[at] ?? []);
    if (!byPriority) return first;
    if (first.length <= limit) return first.sort((a, b) => b.priority - a.priority);
    const found: Node[] = [];
    for (const node of byPriority)
      if (wanted.includes(characters.charAt(node.position)) && found.push(node) >= limit) break;
    return found;
  }

  private adjust(entry: number, by: number): void {
    const slot = this.palette[entry];
    if (!slot || entry === 0) return;
    slot[1] += by;
    if (slot[1] === 0) this.entries?.delete(keyOf(slot[0]));
  }

  private entryFor(status: InstanceStatus): number {
    const key = keyOf(status);
    const known = this.indexed().get(key);
    if (known !== undefined) return known;
    const unused = this.palette.findIndex(([, count], entry) => entry > 0 && count === 0);
    const entry = unused < 0 ? this.palette.length : unused;
    this.palette[entry] = [status, 0];
    this.indexed().set(key, entry);
    return entry;
  }

  private indexed(): Map<string, number> {
    if (this.entries) return this.entries;
    const entries = new Map<string, number>();
    this.palette.forEach((slot, entry) => {
      if (entry === 0 || slot[1] > 0) entries.set(keyOf(slot[0]), entry);
    });
    this.entries = entries;
    return entries;
  }
}

function locate({ node, indices }: Instance): [place: Place, position: number] {
  const last = indices.at(-1);
  return last === undefined
    ? [OUTSIDE_MAPS, node.position]
    : [{ task: node.spec.id, outer: indices.slice(0, -1) }, last];
}

function placesIn(map: Instance): Place[] {
  return withinItem(map.node).map(({ spec }) => ({ task: spec.id, outer: map.indices }));
}

/** The tasks that have one instance in each item of a map. */
function withinItem(node: Node): Node[] {
  return [node, ...node.members.flatMap((member) => (member.spec.map ? [member] : withinItem(member)))];
}
