import { Maximize, Minus, Plus } from 'lucide-react';
import { memo, useEffectEvent, useLayoutEffect, useMemo, useState } from 'react';
import type { InstanceView, TaskNode } from '../../../lib/client';
import { useFolding } from '../ui/folding';
import { IconButton } from '../ui/icon-button';
import { type Edge, layOut, pathThrough } from './layout';
import { Node, SectionNode } from './node';
import { foldersAround } from './outline';
import type { Direction } from './placement';
import { MARGIN, useViewport } from './use-viewport';

export interface GraphProps {
  tasks: readonly TaskNode[];
  /** Absent for a DAG's definition, which has no states. */
  instances?: readonly InstanceView[];
  /** A task's id. */
  selected?: string;
}

/** With more tasks than this, groups and sections start closed and only the nodes in view are drawn. */
const LARGE = 100;

export default function Canvas({ tasks, instances, selected }: GraphProps) {
  const [direction] = useState((): Direction => (matchMedia('(width < 720px)').matches ? 'TB' : 'LR'));
  const large = tasks.length > LARGE;
  const [closed, toggle] = useFolding(() => {
    const around = foldersAround(tasks);
    const open = around(selected);
    return large ? tasks.flatMap(({ id }) => around(id)).filter((id) => !open.includes(id)) : [];
  });
  const layout = useMemo(() => layOut(tasks, closed, direction), [tasks, closed, direction]);
  const states = useMemo(() => new Map(instances?.map((instance) => [instance.id, instance])), [instances]);
  const viewport = useViewport(layout);
  const { scale, size } = viewport;

  const reveal = useEffectEvent((id: string | undefined) => {
    const box = layout.boxes.find(({ task }) => task.id === id) ?? layout.boxes[0];
    if (box) viewport.centreOn({ x: box.x + Math.min(box.width, 280) / 2, y: box.y + Math.min(box.height, 280) / 2 });
  });
  const measured = size !== undefined;
  useLayoutEffect(() => {
    if (measured) reveal(undefined);
  }, [measured]);
  // A selection is centred, and again when its panel narrows the graph. Closing the panel moves nothing.
  useLayoutEffect(() => {
    if (selected && size) reveal(selected);
  }, [selected, size]);

  return (
    <div className="graph">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <section className="graph-scroller" aria-label="Graph" tabIndex={0} {...viewport.scrollerProps}>
        {measured && (
          <div
            className="graph-extent"
            style={{ width: layout.width * scale + 2 * MARGIN, height: layout.height * scale + 2 * MARGIN }}
          >
            <div
              className="graph-content"
              style={{ width: layout.width, height: layout.height, scale, left: MARGIN, top: MARGIN }}
            >
              <Edges edges={layout.edges} direction={direction} states={states} selected={selected} />
              {layout.boxes
                .filter((box) => !large || viewport.shows(box))
                .map((box) =>
                  box.task.holds ? (
                    <SectionNode key={box.task.id} box={box} states={states} onToggle={toggle} />
                  ) : (
                    <Node
                      key={box.task.id}
                      box={box}
                      instance={states.get(box.task.id)}
                      perItem={instances !== undefined && !states.has(box.task.id)}
                      selected={box.task.id === selected}
                      onToggle={toggle}
                    />
                  ),
                )}
            </div>
          </div>
        )}
      </section>
      <div className="graph-controls">
        <IconButton Icon={Minus} label="Zoom out" onClick={() => viewport.zoomTo(scale / 1.25)} />
        <IconButton Icon={Plus} label="Zoom in" onClick={() => viewport.zoomTo(scale * 1.25)} />
        <IconButton Icon={Maximize} label="Fit to view" onClick={viewport.fit} />
      </div>
    </div>
  );
}

interface EdgesProps {
  edges: readonly Edge[];
  direction: Direction;
  states: ReadonlyMap<string, InstanceView>;
  selected?: string;
}

const Edges = memo(({ edges, direction, states, selected }: EdgesProps) => {
  function kindOf({ from, to }: Edge): string {
    if (states.get(from)?.chose?.includes(to)) return 'taken';
    if ([from, to].some((id) => states.get(id)?.state === 'skipped')) return 'untaken';
    return from === selected || to === selected ? 'near' : 'plain';
  }
  return (
    <svg className="graph-edges" aria-hidden="true">
      <marker
        id="arrow"
        viewBox="0 0 8 8"
        refX="7.5"
        refY="4"
        markerWidth="8"
        markerHeight="8"
        markerUnits="userSpaceOnUse"
        orient="auto"
      >
        <path d="M1 0.500 8 4 1 7.500z" />
      </marker>
      {edges.map((edge) => (
        <path
          key={`${edge.from} ${edge.to}`}
          className={`edge edge-${kindOf(edge)}`}
          d={pathThrough(edge.points, direction)}
          markerEnd="url(#arrow)"
        />
      ))}
    </svg>
  );
});
