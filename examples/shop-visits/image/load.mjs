import { store } from './store.mjs';

const [watermark, through] = process.argv.slice(2);
const days = (await store.read('daily', watermark, through)).filter(([day]) => day > watermark);
for (const [day, totals] of days) await store.write('report', day, totals);
const visits = days.reduce((sum, [, totals]) => sum + totals.visits, 0);

console.log(`Loaded the days after ${watermark} and through ${through}: ${days.length} in all`);
console.log(process.env.LEEWARD_OUTPUT, JSON.stringify({ through, days: days.length, visits }));
