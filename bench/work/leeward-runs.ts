// The DAGs that are run. The rivals' files beside this one define the same work.
import { addChain, addFan, newDag } from './leeward-stack';

addChain(newDag('three'), 3);
addChain(newDag('chain'), Number(process.env.BENCH_CHAIN));
addFan(newDag('fan'), Number(process.env.BENCH_FAN));
