import { partitionOf } from '../../engine/asset';
import { dagBlocker } from '../../engine/dag/blocker';
import { dagMachine } from '../../engine/dag/machine';
import type { DagRecord } from '../../engine/dag/record';
import { isPartOf } from '../../engine/data/interval';
import { type News, updatesTo } from '../../engine/data/subscriptions';
import type { AssetUpdate } from '../../engine/data/updates';
import { andThen, type Context, type Decision } from '../../engine/decision';
import type { GetFact } from '../../engine/facts';
import type { RunId } from '../../engine/launch';
import type { PartitionId, PartitionRecord } from '../../engine/partition';
import { runMachine } from '../../engine/run/machine';
import type { RunRecord } from '../../engine/run/record';
import { openRun } from '../../engine/run/run-scope';
import { type Sentence, sentence } from '../../engine/sentence';
import { runBlocker } from '../../engine/why/run';
import { needsPartitions } from '../../spec/assets';

/** Why an update would start no run of a DAG. Undefined if it would. The real decisions are made, and thrown away. */
export function whyNotStarted(
  dag: DagRecord,
  { asset, count, update }: { asset: string; count: number; update: AssetUpdate },
  outer: Context,
): Sentence | undefined {
  const id = partitionOf(asset, update);
  const heard = andThen<DagRecord>(
    dagMachine.decide(dag.id, dag, { type: 'assetUpdated', asset, count, at: update.at, ancestry: [] }, outer),
    (record) =>
      id ? dagMachine.decide(dag.id, record, { type: 'partitionWritten', partition: id, update }, outer) : { record },
  );
  const { record = dag, effects = [] } = heard;
  const context = { ...outer, fact: asIf(outer.fact, record, id && { id, update, writes: 1 }) };
  const made = effects.flatMap((effect) => {
    if (effect.do !== 'send' || effect.envelope.message.type !== 'create' || effect.envelope.to.kind !== 'run')
      return [];
    return { id: effect.envelope.to.id, message: effect.envelope.message as Parameters<typeof runMachine.decide>[2] };
  });
  if (!needsPartitions(dag)) return made.length > 0 ? undefined : dagBlocker(record, context).message;

  const news: News[] = [updatesTo(dag.id), ...(id ? [{ source: { asset }, interval: id }] : [])];
  const told = news.flatMap((one) =>
    subscribersIn(dag.id, one, outer.fact).map((run) => ({
      id: run,
      message: { type: 'inputChanged', ...one } as const,
    })),
  );
  const changes = [...told, ...made].map(({ id: run, message }) => {
    const before = outer.fact('run', run);
    return { before, after: (runMachine.decide(run, before, message, context) as Decision<RunRecord>).record };
  });
  if (changes.some(({ before, after }) => (!before || before.awaiting) && after && !after.awaiting && !after.endedAt))
    return dag.pause && dagBlocker(record, context).message;
  const stale = changes.find(({ before, after }) => (after?.stale?.count ?? 0) > (before?.stale?.count ?? 0))?.after;
  if (stale) return `Its run "${stale.id.runId}" has used that partition, and becomes stale.`;
  const waiting = changes.find(({ after }) => after?.awaiting)?.after;
  if (!waiting) return dagBlocker(record, context).message;
  return sentence`Run "${waiting.id.runId}": ${runBlocker(openRun(waiting, context.fact), context.now).message}`;
}

function subscribersIn(dagId: string, news: News, fact: GetFact): RunId[] {
  const runs: RunId[] = [];
  for (let after: string | undefined, more = true; more; more = after !== undefined) {
    const { subscriptions, next } = fact('subscriptions', { ...news, after });
    for (const { who } of subscriptions) if (who.kind === 'run' && who.id.dagId === dagId) runs.push(who.id);
    after = next;
  }
  return runs;
}

/** The facts as they would be once the DAG has heard of the update, and its partition is written. */
function asIf(fact: GetFact, dag: DagRecord, written: PartitionRecord | undefined): GetFact {
  return (name, about) => {
    if (name === 'dag' && about === dag.id) return dag as never;
    const wanted = about as PartitionId;
    if (name !== 'partitions' || written?.id.asset !== wanted.asset || !isPartOf(written.id, wanted))
      return fact(name, about);
    return [...fact('partitions', wanted), written] as never;
  };
}
