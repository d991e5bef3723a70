import { type KeyboardEvent, memo, useMemo } from 'react';
import type { PartitionCalendar } from '../../../lib/client';
import type { Tone } from '../ui/state';

export type Cell = PartitionCalendar['cells'][number];
type Unit = PartitionCalendar['unit'];

/** Each state has a word and a shape, so that colour is never the only sign. */
export const LOOKS: Record<Cell['state'], { label: string; tone: Tone }> = {
  present: { label: 'Present', tone: 'success' },
  stale: { label: 'Stale', tone: 'warning' },
  running: { label: 'Running', tone: 'active' },
  failed: { label: 'Failed', tone: 'danger' },
  missing: { label: 'Missing', tone: 'neutral' },
};

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
const monthOf = (date: string): string => MONTHS[Number(date.slice(5, 7)) - 1] ?? '';
const numbers = (first: number, length: number) => Array.from({ length }, (_, at) => String(first + at));

interface Layout {
  corner: string;
  columns: string[];
  /** Each is given a local time or date. */
  page(local: string): string;
  row(local: string): string;
  column(local: string): string;
}

export const LAYOUTS: Record<Unit, Layout> = {
  hour: {
    corner: 'Day',
    columns: numbers(0, 24),
    page: (local) => `${monthOf(local)} ${local.slice(0, 4)}`,
    row: (local) => String(Number(local.slice(8, 10))),
    column: (local) => String(Number(local.slice(11, 13))),
  },
  day: {
    corner: 'Month',
    columns: numbers(1, 31),
    page: (local) => local.slice(0, 4),
    row: monthOf,
    column: (local) => String(Number(local.slice(8, 10))),
  },
  month: {
    corner: 'Year',
    columns: MONTHS,
    page: (local) => `${local.slice(0, 4)}s`,
    row: (local) => local.slice(0, 4),
    column: monthOf,
  },
};

/** An hour has its offset, since the clocks can show it twice. */
export function nameOf({ local }: Cell, unit: Unit): string {
  if (unit === 'hour') return `${local.slice(0, 10)} ${local.slice(11, 16)} ${local.slice(16)}`;
  return local.slice(0, unit === 'day' ? 10 : 7);
}

/** The shapes are drawn by the style sheet, since 744 icons take too long to build. */
export const markOf = (state: Cell['state']): string => `mark tone-${LOOKS[state].tone} is-${state}`;

interface Props {
  calendar: PartitionCalendar;
  /** The starts of the first and last cells that are picked. */
  picked: readonly [string, string] | undefined;
  /** The start of the cell at which the Tab key stops. */
  current: string | undefined;
  onPick(cell: Cell): void;
  onReach(cell: Cell): void;
}

export function CalendarTable({ calendar: { cells, unit }, picked, current, onPick, onReach }: Props) {
  const { corner, columns, row, column } = LAYOUTS[unit];
  const rows = useMemo(() => {
    const found = new Map<string, Cell[]>();
    for (const cell of cells) found.set(row(cell.local), [...(found.get(row(cell.local)) ?? []), cell]);
    return [...found];
  }, [cells, row]);
  const cellAt = (target: EventTarget) =>
    cells.find(({ start }) => target instanceof Element && start === target.closest('button')?.value);
  const stop = cells.find(({ start }) => start === current) ?? cells.at(-1);

  function move(event: KeyboardEvent): void {
    const from = cellAt(event.target);
    if (!from) return;
    const line = rows.findIndex(([, own]) => own.includes(from));
    const distance = ({ local }: Cell) =>
      Math.abs(columns.indexOf(column(local)) - columns.indexOf(column(from.local)));
    const nearestIn = (at: number) => rows[at]?.[1].toSorted((a, b) => distance(a) - distance(b))[0];
    const moves: Record<string, Cell | undefined> = {
      ArrowLeft: cells[cells.indexOf(from) - 1],
      ArrowRight: cells[cells.indexOf(from) + 1],
      ArrowUp: nearestIn(line - 1),
      ArrowDown: nearestIn(line + 1),
      Home: rows[line]?.[1][0],
      End: rows[line]?.[1].at(-1),
    };
    if (!(event.key in moves)) return;
    event.preventDefault();
    event.currentTarget.querySelector<HTMLElement>(`button[value="${moves[event.key]?.start}"]`)?.focus();
  }

  // One handler of each kind serves every cell.
  const handling = (act: (cell: Cell) => void) => (event: { target: EventTarget }) => {
    const cell = cellAt(event.target);
    if (cell) act(cell);
  };
  return (
    <div className="calendar">
      <table
        aria-label={`Partitions by ${unit}`}
        onKeyDown={move}
        onClick={handling(onPick)}
        onFocus={handling(onReach)}
      >
        <thead>
          <tr>
            {[corner, ...columns].map((title) => (
              <th key={title} scope="col">
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(([title, own]) => (
            <tr key={title}>
              <th scope="row">{title}</th>
              {columns.map((name) => (
                <td key={name}>
                  {own
                    .filter(({ local }) => column(local) === name)
                    .map((cell) => (
                      <CellButton
                        key={cell.start}
                        cell={cell}
                        unit={unit}
                        isStop={cell === stop}
                        isPicked={picked !== undefined && cell.start >= picked[0] && cell.start <= picked[1]}
                      />
                    ))}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

const CellButton = memo(
  ({ cell, unit, isStop, isPicked }: { cell: Cell; unit: Unit; isStop: boolean; isPicked: boolean }) => {
    const words = `${nameOf(cell, unit)}: ${LOOKS[cell.state].label}`;
    return (
      <button
        type="button"
        value={cell.start}
        title={words}
        aria-label={words}
        aria-pressed={isPicked}
        tabIndex={isStop ? 0 : -1}
        className={markOf(cell.state)}
      />
    );
  },
);
