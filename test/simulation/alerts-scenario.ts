import { Duration } from 'aws-cdk-lib';
import { ALERT_EVENTS, type AlertMessage, type Delivery } from '../../lib/spec/deploy/alerts';
import type { Manifest } from '../../lib/spec/deploy/manifest';
import { DAY, MINUTE, SECOND } from '../../lib/spec/time';
import { compileDags } from '../../lib/testing/compile';
import { TESTER } from '../../lib/testing/test-run';
import { workshop } from '../support/dags';
import { bindingFor, Cloud, START } from './cloud';
import { type Chance, seeded } from './random-dag';
import { Referee } from './referees/referee';
import { randomWeather } from './weather';

const DAGS = ['a', 'b', 'c'];
let compiled: Manifest | undefined;

function manifest(): Manifest {
  if (compiled) return compiled;
  const { dag } = workshop();
  const dags = DAGS.map((id) => dag(id));
  for (const each of dags) each.task('load');
  compiled = compileDags(dags).manifest;
  return compiled;
}

/** A channel that takes one message a second, as Slack does, and is down for a while. */
class Channel {
  readonly posts: { readonly at: number; readonly message: AlertMessage }[] = [];
  private readonly downUntil: number;

  constructor(chance: Chance) {
    this.downUntil = START + chance.pick([0, 0, 5, 20]) * MINUTE;
  }

  post(message: AlertMessage, at: number): Delivery {
    if (at < this.downUntil) return { delivered: false, reason: 'It answered 503.' };
    if (at - (this.posts.at(-1)?.at ?? 0) < SECOND)
      return { delivered: false, reason: 'It answered 429.', retryAfterMs: SECOND };
    this.posts.push({ at, message });
    return { delivered: true };
  }
}

/** Fails runs for a few causes while alerts are on, and gives the promises that were broken. */
export async function simulateAlerts(seed: number): Promise<string[]> {
  const chance = seeded(`alerts ${seed}`);
  const referee = new Referee(manifest(), undefined);
  const channel = new Channel(chance);
  const exitCodes = new Map(DAGS.map((id) => [id, chance.pick([0, 1, 1, 2])]));
  const cloud: Cloud = new Cloud({
    seed,
    chance,
    weather: randomWeather(chance),
    settings: {},
    behave: ({ attempt }) => ({ exitCode: exitCodes.get(attempt.dagId), takes: Duration.seconds(5) }),
    onLaunch: (execution) => referee.onLaunch(execution, cloud.alive),
    onWrite: (row) => referee.onWrite(row, cloud.fargate.alive, cloud.clock.now()),
    destination: {
      name: 'notifier',
      matches: (type, detail) => type === ALERT_EVENTS.failure && 'state' in detail && detail.state === 'failed',
      post: (message) => channel.post(message, cloud.clock.now()),
    },
  });

  async function operate(): Promise<void> {
    const bindings = { values: {}, containers: { 'Data/Tools': bindingFor(cloud.fargate, 1) } };
    await cloud.request((runtime) => runtime.register('stack', manifest(), bindings));
    for (let n = 2 + chance.below(7); n > 0; n--) {
      const dagId = chance.pick(DAGS);
      await cloud.request((runtime) => runtime.trigger(dagId, { idempotencyKey: `run ${n}` }, TESTER));
      await cloud.wait(chance.pick([0, 0, 0, 4]) * MINUTE);
    }
  }
  await cloud.play(operate, START + 5 * DAY);

  referee.atRest(cloud);
  const failed = (await cloud.observer().runs({})).items.filter(({ state }) => state === 'failed');
  const messages = new Map<string, AlertMessage>();
  for (const { message } of channel.posts) {
    const { count } = messages.get(message.id) ?? message;
    referee.check(count === message.count, `One message was sent with the counts ${count} and ${message.count}`);
    messages.set(message.id, message);
  }
  const told = [...messages.values()].reduce((sum, { count }) => sum + count, 0);
  referee.check(told === failed.length, `${failed.length} runs failed, and the channel was told of ${told}`);
  const surprises = cloud.surprises.filter((line) => !line.startsWith('Alerts cannot be delivered'));
  return [...referee.broken, ...surprises];
}
