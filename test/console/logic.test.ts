import { describe, expect, test } from 'vitest';
import { MOST_LINES, nextReadMs, withNewer, withOlder } from '../../console/src/attempts/log-window';
import { cellOf, gridRows } from '../../console/src/dags/grid-rows';
import { scheduleInWords } from '../../console/src/dags/schedule';
import { type Box, layOut } from '../../console/src/graph/layout';
import { entriesFor, faultIn, fieldsOf, paramsJsonOf } from '../../console/src/trigger/fields';
import { formatCommand, formatDuration, formatTime } from '../../console/src/ui/format';
import { STATES } from '../../console/src/ui/state';
import { placeOf } from '../../console/src/ui/tasks/instance-id';
import { asOnScreen, type TaskNode } from '../../lib/client';

const task = (id: string, rest: Partial<TaskNode> = {}): TaskNode => ({
  id,
  type: 'container',
  after: [],
  triggerRule: 'all_success',
  mapped: false,
  ...rest,
});

const TASKS = [
  task('constructor'),
  task('regions', { type: 'group', mapped: true, after: ['constructor'] }),
  task('regions.list', { group: 'regions' }),
  task('regions.load', { group: 'regions', mapped: true, after: ['regions.list'] }),
  task('end', { after: ['regions', 'constructor'] }),
];

test.each([
  [undefined, 'When triggered'],
  ['0 6 * * *', 'Daily at 06:00'],
  ['0 6,18 * * *; 30 9 * * 1-5', 'Daily at 06:00 and 18:00; At 09:30, Monday through Friday'],
  ['*/15 * * * *', 'Every 15 minutes'],
  ['every 90 seconds', 'Every 90 seconds'],
])('the schedule %s reads "%s"', (schedule, words) => {
  expect(scheduleInWords(schedule)).toBe(words);
});

test.each([
  [1_234, '1.2s'],
  [59_700, '1m 0s'],
  [3_725_000, '1h 2m'],
  [90_000_000, '1d 1h'],
])('%d ms is %s', (milliseconds, words) => {
  expect(formatDuration(milliseconds)).toBe(words);
});

test("the grid gathers a section's tasks, and a closed section shows the most pressing", () => {
  const tasks = [
    task('in.a', { sections: ['in'] }),
    task('group'),
    task('in.eu.b', { sections: ['in', 'in.eu'] }),
    task('group.c', { group: 'group' }),
  ];
  const shown = (...closed: string[]) => gridRows(tasks, new Set(closed)).map((row) => `${row.depth} ${row.name}`);
  expect(shown()).toEqual(['0 in', '1 a', '1 eu', '2 b', '0 group', '1 c']);
  const { id = '', holds = [] } = gridRows(tasks, new Set())[0] ?? {};
  expect(shown(id)).toEqual(['0 in', '0 group', '1 c']);
  expect(cellOf(holds, { states: ['success', 'running', 'failed'] })).toEqual({ position: 2, look: 'failed' });
  expect(cellOf(holds, { states: ['success', 'failed', 'success'], staleRows: [2] })?.look).toBe('stale');
  expect(cellOf(holds, { states: [null, 'failed', null] })).toBeUndefined();
});

test('the two half past ones of a clock change can be told apart', () => {
  const at = (time: string) => formatTime(Date.parse(time), 'America/New_York', { now: Date.parse(time) });
  expect([at('2024-11-03T05:30Z'), at('2024-11-03T06:30Z')]).toEqual(['Nov 3, 01:30 EDT', 'Nov 3, 01:30 EST']);
});

test('a command shows where each argument begins and ends', () => {
  expect(formatCommand(['echo', '', 'a b', "it's", '$HOME'])).toBe(`echo '' 'a b' 'it'\\''s' '$HOME'`);
});

test.each([
  ['end', undefined, undefined],
  ['regions', undefined, 'regions'],
  ['regions[2]', 'regions', 'regions[2]'],
  ['regions.list', 'regions', 'regions'],
  ['regions.list[2]', 'regions[2]', undefined],
  ['regions.load[2]', 'regions[2]', 'regions.load[2]'],
  ['regions.load[2][7]', 'regions.load[2]', undefined],
])('the instance %s is under %s and lists %s', (id, parent, listing) => {
  expect(placeOf(id, TASKS)).toMatchObject({ parent, listing });
});

describe('a graph', () => {
  const boxesOf = (closed: string[]) =>
    Object.fromEntries(layOut(TASKS, new Set(closed), 'LR').boxes.map((box) => [box.task.id, box]));
  const right = (box?: Box) => Number(box?.x) + Number(box?.width);
  const bottom = (box?: Box) => Number(box?.y) + Number(box?.height);

  test('flows one way, with members inside their group', () => {
    const boxes = boxesOf([]);
    const [first, regions, list, load, end] = TASKS.map(({ id }) => boxes[id]);
    const across = [right(first), regions?.x, list?.x, right(list), load?.x, right(load), right(regions), end?.x];
    const down = [regions?.y, load?.y, bottom(load), bottom(regions)];
    for (const edges of [across.map(Number), down.map(Number)]) {
      expect(edges.every(Number.isFinite)).toBe(true);
      expect(edges).toEqual(edges.toSorted((a, b) => a - b));
    }
  });

  test('of thousands of tasks still flows one way, with none on top of another', () => {
    const tasks = Array.from({ length: 10_000 }, (_, n) => task(`${n}`, { after: n < 2 ? [] : [`${n - 2}`] }));
    const { boxes, edges } = layOut(tasks, new Set(), 'LR');
    expect(new Set(boxes.map(({ x, y }) => `${x} ${y}`)).size).toBe(10_000);
    expect(edges.filter(({ points: [from, to] }) => Number(from?.x) < Number(to?.x))).toHaveLength(9_998);
  });

  describe('with sections', () => {
    const tasks = [
      task('in.a', { sections: ['in'] }),
      task('in', { after: ['in.a'] }),
      task('in.eu.b', { sections: ['in', 'in.eu'], after: ['in', 'in.a'] }),
      task('in.eu.c', { sections: ['in', 'in.eu'], after: ['in'] }),
    ];
    const drawn = (closed: string[]) => {
      const { boxes, edges } = layOut(tasks, new Set(closed), 'LR');
      return { names: boxes.map((box) => box.task.name), edges: edges.map(({ from, to }) => `${from} ${to}`).sort() };
    };

    test('draws each edge between the tasks themselves, even one that leaves a section and comes back', () => {
      expect(drawn([])).toEqual({
        names: ['in', 'a', 'eu', 'b', 'c', 'in'],
        edges: ['in in.eu.b', 'in in.eu.c', 'in.a in', 'in.a in.eu.b'],
      });
    });

    test('gives a folded section the edges of its tasks, once each', () => {
      expect(drawn(['/in/in.eu']).edges).toEqual(['in /in/in.eu', 'in.a /in/in.eu', 'in.a in']);
      expect(drawn(['/in'])).toEqual({ names: ['in', 'in'], edges: ['/in in', 'in /in'] });
    });
  });

  test('draws a closed group as one node', () => {
    expect(Object.keys(boxesOf(['regions']))).toEqual(['constructor', 'regions', 'end']);
  });
});

describe('the trigger form', () => {
  const fields = fieldsOf({
    properties: { name: { type: 'string', default: 'x' }, size: { type: 'integer' }, rows: { type: 'array' } },
    required: ['size'],
  });

  test('sends what was typed, digit for digit, and leaves the rest to the defaults', () => {
    const json = paramsJsonOf(
      fields,
      new Map([
        ['size', ' 9007199254740993 '],
        ['rows', ''],
      ]),
    );
    expect(json.replace(/\s/g, '')).toBe('{"size":9007199254740993}');
  });

  test('leaves out an emptied optional string, and sends null for one that may be null and needs a value', () => {
    const text = { anyOf: [{ type: 'string' }, { type: 'null' }] };
    const strings = fieldsOf({ properties: { a: text, b: text, c: { ...text, default: '' } }, required: ['b'] });
    const emptied = new Map(strings.map(({ name }) => [name, '']));
    expect(JSON.parse(paramsJsonOf(strings, emptied))).toEqual({ b: null, c: null });
    expect(entriesFor(strings, { b: null, c: null })).toEqual(
      new Map([
        ['b', ''],
        ['c', ''],
      ]),
    );
    expect(entriesFor(strings, { a: '' })).toBeUndefined();
  });

  test('sends an emptied string as empty, where leaving it out would bring its default back', () => {
    expect(JSON.parse(paramsJsonOf(fields, new Map([['name', '']])))).toEqual({ name: '' });
  });

  test("one field's text cannot set another", () => {
    expect(fields.map((field) => faultIn(field, '1, "other": 2') !== undefined)).toEqual([false, true, true]);
  });

  test('repeats an earlier run exactly, or not at all', () => {
    const params = { name: 'a\r\nb', size: 3, rows: [{ a: null }] };
    expect(JSON.parse(paramsJsonOf(fields, entriesFor(fields, params) ?? new Map()))).toEqual(params);
    expect(entriesFor(fields, { name: 5 })).toBeUndefined();
    expect(entriesFor(fields, { dropped: 1 })).toBeUndefined();
  });
});

describe('a log', () => {
  const page = (length: number, ended = false) => ({
    lines: Array.from({ length }, () => ({ at: '2024-01-01T00:00:00Z', text: 'line' })),
    after: 'newer',
    before: `before ${length}`,
    ended,
  });

  test.each([
    ['12345\rab', 'ab345'],
    ['12345\r\x1b[Kab', 'ab'],
    ['🐈🐈\r\x1b[32ma\x1b[0m\r', 'a🐈'],
  ])('shows %j as a terminal would', (printed, shown) => {
    expect(asOnScreen(printed)).toBe(shown);
  });

  test('keeps the numbers of its lines when earlier ones are added', () => {
    expect(withOlder(withNewer(undefined, page(5)), page(3)).first).toBe(-3);
  });

  test('drops its oldest page when it grows too long, and can read it again', () => {
    const window = [page(10), page(MOST_LINES - 20), page(15)].reduce(withNewer, withNewer(undefined, page(0)));
    expect(window.first).toBe(10);
    expect(window.pages[0]?.before).toBe(`before ${MOST_LINES - 20}`);
  });

  test('is read a few more times after the end, however long it was quiet before', () => {
    let window = withNewer(undefined, page(1));
    for (let reads = 0; reads < 50; reads++) window = withNewer(window, page(0));
    let readsAfterEnd = 0;
    for (; nextReadMs(window) && readsAfterEnd < 50; readsAfterEnd++) window = withNewer(window, page(0, true));
    expect(readsAfterEnd).toBe(6);
  });
});

test('no state is told by colour alone: each has a word and a shape of its own', () => {
  const states = Object.values(STATES);
  expect(new Set(states.map(({ label }) => label)).size).toBe(states.length);
  expect(new Set(states.map(({ Icon }) => Icon)).size).toBe(states.length);
});
