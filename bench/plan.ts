/** How much work each row does. */
export interface Plan {
  readonly chain: number;
  readonly fan: number;
  readonly dags: number;
  /** How often a row that takes seconds is measured. The median is reported. */
  readonly repeats: number;
  /** How long a system rests before its memory is read. */
  readonly restMs: number;
  readonly growthTasks: readonly [number, number];
  readonly growthDags: readonly [number, number];
  readonly idleDags: number;
  /** What the size of each shape is multiplied by. */
  readonly shapeScale: number;
  readonly airflowFiles: number;
  /** How many gaps between warm steps are timed. */
  readonly gaps: number;
  /** The size of the map that runs in warm containers. */
  readonly warmItems: number;
}

export const PARALLELISM = 16;

export const FULL: Plan = {
  chain: 50,
  fan: 200,
  dags: 1_000,
  repeats: 3,
  restMs: 8_000,
  growthTasks: [1_000, 10_000],
  growthDags: [500, 5_000],
  idleDags: 5_000,
  shapeScale: 1,
  airflowFiles: 500,
  gaps: 200,
  warmItems: 10_000,
};

/** For working on the benchmark itself. Its figures are not held against the targets. */
export const SMALL: Plan = {
  chain: 4,
  fan: 6,
  dags: 20,
  repeats: 1,
  restMs: 500,
  growthTasks: [50, 500],
  growthDags: [20, 200],
  idleDags: 100,
  shapeScale: 0.1,
  airflowFiles: 10,
  gaps: 10,
  warmItems: 200,
};

/** The files under work/ read their sizes from these. */
export function sizesOf({ chain, fan, dags }: Plan): Record<string, string> {
  return {
    BENCH_CHAIN: String(chain),
    BENCH_FAN: String(fan),
    BENCH_DAGS: String(dags),
    BENCH_PARALLELISM: String(PARALLELISM),
  };
}

export type Shape = 'three' | 'chain' | 'fan';

export function tasksIn(shape: Shape, { chain, fan }: Plan): number {
  return { three: 3, chain, fan: fan + 2 }[shape];
}

/** What one system did: seconds, but for memory. Each lists every measurement that was taken. */
export type Timings = Partial<
  Record<'chain' | 'fan' | 'listing' | 'listingFiles' | 'bareStarts' | 'command' | 'idleMiB', readonly number[]>
>;

export interface Contender {
  readonly version: string;
  readonly timings: Timings;
}
