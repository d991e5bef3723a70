const { proxyActivities } = require('@temporalio/workflow');

const { runTrue } = proxyActivities({ startToCloseTimeout: '1 minute', retry: { maximumAttempts: 1 } });

exports.chain = async (size) => {
  let tasks = 0;
  for (let n = 0; n < size; n++) tasks += await runTrue();
  return tasks;
};

exports.fan = async (size) => {
  const first = await runTrue();
  const middle = await Promise.all(Array.from({ length: size }, () => runTrue()));
  return middle.reduce((sum, one) => sum + one, first) + (await runTrue());
};
