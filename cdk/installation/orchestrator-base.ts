import type { Metric, MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import type { Rule } from 'aws-cdk-lib/aws-events';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import type { MetricName } from '../../lib/spec/deploy/events';
import { grantRole } from './access/roles';
import { AlertRoute } from './alerts/alert-route';
import { AlertDestination } from './alerts/destinations';
import type { AlertOptions } from './alerts/filter';
import type { EventSubject } from './alerts/rules';
import { withRunEvents } from './alerts/run-events';
import { leewardMetric, type Monitoring } from './monitoring';
import type { IOrchestrator } from './orchestrator';
import type { SharedValues } from './shared-values';

/** What an installation offers whether it is made in this app or found by name. */
export abstract class OrchestratorBase extends withRunEvents(Construct) implements IOrchestrator {
  abstract readonly installationName: string;
  abstract readonly vpc: IVpc;
  protected monitoring?: Monitoring;

  /** @internal */
  abstract _sharedValue(reader: Construct, key: keyof SharedValues): string;

  /**
   * An installation that is made in this app sends its own alarms there too, since a silent scheduler alerts nobody.
   * A destination that is kept to some owners, tags or DAGs does not get them.
   */
  override alertTo(to: AlertDestination | ITopic | string, options: AlertOptions = {}): Rule {
    const { rule, destination, notifier } = AlertRoute.of(this._eventSubject, to, options);
    if (options.owners ?? options.tags ?? options.dags) return rule;
    if (!(destination instanceof AlertDestination)) this.monitoring?.notify(destination);
    if (notifier) this.monitoring?.post(notifier);
    return rule;
  }

  metric(name: MetricName, options?: MetricOptions): Metric {
    return leewardMetric(this.installationName, name, options);
  }

  /** @internal */
  get _eventSubject(): EventSubject {
    return { scope: this, orchestrator: this };
  }

  grantRole(grantee: IGrantable, role: string): Grant {
    return grantRole(this, grantee, role);
  }
}
