import { Duration } from 'aws-cdk-lib';
import {
  type Alarm,
  AlarmStatusWidget,
  ComparisonOperator,
  type CreateAlarmOptions,
  Dashboard,
  GraphWidget,
  type IMetric,
  Metric,
  type MetricOptions,
  Stats,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import { Rule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import { METRIC_DIMENSION, METRIC_NAMESPACE, type MetricName } from '../../lib/spec/deploy/events';
import { LATE_WAKE_UP, SECOND } from '../../lib/spec/time';
import type { Notifier } from './alerts/destinations';
import type { Inbox } from './inbox';

const period = Duration.minutes(5);

/** One of the scheduler's own metrics. */
export function leewardMetric(installationName: string, metricName: MetricName, options?: MetricOptions): Metric {
  return new Metric({
    namespace: METRIC_NAMESPACE,
    metricName,
    dimensionsMap: { [METRIC_DIMENSION]: installationName },
    statistic: metricName === 'WakeUpLateness' ? Stats.MAXIMUM : Stats.SUM,
    period,
    ...options,
  });
}

export interface MonitoringProps {
  readonly installationName: string;
  readonly scheduler: IFunction;
  readonly invoker: IFunction;
  readonly inbox: Inbox;
  readonly dashboard: boolean;
}

/** Alarms on the platform itself, which a scheduler in trouble could not raise. Each costs ten cents a month. */
export class Monitoring extends Construct {
  private readonly alarms: readonly Alarm[];
  private readonly topics = new Set<ITopic>();

  constructor(scope: Construct, id: string, props: MonitoringProps) {
    super(scope, id);
    const { installationName, scheduler, invoker, inbox } = props;
    const invocations = scheduler.metricInvocations({ period });
    const alarm = (name: string, metric: Metric, problem: string, options: CreateAlarmOptions) =>
      metric.createAlarm(this, name, {
        alarmDescription: `Leeward ${installationName}: ${problem}`,
        treatMissingData: TreatMissingData.NOT_BREACHING,
        ...options,
      });
    this.alarms = [
      alarm('Silent', invocations, 'the scheduler has not run for ten minutes. Check that its Tick rule is enabled.', {
        comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
        threshold: 1,
        evaluationPeriods: 2,
        treatMissingData: TreatMissingData.BREACHING,
      }),
      alarm(
        'Failing',
        scheduler.metricErrors({ period }),
        'the scheduler has been failing for a quarter of an hour. Its log says why.',
        { threshold: 1, evaluationPeriods: 3 },
      ),
      alarm(
        'Faults',
        leewardMetric(installationName, 'Faults'),
        'the scheduler has been logging warnings or errors for a quarter of an hour. Something that it retries keeps failing.',
        // A lasting failure is retried about once a minute, so it passes this threshold.
        { threshold: 2, evaluationPeriods: 3 },
      ),
      // It stands in for Lambda's own loop detection, which the scheduler turns off.
      alarm('Runaway', invocations, 'the scheduler has run over 100 times a second for a quarter of an hour.', {
        threshold: 100 * period.toSeconds(),
        evaluationPeriods: 3,
      }),
      alarm(
        'Late',
        // The alarm uses the minimum, so that one slow tick does not raise it.
        leewardMetric(installationName, 'WakeUpLateness', { statistic: Stats.MINIMUM }),
        "every tick for ten minutes has found a wake-up over five minutes late. The scheduler's log names any record that it cannot wake.",
        { threshold: LATE_WAKE_UP / SECOND, evaluationPeriods: 2 },
      ),
      alarm(
        'DeadLetters',
        inbox.deadLetters.metricApproximateNumberOfMessagesVisible({ period }),
        'the scheduler gave up on a message. List, redrive or discard it under /api/v1/dead-letters.',
        { threshold: 1, evaluationPeriods: 1 },
      ),
      // Every installation has it, since stacks that it knows nothing of may add function tasks.
      alarm(
        'InvokerFailing',
        invoker.metricErrors({ period }),
        'the invoker, which calls the functions of tasks, is failing. Its log says why.',
        // Its calls can be hours apart. Lambda tries one three times in three minutes, so two fall in one period.
        { threshold: 2, evaluationPeriods: 1 },
      ),
    ];
    if (props.dashboard) this.addDashboard(props);
  }

  notify(topic: ITopic): void {
    if (this.topics.has(topic)) return;
    this.topics.add(topic);
    for (const alarm of this.alarms) alarm.addAlarmAction(new SnsAction(topic));
  }

  /** Sends the alarms to Slack or a webhook, without the scheduler. CloudWatch announces them on the default bus. */
  post({ node, handler }: Notifier): void {
    if (this.node.tryFindChild(node.id)) return;
    new Rule(this, node.id, {
      eventPattern: {
        source: ['aws.cloudwatch'],
        detailType: ['CloudWatch Alarm State Change'],
        resources: this.alarms.map(({ alarmArn }) => alarmArn),
        detail: { state: { value: ['ALARM'] } },
      },
      targets: [new LambdaFunction(handler)],
    });
  }

  private addDashboard({ installationName, scheduler, inbox }: MonitoringProps): void {
    const own = (name: MetricName) => leewardMetric(installationName, name);
    const graph = (title: string, ...left: IMetric[]) => new GraphWidget({ title, left, width: 8 });
    new Dashboard(this, 'Dashboard', {
      widgets: [
        [new AlarmStatusWidget({ title: `Leeward ${installationName}`, alarms: [...this.alarms], width: 24 })],
        [
          graph('Runs', own('RunsSucceeded'), own('RunsFailed')),
          graph('Missed deadlines', own('DeadlinesMissed')),
          graph('Lateness of wake-ups', own('WakeUpLateness')),
        ],
        [
          graph(
            'Scheduler',
            scheduler.metricInvocations(),
            scheduler.metricErrors(),
            scheduler.metricThrottles(),
            own('Faults'),
          ),
          graph('Oldest message in the queue', inbox.queue.metricApproximateAgeOfOldestMessage()),
          graph('Dead letters', inbox.deadLetters.metricApproximateNumberOfMessagesVisible()),
        ],
      ],
    });
  }
}
