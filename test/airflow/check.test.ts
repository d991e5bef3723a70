import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { ContainerImage } from 'aws-cdk-lib/aws-ecs';
import { AirflowDags, type AirflowDagsProps, Container } from 'leeward';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { readFolder } from '../../cdk/airflow/airflow-dags';
import { checkAirflowFolder } from '../../cdk/airflow/check';
import { describeFolder } from '../../cdk/airflow/describer';
import { packFolder } from '../../cdk/registration/packed-folder';
import { LOCAL_CACHE_VARIABLE } from '../../lib/spec/deploy/cache';
import type { PackedFile } from '../../lib/spec/python';
import { build } from '../aws/support/tools';
import { airflowPython } from '../support/airflow';
import { workshop } from '../support/dags';
import { ROOT } from '../support/tools';

const python = await airflowPython();
const REFUSED = join(__dirname, '../data/airflow/refused');
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'leeward-check-')));
afterAll(() => rmSync(scratch, { recursive: true }));

function write(files: Record<string, string>): void {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(scratch, name)), { recursive: true });
    writeFileSync(join(scratch, name), text);
  }
}

function synthesise(folder: string, options: Partial<AirflowDagsProps> = {}): AirflowDags {
  const { stack, orchestrator, container } = workshop();
  return new AirflowDags(stack, 'Legacy', { orchestrator, container, folder, python, ...options });
}

describe('a folder with faults', async () => {
  await build('library', 'cli');
  const home = join(scratch, 'home');
  mkdirSync(home);
  // The cache lets the tests below share one reading of the folder.
  const env = { ...process.env, HOME: home, AIRFLOW_HOME: home, [LOCAL_CACHE_VARIABLE]: join(scratch, 'cache') };
  const args = [join(ROOT, 'dist/cli.js'), 'airflow', 'check', REFUSED, '--python', python];
  const { stdout, status } = spawnSync(process.execPath, args, { env, encoding: 'utf8' });

  test.each([
    ['broken.py', /broken\.py:3: It cannot be imported.*'not_installed'\. Install its package/],
    ['airflow_2.py', /airflow_2\.py:3: This is Airflow 2 code.*schedule_interval.*ruff check/],
    ['variable.py', /variable\.py:3: It needs the variable "shop".*AIRFLOW_VAR_SHOP/],
    ['database', /history\.py:5: airflow\.utils\.session\.create_session opens Airflow's database/],
    ['timetable', /unsupported\.py:14: Its schedule is a custom timetable, Workdays/],
    ['old_template', /unsupported\.py:18, task "work": This is Airflow 2 code: execution_date/],
    ['arguments', /unsupported\.py:20: fail_fast is not supported.*\n.*:21, task "work": run_as_user/],
    ['computed_trigger', /unsupported\.py:24, task "start": .*trigger_dag_id must be a fixed value/],
    ['wrong_task', /unsupported\.py:26: .*has no task "absent"/],
    ['odd_id', /unsupported\.py:29: .*"größe"/],
  ])('check refuses %s, with the line and what to do', (name, reason) => {
    expect(stdout).toMatch(new RegExp(`^${name}: refused\n  x ${reason.source}`, 'm'));
  });

  test('check names each difference once, exits with 2, and writes nothing to the home or the folder', () => {
    expect(stdout).toMatch(/^different: ready, with differences\n {2}~ .*task "one" and 1 more: queue has no effect/m);
    expect(stdout).toContain('task "two": email is sent only if its container has the connection smtp_default');
    expect(stdout).toContain('\nfine: ready\n');
    expect(stdout).toContain('1 ready, 1 ready with differences, 10 refused.');
    expect(status).toBe(2);
    expect(readdirSync(home)).toEqual([]);
    expect(readdirSync(REFUSED).filter((name) => !name.endsWith('.py'))).toEqual([]);
  });

  test('synthesis refuses the same, unless they are excluded', () => {
    vi.stubEnv(LOCAL_CACHE_VARIABLE, env[LOCAL_CACHE_VARIABLE]);
    vi.stubEnv('HOME', home);
    const files = ['broken.py', 'airflow_*', 'variable.py'];
    const refusals = stdout.match(/(?<=^ {2}x )(unsupported|history)\.py.*/gm) ?? [];
    expect(refusals).toHaveLength(8);
    for (const line of refusals) expect(() => synthesise(REFUSED, { exclude: files })).toThrow(line);

    const exclude = [
      ...files,
      'database',
      'timetable',
      'old_template',
      'arguments',
      '*_trigger',
      'wrong_task',
      'odd_id',
    ];
    expect(synthesise(REFUSED, { exclude }).dags.map(({ id }) => id)).toEqual(['different', 'fine']);
    const { stack, orchestrator } = workshop();
    const image = ContainerImage.fromRegistry('airflow');
    const container = new Container(stack, 'Mailing', { orchestrator, image, connections: ['smtp_default'] });
    const [different] = readFolder(stack, { orchestrator, container, folder: REFUSED, python, exclude });
    expect(different?.report.lines('difference')).toEqual([expect.stringContaining('queue has no effect')]);
    expect(() => synthesise(REFUSED, { exclude, allow: { typo: {} } })).toThrow('allow has "typo", which is no DAG');
    expect(() => synthesise(REFUSED, { allow: { fine: { changeVariables: ['*a*'] } } })).toThrow('at most one *');
    expect(() => synthesise(REFUSED, { exclude: [...exclude, 'typo'] })).toThrow(
      'exclude has "typo", which matches no',
    );
  });
});

test.each([
  ['2.10.5', 'has Airflow 2.10.5, and Leeward supports Airflow 3.3'],
  ['3.30.0', 'has Airflow 3.30.0, and Leeward supports Airflow 3.3'],
])('Airflow %s is refused', (version, message) => {
  write({ [`${version}/apache_airflow-${version}.dist-info/METADATA`]: `Name: apache-airflow\nVersion: ${version}\n` });
  vi.stubEnv('PYTHONPATH', join(scratch, version));
  expect(() => synthesise(REFUSED)).toThrow(message);
});

test('a missing interpreter or folder is named', () => {
  expect(() => synthesise(REFUSED, { python: './absent/python' })).toThrow('absent/python could not be started');
  expect(() => synthesise('absent')).toThrow(`there is no folder ${join(process.cwd(), 'absent')}`);
});

test('a reload reads only the files whose code, helpers, templates or variables changed', () => {
  const dag = (id: string, command: string, head = '') => `${head}
from airflow.sdk import DAG
from airflow.providers.standard.operators.bash import BashOperator
with DAG(${id}):
    BashOperator(task_id="work", bash_command="${command}")
`;
  write({
    'dags/plain.py': dag('"plain"', 'true', 'import os; copied = {**os.environ}'),
    'dags/edited.py': dag('"edited"', 'true'),
    'dags/helped.py': dag('NAME', 'true', 'from common.names import NAME'),
    'dags/common/names.py': 'NAME = "before"',
    'dags/templated.py': dag('"templated"', 'run.sh'),
    'dags/run.sh': 'echo {{ ds }}',
    'dags/configured.py': dag('os.getenv("SHOP", "none")', 'true', 'import os'),
    'dags/ignored.py': 'raise Exception("airflow dag")',
    'dags/.airflowignore': 'ignored.py',
  });
  vi.stubEnv(LOCAL_CACHE_VARIABLE, join(scratch, 'cache'));
  const load = (environment = {}) => describeFolder({ folder: join(scratch, 'dags'), python, environment });
  vi.stubEnv('CDK_OUTDIR', 'one');
  expect(load().read).toHaveLength(6);
  vi.stubEnv('CDK_OUTDIR', 'another');
  expect(load().read).toEqual([]);

  write({
    'dags/edited.py': dag('"renamed"', 'true'),
    'dags/added.py': dag('"added"', 'true'),
    'dags/common/names.py': 'NAME = "after_"',
    'dags/run.sh': 'echo {{ next_ds }}',
  });
  const { read, files } = load({ SHOP: 'north' });
  expect(read).toEqual(['added.py', 'common/names.py', 'configured.py', 'edited.py', 'helped.py', 'templated.py']);
  const dags = files.flatMap((file) => file.dags);
  expect(dags.map(({ id }) => id)).toEqual(['added', 'north', 'renamed', 'after_', 'plain', 'templated']);
  expect(dags.at(-1)?.findings[0]?.message).toContain('next_ds');
  expect(files[2]?.findings).toMatchObject([
    { line: 4, message: expect.stringContaining('environment variable SHOP') },
  ]);
});

describe('a folder as people keep it', () => {
  const dag = (id: string, head = '', options = '') => `from airflow.sdk import DAG
from pathlib import Path
HOME = Path(__file__).parent.parent
${head}
DAG_ = DAG("${id}"${options})
from airflow.providers.standard.operators.empty import EmptyOperator
EmptyOperator(task_id="work", dag=DAG_)
`;
  const folder = join(scratch, 'air flow/dags');
  const SECRETS = ['.env', '.env.prod', 'prod.env', '.envrc', 'deep/.aws/credentials'];
  write({
    ...Object.fromEntries(SECRETS.map((name) => [`air flow/dags/${name}`, 'TOKEN=made-up'])),
    'air flow/dags/.airflowignore': 'old/\r\n',
    'air flow/dags/old/broken.py': 'airflow dag',
    'air flow/dags/month end.v2.py': `\ufeff${dag('windows').replaceAll('\n', '\r\n')}`,
    'air flow/dags/colorsys.py': dag('shadowing', 'from colorsys import rgb_to_hls'),
    'air flow/dags/dotenv_.py': dag('dotenv', '(HOME / "dags/prod.env").read_text()'),
    'air flow/dags/outside.py': dag('outside', 'import sys; sys.path.append(str(HOME)); import linked'),
    'air flow/dags/searching.py': dag('searching', '', ', template_searchpath=["dags/old", f"{HOME}/templates"]'),
    'air flow/dags/fixed.py': dag('fixed', '"It was in /opt/airflow/dags."\nRUN = "sh /opt/airflow/dags/run.sh"'),
    'air flow/dags/reading.py': dag(
      'reading',
      `import os
def in_a_task(shop):
    from lazy import load
    from include.tools import tidy
    open(HOME / "include" / "rates.csv")
    open(os.path.join(os.path.dirname(__file__), "..", "settings", f"{shop}.yaml"))
    os.system("sh scripts/run.sh --from=dags/rates.xlsx absent/file.txt && cat /opt/airflow/include/x")
    (Path(__file__).parent / ".env").read_text()`,
    ),
    'air flow/dags/mapped.py': `from airflow.sdk import DAG, TaskGroup
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator as Trigger
with DAG("mapped"), TaskGroup("starts", tooltip="Each shop"):
    Trigger.partial(task_id="start", trigger_dag_id="other").expand(trigger_run_id=["north"])`,
    'air flow/dags/lazy.py': 'def load(): open("notes.txt")',
    ...Object.fromEntries(
      ['include/rates.csv', 'include/tools.py', 'settings/north.yaml', 'scripts/run.sh', 'notes.txt'].map((name) => [
        `air flow/${name}`,
        '',
      ]),
    ),
    'air flow/linked.py': '',
    'air flow/elsewhere.py': dag('linked'),
  });
  symlinkSync('../elsewhere.py', join(folder, 'link.py'));
  const zips = `
from zipfile import ZipFile
ZipFile("rates.xlsx", "w").writestr("xl/workbook.xml", "airflow dag")
ZipFile("function.zip", "w").writestr("handler.py", "")
with ZipFile("packed.zip", "w") as packed:
    packed.writestr("orders.py", ${JSON.stringify(dag('zipped', 'import common.names'))})
    packed.writestr("common/__init__.py", "")
    packed.writestr("common/names.py", "")`;
  execFileSync(python, ['-I', '-c', zips], { cwd: folder });

  test('check names whatever would differ for a task, and passes over the rest', () => {
    const checked = checkAirflowFolder({ folder, python });
    if ('fault' in checked) throw new Error(checked.fault);
    const said = checked.dags.map(({ id, file, state, ...lines }) => [
      id ?? file,
      [state, ...lines.refusals, ...lines.differences].join('\n'),
    ]);
    expect(Object.fromEntries(said)).toEqual({
      ...{ windows: 'ready', shadowing: 'ready', linked: 'ready' },
      dotenv: expect.stringMatching(/^refused\n.*It reads prod\.env as it loads.*`secrets`\.$/),
      outside: expect.stringMatching(/^differs\n.*It reads \.\.\/linked\.py as it loads.*$/),
      searching: expect.stringMatching(/^differs\n.*template_searchpath has .*air flow\/templates,.*$/),
      fixed: expect.stringMatching(/^differs\nfixed\.py:5: It names \/opt\/airflow\/dags.*$/),
      reading: expect.stringMatching(/^differs/),
      mapped: expect.stringMatching(/^differs\n.*tooltip is not shown.*\n.*trigger_run_id has no effect.*$/),
      zipped: 'ready',
    });
    const reading = checked.dags.find(({ id }) => id === 'reading')?.differences ?? [];
    expect(reading.map((line) => /^(\S+) It names (\S+),/.exec(line)?.slice(1).join(' ')).sort()).toEqual([
      'lazy.py:1: ../notes.txt',
      'reading.py:10: ../scripts/run.sh',
      'reading.py:10: /opt/airflow/include',
      'reading.py:11: .env',
      'reading.py:7: ../include/tools.py',
      'reading.py:8: ../include/rates.csv',
      'reading.py:9: ../settings',
    ]);
    expect(checked.notes.filter((note) => note.includes('does not travel'))).toHaveLength(4);
  });

  test('its secrets do not travel, and a link that loops is named', () => {
    const files: PackedFile[] = JSON.parse(String(gunzipSync(Buffer.from(packFolder(folder).text, 'base64'))));
    const paths = files.map(({ path }) => path);
    expect(paths).toEqual(expect.arrayContaining(['link.py', 'old/broken.py', 'rates.xlsx']));
    expect(paths.filter((path) => SECRETS.includes(path))).toEqual([]);
    symlinkSync('..', join(folder, 'old/up'));
    expect(() => packFolder(folder)).toThrow('old/up is a link to a folder that holds it');
  });
});
