import type { FunctionContext } from '../spec/deploy/functions';
import {
  CANNOT_FIND,
  type CheckReply,
  JOB_VARIABLES,
  type JobCall,
  type JobHandlers,
  type JobStatus,
  type StartedJob,
} from '../spec/deploy/jobs';
import { outputOf, Signal } from './results';

const MAX_ID = 500;
const MAX_LINK = 1000;
const MAX_REASON = 1000;

/** Runs one export of a job's file. What it gives back has been checked, so the scheduler can rely on its shape. */
export async function callJob(
  job: JobHandlers<unknown>,
  call: JobCall,
  input: unknown,
  common: FunctionContext,
  variables: Readonly<Record<string, string | undefined>>,
): Promise<StartedJob | CheckReply | null> {
  const {
    [JOB_VARIABLES.id]: id = '',
    [JOB_VARIABLES.token]: token = '',
    [JOB_VARIABLES.since]: since = '',
  } = variables;
  const context = { ...common, token, since: new Date(since) };
  switch (call) {
    case 'start':
      return startedJob(call, await job.start(input, context));
    case 'find': {
      if (!job.find) throw new Signal(CANNOT_FIND);
      const found = await job.find(input, context);
      return found ? startedJob(call, found) : null;
    }
    case 'check':
      return checkReply(await job.check(id, input, context));
    case 'cancel':
      await job.cancel(id, input, context);
      return null;
  }
}

function startedJob(call: JobCall, given: StartedJob | undefined): StartedJob {
  const { id, link } = given ?? {};
  if (typeof id !== 'string' || id === '' || Buffer.byteLength(id) > MAX_ID || !id.isWellFormed())
    throw new TypeError(`${call} must return { id }, where id is text of 1 to ${MAX_ID} characters.`);
  if (link === undefined) return { id };
  const url = URL.canParse(link) ? new URL(link) : undefined;
  if (url?.protocol === 'https:' && url.href.length <= MAX_LINK) return { id, link: url.href };
  // The job is running, so a bad link must not lose it.
  console.error(`Leeward: the job's link is left out. It must be an https address of up to ${MAX_LINK} characters.`);
  return { id };
}

function checkReply(status: JobStatus | undefined): CheckReply {
  if (status?.state === 'succeeded') return { state: status.state, result: outputOf(status.output) };
  if (status?.state !== 'running' && status?.state !== 'failed')
    throw new TypeError("check must return { state }, where state is 'running', 'succeeded' or 'failed'.");
  return {
    state: status.state,
    reason: status.reason ? String(status.reason).slice(0, MAX_REASON).toWellFormed() : undefined,
  };
}
