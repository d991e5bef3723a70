import type { Chance } from './random-dag';

/** How likely each fault is, from 0 to 1. */
export interface Weather {
  /** For each queue message. */
  readonly drop: number;
  readonly repeat: number;
  readonly delay: number;
  /** For each call to a service. */
  readonly crash: number;
  readonly throttle: number;
  readonly loseReply: number;
  /** For each index update. */
  readonly lag: number;
  /** For each launch: refusals, failures to start, tasks that stay PENDING and Spot reclaims. */
  readonly platform: number;
  /** For each launch that ECS accepts: its reply is lost, and every replay of it is denied. */
  readonly deny: number;
  /** For each tick: it is missed, or comes twice. */
  readonly tick: number;
  readonly vcpuQuota: number;
  readonly schedulers: number;
}

export const CALM: Weather = {
  drop: 0,
  repeat: 0,
  delay: 0,
  crash: 0,
  throttle: 0,
  loseReply: 0,
  lag: 0,
  platform: 0,
  deny: 0,
  tick: 0,
  vcpuQuota: 100_000,
  schedulers: 5,
};

/** Each fault is off in some seeds and heavy in others, which finds more than a little of all of them in each. */
export function randomWeather(chance: Chance): Weather {
  return {
    drop: chance.pick([0, 0.05, 0.3, 1]),
    repeat: chance.pick([0, 0.1, 0.5]),
    delay: chance.pick([0, 0.1, 0.5]),
    crash: chance.pick([0, 0.005, 0.03]),
    throttle: chance.pick([0, 0.01, 0.05]),
    loseReply: chance.pick([0, 0.01, 0.05]),
    lag: chance.pick([0, 0.1, 0.5]),
    platform: chance.pick([0, 0.05, 0.2]),
    tick: chance.pick([0, 0.3]),
    vcpuQuota: chance.pick([0.5, 1, 6]),
    schedulers: chance.pick([2, 3, 5]),
    deny: chance.pick([0, 0, 0.2]),
  };
}

/** A fault that is off draws no random number. */
export function happens({ weather, chance }: { weather: Weather; chance: Chance }, fault: keyof Weather): boolean {
  return weather[fault] > 0 && chance.fraction() < weather[fault];
}
