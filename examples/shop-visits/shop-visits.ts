import { join, resolve } from 'node:path';
import { Duration, RemovalPolicy } from 'aws-cdk-lib';
import { AttributeType, BillingMode, Table } from 'aws-cdk-lib/aws-dynamodb';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { Construct } from 'constructs';
import { Container, Dag, type IOrchestrator, orElse, partitionsOf, previousOutput } from 'leeward';
import * as z from 'zod';

const Loaded = z.object({ through: z.string(), days: z.int(), visits: z.int() });

/** Hourly events, a daily roll-up and an incremental load. No partition is defined: each run's interval is one. */
export class ShopVisits extends Construct {
  readonly hourly: Dag;
  readonly daily: Dag;
  readonly load: Dag;

  constructor(scope: Construct, id: string, { orchestrator }: { readonly orchestrator: IOrchestrator }) {
    super(scope, id);

    const table = new Table(this, 'Data', {
      partitionKey: { name: 'kind', type: AttributeType.STRING },
      sortKey: { name: 'time', type: AttributeType.STRING },
      billingMode: BillingMode.PAY_PER_REQUEST,
      pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
      removalPolicy: RemovalPolicy.DESTROY,
    });
    const tools = new Container(this, 'Tools', {
      orchestrator,
      image: ContainerImage.fromAsset(join(__dirname, 'image')),
      environment: { STORE: `dynamodb:${table.tableName}` },
      // There is no table on a laptop, so the data goes to a folder there.
      local: {
        runner: 'process',
        environment: { STORE: `folder:${resolve(process.env.LEEWARD_HOME || '.leeward', 'shop-visits')}` },
      },
    });
    table.grant(tools, 'dynamodb:PutItem', 'dynamodb:Query');

    const shared = {
      orchestrator,
      tags: ['example'],
      scheduleMode: 'interval' as const,
      timezone: 'America/New_York',
      startDate: '2025-01-01',
      startPaused: true,
      defaults: { container: tools, retries: 2, retryDelay: Duration.seconds(10), timeout: Duration.minutes(10) },
    };

    const hourly = new Dag(this, 'visits_hourly', {
      ...shared,
      description: "Collects an hour's visits to a shop",
      schedule: '@hourly',
    });
    hourly.task('collect', { command: ['node', 'collect.mjs', hourly.run.intervalStart], writes: ['visits'] });

    // A day waits for all of its hours, which are 23 or 25 when the clocks change.
    const daily = new Dag(this, 'visits_daily', {
      ...shared,
      description: "Totals a day's visits, once every hour of it is there",
      schedule: '@daily',
      assets: partitionsOf('visits'),
    });
    daily.task('roll_up', {
      command: ['node', 'roll-up.mjs', daily.run.ds, daily.run.intervalStart, daily.run.intervalEnd],
      output: z.object({ hours: z.int(), visits: z.int() }),
      writes: ['daily_visits'],
    });

    // The watermark comes from the latest success with an earlier date, so a load after a failed day takes in both.
    const load = new Dag(this, 'visits_load', {
      ...shared,
      description: 'Loads the daily totals since the last load',
      schedule: '@daily',
      assets: partitionsOf('daily_visits'),
    });
    const watermark = orElse(previousOutput<z.infer<typeof Loaded>>('load').through, '1970-01-01');
    load.task('load', {
      command: ['node', 'load.mjs', watermark, load.run.ds],
      output: Loaded,
      writes: ['visits_report'],
    });

    this.hourly = hourly;
    this.daily = daily;
    this.load = load;
  }
}
