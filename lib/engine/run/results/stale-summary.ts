import type { Instant } from '../../../spec/dag';
import { LIMITS } from '../../../spec/limits';
import { intervalOf } from '../../data/interval';
import { type Effect, send } from '../../decision';
import { staleIn } from '../data/stale';
import type { RunRecord } from '../record';
import type { OpenRun } from '../run-scope';
import { isComposite, isItem } from '../states/instance';
import { childrenOf, tellChildren } from './triggered';

/** For a run whose stale tasks are cleared before the summary has them. If they then fail, their partitions stay stale. */
export function outdatePartitions(run: OpenRun, at: Instant): Effect[] {
  const { record, version } = run;
  const unsummarised = [...staleIn(run).values()].filter(({ node }) => !record.stale?.writers?.includes(node.spec.id));
  const interval = intervalOf(record, version.spec);
  return [...new Set(unsummarised.flatMap(({ node }) => node.spec.writes ?? []))].map((asset) =>
    send('partition', { asset, ...interval }, { type: 'outdated', run: record.id, at }),
  );
}

/** Brings the summary up to date, and passes the news on to the run's partitions and to whatever has waited for it. */
export function summariseStale(run: OpenRun): { record: RunRecord; effects: Effect[] } {
  const { record, version } = run;
  if (!record.stale && !record.staleMarks && !record.staleParent && !record.inputs?.some(({ stale }) => stale))
    return { record, effects: [] };
  const stale = [...staleIn(run).values()];
  const count = stale.filter((instance) => !isComposite(instance)).length;
  const writing = stale
    .filter((instance) => instance.node.spec.writes && !isItem(instance))
    .map(({ node }) => node.spec);
  const newly = writing.filter(({ id }) => !record.stale?.writers?.includes(id));
  const writers = writing.length > 0 ? writing.map(({ id }) => id) : undefined;
  const done = stale.filter((instance) => !isComposite(instance) && run.states.get(instance).state === 'success');
  const triggers = done.filter(({ node }) => node.spec.type === 'trigger').slice(0, LIMITS.inputsOfRun);
  const children = triggers.length > 0 ? childrenOf(run, triggers) : undefined;
  const told = tellChildren(record.id, record.stale?.children, children);
  const isSame = count === (record.stale?.count ?? 0) && writers?.length === record.stale?.writers?.length;
  if (isSame && newly.length === 0 && told.length === 0) return { record, effects: [] };
  const interval = intervalOf(record, version.spec);
  return {
    record: { ...record, stale: count > 0 ? { count, writers, children } : undefined },
    effects: [
      ...newly.flatMap(({ writes = [] }) =>
        writes.map((asset) => send('partition', { asset, ...interval }, { type: 'review', run: record.id })),
      ),
      ...told,
      send('dag', record.id.dagId, { type: 'resultsChanged', runId: record.id.runId }),
    ],
  };
}
