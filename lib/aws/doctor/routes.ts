import {
  type EC2Client,
  paginateDescribeRouteTables,
  paginateDescribeSubnets,
  paginateDescribeVpcEndpoints,
  type RouteTable,
  type VpcEndpoint,
} from '@aws-sdk/client-ec2';
import type { TaskNetwork } from '../../spec/deploy/deployment';
import { type Diagnosis, failed, ok, warning } from './diagnosis';

/** What a task needs in order to pull its image from ECR and write its log, when it cannot reach the internet. */
const ENDPOINTS = ['ecr.api', 'ecr.dkr', 's3', 'logs'];

/** Where some tasks run, and what they must reach from there. */
export interface NetworkUse extends Omit<TaskNetwork, 'securityGroups'> {
  /** Whose props chose the subnets, as a possessive. */
  readonly owner: string;
  readonly hasAgent?: boolean;
  /** The images that are not in a private ECR repository. Absent if the images are not known. */
  readonly publicImages?: readonly string[];
}

/** Whether a task in each of these subnets can reach its images, its log and, with an agent, Leeward. */
export async function checkRoutes(client: EC2Client, use: NetworkUse): Promise<Diagnosis> {
  const { subnets, owner, hasAgent, publicImages } = use;
  const filter = (Name: string, values: readonly string[]) => ({ Filters: [{ Name, Values: [...values] }] });
  const found = await all(paginateDescribeSubnets({ client }, filter('subnet-id', subnets)), (page) => page.Subnets);
  const gone = subnets.filter((id) => !found.some(({ SubnetId }) => SubnetId === id));
  if (gone.length > 0) return failed(`There is no ${gone.join(' or ')}. Correct ${owner} vpcSubnets.`);

  const vpc = [found[0]?.VpcId ?? ''];
  const tables = await all(paginateDescribeRouteTables({ client }, filter('vpc-id', vpc)), (page) => page.RouteTables);
  const closed = subnets.flatMap((subnet) => {
    const table =
      tables.find(({ Associations }) => Associations?.some(({ SubnetId }) => SubnetId === subnet)) ??
      tables.find(({ Associations }) => Associations?.some(({ Main }) => Main));
    // An account into which a subnet is shared may not be shown its routes.
    if (!table) throw new Error(`No route table was listed for ${subnet}.`);
    const problem = problemOf(table, use);
    return problem ? [{ table, message: `${subnet} ${problem}` }] : [];
  });
  if (closed.length === 0) return ok(`Tasks have a route to the internet from ${subnets.join(', ')}.`);

  const pages = paginateDescribeVpcEndpoints({ client }, filter('vpc-id', vpc));
  const endpoints = await all(pages, (page) => page.VpcEndpoints);
  const lacks = (service: string) =>
    closed.some(({ table }) => !endpoints.some((endpoint) => serves(endpoint, service, table)));
  const missing = [...ENDPOINTS, ...(hasAgent ? ['lambda'] : [])].filter(lacks);
  const problems = closed.map(({ message }) => message).join(' ');
  const remedies = [
    missing.length > 0 && `add VPC endpoints for ${missing.join(', ')}`,
    publicImages?.length && `copy ${publicImages.join(' and ')} to your own ECR repository`,
  ].filter(Boolean);
  if (remedies.length > 0) return failed(`${problems} Or ${remedies.join(', and ')}.`);
  if (!publicImages)
    return warning(
      `${problems} Until then, VPC endpoints reach ECR and CloudWatch Logs, but no public image can be pulled.`,
    );
  return hasAgent && lacks('dynamodb')
    ? warning(
        'Its steps start a few seconds late, and very short items are not batched. Add a gateway endpoint for DynamoDB to its subnets.',
      )
    : ok('VPC endpoints reach what its tasks need.');
}

function problemOf({ Routes = [] }: RouteTable, { owner, assignPublicIp }: NetworkUse): string | undefined {
  const route = Routes.find(({ DestinationCidrBlock }) => DestinationCidrBlock === '0.0.0.0/0');
  if (!route) return `has no route to the internet. Add a NAT gateway, or change ${owner} vpcSubnets.`;
  if (route.State === 'blackhole') return 'routes to a gateway that no longer exists. Replace its route for 0.0.0.0/0.';
  if (route.GatewayId?.startsWith('igw-') && assignPublicIp !== 'ENABLED')
    return `is public, and tasks get no public address. Set ${owner} assignPublicIp to true.`;
  return undefined;
}

function serves(endpoint: VpcEndpoint, service: string, { RouteTableId = '' }: RouteTable): boolean {
  if (!endpoint.ServiceName?.endsWith(`.${service}`) || endpoint.State?.toLowerCase() !== 'available') return false;
  return endpoint.VpcEndpointType === 'Gateway'
    ? (endpoint.RouteTableIds ?? []).includes(RouteTableId)
    : endpoint.PrivateDnsEnabled === true;
}

async function all<Page, Item>(pages: AsyncIterable<Page>, itemsOf: (page: Page) => Item[] | undefined) {
  const items: Item[] = [];
  for await (const page of pages) items.push(...(itemsOf(page) ?? []));
  return items;
}
