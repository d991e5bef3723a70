import { Token } from 'aws-cdk-lib';
import { fargateSize } from '../../lib/spec/deploy/fargate';
import { ValueError } from '../../lib/spec/errors';
import { knownOnly } from '../synthesis/checks';
import type { ContainerProps } from './container-props';

const PROPS: readonly (keyof ContainerProps)[] = [
  'orchestrator',
  'image',
  'entryPoint',
  'environment',
  'secrets',
  'connections',
  'architecture',
  'cpu',
  'memoryMiB',
  'diskGiB',
  'spot',
  'warm',
  'stopTimeout',
  'vpc',
  'vpcSubnets',
  'assignPublicIp',
  'securityGroups',
  'fileHelperImage',
  'agentImage',
  'local',
];

export function checkContainerProps(props: ContainerProps): void {
  knownOnly(props, PROPS);
  knownOnly(props.local ?? {}, ['runner', 'environment', 'secrets', 'secretFiles', 'workingDirectory']);
  if (!props.orchestrator) throw new ValueError('it has no orchestrator. Give the one that its DAGs have.');
  if (typeof props.image?.bind !== 'function') {
    throw new ValueError(
      "image is not a ContainerImage. Use ContainerImage.fromRegistry('name') or fromAsset('folder').",
    );
  }
  if (props.agentImage !== undefined && typeof props.agentImage?.bind !== 'function')
    throw new ValueError('agentImage is not a ContainerImage. Use ContainerImage.fromEcrRepository(repository, tag).');
  const { environment = {}, secrets = {}, local = {}, stopTimeout, securityGroups } = props;
  fargateSize(props);
  for (const name of [environment, secrets, local.environment ?? {}].flatMap(Object.keys)) checkVariableName(name);
  const locals = [local.environment ?? {}, local.secrets ?? {}, local.secretFiles ?? {}].flatMap(Object.entries);
  for (const [name, value] of [...Object.entries(environment), ...locals]) {
    if (typeof value !== 'string') throw new ValueError(`the value of ${name} is ${typeof value}. Give it as text.`);
  }
  const twice = Object.keys(secrets).find((name) => Object.hasOwn(environment, name));
  if (twice) throw new ValueError(`${twice} is in both environment and secrets. Keep one of them.`);
  const stray = Object.keys(local.secrets ?? {}).find((name) => !Object.hasOwn(secrets, name));
  if (stray) {
    throw new ValueError(
      `local.secrets has ${stray}, but secrets does not, so a deployed task would lack it. Add it to secrets, or move it to local.environment.`,
    );
  }
  for (const [name, value] of locals) {
    if (Token.isUnresolved(value)) {
      throw new ValueError(`the local value of ${name} is known only once deployed. Give plain text.`);
    }
  }
  if (local.runner !== undefined && local.runner !== 'process' && local.runner !== 'docker') {
    throw new ValueError(`local.runner is "${local.runner}". Use 'process' or 'docker'.`);
  }
  if (props.entryPoint?.length === 0) {
    throw new ValueError(
      "entryPoint is empty, which ECS reads as the image's own. To run commands as given, use ['env'].",
    );
  }
  const seconds = stopTimeout?.toSeconds({ integral: false });
  if (seconds !== undefined && !(Number.isInteger(seconds) && seconds >= 2 && seconds <= 120)) {
    throw new ValueError(`stopTimeout is ${seconds} seconds. Fargate takes a whole number from 2 to 120.`);
  }
  if (securityGroups && (securityGroups.length === 0 || securityGroups.length > 5)) {
    throw new ValueError(`securityGroups has ${securityGroups.length} groups. Give from one to five, or leave it out.`);
  }
}

function checkVariableName(name: string): void {
  if (!/^[A-Za-z_][\w.-]*$/.test(name)) {
    throw new ValueError(`"${name}" cannot name a variable. Use letters, digits and "_", and start with a letter.`);
  }
  if (/^(LEEWARD_|AIRFLOW_CTX_)/.test(name)) {
    throw new ValueError(`${name} is among the variables that Leeward sets for each task. Choose another name.`);
  }
}
