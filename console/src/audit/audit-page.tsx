import { useSearch } from '@tanstack/react-router';
import { inWords } from '../ui/format';
import { ChoiceFilter, DayFilter, Filters, TextFilter } from '../ui/forms/filters';
import { PageHeader } from '../ui/layout';
import { useTimeZone } from '../ui/time';
import { AuditTable, useAudit } from './audit-table';

/** Always offered. Any other action is offered once an entry has it. */
const USUAL_ACTIONS = [
  ...['answer', 'backfill', 'cancel', 'clear', 'mark', 'pause', 'resume', 'steer_backfill', 'trigger', 'update_asset'],
  ...['connection', 'pool', 'variable'].flatMap((kind) => [`set_${kind}`, `delete_${kind}`]),
  ...['backfill_asset', 'clear_range', 'refresh', 'repair', 'steer_repair'],
  ...['invite_user', 'remove_user', 'set_roles'],
];

export function AuditPage() {
  const search = useSearch({ from: '/audit' });
  const { by, action, dag, from, to } = search;
  // A day begins and ends in the zone that times are shown in. Without an offset, that is the device's.
  const offset = useTimeZone() ? 'Z' : '';
  const instant = (day: string | undefined, time: string) => day && new Date(`${day}T${time}${offset}`).toISOString();
  const filter = { by, action, dagId: dag, from: instant(from, '00:00'), to: instant(to, '23:59:59.999') };
  const entries = useAudit(filter).data ?? [];
  const actions = [...USUAL_ACTIONS, ...entries.map((entry) => entry.action), action ?? []].flat().sort();
  const choices = { '': 'Any', ...Object.fromEntries(actions.map((name) => [name, inWords(name)])) };
  return (
    <>
      <PageHeader title="Audit trail" />
      <Filters of={search}>
        <ChoiceFilter label="Action" field="action" value={action} choices={choices} />
        <TextFilter label="By" field="by" value={by} suggest={entries.map((entry) => entry.by)} />
        <TextFilter label="DAG" field="dag" value={dag} suggest={entries.map((entry) => entry.dagId)} />
        <DayFilter label="From" field="from" value={from} />
        <DayFilter label="To" field="to" value={to} />
      </Filters>
      <AuditTable filter={filter} filterable />
    </>
  );
}
