import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { startChild } from '../../agent/process/child';
import { stopTree } from '../../agent/process/processes';
import { onStop } from '../../agent/process/stopping';
import type { LocalImage } from '../../spec/deploy/assembly';
import type { ContainerEnding } from '../store/containers';
import type { Job } from './job';
import { runTool } from './tool';

type Fetchable = Exclude<LocalImage, { kind: 'deployed' }>;
type Asset = Extract<LocalImage, { kind: 'asset' }>;

export interface Image {
  readonly name: string;
  /** It changes when the name is given to another image. */
  readonly id: string;
}

/** Builds and pulls in progress, by image name. A hundred tasks on one new image share one build. */
const fetching = new Map<string, Promise<unknown>>();

/** Finds the job's image in the engine, or builds or pulls it with the progress in the job's log. */
export async function ensureImage(job: Job): Promise<Image | ContainerEnding> {
  const { image, path, platform } = job.plan.target;
  if (image.kind === 'deployed') {
    const detail =
      `Only a deployment knows the image of Container "${path}" (${image.hint}). ` +
      'Use ContainerImage.fromAsset or fromRegistry, or run the command here with --runner process.';
    return { cause: 'configuration', detail };
  }
  const present = await lookUp(nameOf(image, platform));
  if (present) return present;

  // If the folder has changed since the run began, what it builds must not take the old contents' name.
  const { latestImage } = job.plan;
  const wanted = image.kind === 'asset' && latestImage.kind === 'asset' ? latestImage : image;
  const name = nameOf(wanted, platform);
  const stopped = new Promise((done) => job.stop.addEventListener('abort', done));
  while (fetching.has(name) && !job.stop.aborted) await Promise.race([fetching.get(name), stopped]);
  if (job.stop.aborted) return { cause: 'stopped' };

  const fetched = fetchImage(wanted, job).finally(() => fetching.delete(name));
  fetching.set(name, Promise.allSettled([fetched]));
  return fetched;
}

async function fetchImage(image: Fetchable, job: Job): Promise<Image | ContainerEnding> {
  const { plan, log, stop, attached, filesFolder } = job;
  const name = nameOf(image, plan.target.platform);
  const present = await lookUp(name);
  if (present) return present;
  if (stop.aborted) return { cause: 'stopped' };

  const [verb, args] =
    image.kind === 'asset' ? ['build', buildArguments(image, name, filesFolder)] : ['pull', ['--', name]];
  const child = await (attached ?? startChild)(['docker', verb, '--platform', plan.target.platform, ...args], {}, log);
  onStop(stop, () => void (child.id && stopTree(child.id, plan.stopGraceMs)));
  const { exitCode } = await child.exited;
  await child.finish();
  return (
    (exitCode === 0 && (await lookUp(name))) || {
      cause: image.kind === 'asset' ? 'configuration' : 'image_pull',
      detail: `docker ${verb} failed for ${image.kind === 'asset' ? image.directory : name}. The task's log says why.`,
    }
  );
}

function buildArguments(image: Asset, name: string, scratch: string): string[] {
  const file = image.generated ? writeDockerfile(image.generated, scratch) : image.file;
  return [
    ...['--tag', name],
    ...(file ? ['--file', resolve(image.directory, file)] : []),
    ...(image.target ? ['--target', image.target] : []),
    ...Object.entries(image.buildArgs ?? {}).flatMap(([name, value]) => ['--build-arg', `${name}=${value}`]),
    image.directory,
  ];
}

/** BuildKit takes the list of what to leave out from beside the Dockerfile, if there is one. */
function writeDockerfile({ dockerfile, ignored }: NonNullable<Asset['generated']>, folder: string): string {
  const file = join(folder, 'Dockerfile');
  mkdirSync(folder, { recursive: true });
  writeFileSync(file, dockerfile);
  writeFileSync(`${file}.dockerignore`, ignored.join('\n'));
  return file;
}

/** One folder can be built for two platforms, and a tag holds only one image. */
function nameOf(image: Fetchable, platform: string): string {
  return image.kind === 'asset' ? `leeward-local:${image.hash}-${platform.replaceAll('/', '-')}` : image.name;
}

async function lookUp(name: string): Promise<Image | undefined> {
  const { ok, stdout } = await runTool('docker', ['image', 'inspect', '--format', '{{.Id}}', '--', name]);
  return ok ? { name, id: stdout } : undefined;
}
