// Times the console's pages in Chromium, each from a cold cache, against a large installation in this process.
import '../test/support/offline';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Browser, Page } from 'playwright-core';
import type { RunId } from '../lib/client';
import type { Runtime } from '../lib/runtime/runtime-types';
import { launchBrowser } from '../test/console/chromium';
import { serve } from '../test/console/world-server';
import { loadFleet, SIZES } from './console-fleet';
import { loadPartitions } from './console-partitions';

const TARGETS = { usableMs: 1000, kilobytes: 300, slowFrameMs: 50 };
const SAMPLES = 3;
const FRAMES = 60;
const PIXELS_PER_FRAME = 40;

interface View {
  readonly name: string;
  readonly path: string;
  /** The page is usable once an element that matches `selector` has this text, and has been painted. */
  readonly ready: { readonly selector: string; readonly text: string };
  readonly scroller?: string;
}

const pathOf = ({ dagId, runId }: RunId) => `/dags/${dagId}/runs/${runId}`;

function viewsOf({ failed, wide, fan }: Record<'failed' | 'wide' | 'fan', RunId>): View[] {
  const view = (name: string, path: string, selector: string, text: string, scroller?: string): View => ({
    name,
    path,
    ready: { selector, text },
    scroller,
  });
  return [
    view('Home, 300 failures', '/', '.cause', '300 runs'),
    view('5,000 DAGs', '/dags', '.row-link', 'pipeline_0001', '.table'),
    view('A search for the last of them', '/dags?search=4999', '.row-link', 'pipeline_4999'),
    view('Graph of 1,000 tasks', pathOf(wide), '.node', 'Success', '.graph-scroller'),
    view('Grid of 1,000 tasks', '/dags/wide', '.grid th', 't0_0', '.grid'),
    view('Timeline of 1,000 tasks', `${pathOf(wide)}?view=timeline`, '.row-link', 't0_0', '.table'),
    view('Map of 10,000 items', `${pathOf(fan)}?task=each`, '.row-link', 'each[0]', '.table'),
    view('Timeline of 10,000 items', `${pathOf(fan)}?view=timeline`, '.row-link', 'each[0]', '.table'),
    view('Failed run with an 8 MB log', pathOf(failed), '.log-line', 'the last line', '.log'),
  ];
}

// These run in the page. They are text because the TypeScript loader adds helpers to functions.

const watchFor = ({ selector, text }: View['ready']) => `
  window.usable = new Promise((resolve) => new MutationObserver((_, observer) => {
    const found = [...document.querySelectorAll(${JSON.stringify(selector)})];
    if (!found.some((element) => element.textContent.includes(${JSON.stringify(text)}))) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
  }).observe(document, { childList: true, subtree: true }));`;

const scrollThrough = (selector: string) => `(async () => {
  const box = document.querySelector(${JSON.stringify(selector)});
  const step = box.scrollTop > box.scrollHeight / 2 ? -${PIXELS_PER_FRAME} : ${PIXELS_PER_FRAME};
  const gaps = [];
  for (let last = await new Promise(requestAnimationFrame); gaps.length < ${FRAMES}; ) {
    box.scrollBy(0, step);
    const now = await new Promise(requestAnimationFrame);
    gaps.push(now - last);
    last = now;
  }
  return gaps;
})()`;

const BYTES = `document.fonts.ready.then(() => performance.getEntries()
  .filter(({ name }) => !name.includes('/api/')).reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0))`;

const quantile = (values: number[], share: number) =>
  Math.round(values.toSorted((a, b) => a - b)[Math.floor(share * values.length)] ?? 0);

async function visit(page: Page, address: string, { name, ready, scroller }: View) {
  // Processor time, which other work on the machine changes far less than it changes the clock.
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  async function pageCpu(): Promise<number> {
    const { metrics } = await devtools.send('Performance.getMetrics');
    return 1000 * (metrics.find((metric) => metric.name === 'TaskDuration')?.value ?? 0);
  }
  await page.addInitScript(watchFor(ready));
  await page.goto(address, { waitUntil: 'commit' });
  await page
    .locator(ready.selector)
    .getByText(ready.text)
    .first()
    .waitFor({ state: 'attached' })
    .catch((cause) => {
      throw new Error(`"${name}" never showed "${ready.text}".`, { cause });
    });
  const usableMs = await page.evaluate<number>('usable');
  const loadCpuMs = await pageCpu();
  await page.waitForLoadState('networkidle');
  const bytes = await page.evaluate<number>(BYTES);
  const before = await pageCpu();
  const gaps = scroller ? await page.evaluate<number[]>(scrollThrough(scroller)) : [];
  return { usableMs, loadCpuMs, bytes, gaps, frameCpuMs: ((await pageCpu()) - before) / FRAMES };
}

async function measure(browser: Browser, address: string, view: View): Promise<boolean> {
  const visits: Awaited<ReturnType<typeof visit>>[] = [];
  for (let sample = 0; sample < SAMPLES; sample++) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    visits.push(await visit(page, address, view).finally(() => page.close()));
  }
  const median = (of: 'usableMs' | 'loadCpuMs' | 'frameCpuMs') =>
    quantile(
      visits.map((one) => one[of]),
      0.5,
    );
  const usableMs = median('usableMs');
  const kilobytes = Math.round(Math.max(...visits.map(({ bytes }) => bytes)) / 1000);
  const gaps = visits.flatMap((one) => one.gaps);
  const slowFrameMs = quantile(gaps, 0.95);
  const met = usableMs <= TARGETS.usableMs && kilobytes < TARGETS.kilobytes && slowFrameMs <= TARGETS.slowFrameMs;
  const frames = gaps.length > 0 ? `${quantile(gaps, 0.5)} / ${slowFrameMs} ms` : '';
  const cells = [
    view.name,
    `${usableMs} ms`,
    frames,
    `${median('loadCpuMs')}${view.scroller ? ` / ${median('frameCpuMs')}` : ''} ms`,
    `${kilobytes} KB`,
    loadavg()[0]?.toFixed(1),
    met ? 'met' : 'MISSED',
  ];
  console.log(`| ${cells.join(' | ')} |`);
  return met;
}

const CALENDAR: View = {
  name: 'Calendar of ten years of hours',
  path: '/lineage?asset=clicks',
  ready: { selector: '.calendar tbody th', text: '31' },
  scroller: '.panel-body',
};

/** Each is set up only when its turn comes, so that one's memory does not slow the other's pages. */
const INSTALLATIONS: Record<string, (folder: string) => Promise<{ runtime: Runtime; views: View[] }>> = {
  async fleet(folder) {
    console.log(`The fleet is ${JSON.stringify(SIZES)}.`);
    const { runtime, ...runs } = await loadFleet(folder);
    return { runtime, views: viewsOf(runs) };
  },
  calendar: async () => ({ runtime: await loadPartitions(), views: [CALENDAR] }),
};

async function main(names: readonly string[]): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'leeward-bench-'));
  const browser = await launchBrowser();
  try {
    console.log(`${cpus().length} × ${cpus()[0]?.model}, Chromium ${browser.version()} with no GPU.`);
    console.log(`Targets: ${JSON.stringify(TARGETS)}. Times are medians of ${SAMPLES} cold loads.`);
    for (const name of names) {
      const load = INSTALLATIONS[name];
      if (!load) throw new Error(`There is no "${name}". Choose from: ${Object.keys(INSTALLATIONS).join(', ')}.`);
      const { runtime, views } = await load(folder);
      const server = await serve(runtime);
      console.log(
        '\n| Page | Usable after | Frames in a scroll, median / p95 | Page CPU, to usable / a frame | Code, styles and font | Load | Targets |',
      );
      console.log('|---|---|---|---|---|---|---|');
      try {
        for (const view of views) if (!(await measure(browser, server.address(view.path), view))) process.exitCode = 1;
      } finally {
        await server.close();
      }
    }
  } finally {
    await browser.close();
    rmSync(folder, { recursive: true });
  }
}

void main(process.argv.length > 2 ? process.argv.slice(2) : Object.keys(INSTALLATIONS));
