import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { DRAIN_MS, exitOf, type startChild } from '../../agent/process/child';

const PASSED_ON = ['SIGTERM', 'SIGHUP'] as const;

/**
 * Starts commands as a shell would: on this process's terminal and in its group, so that a debugger can read the
 * keyboard. Standard output passes through a pipe only when it carries the task's output.
 */
export function attachedTo(stdout: NodeJS.WriteStream, hasOutput: boolean): typeof startChild {
  return async ([command = '', ...args], { cwd, env }, log) => {
    const child = spawn(command, args, {
      cwd,
      env: env && { TERM: process.env.TERM, ...env },
      stdio: ['inherit', hasOutput ? 'pipe' : stdout, 'inherit'],
    });
    if (child.pid === undefined) throw (await once(child, 'error'))[0];
    const printed = child.stdout;
    if (printed) log.follow(printed.on('data', (text) => stdout.write(text)));

    // The terminal sends its Ctrl-C to the task too, and a debugger takes that to mean "break".
    const onInterrupt = () => process.stdin.isTTY || child.kill('SIGINT');
    const passOn = (name: NodeJS.Signals) => child.kill(name);
    process.on('SIGINT', onInterrupt);
    for (const name of PASSED_ON) process.on(name, passOn);

    return {
      // With no group of its own, it cannot be stopped as a tree.
      id: undefined,
      exited: exitOf(child),
      async finish() {
        process.off('SIGINT', onInterrupt);
        for (const name of PASSED_ON) process.off(name, passOn);
        if (printed) await Promise.race([finished(printed), sleep(DRAIN_MS, undefined, { ref: false })]);
        printed?.destroy();
      },
    };
  };
}
