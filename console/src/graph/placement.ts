import { type EdgeLabel, Graph, type GraphLabel, layout, type NodeLabel } from '@dagrejs/dagre';
import type { GraphNode } from './outline';

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface BoxSize {
  readonly width: number;
  readonly height: number;
}

export interface SizedTask extends BoxSize {
  readonly task: GraphNode;
}

export type Direction = 'LR' | 'TB';

export interface NodePositions {
  centre(id: string): Point;
  /** The points that steer an edge round the nodes between its ends. */
  bends(from: string, to: string): Point[];
}

const RANK_GAP = 52;
const NODE_GAP = 20;

/** dagre takes seconds for a thousand nodes, and overflows the stack on a chain of a few thousand. */
const MOST_FOR_DAGRE = { nodes: 250, edges: 600 };

/** Places the members of one group. Each must come after its upstreams, as the API lists them. */
export function place(nodes: readonly SizedTask[], direction: Direction): NodePositions {
  const edges = nodes.reduce((sum, { task }) => sum + task.after.length, 0);
  const small = nodes.length <= MOST_FOR_DAGRE.nodes && edges <= MOST_FOR_DAGRE.edges;
  return small ? withDagre(nodes, direction) : inRanks(nodes, direction);
}

function withDagre(nodes: readonly SizedTask[], rankdir: Direction): NodePositions {
  const graph = new Graph<GraphLabel, NodeLabel, EdgeLabel>();
  graph.setGraph({ rankdir, nodesep: NODE_GAP, edgesep: 16, ranksep: RANK_GAP });
  // Prefixed, because the library keeps nodes in plain objects and a task may be called "constructor".
  const key = (id: string) => `:${id}`;
  for (const { task, width, height } of nodes) graph.setNode(key(task.id), { width, height });
  for (const { task } of nodes) for (const upstream of task.after) graph.setEdge(key(upstream), key(task.id), {});
  layout(graph);
  return {
    centre(id) {
      const { x = 0, y = 0 } = graph.node(key(id));
      return { x, y };
    },
    bends(from, to) {
      const bends = graph.edge(key(from), key(to)).points?.slice(1, -1) ?? [];
      // An edge between neighbouring ranks has one bend, and looks better without it.
      return bends.length > 1 ? bends : [];
    },
  };
}

/** One pass: each node goes a rank after its last upstream, in the order of where its upstreams lie. */
function inRanks(nodes: readonly SizedTask[], direction: Direction): NodePositions {
  const [along, across] = direction === 'LR' ? (['width', 'height'] as const) : (['height', 'width'] as const);
  const rankOf = new Map<string, number>();
  const ranks: SizedTask[][] = [];
  for (const node of nodes) {
    const rank = node.task.after.reduce((most, id) => Math.max(most, (rankOf.get(id) ?? 0) + 1), 0);
    rankOf.set(node.task.id, rank);
    ranks[rank] ??= [];
    ranks[rank].push(node);
  }

  const spots = new Map<string, { along: number; across: number }>();
  const pull = ({ task: { after } }: SizedTask) =>
    after.reduce((mean, id) => mean + (spots.get(id)?.across ?? 0) / after.length, 0);
  let start = 0;
  for (const rank of ranks) {
    const depth = rank.reduce((most, node) => Math.max(most, node[along]), 0);
    let offset = 0;
    for (const node of rank.toSorted((a, b) => pull(a) - pull(b))) {
      spots.set(node.task.id, { along: start + depth / 2, across: offset + node[across] / 2 });
      offset += node[across] + NODE_GAP;
    }
    start += depth + 2 * RANK_GAP;
  }

  return {
    centre(id) {
      const { along = 0, across = 0 } = spots.get(id) ?? {};
      return direction === 'LR' ? { x: along, y: across } : { x: across, y: along };
    },
    bends: () => [],
  };
}
