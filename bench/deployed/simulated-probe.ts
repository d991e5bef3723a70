// Usage: node scripts/bundled.mjs bench/deployed/simulated-probe.ts SIZES. Prints the figures of the simulated clock.
import type { ContainerProps, Dag } from 'leeward';
import { HOUR, MINUTE, SECOND } from '../../lib/spec/time';
import { START } from '../../test/simulation/cloud';
import type { Props } from '../../test/support/dags';
import { chain, gapsOf, takes, warmAccount, warmDag } from '../../test/warm/account';
import type { Charge } from '../cost/prices';
import { UsageMeter } from './usage-meter';

export interface Sizes {
  readonly chain: number;
  readonly items: number;
  readonly coldItems: number;
  readonly billedSteps: number;
}

export interface Both<T> {
  readonly warm: T;
  readonly cold: T;
}

export type Simulated = Awaited<ReturnType<typeof measure>>;

type Warm = ContainerProps['warm'];
type Layout = (dag: Dag, steps: number) => void;

const EMPTY_ITEM_SECONDS = 0.005;
const CONTAINERS = 50;

/** What Leeward logged as having gone wrong on the way. The runs must succeed all the same. */
const warnings: string[] = [];

const map: Layout = (dag, steps) => void dag.map('each', [...Array(steps).keys()], (item) => ({ command: [item] }));

/** Runs a DAG once: by its schedule if it has one, and otherwise by hand. */
async function runOnce(
  warm: Warm,
  layout: Layout,
  steps: number,
  seconds: number,
  props: Props = {},
  meter?: UsageMeter,
) {
  const { dag } = warmDag(warm, props);
  layout(dag, steps);
  const account = await warmAccount([dag], () => takes(seconds), undefined, meter);
  meter?.open();
  if (props.schedule) await account.cloud.runUntil(START + HOUR + 55 * MINUTE);
  else await account.trigger(2 * HOUR);
  const [run] = (await account.observer.runs({ dagId: 'warm' })).items;
  warnings.push(...account.cloud.surprises.splice(0));
  const attempts = account.atRest();
  if (run?.state !== 'success' || attempts.length !== steps)
    throw new Error(`The run is ${run?.state} after ${attempts.length} attempts at ${steps} steps.`);
  const from = props.schedule ? run.logicalDate : run.createdAt;
  return {
    attempts,
    containers: account.tasks(),
    seconds: (Date.parse(run.endedAt ?? '') - Date.parse(from ?? '')) / SECOND,
  };
}

async function both<T>(warm: Warm, figure: (warm: Warm) => Promise<T>): Promise<Both<T>> {
  return { warm: await figure(warm), cold: await figure(false) };
}

async function itemsASecond(warm: Warm, items: number, props?: Props): Promise<number> {
  const { attempts } = await runOnce(warm, map, items, EMPTY_ITEM_SECONDS, props);
  const last = Math.max(...attempts.map(({ exit }) => exit?.at ?? Number.NaN));
  return (items * SECOND) / (last - (attempts[0]?.execution?.startedAt ?? Number.NaN));
}

async function billOf(warm: Warm, layout: Layout, steps: number): Promise<[Charge, number][]> {
  const meter = new UsageMeter();
  const { containers } = await runOnce(warm, layout, steps, 5, {}, meter);
  return [...meter.close(containers, steps).quantities];
}

async function measure(sizes: Sizes) {
  const byHand = await both(true, (warm) => runOnce(warm, chain, sizes.chain, 1));
  const many = { maxContainers: CONTAINERS };
  return {
    warnings,
    gaps: { warm: gapsOf(byHand.warm.attempts), cold: gapsOf(byHand.cold.attempts) },
    byHand: { warm: byHand.warm.seconds, cold: byHand.cold.seconds },
    scheduled: await both(
      true,
      async (warm) => (await runOnce(warm, chain, sizes.chain, 1, { schedule: '@hourly' })).seconds,
    ),
    freshGaps: await both({ stepsPerContainer: 1 }, async (warm) =>
      gapsOf((await runOnce(warm, chain, 10, 60)).attempts),
    ),
    items: {
      warm: await itemsASecond(many, sizes.items),
      cold: await itemsASecond(false, sizes.coldItems, { maxActiveTasksPerRun: CONTAINERS }),
    },
    bills: {
      chain: await both(true, (warm) => billOf(warm, chain, sizes.billedSteps)),
      map: await both(true, (warm) => billOf(warm, map, sizes.billedSteps)),
      narrowMap: await both({ maxContainers: 4 }, (warm) => billOf(warm, map, sizes.billedSteps)),
    },
  };
}

void measure(JSON.parse(process.argv[2] ?? '')).then((figures) => console.log(JSON.stringify(figures)));
