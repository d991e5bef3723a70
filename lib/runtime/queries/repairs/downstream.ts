import { gather } from '../../../engine/facts';
import type { RunId } from '../../../engine/launch';
import { toRefresh, withMarks } from '../../../engine/run/data/stale';
import type { RunRecord } from '../../../engine/run/record';
import { strandedIn } from '../../../engine/run/results/handing-on';
import type { OpenRun } from '../../../engine/run/run-scope';
import { type Instance, lineage, parseInstance } from '../../../engine/run/states/instance';
import { LIMITS } from '../../../spec/limits';
import type { Services } from '../../core/commit';
import { type Candidate, nameOf, type Reach } from './plan';
import { LaterDates, type Use, usesOf } from './uses';

/** A run of which some instances would run again. */
export interface Redone extends Candidate {
  readonly run: RunRecord;
  readonly instances: readonly Instance[];
}

export const RUNS_AT_ONCE = 250;

/** A run that would repeat all that is stale in it. */
export function refreshOf({ record: run, states, version }: OpenRun): Redone {
  const tasks = toRefresh({ record: run, states });
  const instances = [...states.walk(tasks.flatMap((id) => parseInstance(states.graph, id) ?? []))];
  return { run, spec: version.spec, clear: 'stale', tasks, instances, needs: [], follows: [] };
}

/** Whether some of the instances are, or are inside, one of these tasks. */
export function touches(instances: readonly Instance[], tasks: readonly string[]): boolean {
  return (
    tasks.length > 0 && instances.some((one) => [...lineage(one)].some(({ node }) => tasks.includes(node.spec.id)))
  );
}

/**
 * Adds the runs that these would make stale, and so on from those. Each clears what is stale when its turn comes.
 * `blocked` names those that the caller sees and cannot clear. With `more`, it stopped at the limit.
 */
export async function followDownstream(
  { factLoader, ports }: Services,
  first: readonly Redone[],
  reach: Reach,
  { toLaterDates = false } = {},
) {
  const chosen = new Set(first.filter(({ clear }) => clear !== 'stale').map(({ run }) => nameOf(run.id)));
  const found = new Map(first.map((one) => [nameOf(one.run.id), one]));
  const waiting = new Set(found.keys());
  const follows = new Map<string, Map<string, RunId>>();
  const blocked = new Set<string>();
  const loaded = new Map<string, unknown>();
  const laterDates = new LaterDates();
  const now = ports.clock.now();

  /** A run is looked at again whenever more of it turns out to be redone. */
  function add(
    from: Redone,
    { user, instances, ifChanged, rewrite }: Use,
    mayChange: boolean,
    stranded: readonly string[],
  ): void {
    const [name, source] = [nameOf(user.record.id), nameOf(from.run.id)];
    // To put one of the chosen runs after a run that follows them could make a circle.
    if (name === source || (chosen.has(name) && !chosen.has(source))) return;
    follows.set(name, (follows.get(name) ?? new Map()).set(source, from.run.id));
    if (chosen.has(name)) return;

    const before = found.get(name);
    const redone = refreshOf({ ...user, record: withMarks(before?.run ?? user.record, user.states, instances) });
    const isCertain = (before && !before.ifChanged) || !(ifChanged || from.ifChanged);
    if (redone.tasks.length === 0) return;
    if (!mayChange || touches(redone.instances, stranded)) return void (isCertain && blocked.add(name));
    const others = before?.rewrites?.filter(({ asset }) => asset !== rewrite?.asset);
    const rewrites = rewrite ? [...(others ?? []), rewrite] : others;
    const next: Redone = { ...redone, needs: before?.needs ?? [], ifChanged: !isCertain || undefined, rewrites };
    found.set(name, next);
    if (next.tasks.join() !== before?.tasks.join() || next.ifChanged !== before.ifChanged) waiting.add(name);
  }

  while (waiting.size > 0 && found.size <= LIMITS.refreshRuns) {
    const some: Redone[] = [];
    for (const name of waiting) {
      waiting.delete(name);
      if (some.push(found.get(name) as Redone) === RUNS_AT_ONCE) break;
    }
    // One at a time, since the page of runs that one reads serves the next.
    const later: (readonly [Redone, Use])[] = [];
    for (const from of toLaterDates ? some : []) {
      const uses = await factLoader.withFacts((fact) => laterDates.usesOf(from.run, from.instances, fact), loaded);
      later.push(...uses.map((use) => [from, use] as const));
    }
    const uses = await factLoader.withFacts((fact) => {
      const others = gather(some, (from) =>
        usesOf(from.run, from.instances, { reach, now, fact }).map((use) => [from, use] as const),
      );
      return gather([...later, ...others.flat()], ([from, use]) => ({
        from,
        use,
        dag: fact('dag', use.user.record.id.dagId),
        stranded: strandedIn(use.user),
      }));
    }, loaded);
    for (const { from, use, dag, stranded } of uses)
      if (dag && !dag.retired && reach.sees(dag)) add(from, use, reach.mayChange(dag), stranded);
  }
  const candidates = [...found]
    .slice(0, LIMITS.refreshRuns)
    .map(([name, one]) => ({ ...one, follows: [...(follows.get(name)?.values() ?? [])] }));
  return { candidates, blocked, more: found.size > LIMITS.refreshRuns };
}
