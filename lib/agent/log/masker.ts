import { secretPartsIn } from '../../spec/connections/secret-parts';
import { Spellings, type TextRange } from './spellings';

const MASK = '***';

/** Masking anything shorter would garble the log, and give the secret away by its gaps. */
const SHORTEST_SECRET = 4;
/** Anything shorter turns up by chance in other encoded data. */
const SHORTEST_ENCODED = 6;
/** A line that may be one of several from `base64`, which wraps what it prints. */
const BASE64_LINE = new RegExp(`^[A-Za-z\\d+/]{${SHORTEST_ENCODED},76}={0,2}$`);

/** Finds secrets in a line of text: escaped, quoted or encoded, whole or in their parts. */
export class Masker {
  private readonly sought = new Map<string, { readonly name: string; readonly spellings: Spellings }>();
  private readonly base64: { readonly name: string; readonly text: string }[] = [];
  /** One quick test clears most lines. */
  private anchors: RegExp | undefined;

  /** Adds secrets to mask. Each key is the name by which messages refer to that secret. */
  add(secrets: Readonly<Record<string, string>>): void {
    for (const [name, secret] of Object.entries(secrets)) {
      for (const value of [secret, ...secretPartsIn(secret)]) this.addValue(name, value.trim());
    }
    const anchors = new Set([...this.sought.values()].map(({ spellings }) => spellings.anchor));
    if (anchors.size > 0) this.anchors = new RegExp([...anchors].join('|'));
  }

  masked(text: string): string {
    const spans = this.findIn(text).map(({ span }) => span);
    let [result, done] = ['', 0];
    for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
      if (start >= done) result += text.slice(done, start) + MASK;
      done = Math.max(done, end);
    }
    return result + text.slice(done);
  }

  /** The name of a secret that the text holds. */
  secretIn(text: string): string | undefined {
    return this.findIn(text)[0]?.name;
  }

  private addValue(name: string, value: string): void {
    if (value.length < SHORTEST_SECRET || this.sought.has(value)) return;
    const bytes = Buffer.from(value);
    const lines = value.split(/[\r\n]+/).map((line) => line.trim());
    const base64 = base64Of(bytes).filter(({ length }) => length >= SHORTEST_ENCODED);
    const forUrls = base64.map((text) => text.replaceAll('+', '-').replaceAll('/', '_'));
    for (const text of [value, ...lines, ...base64, ...forUrls, ...dumpsOf(bytes)]) {
      if (text.length >= SHORTEST_SECRET && !this.sought.has(text))
        this.sought.set(text, { name, spellings: new Spellings(text) });
    }
    this.base64.push(...base64.map((text) => ({ name, text })));
  }

  private findIn(line: string): { name: string; span: TextRange }[] {
    if (!this.anchors) return [];
    const wrapped = BASE64_LINE.test(line) && this.base64.find(({ text }) => overlaps(line.replace(/=+$/, ''), text));
    if (wrapped) return [{ name: wrapped.name, span: [0, line.length] }];
    if (!this.anchors.test(line)) return [];
    return [...this.sought.values()].flatMap(({ name, spellings }) =>
      spellings.findIn(line).map((span) => ({ name, span })),
    );
  }
}

/** For each of the three offsets at which the bytes can lie in longer data, the characters that they alone decide. */
function base64Of(bytes: Buffer): string[] {
  return [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
}

/** As bytes are printed: in hex, or as a list of numbers. */
function dumpsOf(bytes: Buffer): string[] {
  const pairs = bytes.toString('hex').match(/../g) ?? [];
  const inHex = ['', ' '].map((between) => pairs.join(between));
  return [
    ...inHex,
    ...inHex.map((text) => text.toUpperCase()),
    ...[' ', ',', ', '].map((between) => bytes.join(between)),
  ];
}

/** Whether the two agree where one of them begins inside the other. */
function overlaps(a: string, b: string): boolean {
  const beginsIn = (inner: string, outer: string) => {
    const at = outer.indexOf(inner.slice(0, SHORTEST_ENCODED));
    return at >= 0 && inner.startsWith(outer.slice(at, at + inner.length));
  };
  return beginsIn(a, b) || beginsIn(b, a);
}
