import { join } from 'node:path';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { StringParameter } from 'aws-cdk-lib/aws-ssm';
import { Construct } from 'constructs';
import { Container, Dag, DbtProject, type IOrchestrator, pythonImage, sh } from 'leeward';
import * as z from 'zod';

/** A dbt project as tasks, with an ordinary task that waits for one of its models to pass its tests. */
export class Shop extends Construct {
  readonly dag: Dag;

  constructor(scope: Construct, id: string, { orchestrator }: { readonly orchestrator: IOrchestrator }) {
    super(scope, id);

    const PGHOST = StringParameter.valueForStringParameter(this, '/shop/host');
    const environment = { PGHOST, PGPORT: '5432', PGUSER: 'shop', PGDATABASE: 'shop' };
    // A task does not see your shell's variables, so a local run is handed those that name your own database.
    const fromShell = Object.keys(environment).flatMap((name) =>
      process.env[name] ? [[name, process.env[name]]] : [],
    );

    const container = new Container(this, 'Dbt', {
      orchestrator,
      image: pythonImage(join(__dirname, 'image')),
      memoryMiB: 2048,
      warm: true,
      environment,
      secrets: { DBT_ENV_SECRET_PASSWORD: Secret.fromSecretNameV2(this, 'Password', 'shop/password') },
      local: {
        runner: 'process',
        environment: Object.fromEntries(fromShell),
        secrets: { DBT_ENV_SECRET_PASSWORD: process.env.PGPASSWORD ?? 'unused' },
      },
    });

    const dag = new Dag(this, 'shop', {
      orchestrator,
      description: "Builds and tests a shop's models with dbt",
      tags: ['example'],
      schedule: '0 5 * * *',
      startPaused: true,
      params: z.object({ fullRefresh: z.boolean().default(false) }),
      maxActiveRuns: 1,
      maxActiveTasksPerRun: 4,
      defaults: { container },
    });

    const dbt = new DbtProject(dag, 'dbt', {
      folder: join(__dirname, 'project'),
      packProfiles: true,
      vars: { day: dag.run.ds },
      fullRefresh: dag.params.fullRefresh,
      retries: 1,
    });
    dag.task('announce', { command: sh`echo Revenue up to ${dag.run.ds} is ready.`, after: dbt.tested('revenue') });

    this.dag = dag;
  }
}
