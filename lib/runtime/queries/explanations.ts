import { dagBlocker } from '../../engine/dag/blocker';
import type { DagRecord } from '../../engine/dag/record';
import { catchesUp } from '../../engine/dag/schedule';
import type { RunId } from '../../engine/launch';
import { openRun } from '../../engine/run/run-scope';
import { shownState } from '../../engine/run/states/instance-status';
import { sentence } from '../../engine/sentence';
import type { Blocker } from '../../engine/why/blocker';
import { coldStartAdvice } from '../../engine/why/cold-starts';
import { instanceBlocker, runBlocker } from '../../engine/why/run';
import { type Slot, slotDueBy, slotsDueAfter, slotsInTurn } from '../../spec/schedule/timetable';
import { iso } from '../../spec/time';
import type { Visibility } from '../access/visibility';
import type { Services } from '../core/commit';
import { findDag, findInstance, findRun } from '../store/find';
import { ATTEMPTS, partsOf, startingWith } from '../store/keys';
import { runsOfSlots } from '../store/slot-runs';
import { recordIn } from '../store/stored';
import type { SlotsView } from '../views/dags';
import type { WhyView } from '../views/runs';
import { backlogOf } from './backlog';

type Explanation = Blocker & Pick<WhyView, 'state'>;

const SLOTS_AHEAD = 10;
const SLOTS_BACK = 100;
const RUNS_BACK = 1000;
const MOST_ATTEMPTS = 1000;

function slotView({ logicalDate, runAfter }: Slot): SlotsView['next'][number] {
  return { logicalDate: iso(logicalDate), runAfter: iso(runAfter) };
}

export function createExplanations({ ports, factLoader, settings }: Services, visibility: Visibility) {
  const { store, clock } = ports;

  async function whyRun(dagId: string, runId: string, instance?: string): Promise<Explanation> {
    const record = await findRun(store, { dagId, runId });
    return factLoader.withFacts((fact) => {
      const run = openRun(record, fact);
      if (instance === undefined) return runBlocker(run, clock.now());
      const found = findInstance(run, instance);
      return { ...instanceBlocker(run, found, clock.now()), state: shownState(run.states.get(found)) };
    });
  }

  /** A run with very many attempts gets none, so that asking stays cheap. */
  async function adviceOn(id: RunId): Promise<string | undefined> {
    const { items, next } = await store.list(partsOf(id), { ...startingWith(ATTEMPTS), limit: MOST_ATTEMPTS });
    return next === undefined ? coldStartAdvice(items.flatMap((item) => recordIn<'attempt'>(item) ?? [])) : undefined;
  }

  async function whyDag(dagId: string): Promise<Explanation> {
    const dag = await findDag(store, dagId);
    const own = dagBlocker(dag, { now: clock.now(), settings });
    // A DAG whose runs are stuck is not waiting for its next slot.
    const unfinished =
      dag.recentRuns.findLast(({ state }) => state === 'queued') ??
      dag.recentRuns.findLast(({ state }) => state === 'running');
    if (!unfinished || own.blocker === 'pause') return own;
    const { runId } = unfinished;
    const { blocker, message, see = { dagId, runId } } = await whyRun(dagId, runId);
    return { blocker, message: sentence`Run "${runId}": ${message}`, see };
  }

  /** Slots that the schedule has gone past, or is passing while paused, and that have no run. */
  async function missed(dag: DagRecord): Promise<Slot[]> {
    const { id, schedule, timezone, pause, cursor, scheduledSince, expiredBefore = -Infinity } = dag;
    const passed = pause && !catchesUp(dag) ? clock.now() : cursor;
    if (!schedule || passed === undefined) return [];
    const slots = slotsInTurn((last) => {
      const slot = slotDueBy(schedule, timezone, last ? last.runAfter - 1 : passed);
      return slot && slot.runAfter > scheduledSince && slot.logicalDate >= expiredBefore ? slot : undefined;
    }, SLOTS_BACK);
    return (await runsOfSlots(store, id, slots, RUNS_BACK)).flatMap(({ slot, run }) => (run ? [] : slot));
  }

  return {
    /** Why a DAG, a run or an instance is not running. */
    async why(dagId: string, runId?: string, instance?: string): Promise<WhyView> {
      const { blocker, message, state, see } = await (runId === undefined
        ? whyDag(dagId)
        : whyRun(dagId, runId, instance));
      const isEndedRun = runId !== undefined && instance === undefined && blocker === 'ended';
      const advice = isEndedRun ? await adviceOn({ dagId, runId }) : undefined;
      return visibility.view(({ text, hidesAny }) => {
        const isHidden = see?.dagId !== undefined && hidesAny([see.dagId]);
        const poolOnly = see?.pool === undefined ? undefined : { pool: see.pool };
        return { blocker, message: text(message), advice, state, see: isHidden ? poolOnly : see };
      });
    },

    /** Its next ten slots, and the recent ones that have no run. */
    async slots(dagId: string): Promise<SlotsView> {
      const dag = await findDag(store, dagId);
      const next = dag.retired ? [] : slotsDueAfter(dag.schedule, dag.timezone, clock.now(), SLOTS_AHEAD);
      return { next: next.map(slotView), missed: (await missed(dag)).map(slotView), owed: await backlogOf(ports, dag) };
    },
  };
}
