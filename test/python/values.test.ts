import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import type { ConnectionCase } from '../../scripts/conformance/connections';
import { build, ROOT } from '../local/support';
import { pandasEnvironment } from './environment';
import { pythonRig } from './support';

beforeAll(() => build('cli'));

const PLAIN = `
  import dataclasses, enum, pathlib, uuid
  from datetime import date, datetime, timedelta, timezone
  from decimal import Decimal

  class Size(enum.Enum):
      SMALL = "s"

  @dataclasses.dataclass
  class Order:
      day: date
      size: Size

  cycle = []
  cycle.append(cycle)

  def give(code): return eval(code)
  def kinds(**given): return {name: type(value).__name__ for name, value in given.items()}`;

test('values become JSON, or are refused by name', async () => {
  const { call } = pythonRig({ 'jobs.py': PLAIN });
  const give = async (code: string) => {
    const { value, error } = await call('jobs:give', { code });
    return error ?? value;
  };
  expect(await give('[Order(date(2030, 1, 2), Size.SMALL), datetime(2030, 1, 2, tzinfo=timezone.utc)]')).toEqual([
    { day: '2030-01-02', size: 's' },
    '2030-01-02T00:00:00+00:00',
  ]);
  expect(await give('(Decimal("1.10"), pathlib.Path("/a"), uuid.UUID(int=0).hex[:2], 2**53 - 1, 0.1, None)')).toEqual([
    '1.10',
    '/a',
    '00',
    Number.MAX_SAFE_INTEGER,
    0.1,
    null,
  ]);
  const refusals = {
    '{"rows": [1, float("nan")]}': "result['rows'][1] is nan",
    '{"id": -2**53}': "result['id'] is an integer too large",
    '{1: "a"}': 'result has a key of type int',
    '[{1}]': 'result[0] is of type set',
    'timedelta(1)': 'result is of type timedelta',
    'b"a"': 'result is of type bytes',
    'chr(0xd800)': 'result holds half of a Unicode character',
    cycle: 'result[0][0][0] is nested more than 64 levels deep, or contains itself',
  };
  for (const [code, start] of Object.entries(refusals)) expect(await give(code)).toContain(`InvalidOutput: ${start}`);
  expect((await call('jobs:kinds', { a: 1, b: 1.5, c: 1e20, d: null, e: [], f: {}, g: true })).value).toEqual({
    a: 'int',
    b: 'float',
    c: 'float',
    d: 'NoneType',
    e: 'list',
    f: 'dict',
    g: 'bool',
  });
});

test('pandas, NumPy and Pydantic are imported once, their values are exact, and random numbers are as in a new process', async () => {
  const files = {
    'jobs.py': `
      import typing, datetime, numpy as np, pandas as pd, pydantic
      print("importing")
      class Row(pydantic.BaseModel):
          day: datetime.date
          extra: typing.Any = None
      def give(code): return eval(code)`,
    'seeded.py': 'import numpy as np\nnp.random.seed(1)\ndef draw(): return np.random.rand()',
    'own.py': 'import numpy as np\nrng = np.random.default_rng()\ndef draw(): return rng.random()',
  };
  const { call } = pythonRig(files, { environment: { VIRTUAL_ENV: await pandasEnvironment() } });
  const give = (code: string) => call('jobs:give', { code });
  expect(await give('[Row(day="2030-01-02"), np.int64(3), np.bool_(1), pd.Timestamp("2030-01-02")]')).toMatchObject({
    value: [{ day: '2030-01-02', extra: null }, 3, true, '2030-01-02T00:00:00'],
    log: ['importing'],
  });
  expect((await give('Row(day="2030-01-02", extra=np.inf)')).error).toContain("result['extra'] is inf");
  expect((await give('[np.int64(2**60)]')).error).toContain('result[0] is an integer too large');
  expect((await give('[pd.NaT]')).error).toContain('result[0] is of type NaTType');
  expect((await give('pd.DataFrame()')).error).toContain('result is of type DataFrame');

  const twice = async (draw: () => ReturnType<typeof call>) => new Set([(await draw()).value, (await draw()).value]);
  expect((await twice(() => give('np.random.rand()'))).size).toBe(2);
  expect((await twice(() => call('own:draw'))).size).toBe(2);
  expect([...(await twice(() => call('seeded:draw')))]).toEqual([0.417022004702574]);
});

test('leeward.connection reads what Airflow reads', async () => {
  const recorded = readFileSync(join(ROOT, 'test/data/airflow-cases/connections.json'), 'utf8');
  const cases = (JSON.parse(recorded).cases as ConnectionCase[]).filter((each) => each.expect && !each.suspect);
  const { call } = pythonRig({
    'jobs.py': `
      import dataclasses, os, leeward
      def read(values):
          found = []
          for value in values:
              os.environ["AIRFLOW_CONN_MY_DB"] = value
              found.append(dataclasses.asdict(leeward.connection("my_db")))
          return found
      def absent(): leeward.connection("other")`,
  });
  const json = { conn_type: 'http', host: 'h', port: '80', extra: '{"a": 1}' };
  const { value, error } = await call('jobs:read', { values: [...cases.map(({ uri }) => uri), JSON.stringify(json)] });
  expect(error).toBeUndefined();
  expect(value.pop()).toMatchObject({ ...json, port: 80, extra: { a: 1 }, login: null });
  expect(cases.length).toBeGreaterThan(20);
  expect(value).toEqual(
    cases.map((each) => {
      const { connType, extra, ...rest } = each.expect as Record<string, unknown>;
      return { conn_type: connType, extra: extra ?? {}, description: null, ...rest };
    }),
  );
  expect((await call('jobs:absent')).error).toMatch(/^LookupError: This task has no connection 'other'/);
});
