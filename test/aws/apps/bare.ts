// An installation with no DAG.
import { App, Stack } from 'aws-cdk-lib';
import { Orchestrator } from 'leeward';

new Orchestrator(new Stack(new App(), 'Bare'), 'Leeward');
