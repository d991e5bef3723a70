/** How often one function may be invoked in one chain. The guide says "approximately". */
const MOST_INVOCATIONS = 16;

/** How often each function has been invoked in a chain, as the trace header carries it. */
function lineageOf(header: string): Map<string, number> {
  const hops = /Lineage=([^;]*)/.exec(header)?.[1]?.split('|') ?? [];
  return new Map(hops.map((hop) => hop.split(':')).map(([name = '', count]) => [name, Number(count)]));
}

/** The header of a batch of messages. Which one Lambda takes is not documented, so this takes the worst. */
export function longestChain(headers: readonly string[]): string {
  const length = (header: string) => Math.max(0, ...lineageOf(header).values());
  return headers.reduce((longest, header) => (length(header) > length(longest) ? header : longest), '');
}

/** Lambda's recursive loop detection. */
export class LoopDetection {
  /** The function of each invocation that was dropped. */
  readonly dropped: string[] = [];
  /** For each function, the most times that one chain has invoked it. */
  readonly longest = new Map<string, number>();

  /** Gives the trace header for an invocation's own calls to carry, or undefined if it is dropped. */
  admit(name: string, recursiveLoop: string | null | undefined, header = ''): string | undefined {
    const lineage = lineageOf(header);
    const count = (lineage.get(name) ?? 0) + 1;
    if (count > MOST_INVOCATIONS && recursiveLoop !== 'Allow') return void this.dropped.push(name);
    this.longest.set(name, Math.max(count, this.longest.get(name) ?? 0));
    const hops = [...lineage.set(name, count)].map((hop) => hop.join(':'));
    return `Root=1-00000000-000000000000000000000000;Lineage=${hops.join('|')}`;
  }
}
