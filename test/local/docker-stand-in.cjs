// Stands in for the `docker` command, as its reference describes it. A container is a process on this machine.
// Its state is in the folder that $STAND_IN names, with each call appended to calls.jsonl.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const { constants } = require('node:os');
const { join } = require('node:path');
const { parseArgs } = require('node:util');

const at = (name) => join(process.env.STAND_IN, encodeURIComponent(name));
const read = (name) => (fs.existsSync(at(name)) ? JSON.parse(fs.readFileSync(at(name), 'utf8')) : undefined);
function write(name, value) {
  fs.writeFileSync(at(`${name}.new`), JSON.stringify(value));
  fs.renameSync(at(`${name}.new`), at(name));
}
function fail(message, code = 1) {
  console.error(message);
  process.exit(code);
}
const container = (name) => read(`container ${name}`) ?? fail(`Error response from daemon: No such container: ${name}`);

/** A container's processes are those that have inherited its label. */
function processesOf(name) {
  const bears = (pid) => {
    try {
      return fs.readFileSync(`/proc/${pid}/environ`, 'latin1').includes(`STAND_IN_CONTAINER=${at(name)}\0`);
    } catch {
      return false;
    }
  };
  return fs.readdirSync('/proc').map(Number).filter(Number.isInteger).filter(bears);
}

function killProcessesOf(name) {
  for (const pid of processesOf(name)) {
    try {
      process.kill(pid, 'SIGKILL');
    } catch {
      // It has just exited.
    }
  }
}

/** A name holds one image, which is the last that was pulled or built. */
function pull(name, platform) {
  if (/^(absent|leeward-local)/.test(name)) fail(`Error response from daemon: pull access denied for ${name}`);
  write(`image ${name}`, `sha256:pulled-${platform}`);
  write(`platform ${name}`, platform);
}

const [text, list, flag] = [{ type: 'string' }, { type: 'string', multiple: true }, { type: 'boolean' }];

/** The options that each command takes. Any other is an error, as it is for Docker. */
const COMMANDS = {
  version: [{ format: text }, () => console.log('28.0.0')],

  'image inspect': [
    { format: text },
    (_, [name]) => console.log(read(`image ${name}`) ?? fail(`Error response from daemon: No such image: ${name}`)),
  ],

  pull: [{ platform: text }, ({ platform }, [name]) => pull(name, platform)],

  build: [
    { platform: text, tag: text, file: text, target: text, 'build-arg': list },
    ({ tag, file, platform }, [context]) => {
      if (!fs.existsSync(file ?? join(context, 'Dockerfile'))) fail('ERROR: failed to read dockerfile');
      console.error(`naming to ${tag} done`);
      write(`image ${tag}`, 'sha256:built');
      write(`platform ${tag}`, platform);
    },
  ],

  create: [
    {
      name: text,
      init: flag,
      interactive: flag,
      rm: flag,
      'log-driver': text,
      platform: text,
      memory: text,
      'memory-swap': text,
      env: list,
      mount: list,
      workdir: text,
      entrypoint: text,
    },
    (
      { name, env = [], entrypoint, mount = [], workdir, platform, memory, 'memory-swap': withSwap, interactive, rm },
      [image, ...command],
    ) => {
      if (read(`container ${name}`)) fail(`Error response from daemon: Conflict. The name "/${name}" is in use`);
      if (!read(`image ${image}`)) fail(`Unable to find image '${image}' locally`);
      // The daemon counts an image for another platform as missing, and the client then pulls.
      if ((read(`platform ${image}`) ?? platform) !== platform) pull(image, platform);
      // A name with no value takes the client's own.
      const pairs = env.map((each) => each.match(/^([^=]+)=(.*)$/s)?.slice(1) ?? [each, process.env[each]]);
      const mounts = mount.map((each) => each.match(/^type=bind,"source=(.+)",target=([^,]+)(,readonly)?$/));
      const mounted = (word) => mounts.reduce((rest, [, source, target]) => rest.replace(target, `${source}/`), word);
      const argv = [...(entrypoint ? [entrypoint] : []), ...command];
      write(`container ${name}`, {
        Image: read(`image ${image}`),
        argv: argv.map(mounted),
        cwd: workdir && mounted(workdir),
        env: Object.fromEntries(pairs),
        interactive,
        rm,
        // Unless the total is given, a container may swap as much as its memory.
        limitMiB: withSwap ? Number.parseInt(withSwap, 10) : 2 * Number.parseInt(memory, 10),
        State: { Status: 'created', ExitCode: 0, OOMKilled: false, Error: '' },
      });
    },
  ],

  start: [
    { attach: flag, interactive: flag },
    ({ interactive }, [name]) => {
      const created = container(name);
      const update = (change) => write(`container ${name}`, { ...created, State: { ...created.State, ...change } });
      const end = (change) => (created.rm ? fs.rmSync(at(`container ${name}`), { force: true }) : update(change));
      if (created.env.PRETEND_START_ERROR) {
        end({ ExitCode: 128, Error: created.env.PRETEND_START_ERROR });
        fail(`Error response from daemon: ${created.env.PRETEND_START_ERROR}`);
      }
      const [program, ...args] = created.argv;
      const OOMKilled = Number(created.env.PRETEND_MIB) > created.limitMiB;
      // The init program gives its child a group of its own.
      const child = spawn(program, args, {
        cwd: created.cwd,
        env: { PATH: '/usr/bin:/bin', ...created.env, STAND_IN_CONTAINER: at(name) },
        stdio: [interactive && created.interactive ? 'inherit' : 'ignore', 'inherit', 'inherit'],
        detached: true,
      });
      child.on('spawn', () => update({ Status: 'running', Pid: child.pid, OOMKilled }));
      child.on('error', () => {
        // The container does start, since its first process is the init program.
        end({ Status: 'exited', ExitCode: 127 });
        fail(`[FATAL tini (7)] exec ${program} failed: No such file or directory`, 127);
      });
      child.on('exit', (code, signal) => {
        process.exitCode = code ?? 128 + constants.signals[signal];
        killProcessesOf(name);
        if (read(`container ${name}`)) end({ Status: 'exited', ExitCode: process.exitCode, OOMKilled });
      });
    },
  ],

  top: [
    {},
    (_, [name]) => {
      if (container(name).State.Status !== 'running') fail(`Error response from daemon: ${name} is not running`);
      console.log(['PID', 'docker-init', ...processesOf(name)].join('\n'));
    },
  ],

  stop: [
    { timeout: { type: 'string', short: 't' } },
    (_, [name]) => container(name).State.Pid && process.kill(container(name).State.Pid, 'SIGTERM'),
  ],

  'container inspect': [
    { format: text },
    ({ format }, [name]) =>
      console.log(format === '{{.Image}}' ? container(name).Image : JSON.stringify(container(name).State)),
  ],

  rm: [
    { force: flag, volumes: flag },
    (_, [name]) => {
      fs.rmSync(at(`container ${name}`), { force: true });
      killProcessesOf(name);
    },
  ],
};

const words = process.argv.slice(2);
fs.appendFileSync(at('calls.jsonl'), `${JSON.stringify(words)}\n`);
if (fs.existsSync(at('down'))) fail('Cannot connect to the Docker daemon. Is the docker daemon running?');
const name = words.splice(0, words[1] === 'inspect' ? 2 : 1).join(' ');
const [options, act] = COMMANDS[name] ?? fail(`docker: unknown command: docker ${name}`);
const { values, positionals } = parseArgs({ args: words, options, allowPositionals: true });
act(values, positionals);
