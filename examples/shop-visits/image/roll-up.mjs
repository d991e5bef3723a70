import { store } from './store.mjs';

const [day, start, end] = process.argv.slice(2);
const hours = (await store.read('visits', start, end)).filter(([hour]) => hour < end);
const visits = hours.flatMap(([, own]) => own);
const pages = {};
for (const { page } of visits) pages[page] = (pages[page] ?? 0) + 1;

await store.write('daily', day, { visits: visits.length, pages });
console.log(`${day} had ${visits.length} visits in ${hours.length} hours`);
console.log(process.env.LEEWARD_OUTPUT, JSON.stringify({ hours: hours.length, visits: visits.length }));
