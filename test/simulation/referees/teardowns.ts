import { graphOf, type Node } from '../../../lib/engine/run/graph';
import type { RunRecord } from '../../../lib/engine/run/record';
import { type Instance, instanceId, isItem, seenFrom } from '../../../lib/engine/run/states/instance';
import { InstanceStates } from '../../../lib/engine/run/states/instance-states';
import type { DagSpec } from '../../../lib/spec/dag';

/** One whose author has left it no way out: the default rule, no branch before it, and no list but its setup's. */
function isUnconditional({ spec, conditions, sources }: Node): boolean {
  const hasOwnList = !spec.map || (sources.length === 1 && sources[0]?.spec.role === 'setup' && sources[0].spec.map);
  const isPlain = spec.triggerRule === 'all_done_setup_success' && conditions.length === 0;
  return spec.role === 'teardown' && (spec.type === 'container' || spec.type === 'function') && isPlain && !!hasOwnList;
}

/** Checks that every setup that succeeds is followed by its teardown, unless a person says otherwise by name. */
export class TeardownReferee {
  /** For each run, the successes of setups that have been seen, and the teardown that each is still owed. */
  private readonly runs = new Map<string, Map<string, Instance | undefined>>();
  private readonly waived = new Set<string>();

  constructor(private readonly check: (holds: boolean, promise: string) => void) {}

  /** A repair has named this task or, with none, has forced a cancel. */
  waive(runId: string, task = '*'): void {
    this.waived.add(`${runId} ${task}`);
  }

  onRun(run: RunRecord, spec: DagSpec): void {
    const states = new InstanceStates(graphOf(spec), run.states);
    if (!states.graph.hasSetups) return;
    const name = `${run.id.dagId} ${run.id.runId}`;
    const outbox = this.runs.get(name) ?? new Map<string, Instance | undefined>();
    this.runs.set(name, outbox);
    for (const teardown of states.walk()) {
      if (isItem(teardown) || !isUnconditional(teardown.node)) continue;
      const { state, by, items } = states.get(teardown);
      const setups = teardown.node.spec.map ? teardown.node.sources : teardown.node.upstream;
      const standing = setups
        .filter(
          (node) => node.spec.role === 'setup' && (node.spec.type === 'container' || node.spec.type === 'function'),
        )
        .flatMap((node) => (node.spec.map ? states.inside(seenFrom(teardown, node)) : [seenFrom(teardown, node)]))
        .filter((setup) => states.get(setup).state === 'success' && !states.get(setup).by);
      const hasBegun = teardown.node.spec.map
        ? items !== undefined && items >= standing.length
        : state !== 'none' && state !== 'scheduled' && !by;
      for (const setup of standing) {
        const success = `${instanceId(setup)} try ${states.get(setup).tries} by ${instanceId(teardown)}`;
        if (hasBegun || !outbox.has(success)) outbox.set(success, hasBegun ? undefined : teardown);
      }
    }
    if (run.endedAt === undefined) return;
    for (const [success, teardown] of outbox) {
      const isWaived = ['*', teardown?.node.spec.id].some((task) => this.waived.has(`${run.id.runId} ${task}`));
      this.check(!teardown || isWaived, `${name} ended with no tearing down of ${success}`);
      outbox.set(success, undefined);
    }
  }
}
