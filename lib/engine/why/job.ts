import { iso } from '../../spec/time';
import { type JobState, PATIENCE } from '../attempt/job/state';
import type { Attempt } from '../attempt/record';
import type { Blocker } from './blocker';

/** The sentence that leads a person to the job, once there is one. */
export function whereJobIs(job: JobState | undefined): string | undefined {
  const { id, link } = job ?? {};
  return id && (link ? `Its job is ${id}: ${link}` : `Its job is ${id}.`);
}

/** What an attempt with a job waits for. */
export function jobBlocker({ job, stop }: Attempt<'job'>): Blocker {
  const { step, reason, doubt, problem, failingSince } = job;
  const wayOut =
    failingSince !== undefined &&
    `It keeps its slots until it gets an answer. If it never will, cancel the run with force, which frees them from ${iso(failingSince + PATIENCE)}.`;
  const said = reason ? ` (${reason})` : '';
  const say = (blocker: Blocker['blocker'], first: string): Blocker => ({
    blocker: stop ? 'stopping' : blocker,
    message: [first, problem, wayOut, whereJobIs(job)].filter(Boolean).join(' '),
  });
  if (step === 'find') return say('nothing', `Its job may have started, and is being looked for. ${doubt?.why}`);
  if (stop)
    return say(
      'stopping',
      `Its job is being cancelled${said}${wayOut ? '' : '; it keeps its slots until that has ended'}.`,
    );
  if (step !== 'start') return say('nothing', `It is running${said}.`);
  if (reason === undefined) return say('nothing', 'Its job is starting.');
  return say('quota', `The service has no room for its job${said}; it starts when there is some, and spends no retry.`);
}
