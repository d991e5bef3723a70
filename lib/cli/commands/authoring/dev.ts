import { once } from 'node:events';
import type { Command } from 'commander';
import { findApp } from '../../../local/app/app';
import { publishAddress } from '../../../local/dev-address';
import type { LocalInstallation } from '../../../local/installation';
import type { serveConsole } from '../../authoring/console-server';
import { onInterrupt } from '../../authoring/interrupts';
import { LOCAL_ACTOR, type LocalRunOptions, runnerOptions, wholeNumber, withLocalOptions } from '../../input/options';
import { EXIT } from '../../output/exit-codes';
import { Terminal } from '../../output/terminal';

interface DevOptions extends LocalRunOptions {
  readonly port?: number;
  readonly schedules?: boolean;
}

export function addDev(program: Command): void {
  withLocalOptions(program.command('dev'))
    .description('run the scheduler, API and console on this machine, and reload on save')
    .option(
      '--port <n>',
      'the port on 127.0.0.1 (default: 8080, or any free one if that is taken)',
      wholeNumber(0, 65535),
    )
    .option('--schedules', 'start runs on schedule (default: only when triggered)')
    .action(dev);
}

async function dev(options: DevOptions): Promise<void> {
  const terminal = new Terminal(process.stdout);
  const app = findApp(options);
  const open = async (): Promise<LocalInstallation> =>
    new (await import('../../../local/installation')).LocalInstallation({
      ...runnerOptions(options),
      stateFolder: app.stateFolder,
      command: 'dev',
      schedules: options.schedules ?? false,
      log: terminal.log,
    });
  let opening: Promise<LocalInstallation> | undefined;
  const opened = () => (opening ??= open());
  const { Reloader } = await import('../../../local/app/reloader');
  const reloader = new Reloader(app, options.runner, async (manifests) => (await opened()).load(manifests), {
    loaded({ manifests, printed }) {
      const count = manifests.reduce((sum, { manifest }) => sum + manifest.dags.length, 0);
      if (printed.trim()) terminal.say(printed.trimEnd());
      terminal.say(['green', `Loaded ${count} ${count === 1 ? 'DAG' : 'DAGs'}.`]);
    },
    failed(message) {
      terminal.error(message);
      terminal.say(['dim', 'The last version that loaded stays in use. Save a fix to reload.']);
    },
    cannotWatch: (error) =>
      terminal.error(`Some files cannot be watched, so saving them will not reload: ${error.message}`),
  });
  const quit = new AbortController();
  const quitting = once(quit.signal, 'abort');
  const stopListening = onInterrupt((count) => (count === 1 ? quit.abort() : process.exit(EXIT.failure)));

  let installation: LocalInstallation | undefined;
  let server: Awaited<ReturnType<typeof serveConsole>> | undefined;
  let withdraw: (() => void) | undefined;
  try {
    // The app takes longest, so the rest is loaded while it runs.
    const { loaded } = await reloader.start();
    installation = await opened();
    server = await (await import('../../authoring/console-server')).serveConsole({
      runtime: installation.runtime,
      port: options.port,
      user: LOCAL_ACTOR.name,
      reloaded: () => reloader.settled(),
      definitionError: () => reloader.error,
      log: terminal.log,
    });
    // Tasks left waiting by the last scheduler may need secrets, which only the app has.
    await Promise.race([loaded, quitting]);
    if (quit.signal.aborted) return;
    installation.serve();
    withdraw = publishAddress(app.stateFolder, server);
    terminal.say('\nConsole: ', ['cyan', server.address]);
    const schedules = options.schedules ? 'Schedules are on.' : 'Schedules are off; --schedules turns them on.';
    terminal.say(['dim', `${schedules} Ctrl-C stops Leeward and its tasks.\n`]);
    await quitting;
  } finally {
    withdraw?.();
    await Promise.all([server?.close(), reloader.close()]);
    await installation?.close();
    stopListening();
  }
}
