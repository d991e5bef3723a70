import { type Command, Option } from 'commander';
import type { MarkRequest, RunId } from '../../client';
import { type CommandContext, readCommand, runAction, withLimit, writeCommand } from '../context/context';
import { type PreviewOptions, withDryRun } from '../context/previews';
import { stateSpan, time, took } from '../output/format';
import { INSTANCE_COLUMNS, reportRepair } from '../output/instances';
import { printableJson } from '../output/terminal';
import { addReproduce } from './authoring/reproduce';
import { addTest } from './authoring/test';
import { addClear } from './repairs/clear';

interface MarkFlags extends PreviewOptions {
  readonly downstream?: boolean;
  readonly state: MarkRequest['state'];
}

export function addTasks(program: Command): void {
  const tasks = program.command('tasks').description('list, clear, mark and test tasks');
  readCommand(tasks, 'list <dag> [run] [task]', "list a run's tasks, or what is inside one map or group").action(
    runAction(list),
  );
  withLimit(readCommand(tasks, 'attempts <dag> <run> <task>', "list a task's tries, newest first")).action(
    runAction(attempts),
  );
  readCommand(tasks, 'output <dag> <run> <task>', "print a task's output as JSON").action(runAction(output));
  addClear(tasks);
  withDryRun(writeCommand(tasks, 'mark <dag> <run> <tasks...>', 'give tasks a state without running them'))
    .addOption(
      new Option('--state <state>', 'the state').choices(['success', 'failed', 'skipped']).makeOptionMandatory(),
    )
    .option('--downstream', 'also those after them')
    .action(runAction(mark));
  addTest(tasks);
  addReproduce(tasks);
}

async function list(context: CommandContext, run: RunId, parent?: string): Promise<void> {
  const { client } = context;
  if (parent === undefined) context.table((await client.run(run)).instances, INSTANCE_COLUMNS);
  else await context.list((page) => client.instances(run, parent, page), INSTANCE_COLUMNS);
}

async function attempts(context: CommandContext, run: RunId, instance: string): Promise<void> {
  await context.list((page) => context.client.attempts(run, instance, page), {
    try: ({ tryNumber }) => tryNumber,
    state: ({ state }) => stateSpan(state),
    started: ({ startedAt }) => time(startedAt),
    took,
    exit: ({ exitCode }) => exitCode,
    job: ({ job }) => job?.id,
    message: ({ message, job, endedAt }) => (endedAt && job?.link ? `${message} See ${job.link}` : message),
  });
}

async function output(context: CommandContext, run: RunId, instance: string): Promise<void> {
  const reply = await context.client.output(run, instance);
  context.done(reply, printableJson(reply.output));
}

async function mark(context: CommandContext, run: RunId, tasks: string[], flags: MarkFlags): Promise<void> {
  const { client, note } = context;
  const { dryRun, ifPreview, downstream, state } = flags;
  reportRepair(context, await client.mark(run, { tasks, state, downstream, dryRun, ifPreview, note }), dryRun);
}
