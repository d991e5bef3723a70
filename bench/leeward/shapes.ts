import { join } from 'node:path';
import type { Plan } from '../plan';
import { count, type Section, table, verdict } from '../report';
import { ROOT } from '../support/places';
import { run } from '../support/processes';
import { SHAPES } from '../work/leeward-shapes';

const MOST_GROWTH = 1.5;
const MOST_SECONDS = 5;
const REUSE_DEPTH = 18;

/** The CPU time that `DagTest` takes over each shape, from its definition to the end of its run. */
export async function shapes({ shapeScale }: Plan): Promise<Section> {
  const target = `×${MOST_GROWTH}, ${MOST_SECONDS} s`;
  const rows: string[][] = [];
  for (const [name, shape] of Object.entries(SHAPES)) {
    const size = shape.size * shapeScale;
    const { small, large } = await probe<{ small: number; large: number }>(name, size);
    const growth = large / small / 10;
    const times = [`${small.toFixed(2)} s`, `${large.toFixed(2)} s`, `×${growth.toFixed(2)}`];
    const isMet = growth <= MOST_GROWTH && large < MOST_SECONDS;
    rows.push([`${count(size)} ${shape.words}`, ...times, target, verdict(isMet)]);
  }
  const { seconds, isRefused } = await probe<{ seconds: number; isRefused: boolean }>('reuse', REUSE_DEPTH);
  const reuse = `An expression that reuses itself, ${REUSE_DEPTH} deep${isRefused ? ', which is refused' : ''}`;
  rows.push([reuse, '', `${seconds.toFixed(2)} s`, '', `${MOST_SECONDS} s`, verdict(seconds < MOST_SECONDS)]);
  const heads = ['Shape', 'CPU at a tenth of the size', 'CPU', 'Growth for each task', 'Target', 'Result'];
  return { title: 'Shapes', blocks: [table(heads, rows)] };
}

async function probe<T>(name: string, size: number): Promise<T> {
  const args = [join(ROOT, 'scripts/bundled.mjs'), join(__dirname, 'shapes-probe.ts'), name, String(size)];
  return JSON.parse(await run(process.execPath, args, { cwd: ROOT }));
}
