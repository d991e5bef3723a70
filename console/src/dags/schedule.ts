import cronstrue from 'cronstrue';
import type { DagSummary } from '../../../lib/client';

const isCron = (text: string) => /^(@\w+|[\d*?]\S*( +\S+){4,5})$/.test(text);

/** `0 6 * * *` becomes `Daily at 06:00`. What is not a cron expression is already in words. */
export function scheduleInWords(schedule: string | undefined): string {
  if (!schedule) return 'When triggered';
  const words = schedule
    .split('; ')
    .map((part) => (isCron(part) ? cronInWords(part) : part))
    .join('; ');
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** Everything that starts a DAG. */
export function startsInWords({
  schedule,
  assets,
  startsOn,
  onEvent,
}: Pick<DagSummary, 'schedule' | 'assets' | 'startsOn' | 'onEvent'>): string {
  const link = startsOn ? 'and on updates of' : 'after';
  if (schedule) return `${scheduleInWords(schedule)}${assets ? `, ${link} ${assets}` : ''}`;
  if (assets) return `On updates of ${assets}`;
  return onEvent ? 'On events' : scheduleInWords(undefined);
}

function cronInWords(expression: string): string {
  try {
    const words = cronstrue.toString(expression, { use24HourTimeFormat: true });
    return /^At [\d:, and]+$/.test(words) ? `Daily ${words.replace('At', 'at')}` : words;
  } catch {
    return expression;
  }
}

/** Says briefly why a DAG has no next run. The API's `why` has the full answer, but costs a request for each DAG. */
export function whyNoNextRun({ paused, assets, onEvent, schedule }: DagSummary): string {
  if (paused) return 'None while paused';
  if (assets) return 'Awaits its assets';
  if (schedule) return 'None scheduled';
  return onEvent ? 'Awaits an event' : 'Awaits a trigger';
}
