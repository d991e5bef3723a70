import { ServiceError } from './service-error';

/** One of AWS's token buckets: a burst, and then so many calls a second. */
export class Rate {
  /** How many calls it has throttled. */
  refused = 0;
  private allowance: number;
  private at = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly burst: number,
    private readonly perSecond: number,
  ) {
    this.allowance = burst;
  }

  spend(now: number): void {
    const allowance = Math.min(this.burst, this.allowance + (now - this.at) / (1000 / this.perSecond));
    if (allowance < 1) {
      this.refused++;
      throw new ServiceError('ThrottlingException', 'Rate exceeded');
    }
    [this.allowance, this.at] = [allowance - 1, now];
  }
}
