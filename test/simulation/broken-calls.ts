import { invokerHandler } from '../../lib/aws/runners/lambda/invoker-handler';

type Parts = Parameters<typeof invokerHandler>;

export const isInjected = (error: unknown): boolean => /Injected|Rate exceeded/.test(String(error));

/**
 * The production invoker, for one invocation. If an injected fault breaks its call, its lease's holder is added to
 * `broken`. A copy that was refused the lease has a holder that no attempt knows, so its faults explain nothing.
 */
export function watchedInvoker(broken: Set<string>, ...[scheduler, ports, functions]: Parts) {
  let holder: string | undefined;
  const onFault = () => void (holder && broken.add(holder));
  const invoke = invokerHandler(
    {
      settle: scheduler.settle,
      lease(attempt, token, lease) {
        holder = lease.holder;
        return scheduler.lease(attempt, token, lease);
      },
      report(attempt, report) {
        if (isInjected(JSON.stringify(report.exit))) onFault();
        return scheduler.report(attempt, report);
      },
    },
    {
      ...ports,
      log(level, message, fields) {
        if (message === 'A call to a function got no answer' && isInjected(fields.error)) onFault();
        ports.log(level, message, fields);
      },
    },
    functions,
  );
  return { invoke, onCrash: onFault };
}
