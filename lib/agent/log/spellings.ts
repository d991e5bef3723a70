// Languages differ in which characters they escape and how, but all leave ASCII letters and digits alone, and all
// write an escape as a sign and then a number or a name. So a text is not compared with a list of whole spellings.
// Each other character is looked for in any notation, which also finds mixtures, and one notation inside another.

export type TextRange = readonly [start: number, end: number];

/** What the text at some place can be read as, and where that reading ends. */
type Reading = readonly [code: number, end: number];

/** Some character that is not ASCII: one that was lost in encoding, or is given by a name. */
const UNKNOWN = -1;
/** What an encoder writes for a character that it cannot. */
const LOST = ['\uFFFD', '?'];
const NAMED = {
  ...{ 0: '\0', a: '\x07', b: '\b', e: '\x1b', E: '\x1b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' },
  ...{ amp: '&', apos: "'", gt: '>', lt: '<', quot: '"' },
} as Readonly<Record<string, string>>;

const hex = (digits: string) => Number.parseInt(digits, 16);
const octal = (digits: string) => Number.parseInt(digits, 8);
const named = (name: string) => (Object.hasOwn(NAMED, name) ? NAMED[name]?.charCodeAt(0) : undefined) ?? UNKNOWN;

/** What may follow each sign. */
const NOTATIONS: Readonly<Record<string, readonly (readonly [RegExp, (body: string) => number])[]>> = {
  '\\': [
    [/x([\da-f]{2})/iy, hex],
    [/u([\da-f]{4})/iy, hex],
    [/U([\da-f]{8})/iy, hex],
    [/[ux]\{([\da-f]{1,6})\}/iy, hex],
    [/([0-7]{3})/y, octal],
    [/([0abeEfnrtv])/y, named],
  ],
  '%': [
    [/([\da-f]{2})/iy, hex],
    [/u([\da-f]{4})/iy, hex],
  ],
  '&': [
    [/(?:#|%23)(\d{1,7})(?:;|%3b)/iy, Number],
    [/(?:#|%23)x([\da-f]{1,6})(?:;|%3b)/iy, hex],
    [/([a-z]\w{1,15})(?:;|%3b)/iy, named],
  ],
};

/** What quoting adds around a character: `\"`, SQL's `''`, a shell's `'"'"'` and `$'…'`. */
const QUOTING = new Set([...'\\\'"`$'].map((sign) => sign.charCodeAt(0)));
/** Bounds on the work at one place, which a line of nothing but backslashes would otherwise make quadratic. */
const MOST_QUOTING = 16;
const MOST_READINGS = 8;
/** With fewer letters and digits than this to go by, unknown characters could be anything. */
const SURE_LETTERS = 4;

/** A run of letters and digits, or the ways to number one character: as itself, in UTF-16 and in UTF-8. */
type Step = string | readonly (readonly number[])[];

/** Finds one text however it has been escaped or quoted. */
export class Spellings {
  /** Every spelling holds this as it is. It may be empty. */
  readonly anchor: string;
  private readonly steps: readonly Step[];
  private readonly start: RegExp;
  private readonly takesUnknown: boolean;

  constructor(text: string) {
    const pieces = text.match(/[a-zA-Z\d]+|./gsu) ?? [];
    this.steps = pieces.map((piece) => (/^[a-zA-Z\d]/.test(piece) ? piece : numbersOf(piece)));
    const runs = this.steps.filter((step) => typeof step === 'string');
    this.anchor = runs.reduce((longest, run) => (run.length > longest.length ? run : longest), '').slice(0, 32);
    this.takesUnknown = runs.join('').length >= SURE_LETTERS;
    const [first = ''] = this.steps;
    this.start = new RegExp(typeof first === 'string' ? first.slice(0, 32) : startsOf(first), 'g');
  }

  findIn(text: string): TextRange[] {
    if (!text.includes(this.anchor)) return [];
    const spans: TextRange[] = [];
    for (let found = this.start.exec(text); found; found = this.start.exec(text)) {
      const end = this.endOf(text, found.index);
      if (end !== undefined) spans.push([found.index, end]);
      this.start.lastIndex = end ?? found.index + 1;
    }
    return spans;
  }

  private endOf(text: string, start: number): number | undefined {
    let places = [start];
    for (const step of this.steps) {
      const from = places[0] === start ? places : pastQuoting(text, places);
      places =
        typeof step === 'string'
          ? from.filter((at) => text.startsWith(step, at)).map((at) => at + step.length)
          : step.flatMap((codes) => this.pastCodes(text, from, codes));
      if (places.length === 0) return undefined;
    }
    return Math.max(...places);
  }

  private pastCodes(text: string, from: readonly number[], codes: readonly number[]): readonly number[] {
    return codes.reduce((places, code, index) => {
      const fits = ([read]: Reading) => read === code || (read === UNKNOWN && code > 0x7f && this.takesUnknown);
      const starts = index === 0 ? places : pastQuoting(text, places);
      return starts.flatMap((at) => readingsAt(text, at).filter(fits)).map(([, end]) => end);
    }, from);
  }
}

function numbersOf(character: string): number[][] {
  const code = character.codePointAt(0) ?? 0;
  // A form writes a space as a plus.
  if (code <= 0x7f) return character === ' ' ? [[code], ['+'.charCodeAt(0)]] : [[code]];
  const pair = character.length > 1 ? [[character.charCodeAt(0), character.charCodeAt(1)]] : [];
  return [[code], ...pair, [...Buffer.from(character)]];
}

/** A pattern for what a character's spellings can begin with. */
function startsOf(numbers: readonly (readonly number[])[]): string {
  const signs = [...Object.keys(NOTATIONS), ...LOST].map((sign) => sign.charCodeAt(0));
  const codes = [...signs, ...numbers.flatMap((each) => each.slice(0, 1))].filter((code) => code <= 0xffff);
  return `[${codes.map((code) => `\\u${code.toString(16).padStart(4, '0')}`).join('')}]`;
}

function readingsAt(text: string, at: number): Reading[] {
  if (at >= text.length) return [];
  const readings: Reading[] = [[text.charCodeAt(at), at + 1]];
  if (LOST.includes(text.charAt(at))) readings.push([UNKNOWN, at + 1]);
  // The list grows as it is read, since an escape may stand for the sign of another: `%2540`, `&amp;lt;`.
  for (const [code, end] of readings) {
    if (code < 0 || code > 0x7f || readings.length >= MOST_READINGS) continue;
    for (const [pattern, codeOf] of NOTATIONS[String.fromCharCode(code)] ?? []) {
      pattern.lastIndex = end;
      const body = pattern.exec(text)?.[1];
      if (body !== undefined) readings.push([codeOf(body), pattern.lastIndex]);
    }
  }
  return readings;
}

/** The places themselves, and each that only quoting separates from one of them. */
function pastQuoting(text: string, places: readonly number[]): number[] {
  const reached = new Set(places);
  const most = reached.size + MOST_QUOTING;
  for (const at of reached) {
    for (const [code, end] of readingsAt(text, at)) if (QUOTING.has(code) && reached.size < most) reached.add(end);
  }
  return [...reached];
}
