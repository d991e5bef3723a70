import type { Dag } from '../../cdk/dag/dag';
import { AlertRoute } from '../../cdk/installation/alerts/alert-route';
import type { Runtime } from '../runtime/runtime-types';
import { type AlertMessage, alertOf, type Delivery } from '../spec/deploy/alerts';

export interface SentAlert extends AlertMessage {
  /** An email address, a topic's construct path, or `slack` or `webhook` and its secret's construct path. */
  readonly to: string;
}

/** Plays the part of the rules that `alertTo` made, and of their destinations. */
export class AlertRecorder {
  readonly sent: SentAlert[] = [];
  private routes: readonly AlertRoute[] = [];

  /** Takes up the routes of the apps that these DAGs are in. */
  follow(dags: readonly Dag[]): void {
    const apps = [...new Set(dags.map((dag) => dag.node.root))];
    this.routes = apps.flatMap((app) => app.node.findAll()).filter((construct) => construct instanceof AlertRoute);
  }

  async route(type: string, detail: object, runtime: Pick<Runtime, 'alert'>): Promise<void> {
    for (const { filter, target, label } of this.routes) {
      const raised = filter.matches(type, detail) && alertOf(type, detail);
      if (!raised) continue;
      if (target) await runtime.alert(target, raised);
      else this.sent.push({ ...raised.alert, count: 1, to: label });
    }
  }

  async send(destination: string, message: AlertMessage): Promise<Delivery> {
    const route = this.routes.find(({ target }) => target?.destination === destination);
    this.sent.push({ ...message, to: route?.label ?? destination });
    return { delivered: true };
  }
}
