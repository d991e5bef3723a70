import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { ChevronLeft, ChevronRight, History } from 'lucide-react';
import { useState } from 'react';
import type { PartitionCalendar } from '../../../lib/client';
import { RefreshButton, RepairDialog } from '../actions/refresh-dialog';
import { useClient, useMay } from '../data/connection';
import { LIST_MS, SLOW_MS } from '../data/query-client';
import { useDraft } from '../data/use-draft';
import { Loaded } from '../ui/feedback';
import { DialogButton } from '../ui/forms/dialog-button';
import { IconButton } from '../ui/icon-button';
import { Section } from '../ui/layout';
import { RunLink } from '../ui/links';
import { CalendarTable, type Cell, LAYOUTS, LOOKS, markOf, nameOf } from './calendar-table';

const STATES = Object.keys(LOOKS) as Cell['state'][];

/** Apart from the calendar, so that it can load while the rest of the asset does. */
export function usePartitions(name: string) {
  const client = useClient();
  const [date, setDate] = useState<string>();
  const query = useQuery({
    queryKey: ['partitions', name, date],
    queryFn: () => client.partitions({ name, date }),
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => (state.data?.cells.some((cell) => cell.state === 'running') ? LIST_MS : SLOW_MS),
  });
  return { query, date, setDate };
}

export function Calendar({ query, date, setDate }: ReturnType<typeof usePartitions>) {
  // Many an asset has no dates at all.
  if (query.isPending || (date === undefined && query.data?.cells.length === 0)) return null;
  return (
    <Section title="Partitions">
      <Loaded query={query} what="the partitions">
        {(calendar) => <Page calendar={calendar} turnTo={setDate} />}
      </Loaded>
    </Section>
  );
}

function Page({ calendar, turnTo }: { calendar: PartitionCalendar; turnTo(date: string): void }) {
  const { name, cells, unit, timezone, from, earlier, later } = calendar;
  const mayBackfill = useMay('backfill');
  // The ends outlast a turn of the page, so that a range can span pages.
  const [ends, setEnds] = useState<Cell[]>([]);
  const [current, setCurrent] = useState<string>();
  const [first, last = first] = ends.toSorted((a, b) => a.start.localeCompare(b.start));
  const range = first &&
    last && { first, last, words: [...new Set([first, last].map((cell) => nameOf(cell, unit)))].join(' to ') };
  const reached = cells.find(({ start }) => start === current);

  function pick(cell: Cell): void {
    setEnds(ends.length === 1 ? [...ends, cell] : [cell]);
    setCurrent(cell.start);
    // Otherwise new data could turn the page under the picker's hand.
    turnTo(from);
  }

  return (
    <>
      <div className="calendar-bar">
        <IconButton small label="Earlier" Icon={ChevronLeft} onClick={() => turnTo(earlier)} />
        <strong aria-live="polite">{LAYOUTS[unit].page(from)}</strong>
        <IconButton small label="Later" Icon={ChevronRight} onClick={() => turnTo(later)} />
        <span className="muted">
          By {unit}, in {timezone}
        </span>
      </div>
      {cells.length === 0 ? (
        <p className="muted">It has no partitions here, and none are due.</p>
      ) : (
        <>
          <ul className="calendar-bar" aria-label="Counts">
            {STATES.map((state) => (
              <li key={state}>
                <span className={markOf(state)} /> {cells.filter((cell) => cell.state === state).length}{' '}
                {LOOKS[state].label.toLowerCase()}
              </li>
            ))}
          </ul>
          <CalendarTable
            calendar={calendar}
            picked={range && [range.first.start, range.last.start]}
            current={current}
            onPick={pick}
            onReach={({ start }) => setCurrent(start)}
          />
          <div className="calendar-bar calendar-choice">
            <span role="status" className={range ? undefined : 'muted'}>
              {range ? `Picked ${range.words}` : `Pick a first ${unit} and a last.`}
            </span>
            <span className="actions">
              {reached?.run && (
                <RunLink className="button small" run={reached.run} title={`The run for ${nameOf(reached, unit)}`}>
                  Open run
                </RunLink>
              )}
              <RefreshButton look="small" offered={cells.some(({ state }) => state === 'stale')} />
              {range && (
                <DialogButton label="Backfill" Icon={History} look="small primary" offered={mayBackfill}>
                  {(close) => <BackfillRange name={name} {...range} onClose={close} />}
                </DialogButton>
              )}
            </span>
          </div>
        </>
      )}
    </>
  );
}

function BackfillRange({
  name,
  first,
  last,
  words,
  onClose,
}: {
  name: string;
  first: Cell;
  last: Cell;
  words: string;
  onClose(): void;
}) {
  const client = useClient();
  const request = { name, from: first.start, to: new Date(Date.parse(last.end) - 1).toISOString() };
  return (
    <RepairDialog
      title={`Backfill ${name}`}
      description={`Writes what is missing or failed in ${words}, after the missing partitions that it needs.`}
      verb="Start"
      form={useDraft({})}
      request={request}
      send={(options) => client.backfillAsset({ ...request, ...options })}
      onClose={onClose}
    />
  );
}
