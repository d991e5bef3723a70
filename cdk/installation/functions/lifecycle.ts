import { Aws, CfnResource, Stack } from 'aws-cdk-lib';
import type { IVpc } from 'aws-cdk-lib/aws-ec2';
import { CfnClusterCapacityProviderAssociations, type ICluster } from 'aws-cdk-lib/aws-ecs';
import { Grant } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import {
  CAPACITY_PROVIDERS,
  CLUSTER_RESOURCE,
  LIFECYCLE_RESOURCE,
  type LifecycleProperties,
} from '../../../lib/spec/deploy/deployment';
import type { Storage } from '../storage';
import { type Registrar, registrarService } from './registrar';

export interface LifecycleProps {
  readonly installationName: string;
  readonly registrar: Registrar;
  readonly storage: Storage;
  readonly vpc: IVpc;
  readonly cluster: ICluster;
  /** False for the user's own cluster. */
  readonly isNewCluster: boolean;
  readonly admin: Pick<LifecycleProperties, 'AdminResource' | 'AdminEmail'>;
}

/**
 * The steps of a deploy and of a deletion that CloudFormation cannot take by itself. Whatever starts tasks depends on
 * this, so the registrar acts before the scheduler is made or changed, and after it has been deleted.
 */
export class Lifecycle extends Construct {
  constructor(scope: Construct, id: string, props: LifecycleProps) {
    super(scope, id);
    const { registrar, storage, cluster } = props;
    const stack = Stack.of(this);
    const service = registrarService(this, props.installationName);
    const allow = (actions: string[], resource: string, conditions?: Record<string, Record<string, unknown>>) =>
      Grant.addToPrincipal({ grantee: registrar.handler, actions, resourceArns: [resource], conditions });

    const { adoptedTable: AdoptedTable, bucketToRollBack: NewBucket } = storage;
    const properties: LifecycleProperties = { ...props.admin, AdoptedTable, NewBucket };
    const resource = new CfnResource(this, 'Resource', {
      type: LIFECYCLE_RESOURCE,
      properties: { ...service, ...properties },
    });
    // A gateway cannot be detached while a task has a public address.
    this.node.addDependency(registrar, props.vpc.internetConnectivityEstablished);

    const tasks = stack.formatArn({ service: 'ecs', resource: 'task', resourceName: `${cluster.clusterName}/*` });
    allow(['cloudformation:DescribeStacks', 'cloudformation:DescribeStackResource'], Aws.STACK_ID);
    allow(['ecs:ListTasks'], '*', { ArnEquals: { 'ecs:cluster': cluster.clusterArn } });
    allow(['ecs:DescribeTasks', 'ecs:StopTask'], tasks);
    for (const folder of NewBucket ? ['specs', 'folders', 'files', 'outputs'] : [])
      allow(['s3:DeleteObject'], storage.bucket.arnForObjects(`${folder}/*`));
    if (!props.isNewCluster) return;

    allow(['ecs:DescribeClusters', 'ecs:PutClusterCapacityProviders'], cluster.clusterArn);
    // The place and the id are those that the CDK's `enableFargateCapacityProviders` would give it.
    const providers = new CfnClusterCapacityProviderAssociations(cluster, cluster.node.id, {
      cluster: cluster.clusterName,
      capacityProviders: [...CAPACITY_PROVIDERS],
      defaultCapacityProviderStrategy: [],
    });
    providers.node.addDependency(new CfnResource(this, 'EcsRole', { type: CLUSTER_RESOURCE, properties: service }));
    resource.node.addDependency(providers);
  }
}
