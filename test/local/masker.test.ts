import { execFileSync } from 'node:child_process';
import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Masker } from '../../lib/agent/log/masker';

const SECRETS = [
  'fake-Pässword-91',
  'Fake@pass!91(x)',
  `it's "made" up & <odd> $HOME~*`,
  'made\\new%41&amp;up\\',
  'секретный пароль',
  '😀made\tup€/+=',
  'first line\nsecond line',
];

function maskerOf(secret: string): Masker {
  const masker = new Masker();
  masker.add({ KEY: secret });
  return masker;
}

/** All that masking leaves of a text, but for quotes. */
const leftOf = (masker: Masker, text: string) =>
  text
    .split('\n')
    .map((line) => masker.masked(line).replace(/^[b$]?['"`\\]*\*\*\*['"`\\]*$/, ''))
    .join('');

const PYTHON = `
import html, json, re, shlex, sys, urllib.parse as url, xml.sax.saxutils as xml
spellers = [
    json.dumps, lambda s: json.dumps(s, ensure_ascii=False), repr, ascii, lambda s: repr(s.encode()),
    url.quote, url.quote_plus, lambda s: url.quote(s, safe=''), shlex.quote, html.escape, xml.escape, re.escape,
    lambda s: html.escape(s).encode('ascii', 'xmlcharrefreplace').decode(), lambda s: s.encode().hex(),
    lambda s: s.replace("'", "''"), lambda s: s.replace('"', '""'),
]
twice = [json.dumps, repr, url.quote, html.escape]
secret = sys.argv[1]
print(json.dumps([f(secret) for f in spellers] + [g(f(secret)) for f in twice for g in twice]))`;

test.each(SECRETS)('%j is masked as Python, Bash and JavaScript spell it, once or twice over', (secret) => {
  const run = (program: string, args: string[], LC_ALL = 'C.UTF-8') =>
    execFileSync(program, [...args, secret], { encoding: 'utf8', env: { PATH: process.env.PATH, LC_ALL } });
  const ofPython: string[] = JSON.parse(run('python3', ['-c', PYTHON]));
  const spellings = [
    ...ofPython,
    ...ofPython.map((text) => text.replace(/(?<=%)[\dA-F]{2}/g, (digits) => digits.toLowerCase())).slice(5, 8),
    ofPython[0]?.replace(/(?<=\\u)\w{4}/g, (digits) => digits.toUpperCase()).replaceAll('/', '\\/') ?? '',
    ...['C', 'C.UTF-8'].map((locale) => run('bash', ['--norc', '-c', 'printf %q "$0"'], locale)),
    ...[encodeURIComponent, encodeURI, escape, inspect].map((spell) => spell(secret)),
    new URLSearchParams({ '': secret }).toString().slice(1),
    [...Buffer.from(secret)].join(', '),
  ];
  const masker = maskerOf(secret);
  // Quotes that are themselves escaped stay too.
  const shown = spellings.filter((text) => leftOf(masker, text.replace(/^(%2[27]|&quot;|&#x27;)(.*)\1$/, '$2')));
  expect(shown).toEqual([]);
});

test('a secret is masked when its encoding has lost or named a character', () => {
  const masker = maskerOf('fake-Pässword-91');
  const texts = ['fake-P\uFFFDssword-91', 'fake-P?ssword-91', 'fake-P&auml;ssword-91', 'fake-PÃ¤ssword-91'];
  expect(texts.map((text) => masker.masked(text))).toEqual(texts.map(() => '***'));
});

test('base64 shows no six bytes of a secret, at any offset, for URLs, or wrapped', () => {
  const secrets = fc.string({ unit: 'grapheme', minLength: 12, maxLength: 60 }).filter((text) => text === text.trim());
  fc.assert(
    fc.property(secrets, fc.nat(80), fc.constantFrom('base64', 'base64url', 'wrapped'), (secret, offset, kind) => {
      const bytes = Buffer.from(`${'\0'.repeat(offset)}${secret}${'\0'.repeat(9)}`);
      const text = bytes.toString(kind === 'base64url' ? kind : 'base64');
      const lines = kind === 'wrapped' ? (text.match(/.{1,76}/g) ?? []) : [text];
      const masker = maskerOf(secret);
      // Zero bytes are spelt "A".
      const left = lines.map((line) => masker.masked(line).replace(/[A*=]/g, ''));
      expect(Math.max(...left.map(({ length }) => length))).toBeLessThan(8);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test.each([
  ['postgres://etl:made%2Fup@db.invalid/app', 'made/up'],
  ['{"username": "etl", "password": "made-up"}', 'made-up'],
])('the password inside %s is masked by itself', (secret, part) => {
  expect(maskerOf(secret).masked(`etl ${part}`)).toBe('etl ***');
});

test.each([
  ['made-up', 'made_up made up madeup made%2Eup made?up'],
  ['пароль', '?????? \\u043f\\u0440\\u0438\\u0432\\u0435\\u0442'],
  ['abc', 'abc YWJj'],
  ['a\\b-c', `a${'\\'.repeat(20_000)}`],
])('what only resembles %j is left alone', (secret, text) => {
  expect(maskerOf(secret).masked(text)).toBe(text);
});

test('secrets that overlap leave no piece of either', () => {
  const masker = new Masker();
  masker.add({ A: 'made-up', B: 'up-to-date' });
  expect(masker.masked('is made-up-to-date.')).toBe('is ***.');
});
