// What the smoke test's stack and its command must agree on.

export const SMOKE = {
  /** The CDK context key that names the installation. */
  context: 'leeward:installation',
  source: 'leeward.smoke',
  probesDag: 'leeward_smoke.probes',
  tickDag: 'leeward_smoke.tick',
  /**
   * The sweep alone, at one timer a minute, could not finish this many before the test gives up. So they show that the
   * queue works.
   */
  timers: 20,
  /** The length of a chain on a warm container. */
  warmSteps: 10,
} as const;

export const smokeStackName = (installation: string): string => `Leeward-smoke-${installation}`;

export type SmokeOutputs = Readonly<Record<'QueueUrl', string>>;
