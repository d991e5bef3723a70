import { App, Duration, Stack } from 'aws-cdk-lib';
import { Orchestrator } from 'leeward';
import { DagTest } from 'leeward/testing';
import { expect, test } from 'vitest';
import { ShopVisits } from './shop-visits';

const stack = new Stack(new App(), 'Test');
const orchestrator = Orchestrator.fromName(stack, 'Leeward', 'default');
const { hourly, daily, load } = new ShopVisits(stack, 'ShopVisits', { orchestrator });

const stubbed = () =>
  new DagTest(load, { others: [hourly, daily] })
    .stub('roll_up', { output: { hours: 24, visits: 1 } })
    .stub('load', ({ command }) => ({ output: { through: command.at(-1) ?? '', days: 1, visits: 1 } }));

test('the day on which the clocks go back is loaded after 25 hours and a roll-up', async () => {
  const subject = stubbed();
  await subject.backfillAsset('visits_report', { from: '2029-11-04', to: '2029-11-04' });
  await subject.advance(Duration.hours(1));
  expect(subject.launches.map(({ task }) => task)).toEqual([...Array(25).fill('collect'), 'roll_up', 'load']);
});

test('a load starts from the last one with an earlier date', async () => {
  const subject = stubbed();
  for (const logicalDate of ['2029-05-01', '2029-05-04', '2029-05-02']) await subject.run({ logicalDate });
  expect(subject.launches.map(({ command }) => command.slice(2))).toEqual([
    ['1970-01-01', '2029-05-01'],
    ['2029-05-01', '2029-05-04'],
    ['2029-05-01', '2029-05-02'],
  ]);
});
