import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { FileSystem, IgnoreMode, Token } from 'aws-cdk-lib';
import { DockerImageAsset, type DockerImageAssetProps, Platform } from 'aws-cdk-lib/aws-ecr-assets';
import { AssetImage, ContainerImage, CpuArchitecture, RepositoryImage } from 'aws-cdk-lib/aws-ecs';
import type { Construct } from 'constructs';
import type { LocalContainer, LocalImage } from '../../lib/spec/deploy/assembly';
import { ValueError } from '../../lib/spec/errors';
import type { ContainerProps } from './container-props';
import { PythonImage } from './python-image';

export type DockerPlatform = LocalContainer['platform'];

/** The CDK keeps an asset's folder and options private, and offers no other way to set its platform or run it locally. */
function assetOf(image: ContainerImage): DockerImageAssetProps | undefined {
  if (!(image instanceof AssetImage)) return undefined;
  return { ...Reflect.get(image, 'props'), directory: resolve(Reflect.get(image, 'directory')) };
}

export function platformOf({ image, architecture }: ContainerProps): DockerPlatform {
  const built = assetOf(image)?.platform?.platform;
  if (architecture === undefined && built === undefined) return 'linux/amd64';
  const isArm = architecture === 'arm64' || architecture === CpuArchitecture.ARM64;
  if (architecture !== undefined && !isArm && architecture !== 'x86_64' && architecture !== CpuArchitecture.X86_64) {
    throw new ValueError(`architecture is ${JSON.stringify(architecture)}. Use 'x86_64' or 'arm64'.`);
  }
  const wanted =
    isArm || (architecture === undefined && built?.startsWith('linux/arm64')) ? 'linux/arm64' : 'linux/amd64';
  if (built !== undefined && !built.startsWith(wanted)) {
    throw new ValueError(
      `its image is built for ${built}, but its tasks would run on ${wanted}. Remove the asset's platform, and set only architecture.`,
    );
  }
  return wanted;
}

/**
 * Fixes an image asset's platform. By default the CDK builds for the deploying machine, and stages the asset again for
 * each task definition.
 */
export function builtFor(
  scope: Construct,
  id: string,
  image: ContainerImage,
  platform: DockerPlatform,
): ContainerImage {
  const asset = assetOf(image);
  if (!asset) return image;
  const source = image instanceof PythonImage ? { directory: image._context(scope) } : asset;
  return ContainerImage.fromDockerImageAsset(
    new DockerImageAsset(scope, id, { ...source, platform: Platform.custom(platform) }),
  );
}

export function localImageOf(image: ContainerImage, containerPath: string): LocalImage {
  const asset = assetOf(image);
  if (asset) {
    const { directory, file, target, buildArgs } = asset;
    if (!existsSync(directory)) throw new ValueError(`its image's folder, ${directory}, does not exist.`);
    const ignoreFile = join(directory, '.dockerignore');
    const ignored = existsSync(ignoreFile) ? readFileSync(ignoreFile, 'utf8').split(/\r?\n/).filter(Boolean) : [];
    const hash = FileSystem.fingerprint(directory, {
      exclude: [...ignored, ...(asset.exclude ?? []), 'cdk.out', '.leeward', `!${file ?? 'Dockerfile'}`],
      ignoreMode: asset.ignoreMode ?? IgnoreMode.DOCKER,
      extraHash: JSON.stringify([file, target, buildArgs, asset.extraHash]),
    });
    const generated = image instanceof PythonImage ? image._generated : undefined;
    return { kind: 'asset', directory, hash, file, target, buildArgs, generated };
  }
  const name: unknown = image instanceof RepositoryImage ? Reflect.get(image, 'imageName') : undefined;
  return typeof name === 'string' && !Token.isUnresolved(name)
    ? { kind: 'registry', name }
    : { kind: 'deployed', hint: `the image of ${containerPath}` };
}
