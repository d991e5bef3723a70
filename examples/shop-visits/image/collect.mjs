import { createHash } from 'node:crypto';
import { store } from './store.mjs';

// Makes up an hour's visits. The same hour always gives the same ones.
const [hour] = process.argv.slice(2);
const PAGES = ['home', 'search', 'product', 'basket'];
const [count, ...bytes] = createHash('sha512').update(hour).digest();
const visits = bytes
  .slice(0, 10 + (count % 50))
  .map((byte) => ({ page: PAGES[byte % PAGES.length], minute: byte % 60 }));

await store.write('visits', hour, visits);
console.log(`Collected ${visits.length} visits in the hour from ${hour}`);
