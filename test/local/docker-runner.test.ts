import { readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { identify } from '../../lib/agent/process/processes';
import { FILES_DIRECTORY } from '../../lib/engine/launch';
import type { LocalImage } from '../../lib/spec/deploy/assembly';
import { asset, docker, killSupervisor } from './docker';
import { rig } from './rig';
import { build, filesHolding, PATIENTLY, writeFiles } from './support';

// No Docker engine takes part. These check the calls that Leeward makes, and what it makes of the answers.

beforeAll(() => build('cli'));

test("a warm step replaces the image's entry point, as it does on AWS", async () => {
  const { run, calls } = docker();
  expect((await run(['echo', 'a'], { isWarm: true, shell: false })).log).toEqual(['a']);
  expect(calls('create')[0]?.join(' ')).toMatch(/ --entrypoint echo -- alpine:3 a$/);
});

test('a task is pulled, created, attached to, inspected and removed', async () => {
  const { run, calls, leftovers } = docker({ entryPoint: ['sh', '-c'], platform: 'linux/arm64' });
  const { launch, report, log } = await run(['echo "$A"; exit 3'], { environment: { A: 'a=b c' } });
  expect(report).toMatchObject({ imageDigest: 'sha256:pulled-linux/arm64', exit: { cause: 'exited', exitCode: 3 } });
  expect(log).toEqual(['a=b c']);
  const name = `leeward-${launch.token}`;
  expect(
    calls()
      .filter(([verb]) => verb !== 'image' && verb !== 'version')
      .map((call) => call.join(' ')),
  ).toEqual([
    'pull --platform linux/arm64 -- alpine:3',
    `create --name ${name} --init --platform linux/arm64 --memory 512m --memory-swap 512m ` +
      `--env PYTHONUNBUFFERED=1 --env LEEWARD_OUTPUT=${launch.environment.LEEWARD_OUTPUT} --env A=a=b c ` +
      '--entrypoint sh -- alpine:3 -c echo "$A"; exit 3',
    `container inspect --format {{.Image}} ${name}`,
    `start --attach ${name}`,
    `container inspect --format {{json .State}} ${name}`,
    `rm --force --volumes ${name}`,
  ]);
  expect(leftovers()).toEqual([]);
});

test('an asset is built once for all the tasks that wait for it', async () => {
  const image = asset({ 'ci/Dockerfile': '' }, { file: 'ci/Dockerfile', target: 'slim', buildArgs: { V: '1 2' } });
  const { run, calls } = docker({ image });
  const results = await Promise.all([run('true'), run('true'), run('true')]);
  expect(results.map(({ exit }) => exit?.exitCode)).toEqual([0, 0, 0]);
  const { directory } = image;
  expect(calls('build').map((call) => call.join('|'))).toEqual([
    `build|--platform|linux/amd64|--tag|leeward-local:abc123-linux-amd64|--file|${directory}/ci/Dockerfile|--target|slim|--build-arg|V=1 2|${directory}`,
  ]);
});

test('an attempt records the image that it ran, though the engine had that name for another platform', async () => {
  const { run } = docker();
  const arm = rig({ runner: 'docker', platform: 'linux/arm64' });
  const digests = [(await run('true')).report?.imageDigest, (await arm.run('true')).report?.imageDigest];
  expect(digests).toEqual(['sha256:pulled-linux/amd64', 'sha256:pulled-linux/arm64']);
});

test('one folder is built again for another platform', async () => {
  const image = asset({ Dockerfile: '' });
  const { run, calls } = docker({ image });
  const arm = rig({ runner: 'docker', image, platform: 'linux/arm64' });
  expect([(await run('true')).exit?.exitCode, (await arm.run('true')).exit?.exitCode]).toEqual([0, 0]);
  expect(calls('build')).toHaveLength(2);
});

test("a folder that has changed since the run began is not built under its old contents' name", async () => {
  const image = asset({ Dockerfile: '' });
  const { run, calls, app } = docker({ image });
  app.latest = app.latest && { ...app.latest, image: { ...image, hash: 'def456' } };
  await run('true');
  expect(calls('build')).toEqual([expect.arrayContaining(['leeward-local:def456-linux-amd64'])]);
});

test('files are mounted, and a secret is in no argument', async () => {
  const { run, blobs, calls, state } = docker({ secrets: { TOKEN: 'made-up-secret' } });
  const path = `${FILES_DIRECTORY}ab/0`;
  await blobs.put('files/a', 'contents\n');
  const { log } = await run(['sh', '-c', 'cat $0; echo $TOKEN | wc -c; echo $TOKEN', path], {
    files: [{ path, blob: 'files/a' }],
  });
  expect(log.map((line) => line.trim())).toEqual(['contents', '15', '***']);
  expect(JSON.stringify(calls())).not.toContain('made-up-secret');
  expect(filesHolding(state, 'made-up-secret')).toEqual([]);
});

test('AWS credentials are given only with a profile, and are masked', async () => {
  expect((await docker().run(['env'])).log.join()).not.toContain('AWS_');

  const { run, bin, calls } = docker({}, { profile: 'sandbox' });
  const reply = '{"Version":1,"AccessKeyId":"made-up-id","SecretAccessKey":"made-up-key"}';
  writeFiles(bin, { aws: `#!/bin/sh\n[ "$3" = --profile=sandbox ] && echo '${reply}'` });
  const { log } = await run('echo $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY $AWS_REGION');
  expect(log).toEqual(['*** *** us-east-1']);
  expect(JSON.stringify(calls())).not.toContain('made-up');
});

test.each([
  ['an image that cannot be pulled', () => ({ kind: 'registry', name: 'absent' }), 'image_pull', /pull failed/],
  ['a build that fails', () => asset({}), 'configuration', /build failed/],
  ['an image that only a deployment knows', () => ({ kind: 'deployed', hint: 'Repo' }), 'configuration', /Repo/],
] as [string, () => LocalImage, string, RegExp][])('%s starts nothing', async (_, image, cause, detail) => {
  const { run, calls } = docker({ image: image() });
  expect((await run('true')).exit).toMatchObject({ cause, detail: expect.stringMatching(detail) });
  expect(calls('create')).toEqual([]);
});

test("Docker's own failures and the memory limit are not taken for the task's exit code", async () => {
  const { run } = docker();
  const environment = { PRETEND_START_ERROR: 'unable to find user etl: not found' };
  expect((await run('true', { environment })).exit).toMatchObject({
    cause: 'configuration',
    detail: expect.stringContaining('not found'),
  });
  expect((await run(['nothing'])).exit).toMatchObject({ cause: 'exited', exitCode: 127 });
  for (const command of ['exit 137', 'exit 0'])
    expect((await run(command, { environment: { PRETEND_MIB: '600' } })).exit?.cause).toBe('out_of_memory');
});

test('a Docker that is down or missing is an error, and the command does not run on the host', async () => {
  const { run, engine, bin, folder } = docker();
  symlinkSync('/bin/sh', join(bin, 'sh'));
  writeFiles(engine, { down: '' });
  expect((await run(['sh', '-c', ': > ran'])).exit?.detail).toMatch(/Docker does not answer.*Start it/);
  rmSync(join(bin, 'docker'));
  expect((await run(['sh', '-c', ': > ran'])).exit?.detail).toMatch(/Docker is not installed.*--runner process/);
  expect(readdirSync(folder)).toEqual([]);
});

test("--runner process replaces the container's choice", async () => {
  const { run, engine } = docker({}, { runner: 'process' });
  expect((await run('echo here')).log).toEqual(['here']);
  expect(readdirSync(engine)).toEqual([]);
});

test('a stop goes through docker stop', async () => {
  const { runner, start, printed, ended, calls, leftovers } = docker({}, { stopGraceMs: 10_000 });
  const launch = await start('echo up; exec sleep 600');
  await printed(launch);
  await runner.stop(launch, 'cancelled');
  expect((await ended(launch))?.exit).toMatchObject({ cause: 'stopped', exitCode: 143 });
  expect(calls('stop')[0]).toEqual(['stop', '-t', '10', `leeward-${launch.token}`]);
  expect(leftovers()).toEqual([]);
});

test('the container of a supervisor that was killed is removed', async () => {
  const { start, printed, ended, leftovers, state } = docker();
  const launch = await start('sleep 0.2; echo $$; exec sleep 600');
  const [pid] = await printed(launch);
  killSupervisor(state);
  expect((await ended(launch))?.exit?.cause).toBe('lost');
  expect(leftovers()).toEqual([]);
  await expect.poll(() => identify(Number(pid)), PATIENTLY).toBeUndefined();
});
