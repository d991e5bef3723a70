// One warm Lambda environment. Usage: node lambda-host.mjs DIRECTORY HANDLER, with an IPC channel.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

const [directory, handler] = process.argv.slice(2);
const [file, name] = handler.split('.');
const realNow = Date.now;
// Lambda's own lines do not pass through anything that the function patches.
const print = process.stdout.write.bind(process.stdout);
let clockOffsetMs = 0;
Date.now = () => realNow() + clockOffsetMs;
const loading = import(pathToFileURL(join(directory, `${file}.mjs`)).href);

process.on('disconnect', () => process.exit());
process.on('message', async (invocation) => {
  clockOffsetMs = invocation.clockOffsetMs;
  // The SDK copies this into every call that it makes.
  process.env._X_AMZN_TRACE_ID = invocation.traceHeader;
  const deadline = realNow() + invocation.timeoutMs;
  if (invocation.wantsLog) print('START RequestId: 1\n');
  try {
    const result = await (await loading)[name](invocation.event, {
      getRemainingTimeInMillis: () => deadline - realNow(),
      clientContext: invocation.clientContext,
    });
    process.send({ failed: false, result });
  } catch (error) {
    process.send({ failed: true, result: { errorType: error.name, errorMessage: error.stack } });
  }
  if (invocation.wantsLog) print('END RequestId: 1\n');
});
