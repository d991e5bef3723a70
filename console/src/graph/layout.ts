import type { TaskNode } from '../../../lib/client';
import { isGroup, KINDS } from '../ui/tasks/task-kinds';
import { type GraphNode, outlineOf } from './outline';
import { type BoxSize, type Direction, type Point, place, type SizedTask } from './placement';

export interface Box extends Point, BoxSize {
  readonly task: GraphNode;
  /** An open group. Its members' boxes follow it, and lie inside it. */
  readonly open: boolean;
}

export interface Edge {
  readonly from: string;
  readonly to: string;
  readonly points: readonly Point[];
}

export interface Layout extends BoxSize {
  readonly boxes: readonly Box[];
  readonly edges: readonly Edge[];
}

const NODE_HEIGHT = 54;
/** An edge runs straight under its arrowhead. */
const ARROW_LENGTH = 8;
const GROUP_HEADER = 40;
const GROUP_PADDING = 16;

function widthFor(task: GraphNode): number {
  // A map also shows a count of its items.
  const least = task.mapped || task.holds || KINDS[task.type].wide ? 176 : 148;
  return Math.min(280, Math.max(least, 76 + Math.ceil(7.4 * task.name.length)));
}

/**
 * Each open group or section is laid out alone, and then placed as one large node. An edge that crosses a section is
 * placed as an edge of that node, and drawn from the task itself if that is in view.
 */
export function layOut(tasks: readonly TaskNode[], closed: ReadonlySet<string>, direction: Direction): Layout {
  const { members, crossings } = outlineOf(tasks);

  function level(group: string | undefined): Layout {
    const siblings = members.get(group) ?? [];
    const insides = siblings.map(({ id }) => (members.has(id) && !closed.has(id) ? level(id) : undefined));
    const nodes = siblings.map((task, index) => ({ task, ...sizeOf(task, insides[index]) }));
    const { boxes, edges, ...size } = arrange(nodes, direction);
    const nested = boxes.map((box, index) => {
      const inside = insides[index];
      if (!inside) return { boxes: [box], edges: [] };
      const moved = move(inside, { x: box.x + (box.width - inside.width) / 2, y: box.y + GROUP_HEADER });
      return { boxes: [{ ...box, open: true }, ...moved.boxes], edges: moved.edges };
    });
    return {
      ...size,
      boxes: nested.flatMap((part) => part.boxes),
      edges: [...edges, ...nested.flatMap((part) => part.edges)],
    };
  }

  const layout = level(undefined);
  const boxes = new Map(layout.boxes.map((box) => [box.task.id, box]));
  const inView = (path: readonly string[]) => boxes.get(path.findLast((id) => boxes.has(id)) ?? '');
  const edges = layout.edges.flatMap((edge) => {
    const crossing = crossings.get(`${edge.from} ${edge.to}`);
    if (!crossing) return edge;
    const drawn = new Map<string, Edge>();
    for (const paths of crossing) {
      const [from, to] = paths.map(inView);
      if (from && to) drawn.set(`${from.task.id} ${to.task.id}`, edgeOf(from, to, edge.points.slice(1, -2), direction));
    }
    return [...drawn.values()];
  });
  return { ...layout, edges };
}

function edgeOf(from: Box, to: Box, bends: readonly Point[], direction: Direction): Edge {
  const port = ({ x, y, width, height }: Box, side: 0 | 1, gap = 0): Point =>
    direction === 'LR'
      ? { x: x + side * width - gap, y: y + height / 2 }
      : { x: x + width / 2, y: y + side * height - gap };
  const points = [port(from, 1), ...bends, port(to, 0, ARROW_LENGTH), port(to, 0)];
  return { from: from.task.id, to: to.task.id, points };
}

function sizeOf(task: GraphNode, inside: Layout | undefined): BoxSize {
  if (!inside) return { width: widthFor(task) + (isGroup(task) ? 20 : 0), height: NODE_HEIGHT };
  return {
    width: Math.max(inside.width + 2 * GROUP_PADDING, widthFor(task) + 100),
    height: inside.height + GROUP_HEADER + GROUP_PADDING,
  };
}

function move({ boxes, edges }: Layout, by: Point): Pick<Layout, 'boxes' | 'edges'> {
  const moved = <P extends Point>(point: P): P => ({ ...point, x: point.x + by.x, y: point.y + by.y });
  return { boxes: boxes.map(moved), edges: edges.map((edge) => ({ ...edge, points: edge.points.map(moved) })) };
}

function arrange(nodes: readonly SizedTask[], direction: Direction): Layout {
  const placement = place(nodes, direction);
  const boxes = nodes.map(({ task, width, height }) => {
    const { x, y } = placement.centre(task.id);
    return { task, open: false, x: x - width / 2, y: y - height / 2, width, height };
  });
  const byId = new Map(boxes.map((box) => [box.task.id, box]));
  const edges = boxes.flatMap((to) =>
    to.task.after.flatMap((id) => {
      const from = byId.get(id);
      return from ? edgeOf(from, to, placement.bends(id, to.task.id), direction) : [];
    }),
  );
  const points = [
    ...boxes.map(({ x, y, width, height }) => ({ x: x + width, y: y + height })),
    ...edges.flatMap((edge) => edge.points),
  ];
  return {
    boxes,
    edges,
    width: points.reduce((most, { x }) => Math.max(most, x), 0),
    height: points.reduce((most, { y }) => Math.max(most, y), 0),
  };
}

/** An SVG path that leaves and meets each point along the direction of flow. */
export function pathThrough(points: readonly Point[], direction: Direction): string {
  return points
    .map(({ x, y }, index) => {
      const last = points[index - 1];
      if (!last) return `M${x} ${y}`;
      const [midX, midY] = [(last.x + x) / 2, (last.y + y) / 2];
      return direction === 'LR'
        ? `C${midX} ${last.y} ${midX} ${y} ${x} ${y}`
        : `C${last.x} ${midY} ${x} ${midY} ${x} ${y}`;
    })
    .join('');
}
