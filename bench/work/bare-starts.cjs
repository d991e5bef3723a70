const { runTrue, timeEach } = require('./node-work.cjs');

void timeEach(async (_, size) => {
  for (let n = 0; n < size; n++) await runTrue();
  return size;
});
