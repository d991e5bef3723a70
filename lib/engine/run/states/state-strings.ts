/**
 * Strings of one character for each instance, as stored. A task in one map has one string. A task in nested maps has a
 * string for each item of the outer ones, and there may be thousands. Those are joined, with a digit between them for
 * the level that changes, into a block for every 64 items of the outermost map. Its name has a `[]` for each such level.
 */
export type PackedStrings = readonly (readonly [name: string, ...blocks: string[]])[];

const BLOCK_ITEMS = 64;
const SEPARATORS = /[0-?]/g;
const separatorOf = (level: number): string => String.fromCharCode(0x30 + level);

/** Which string: its task, and an index for each map around it but the innermost. */
export interface Place {
  readonly task: string;
  readonly outer: readonly number[];
}

/** Tasks by id, with what decides which starts first. */
type Tasks = ReadonlyMap<string, { readonly priority: number; readonly order: number }>;

/** The positions of the strings. Those of tasks in one map are in the order in which the tasks start. */
interface Ranking {
  readonly tasks: Tasks;
  readonly nested: readonly number[];
  readonly flat: readonly { readonly position: number; readonly priority: number }[];
}

const nameOf = ({ task, outer }: Place): string => (outer.length === 0 ? task : task + '[]'.repeat(outer.length));
const pathInBlock = ([first, ...rest]: readonly number[]): number[] =>
  first === undefined ? [] : [first % BLOCK_ITEMS, ...rest];
const blockOf = ([first = 0]: readonly number[]): number => Math.floor(first / BLOCK_ITEMS);

/** A working copy. It looks inside only the blocks that it is asked about. */
export class StateStrings {
  private readonly entries: PackedStrings[number][];
  private readonly positions: ReadonlyMap<string, number>;
  private readonly added = new Map<string, number>();

  constructor(stored: PackedStrings) {
    this.entries = stored.slice();
    this.positions = positionsIn(stored);
  }

  pack(): PackedStrings {
    const packed = this.entries.slice();
    if (this.added.size === 0) knownPositions.set(packed, this.positions);
    return packed;
  }

  get(place: Place): string {
    const block = this.entries[this.positionOf(nameOf(place)) ?? -1]?.[1 + blockOf(place.outer)] ?? '';
    return place.outer.length === 0 ? block : pathInBlock(place.outer).reduce(partOf, block);
  }

  set(place: Place, characters: string): void {
    const name = nameOf(place);
    const position = this.positionOf(name) ?? this.entries.length;
    if (position === this.entries.length) this.added.set(name, position);
    const [, ...blocks] = this.entries[position] ?? [name];
    const at = blockOf(place.outer);
    while (blocks.length < at) blocks.push('');
    blocks[at] = replaced(blocks[at] ?? '', pathInBlock(place.outer), characters);
    this.entries[position] = [name, ...blocks];
  }

  /** Without `exact`, the separators count too, which is much quicker. */
  length(exact: boolean): number {
    let length = 0;
    for (const entry of this.entries)
      for (const block of entry.slice(1)) length += (exact ? block.replace(SEPARATORS, '') : block).length;
    return length;
  }

  /** The first places of each task that hold a wanted character, in order, with an index for every map. */
  *find(wanted: readonly string[], limit: number, except?: string): Generator<{ task: string; indices: number[] }> {
    const isIn = (text: string): boolean => wanted.some((character) => text.includes(character));
    for (const entry of this.entries) {
      let left = entry[0] === except ? 0 : limit;
      for (let at = 1; at < entry.length && left > 0; at++) {
        const block = entry[at] ?? '';
        if (!isIn(block)) continue;
        const [task = '', ...levels] = entry[0].split('[]');
        for (const [first = 0, ...rest] of pathsIn(block, levels.length, wanted, left)) {
          left -= 1;
          yield { task, indices: [(at - 1) * BLOCK_ITEMS + first, ...rest] };
        }
      }
    }
  }

  /** The strings of nested maps, and of the rest only the best few: by priority, by first wanted item, and by order. */
  best(wanted: readonly string[], count: number, tasks: Tasks): StateStrings {
    const { nested, flat } = this.ranking(tasks);
    const best: { position: number; priority: number; index: number }[] = [];
    for (const { position, priority } of flat) {
      const last = best[count - 1];
      if (last && (last.priority > priority || last.index === 0)) break;
      const characters = this.entries[position]?.[1] ?? '';
      const toBeat = last?.index ?? Infinity;
      let index = toBeat;
      for (const character of wanted) {
        const at = characters.indexOf(character);
        if (at >= 0 && at < index) index = at;
      }
      if (index === toBeat) continue;
      const behind = best.findLastIndex((other) => other.priority > priority || other.index <= index);
      best.splice(behind + 1, 0, { position, priority, index });
      best.splice(count);
    }
    const chosen = [...best.map(({ position }) => position), ...nested];
    return new StateStrings(chosen.map((position) => this.entries[position]).filter((entry) => entry !== undefined));
  }

  private ranking(tasks: Tasks): Ranking {
    const known = rankings.get(this.positions);
    if (known?.tasks === tasks && this.added.size === 0) return known;
    const nested: number[] = [];
    const flat: { position: number; priority: number; order: number }[] = [];
    for (const [position, [name]] of this.entries.entries()) {
      const task = tasks.get(name);
      if (task) flat.push({ position, priority: task.priority, order: task.order });
      else if (name.endsWith(']')) nested.push(position);
    }
    const ranking = { tasks, nested, flat: flat.sort((a, b) => b.priority - a.priority || a.order - b.order) };
    if (this.added.size === 0) rankings.set(this.positions, ranking);
    return ranking;
  }

  private positionOf(name: string): number | undefined {
    return this.positions.get(name) ?? this.added.get(name);
  }
}

/** A run is opened several times between one write and the next, and its names seldom change. */
const knownPositions = new WeakMap<PackedStrings, ReadonlyMap<string, number>>();
const rankings = new WeakMap<ReadonlyMap<string, number>, Ranking>();

function positionsIn(stored: PackedStrings): ReadonlyMap<string, number> {
  const positions = knownPositions.get(stored) ?? new Map(stored.map(([name], position) => [name, position]));
  knownPositions.set(stored, positions);
  return positions;
}

/** Where a part is. One beyond the end is empty, and lacks some of the separators before it. */
function spanOf(text: string, index: number, level: number): { from: number; to: number; missing: number } {
  const separator = separatorOf(level);
  let from = 0;
  for (let passed = 0; passed < index; passed++) {
    from = text.indexOf(separator, from) + 1;
    if (from === 0) return { from: text.length, to: text.length, missing: index - passed };
  }
  const to = text.indexOf(separator, from);
  return { from, to: to < 0 ? text.length : to, missing: 0 };
}

function partOf(text: string, index: number, level: number): string {
  const { from, to } = spanOf(text, index, level);
  return text.slice(from, to);
}

function replaced(text: string, path: readonly number[], characters: string, level = 0): string {
  const index = path[level];
  if (index === undefined) return characters;
  const { from, to, missing } = spanOf(text, index, level);
  const part = replaced(text.slice(from, to), path, characters, level + 1);
  return text.slice(0, from) + separatorOf(level).repeat(missing) + part + text.slice(to);
}

function pathsIn(text: string, levels: number, wanted: readonly string[], limit: number, level = 0): number[][] {
  if (level === levels) return positions(text, wanted, limit).map((position) => [position]);
  const paths: number[][] = [];
  for (const [index, part] of text.split(separatorOf(level)).entries()) {
    if (paths.length >= limit) break;
    if (!wanted.some((character) => part.includes(character))) continue;
    for (const path of pathsIn(part, levels, wanted, limit - paths.length, level + 1)) paths.push([index, ...path]);
  }
  return paths;
}

/** The first positions in a string that hold any of the wanted characters. */
export function positions(characters: string, wanted: readonly string[], limit: number): number[] {
  const found: number[] = [];
  for (const character of wanted) {
    let at = characters.indexOf(character);
    for (let taken = 0; at >= 0 && taken < limit; taken++) {
      found.push(at);
      at = characters.indexOf(character, at + 1);
    }
  }
  return found.sort((a, b) => a - b).slice(0, limit);
}
