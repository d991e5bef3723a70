import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { DEFAULT_WARM } from '../../lib/spec/deploy/agent';
import { SECOND } from '../../lib/spec/time';
import { build, node24 } from '../../test/aws/support/tools';
import { Bill, CHARGES, type Charge } from '../cost/prices';
import type { Plan } from '../plan';
import { count, type Section, table, verdict } from '../report';
import { ROOT } from '../support/places';
import { median } from '../support/timing';
import { liveChain } from './live-chain';
import type { Both, Simulated, Sizes } from './simulated-probe';

const TARGETS = { medianMs: 140, p99Ms: 500, scheduled: 60, byHand: 90, freshMs: 2 * SECOND, rate: 200, cheaper: 6 };

const p99 = (sorted: readonly number[]) => sorted[Math.ceil(sorted.length * 0.99) - 1] ?? Number.NaN;
const seconds = (value: number) => `${value < 100 ? value.toFixed(1) : count(value)} s`;
const time = (ms: number) => (ms < SECOND ? `${count(ms)} ms` : seconds(ms / SECOND));
const rate = (value: number) => `${value < 10 ? value.toFixed(1) : count(value)} a second`;
const dollars = (value: number) => `$${value.toFixed(5)}`;

function billOf(quantities: readonly [Charge, number][]): Bill {
  const bill = new Bill();
  for (const [charge, quantity] of quantities) bill.add(charge, quantity);
  return bill;
}

/** Steps on a model of AWS, with and without warm containers. */
export async function deployed(plan: Plan): Promise<Section> {
  await build('library', 'lambdas', 'agent');
  const node = await node24();
  const items = plan.warmItems;
  const sizes: Sizes = {
    chain: plan.chain,
    items,
    coldItems: items / 20,
    billedSteps: 2 * plan.chain,
  };
  const probe = ['scripts/bundled.mjs', join(__dirname, 'simulated-probe.ts'), JSON.stringify(sizes)];
  const model: Simulated = JSON.parse(execFileSync(process.execPath, probe, { cwd: ROOT, encoding: 'utf8' }));
  const { gaps } = await liveChain(node, plan.gaps + 1, ':');
  const byHand = await liveChain(node, plan.chain, 'sleep 1');

  const atMost = (
    work: string,
    clock: string,
    show: (value: number) => string,
    { warm, cold }: Both<number>,
    most: number,
  ) => [work, clock, show(cold), show(warm), show(most), verdict(warm <= most)];
  const bills = Object.entries({
    'in a chain': model.bills.chain,
    [`in a map, on ${DEFAULT_WARM.maxContainers} containers`]: model.bills.map,
    'in a map, `maxContainers: 4`': model.bills.narrowMap,
  }).map(([words, { warm, cold }]) => ({ words, warm: billOf(warm), cold: billOf(cold) }));
  const worst = { warm: Math.max(...model.freshGaps.warm), cold: Math.max(...model.freshGaps.cold) };

  const rows = [
    atMost(
      "From one step's exit to the next one's start, median",
      'real',
      time,
      { warm: median(gaps), cold: median(model.gaps.cold) },
      TARGETS.medianMs,
    ),
    atMost('The same, p99', 'real', time, { warm: p99(gaps), cold: p99(model.gaps.cold) }, TARGETS.p99Ms),
    atMost(
      `Scheduled chain of ${plan.chain} one-second steps, from its slot`,
      'simulated',
      seconds,
      model.scheduled,
      TARGETS.scheduled,
    ),
    atMost('The same, triggered by hand', 'real', seconds, { ...model.byHand, warm: byHand.seconds }, TARGETS.byHand),
    atMost('Chain of ten 60 s steps, `stepsPerContainer: 1`, longest gap', 'simulated', time, worst, TARGETS.freshMs),
    [
      `${count(items)} empty items on 50 containers`,
      'simulated',
      rate(model.items.cold),
      rate(model.items.warm),
      rate(TARGETS.rate),
      verdict(model.items.warm >= TARGETS.rate),
    ],
    ...bills.map(({ words, warm, cold }) => [
      `The whole bill for ${sizes.billedSteps} five-second steps ${words}`,
      'simulated',
      dollars(cold.dollars()),
      `${dollars(warm.dollars())} (1/${(cold.dollars() / warm.dollars()).toFixed(1)})`,
      `1/${TARGETS.cheaper}`,
      verdict(warm.dollars() * TARGETS.cheaper <= cold.dollars()),
    ]),
  ];
  const columns = bills.flatMap(({ cold, warm }) => [cold, warm]);
  const charges = CHARGES.filter((charge) => columns.some((bill) => bill.dollars(charge) > 0));
  return {
    title: 'Steps on AWS, modelled',
    blocks: [
      'Every figure is modelled. Those without `warm` are all on the simulated clock.',
      table(['Work', 'Clock with `warm`', 'Without `warm`', 'With `warm`', 'Target', 'Result'], rows),
      `The simulated clock gives ${time(median(model.gaps.warm))} for the median gap, and ${seconds(model.byHand.warm)} for the chain that is triggered by hand. On the real clock, that chain's median gap was ${time(median(byHand.gaps))}.`,
      `Warnings in the simulated runs: ${model.warnings.length}. ${model.warnings[0] ?? ''}`,
      table(
        ['Charge', ...bills.flatMap(({ words }) => [`Without \`warm\`, ${words}`, 'With'])],
        charges.map((charge) => [charge, ...columns.map((bill) => dollars(bill.dollars(charge)))]),
      ),
    ],
  };
}
