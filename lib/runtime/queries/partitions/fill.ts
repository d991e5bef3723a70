import { partitionRunId } from '../../../engine/dag/partitions';
import type { DagRecord } from '../../../engine/dag/record';
import { whyNever } from '../../../engine/data/coverage';
import { gapsIn, type Interval, intervalOf, sweep } from '../../../engine/data/interval';
import { runOfSlot } from '../../../engine/date-runs';
import { type GetFact, gather } from '../../../engine/facts';
import type { NewRun, RunRecord } from '../../../engine/run/record';
import { openRun, progressOf } from '../../../engine/run/run-scope';
import { instanceId, isComposite } from '../../../engine/run/states/instance';
import { render } from '../../../engine/sentence';
import { isFailure } from '../../../engine/states';
import { followedIn, needsPartitions, only, partitionsIn, unmet } from '../../../spec/assets';
import type { Instant } from '../../../spec/dag';
import { invalidField, Refusal } from '../../../spec/errors';
import { LIMITS } from '../../../spec/limits';
import { ticksOf } from '../../../spec/schedule/ticks';
import { type Slot, slotAfter } from '../../../spec/schedule/timetable';
import type { Services } from '../../core/commit';
import { findAsset } from '../assets';
import { type Candidate, nameOf, type Planned, planRepair, type Reach, tooManyRuns } from '../repairs/plan';
import { type DateRange, readDateRange } from '../repairs/range';
import { pacerOf, type Writer, writersOf } from './writers';

/** A run that would write some missing time. With `run`, it exists already. */
interface Filler extends Interval {
  readonly runId: string;
  readonly run?: RunRecord;
  readonly dates: Pick<NewRun, 'type' | 'runAfter' | 'logicalDate' | 'intervalStart' | 'intervalEnd'>;
}

/** Some time of an asset that is there, or that a step of the repair would write. */
type Covered = Interval & { readonly by?: Candidate };

/** Plans to write an asset's missing partitions in a range, each after the missing partitions that it needs. */
export async function planFill(
  services: Services,
  asset: string,
  range: DateRange,
  by: string,
  reach: Reach,
): Promise<Planned> {
  const { ports, factLoader } = services;
  await findAsset(ports.store, asset);
  const loaded = new Map<string, unknown>();
  const read = <T>(work: (fact: GetFact) => T): Promise<T> => factLoader.withFacts(work, loaded);
  const now = ports.clock.now();
  const planned = new Map<string, Candidate>();
  const blocked = new Set<string>();

  /** No refresh can mend a stale partition whose run has been deleted, so that counts as missing. */
  const present = (name: string, { start, end }: Interval): Promise<Covered[]> =>
    read((fact) =>
      gather(fact('partitions', { asset: name, start, end }), ({ id, stale, update: { by } }) =>
        stale && typeof by !== 'string' && !fact('run', by.run) ? [] : [{ start: id.start, end: id.end }],
      ).flat(),
    );

  /** `path` holds the assets that wait for this one, so that a circle ends. */
  async function cover(name: string, wanted: Interval, path: readonly string[]): Promise<Covered[]> {
    const covered = await present(name, wanted);
    if (path.includes(name)) return covered;
    for (const writer of await read((fact) => writersOf(name, reach.sees, fact)))
      for (const gap of gapsIn(wanted, covered)) covered.push(...(await fill(writer, gap, [...path, name])));
    return covered;
  }

  async function fill(writer: Writer, gap: Interval, path: readonly string[]): Promise<Covered[]> {
    const { dag } = writer;
    const mayChange = reach.mayChange(dag);
    const upstream = (name: string, wanted: Interval) =>
      mayChange ? cover(name, wanted, path) : present(name, wanted);
    const followed: Covered[] = [];
    for (const name of dag.schedule ? [] : followedIn(dag.assets)) followed.push(...(await upstream(name, gap)));
    const fillers = await read((fact) =>
      dag.schedule ? slotsIn(dag, gap, now, fact) : followersOf(dag, followed, fact),
    );
    if (fillers.length === 0) return [];

    const span = {
      start: Math.min(...fillers.map(({ start }) => start)),
      end: Math.max(...fillers.map(({ end }) => end)),
    };
    const condition = dag.assets && only(dag.assets, (leaf) => typeof leaf !== 'string');
    const inputs = new Map<string, Covered[]>();
    const lacks = (wanted: Interval, known = inputs) =>
      condition &&
      unmet(
        condition,
        (leaf) => typeof leaf === 'string' || gapsIn(wanted, known.get(leaf.partitionsOf) ?? []).length === 0,
      );
    for (const name of partitionsIn(condition)) inputs.set(name, await present(name, span));
    for (const name of partitionsIn(condition))
      if (partitionsIn(lacks(span)).includes(name)) inputs.set(name, await upstream(name, span));

    const sweeps = [...inputs].map(([name, covered]) => [name, sweep(covered)] as const);
    const candidates = await read((fact) =>
      gather(
        fillers.toSorted((a, b) => a.start - b.start),
        (one) => ({ one, made: candidateOf(writer, one, by, fact) }),
      ),
    );
    return candidates.flatMap(({ one: { start, end, run }, made }) => {
      const name = nameOf(made.run.id);
      const used = new Map(sweeps.map(([asset, within]) => [asset, within({ start, end })]));
      // The output from which it would carry on has been deleted.
      const isStranded = !run && made.spec.refersTo?.previousOutputs && start < (dag.expiredBefore ?? -Infinity);
      if (!mayChange || isStranded || lacks({ start, end }, used)) {
        blocked.add(name);
        return [];
      }
      const follows = [...used.values()].flat().flatMap((step) => step.by?.run.id ?? []);
      const candidate = planned.get(name) ?? { ...made, follows };
      if (planned.set(name, candidate).size > LIMITS.refreshRuns) throw tooManyRuns();
      return { start, end, by: candidate };
    });
  }

  const [pacer, writers] = await read(
    (fact) => [pacerOf(asset, reach.sees, fact), writersOf(asset, reach.sees, fact)] as const,
  );
  if (!writers.some(({ dag }) => dag.schedule || followedIn(dag.assets).length > 0))
    throw new Refusal(
      'invalid',
      `No DAG writes "${asset}" on a schedule or for each partition, so there is nothing to backfill. Report its partitions with \`leeward assets update\`.`,
    );
  const { from, to } = readDateRange(range, pacer?.timezone ?? 'UTC');
  // A slot that starts before the range is no part of it.
  const start = (pacer?.schedule && ticksOf(pacer.schedule, pacer.timezone).after(from - 1)) ?? from;
  const wanted = { start, end: to + 1 };
  const covered = start <= to ? await cover(asset, wanted, []) : [wanted];
  if (covered.length === 0) {
    const dagIds = writers.map(({ dag }) => dag.id);
    const never = await read((fact) => whyNever([wanted], dagIds, fact));
    if (never && blocked.size === 0)
      throw invalidField('from', `${render(never)} Choose other dates, or change that schedule.`);
  }
  return planRepair([...planned.values()], { blocked: blocked.size });
}

/** The slots that stand for some of a gap. One that is not due yet is the schedule's to run. */
function slotsIn(dag: DagRecord, gap: Interval, now: Instant, fact: GetFact): Filler[] {
  const { id: dagId, schedule, timezone } = dag;
  if (!schedule) return [];
  const from = ticksOf(schedule, timezone).atOrBefore(gap.start) ?? gap.start;
  const slots: Slot[] = [];
  let slot = slotAfter(schedule, timezone, from - 1);
  for (
    ;
    slot && slot.logicalDate < gap.end && slot.runAfter <= now;
    slot = slotAfter(schedule, timezone, slot.logicalDate)
  )
    if (slots.push(slot) > LIMITS.refreshRuns) throw tooManyRuns();
  const runs = slots.length > 0 ? fact('runsBetween', { dagId, from, to: gap.end - 1 }) : [];
  const runsAt = sweep(runs.map((run) => ({ start: run.logicalDate, end: run.logicalDate, run })));
  return slots.map((one) => ({
    ...intervalOf(one, dag),
    ...runOfSlot(
      one,
      runsAt({ start: one.logicalDate, end: one.logicalDate + 1 }).map(({ run }) => run),
    ),
    dates: { ...one, type: 'backfill' },
  }));
}

/** The runs that a DAG with no schedule has, or would get, for these partitions. */
function followersOf({ id: dagId }: DagRecord, partitions: readonly Interval[], fact: GetFact): Filler[] {
  if (partitions.length > LIMITS.refreshRuns) throw tooManyRuns();
  return gather(partitions, ({ start, end }) => {
    const runId = partitionRunId({ start, end });
    const dates = {
      type: 'asset',
      runAfter: start,
      logicalDate: start,
      intervalStart: start,
      intervalEnd: end,
    } as const;
    return { start, end, runId, run: fact('run', { dagId, runId }), dates };
  });
}

/** A run that has ended repeats what failed. If its writer did not fail, and yet wrote nothing, it repeats everything. */
function candidateOf({ dag, tasks }: Writer, { runId, run, dates }: Filler, by: string, fact: GetFact): Candidate {
  const open = run && openRun(run, fact);
  const { spec } = open?.version ?? fact('version', dag.version);
  const writing = run ? tasks.map((task) => progressOf(run, task, fact)) : [];
  const hasFailed = writing.some((state) => state && isFailure(state));
  const isRepeated = run?.endedAt !== undefined && !hasFailed;
  // A run of a version from before the asset was written moves to the one that writes it.
  const writes = spec.tasks.some((task) => tasks.includes(task.id) && task.writes);
  const version = writes ? undefined : dag.version;
  const left = open?.states.find(({ state }) => state !== 'success').filter((one) => !isComposite(one));
  return {
    run: { id: { dagId: dag.id, runId }, logicalDate: dates.logicalDate, timezone: dag.timezone },
    spec,
    clear: { tasks: isRepeated || version ? 'all' : 'failures', downstream: true, version },
    fill: {
      ...dates,
      version: dag.version,
      triggeredBy: by,
      noDeadlines: true,
      awaiting: needsPartitions(dag) ? {} : undefined,
    },
    tasks:
      left && !isRepeated && !version
        ? left.map(instanceId)
        : spec.tasks.filter(({ group }) => !group).map(({ id }) => id),
    needs: [],
    follows: [],
  };
}
