// This is an app of its own, because it needs dbt and PostgreSQL. docs/how-to/run-dbt.md says how to run it.
import { App, Stack } from 'aws-cdk-lib';
import { Orchestrator } from 'leeward';
import { Shop } from './shop';

const stack = new Stack(new App(), 'Shop');
new Shop(stack, 'Shop', { orchestrator: new Orchestrator(stack, 'Leeward') });
