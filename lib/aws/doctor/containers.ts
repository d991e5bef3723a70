import type { EC2Client } from '@aws-sdk/client-ec2';
import pMap from 'p-map';
import type { Ports } from '../../runtime/ports';
import { readDags } from '../../runtime/store/find';
import { versionBlob } from '../../runtime/store/keys';
import { LISTS } from '../../runtime/store/listings';
import { pagesOf } from '../../runtime/store/paging';
import type { DagSummary } from '../../runtime/views/dags';
import { AGENT_VARIANT } from '../../spec/deploy/agent';
import type { TaskNetwork } from '../../spec/deploy/deployment';
import type { ContainerBinding, DagVersion } from '../../spec/deploy/manifest';
import { ecsTarget } from '../runners/fargate/ecs-request';
import { type Diagnosis, ok } from './diagnosis';
import { checkRoutes, type NetworkUse } from './routes';

/** The only registry that has VPC endpoints. */
const PRIVATE_ECR = /^\d{12}\.dkr[.-]ecr[.-]/;

/** Whether each deployed container can reach what it needs from the subnets in which it runs. */
export async function checkContainers(
  client: EC2Client,
  ports: Pick<Ports, 'store' | 'blobs'>,
  installation: TaskNetwork,
): Promise<Diagnosis> {
  // Containers with the same subnets and needs are checked together.
  const groups = new Map<string, { use: NetworkUse; names: Set<string> }>();
  for (const [name, { image, helperImage, target }] of await deployedBindings(ports)) {
    const { data } = ecsTarget.safeParse(target);
    if (!data) continue;
    const use: NetworkUse = {
      subnets: data.subnets ?? installation.subnets,
      assignPublicIp: data.assignPublicIp ?? installation.assignPublicIp,
      owner: (data.subnets ?? data.assignPublicIp) ? 'its' : "the orchestrator's",
      hasAgent: AGENT_VARIANT in data.taskDefinitions,
      publicImages: [...new Set([image, helperImage ?? image])].filter((each) => !PRIVATE_ECR.test(each)),
    };
    const key = JSON.stringify(use);
    groups.set(key, { use, names: (groups.get(key)?.names ?? new Set<string>()).add(name) });
  }

  const check = async ({ use, names }: { use: NetworkUse; names: Set<string> }) => {
    const { status, message } = await checkRoutes(client, use);
    return { status, message: `${[...names].map((name) => `"${name}"`).join(', ')}: ${message}` };
  };
  const found = await pMap(groups.values(), check, { concurrency: 4 });
  const problems = found.filter(({ status }) => status !== 'ok');
  if (problems.length === 0)
    return ok(
      found.length > 0 ? 'Each deployed container has the routes that it needs.' : 'No DAG has a container yet.',
    );
  return {
    status: problems.some(({ status }) => status === 'failed') ? 'failed' : 'warning',
    message: problems.map(({ message }) => message).join(' '),
  };
}

/** Those of each DAG's current version. */
async function deployedBindings({
  store,
  blobs,
}: Pick<Ports, 'store' | 'blobs'>): Promise<[string, ContainerBinding][]> {
  const ids: string[] = [];
  for await (const { items } of pagesOf((after) => store.listIndex('byParent', LISTS.dags, { limit: 1000, after })))
    ids.push(...items.map(({ summary }) => (JSON.parse(summary) as DagSummary).id));
  const dags = [...(await readDags(store, ids)).values()].filter(({ retired }) => !retired);
  const read = async ({ id, version }: (typeof dags)[number]) => {
    const text = await blobs.get(versionBlob(version));
    if (text === undefined) throw new Error(`The version of DAG "${id}" is not in the installation's bucket.`);
    return Object.entries((JSON.parse(text) as DagVersion).bindings.containers);
  };
  return (await pMap(dags, read, { concurrency: 32 })).flat();
}
