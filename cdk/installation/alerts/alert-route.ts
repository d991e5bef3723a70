import { Stack } from 'aws-cdk-lib';
import { EventField, type Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SnsTopic } from 'aws-cdk-lib/aws-events-targets';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { Construct } from 'constructs';
import type { AlertTarget } from '../../../lib/spec/deploy/alerts';
import { ValueError } from '../../../lib/spec/errors';
import { at } from '../../synthesis/checks';
import { digest } from '../../synthesis/digest';
import { isLocalSynthesis } from '../../synthesis/local-synthesis';
import { inboxRuleName, inboxTarget } from '../inbox-rules';
import { AlertDestination, Notifier } from './destinations';
import { AlertFilter, type AlertOptions } from './filter';
import { type EventSubject, ruleFor } from './rules';
import { alertTopic } from './topics';

/** What one call of `alertTo` asked for. `DagTest` finds these among an app's constructs. */
export class AlertRoute extends Construct {
  static of(subject: EventSubject, to: AlertDestination | ITopic | string, options: AlertOptions = {}): AlertRoute {
    const { scope, dagId } = subject;
    const filter = at(`${scope.node.path}: alertTo`, () => {
      if (options.logLines !== undefined && !(to instanceof AlertDestination))
        throw new ValueError('logLines works with slack() and webhook(), and not with a topic or an email address.');
      return new AlertFilter(options, dagId);
    });
    const destination = to instanceof AlertDestination ? to : alertTopic(scope, to);
    const name = destination instanceof AlertDestination ? digest(destination.label) : destination.node.addr;
    const variant = Object.keys(options).length > 0 ? ` ${digest(JSON.stringify(filter)).slice(0, 8)}` : '';
    const id = `Alert ${name.slice(-8)}${variant}`;
    const existing = scope.node.tryFindChild(`${id} route`);
    if (existing instanceof AlertRoute) return existing;
    const label = typeof to === 'string' ? to : to instanceof AlertDestination ? to.label : to.node.path;
    return new AlertRoute(subject, id, destination, label, filter);
  }

  readonly rule: Rule;
  /** Absent where each alert goes straight to a topic. */
  readonly target?: AlertTarget;
  readonly notifier?: Notifier;

  private constructor(
    subject: EventSubject,
    id: string,
    readonly destination: AlertDestination | ITopic,
    readonly label: string,
    readonly filter: AlertFilter,
  ) {
    const { scope, orchestrator } = subject;
    super(scope, `${id} route`);
    // The filter already names the DAG.
    const ofAll = { scope, orchestrator };
    if (!(destination instanceof AlertDestination)) {
      const lines = [EventField.fromPath('$.detail.summary'), EventField.fromPath('$.detail.url')];
      const message = RuleTargetInput.fromMultilineText(lines.join('\n'));
      this.rule = ruleFor(ofAll, filter.pattern, id, { target: new SnsTopic(destination, { message }) });
      return;
    }
    this.rule = ruleFor(ofAll, filter.pattern, id, { ruleName: inboxRuleName(this, orchestrator) });
    if (isLocalSynthesis()) return;
    this.notifier = Notifier.of(Stack.of(scope), orchestrator.installationName, destination);
    this.target = { destination: this.notifier.functionName, label, logLines: filter.logLines };
    this.rule.addTarget(inboxTarget(this, orchestrator, { alertTo: this.target }));
    this.rule.node.addDependency(this.notifier);
  }
}
