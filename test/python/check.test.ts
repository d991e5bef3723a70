import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratch } from '../local/support';
import { ROOT } from '../support/tools';
import { source } from './support';

const DECORATORS = source(`
  import contextlib, functools, inspect, logging
  def timed(function):
      @functools.wraps(function)
      def wrapper(*a, **kw):
          logging.debug("%s", kw)
          return function(*a, **kw)
      return wrapper
  def retry(function=None, *, times=1):
      if function is None:
          return functools.partial(retry, times=times)
      if inspect.iscoroutinefunction(function):
          async def wrapper(*args, **kwargs): return await function(*args, **kwargs)
      else:
          def wrapper(*args, **kwargs): return function(*args, **kwargs)
      return wrapper
  def first(value):
      return lambda function: lambda *args, **kwargs: function(value, *args, **kwargs)
  def by_name(function):
      def wrapper(*args, **kwargs):
          if "session" not in kwargs: kwargs["session"] = 1
          return function(*args, **kwargs)
      return wrapper
  def takes_own(function):
      def wrapper(*args, dry=False, **kwargs):
          kwargs.pop("session", None)
          return function(*args, **kwargs)
      return wrapper
  class Counted:
      def __init__(self, function): self.function = function
      def __call__(self, *args, **kwargs): return self.function(*args, **kwargs)
  class Registry:
      def add(self, name):
          def keep(function): return function
          return keep
  registry = Registry()
  @contextlib.contextmanager
  def span(): yield

  def filters(function):
      def wrapper(**kwargs): return function(**{k: v for k, v in kwargs.items() if k == "table"})
      return wrapper
  def fills(function):
      def fill(given): given.clear(); given["table"] = 1
      def wrapper(**kwargs):
          fill(kwargs)
          return function(**kwargs)
      return wrapper
  def falls_back(function):
      def wrapper(**kwargs):
          try: return function(**kwargs)
          except TypeError: return function(1)
      return wrapper
  def replaces(function):
      if logging.root: return lambda **kwargs: None
      return function`);

/** Each decorated function whose faults the source shows, and then some whose faults it does not. */
const CLEAR = [
  '@tools.timed\ndef f(table): ...',
  '@retry\n@retry(times=2)\ndef f(table): ...',
  '@first(1)\n@timed\ndef f(session, table): ...',
  '@timed\n@by_name\ndef f(table, session): ...',
  '@takes_own\ndef f(table): ...',
  '@Counted\ndef f(table): ...',
  '@registry.add("f")\n@span()\n@functools.lru_cache(8)\ndef f(table): ...',
  'def g(table, session): ...\nf = timed(functools.partial(g, session=1))',
];
const UNCLEAR = [
  ...['filters', 'fills', 'falls_back', 'replaces'].map((name) => `@${name}\ndef f(table): ...`),
  'def f(table): ...\nf = fills(f)',
];
const ARGUMENTS = [[], ['table'], ['tabel'], ['table', 'tabel'], ['table', 'dry'], ['table', 'session']];

const CALL = `
import importlib, json, sys
def fails(call):
    try: importlib.import_module(call["function"][:-2]).f(**dict.fromkeys(call["names"]))
    except TypeError: return True
    return False
print(json.dumps([fails(call) for call in json.load(sys.stdin)]))`;

test('behind decorators, the check finds just the calls that fail, and is silent where the source cannot tell', () => {
  const head =
    'import functools\nfrom shop import tools\nfrom .tools import Counted, by_name, falls_back, fills, filters, first, registry, replaces, retry, span, takes_own, timed';
  const modules = [...CLEAR, ...UNCLEAR];
  const cwd = scratch({
    'shop/__init__.py': '',
    'shop/tools.py': DECORATORS,
    ...Object.fromEntries(modules.map((code, at) => [`shop/m${at}.py`, `${head}\n${code}`])),
  });
  const calls = modules.flatMap((code, at) => ARGUMENTS.map((names) => ({ function: `shop.m${at}:f`, names, code })));
  const ask = (...args: string[]): unknown[] =>
    JSON.parse(
      execFileSync(process.env.TEST_PYTHON ?? 'python3', args, { cwd, input: JSON.stringify(calls), encoding: 'utf8' }),
    );
  const [found, fails] = [ask(join(ROOT, 'python/leeward_launcher'), 'check'), ask('-c', CALL)];
  expect(calls.filter((_, at) => found[at])).toEqual(calls.filter(({ code }, at) => fails[at] && CLEAR.includes(code)));
  expect(found[2]).toEqual({ kind: 'fault', message: expect.stringMatching(/^f\(\), at line 5 .* no argument tabel/) });
});
