import type { Command } from 'commander';
import type { RunId } from '../../../engine/launch';
import { findApp } from '../../../local/app/app';
import { synthesise } from '../../../local/app/synthesis';
import type { LocalInstallation } from '../../../local/installation';
import type { RunView } from '../../../runtime/views/runs';
import { findDag } from '../../authoring/definitions';
import { onInterrupt } from '../../authoring/interrupts';
import {
  appArguments,
  LOCAL_ACTOR,
  type LocalRunOptions,
  type ParamOptions,
  runnerOptions,
  withDate,
  withLocalOptions,
  withParams,
} from '../../input/options';
import { Questions } from '../../input/questions';
import { EXIT } from '../../output/exit-codes';
import { shellLine } from '../../output/format';
import { showFailures, showResult } from '../../output/outcome';
import { followRuns, hasEnded } from '../../output/progress';
import { printJson, Terminal } from '../../output/terminal';

interface RunFlags extends LocalRunOptions, ParamOptions {
  readonly date?: string;
  readonly json?: boolean;
}

export function addRun(program: Command): void {
  withLocalOptions(withDate(withParams(program.command('run'))))
    .summary('run one DAG on this machine and wait for it')
    .description(
      'Runs one DAG on this machine. Exits 0 for success, 1 for a failed run, 2 for a bad definition or call.',
    )
    .argument('<dag>', 'the id of the DAG')
    .option('--json', 'print only the result on standard output, as JSON')
    .action(run);
}

async function run(dagId: string, options: RunFlags): Promise<void> {
  const terminal = new Terminal(process.stderr);
  const app = findApp(options);
  const interrupted = new AbortController();
  const stopListening = onInterrupt(() => interrupted.abort());
  let installation: LocalInstallation | undefined;
  try {
    // The app takes longest, so the rest is loaded while it runs.
    const synthesis = synthesise(app, interrupted.signal);
    synthesis.catch(() => {});
    const { readParams, typeParams } = await import('../../input/params');
    const saved = await readParams(options);
    installation = new (await import('../../../local/installation')).LocalInstallation({
      ...runnerOptions(options),
      stateFolder: app.stateFolder,
      command: 'run',
      schedules: false,
      log: terminal.log,
    });

    const { manifests, printed } = await synthesis;
    if (printed.trim()) terminal.say(printed.trimEnd());
    const params = { ...saved, ...typeParams(options.param ?? [], findDag(dagId, manifests).dag.params) };
    await installation.load(manifests);
    interrupted.signal.throwIfAborted();
    const { runId } = await installation.runOnce(dagId, { params, logicalDate: options.date }, LOCAL_ACTOR);
    process.exitCode = await followToEnd(installation, { dagId, runId }, options, terminal);
  } catch (error) {
    if (error !== interrupted.signal.reason) throw error;
    terminal.say('Interrupted before the run began.');
    process.exitCode = EXIT.failure;
  } finally {
    interrupted.abort();
    stopListening();
    await installation?.close();
  }
}

/** Follows the run, and those that it triggers, until they end. Returns the exit code. */
async function followToEnd(installation: LocalInstallation, id: RunId, options: RunFlags, terminal: Terminal) {
  const { runtime } = installation;
  const questions = new Questions(runtime, terminal, appArguments(options));
  const cancels = new Map<string, number>();
  let interrupts = 0;
  const stopListening = onInterrupt((count) => {
    // The supervisor stops whatever is left once this process has gone.
    if (count > 2) process.exit(EXIT.failure);
    interrupts = count;
    terminal.say(
      count === 1 ? 'Cancelling. Ctrl-C again also stops teardowns.' : 'Stopping teardowns. Ctrl-C again exits.',
    );
  });

  /** Cancelling at each poll also catches a run that is triggered after the Ctrl-C. */
  async function watch(run: RunView): Promise<void> {
    installation.giveUpOnFullDisk();
    const { dagId, runId } = run;
    const sent = cancels.get(runId) ?? 0;
    if (sent < interrupts && !hasEnded(run)) {
      cancels.set(runId, sent + 1);
      await runtime
        .cancel({ dagId, runId }, LOCAL_ACTOR, { force: sent > 0 })
        .catch((error: Error) => terminal.error(error.message));
    }
    await questions.watch(run);
  }

  function howToFree(holder: RunId): string | undefined {
    if (installation.isAttended(holder)) return undefined;
    const runner = options.runner ? ['--runner', options.runner] : [];
    const dev = shellLine(['leeward', 'dev', ...appArguments(options), ...runner]);
    return (
      `Run "${holder.runId}" of "${holder.dagId}" was left unfinished, and nothing is moving it on. ` +
      `To free its slots, start this in another terminal, and let that run finish or cancel it there: ${dev}`
    );
  }

  try {
    await followRuns({
      source: runtime,
      runs: () => installation.runs(),
      terminal,
      hint: 'Ctrl-C cancels the run.',
      pauseMs: 20,
      ended: installation.ended,
      watch,
      howToFree,
      isAsking: () => questions.isAsking,
    });
  } finally {
    stopListening();
    questions.close();
  }

  for (const triggered of installation.runs().slice(1)) {
    await showFailures(runtime, await runtime.result(triggered), terminal, `${triggered.dagId}: `);
  }
  const result = await runtime.result(id);
  await showFailures(runtime, result, terminal);
  if (options.json) printJson(result);
  else showResult(result, (await runtime.run(id)).error, new Terminal(process.stdout));
  return result.state === 'success' ? EXIT.success : EXIT.failure;
}
