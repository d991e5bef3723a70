// Bundled with each task function, and so the only part of Leeward that runs beside a user's code.

import {
  type BundleReply,
  type FunctionContext,
  type FunctionResult,
  SIGNALS,
  TIMEOUT_VARIABLE,
} from '../spec/deploy/functions';
import { type JobHandlers, jobCallIn } from '../spec/deploy/jobs';
import { callJob } from './job';
import { captureLog } from './log-capture';
import { outputOf, Signal, thrown } from './results';

type Variables = Readonly<Record<string, string | undefined>>;
/** Synthesis has checked that it has the exports which its tasks call. */
type Module = JobHandlers<unknown> & { handler(input: unknown, context: FunctionContext): unknown };

export type Wrapped = (input: unknown, lambda: { clientContext?: { custom?: Variables } }) => Promise<BundleReply>;

const TIMED_OUT_EXIT_CODE = 124;

/**
 * Makes a Lambda handler of a user's module. One that fails to load is left to Lambda, which loads it afresh next time.
 * `prepare` runs before each call.
 */
export async function wrap(load: () => Promise<Module>, prepare?: () => Promise<void>): Promise<Wrapped> {
  const takeLog = captureLog();
  const module = await load();
  const run = async (input: unknown, variables: Variables): Promise<FunctionResult> => {
    await prepare?.();
    const [call, context] = [jobCallIn(variables), contextOf(variables)];
    if (!call) return outputOf(await module.handler(input, context));
    return { returned: JSON.stringify(await callJob(module, call, input, context, variables)) };
  };
  return async (input, { clientContext }) => {
    const variables = clientContext?.custom ?? {};
    const timer = endAfter(variables[TIMEOUT_VARIABLE]);
    const result = await run(input, variables).catch(thrown);
    clearTimeout(timer);
    return { result, log: takeLog() };
  };
}

/** Returning early would only freeze the handler, which would then carry on during the next call. */
function endAfter(timeoutMs: string | undefined): NodeJS.Timeout | undefined {
  return timeoutMs === undefined ? undefined : setTimeout(() => process.exit(TIMED_OUT_EXIT_CODE), Number(timeoutMs));
}

function contextOf(variables: Variables): FunctionContext {
  const raise = (name: string) => (reason?: string) => {
    throw new Signal(name, reason);
  };
  return {
    dagId: variables.LEEWARD_DAG_ID ?? '',
    runId: variables.LEEWARD_RUN_ID ?? '',
    taskId: variables.LEEWARD_TASK_ID ?? '',
    instance: variables.LEEWARD_INSTANCE ?? '',
    tryNumber: Number(variables.LEEWARD_TRY_NUMBER ?? 0),
    ds: variables.LEEWARD_DS ?? '',
    logicalDate: variables.LEEWARD_LOGICAL_DATE ?? '',
    intervalStart: variables.LEEWARD_INTERVAL_START ?? '',
    intervalEnd: variables.LEEWARD_INTERVAL_END ?? '',
    skip: raise(SIGNALS.skip),
    notReady: raise(SIGNALS.notReady),
    fail: raise(SIGNALS.fail),
  };
}
