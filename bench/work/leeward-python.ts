// The DAGs of leeward-runs.ts, where each task calls a function whose module imports pandas.
import { python } from 'leeward';
import { addChain, addFan, newDag } from './leeward-stack';

const step = { command: python('pandas_step:step') };

addChain(newDag('three'), 3, step);
addChain(newDag('chain'), Number(process.env.BENCH_CHAIN), step);
addFan(newDag('fan'), Number(process.env.BENCH_FAN), step);
