import type { OnEventOptions, Rule } from 'aws-cdk-lib/aws-events';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import { EVENT_TYPES } from '../../../lib/spec/deploy/events';
import { AlertRoute } from './alert-route';
import type { AlertDestination } from './destinations';
import type { AlertOptions } from './filter';
import { type EventSubject, ruleFor } from './rules';

/** EventBridge rules for what the scheduler reports: of one DAG, or of every DAG in an installation. */
export interface IRunEvents {
  /** Every event. Narrow it with `options.eventPattern`. */
  onEvent(id: string, options?: OnEventOptions): Rule;
  /** A run has succeeded. */
  onSuccess(id: string, options?: OnEventOptions): Rule;
  /** A run has failed, or was cancelled. */
  onFailure(id: string, options?: OnEventOptions): Rule;
  /** A run or a task is past its `deadline`, even if no run was made. */
  onDeadlineMissed(id: string, options?: OnEventOptions): Rule;
  /** A task's last try has failed. */
  onTaskFailure(id: string, options?: OnEventOptions): Rule;
  /** A task's try has failed, and another will follow. */
  onTaskRetry(id: string, options?: OnEventOptions): Rule;
  /** An approval or a callback has begun to wait. */
  onAwaitingAnswer(id: string, options?: OnEventOptions): Rule;
  /** Sends failed runs and missed deadlines to Slack, a webhook, a topic or an email address, with a cause and a link. */
  alertTo(destination: AlertDestination | ITopic | string, options?: AlertOptions): Rule;
}

const inState = (type: string, state: string) => ({ detailType: [type], detail: { state: [state] } });

type ConstructClass<T> = new (scope: Construct, id: string) => T;

/** A mixin that gives a class the methods of `IRunEvents`. The class says whose events they are in `_eventSubject`. */
export function withRunEvents<Base extends ConstructClass<Construct>>(base: Base) {
  const Parent: ConstructClass<Construct> = base;
  abstract class RunEvents extends Parent implements IRunEvents {
    abstract readonly _eventSubject: EventSubject;

    onEvent(id: string, options?: OnEventOptions): Rule {
      return ruleFor(this._eventSubject, {}, id, options);
    }

    onSuccess(id: string, options?: OnEventOptions): Rule {
      return ruleFor(this._eventSubject, inState(EVENT_TYPES.run, 'success'), id, options);
    }

    onFailure(id: string, options?: OnEventOptions): Rule {
      return ruleFor(this._eventSubject, inState(EVENT_TYPES.run, 'failed'), id, options);
    }

    onDeadlineMissed(id: string, options?: OnEventOptions): Rule {
      return ruleFor(this._eventSubject, { detailType: [EVENT_TYPES.deadline] }, id, options);
    }

    onTaskFailure(id: string, options?: OnEventOptions): Rule {
      return ruleFor(this._eventSubject, inState(EVENT_TYPES.task, 'failed'), id, options);
    }

    onTaskRetry(id: string, options?: OnEventOptions): Rule {
      return ruleFor(this._eventSubject, inState(EVENT_TYPES.task, 'up_for_retry'), id, options);
    }

    onAwaitingAnswer(id: string, options?: OnEventOptions): Rule {
      return ruleFor(this._eventSubject, { detailType: [EVENT_TYPES.question] }, id, options);
    }

    alertTo(destination: AlertDestination | ITopic | string, options?: AlertOptions): Rule {
      return AlertRoute.of(this._eventSubject, destination, options).rule;
    }
  }
  return RunEvents as unknown as Omit<Base, 'prototype'> & ConstructClass<InstanceType<Base> & IRunEvents>;
}
