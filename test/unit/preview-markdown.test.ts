import fc from 'fast-check';
import { expect, test } from 'vitest';
import { asMarkdown } from '../../cmd/diff/output/markdown.ts';
import { configMap } from '../support/manifests.ts';

const GITHUB_LIMIT = 65_536;
/** By CommonMark, it ends at the first line of at least as many backticks, after up to three spaces. */
const CODE_BLOCK = /^(`{3,})\w*\n[^]*?^ {0,3}\1`* *$/gm;
const identityOf = (name, kind = 'ConfigMap') => ({ group: '', kind, namespace: 'shop', name });
const change = (action, name, more = {}) => ({
  action,
  identity: identityOf(name),
  file: `${name}.yaml`,
  track: 'GitTrack shop/web',
  ...more,
});
const update = (name, value) =>
  change('update', name, { before: configMap(name), after: configMap(name, { key: value }) });
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const markdownOf = (fields) =>
  asMarkdown({
    comparison: 'revisions',
    base: '1234567890',
    tracks: ['GitTrack shop/web'],
    ...{ changes: [], errors: [], notes: [], restarts: [], notCompared: [], encryptedFiles: [] },
    ...fields,
  });

test('begins with the summary and the deletions, and folds the diffs', () => {
  const text = markdownOf({ changes: [update('a', 'new'), change('prune', 'b')] });
  expect(text).toMatch(
    /^### gittrack: 1 to update, 1 to prune\n\nCompared 1 track at the working tree with commit 1234567.*\n\n\*\*Deletions\*\* \(1\)/,
  );
  expect(text).toMatch(
    /<details>\n<summary>Diffs \(1\)<\/summary>\n\n```diff\n.*\+ {2}key: new.*```\n\n<\/details>\n$/s,
  );
  expect(markdownOf({})).toMatch(/^### gittrack: no change/);
});

test('keeps all text from Git inside code blocks', () => {
  const pieces = [
    '```',
    '````',
    '~~~',
    '\n',
    '\r',
    '\u2028',
    ' ',
    '@team',
    '</details>',
    '<img src=x>',
    '/merge',
    '>>>',
    '`'.repeat(500),
  ];
  const hostile = fc.array(fc.constantFrom(...pieces)).map((parts) => `MARK${parts.join('')}MARK`);
  fc.assert(
    fc.property(hostile, (text) => {
      const markdown = markdownOf({
        tracks: [text],
        changes: [
          ...['prune', 'run', 'hand over'].map((action) => change(action, text, { note: text })),
          { ...update(text, text), track: text },
        ],
        errors: [text],
        notes: [text],
        restarts: [{ identity: identityOf(text), track: text, reason: text }],
        notCompared: [{ track: text, reason: text }],
        encryptedFiles: [{ file: text, state: 'changed', values: [text] }],
      });
      expect(markdown.replace(CODE_BLOCK, '')).not.toMatch(/MARK|@|<img|`/);
      expect(markdown).not.toMatch(/^(\/|>)/m);
    }),
  );
});

test('cuts diffs and long lists to fit, says so, and keeps every deletion', () => {
  const text = markdownOf({
    changes: [
      ...times(3000, (index) => update(`map-${index}`, '€'.repeat(200))),
      ...times(500, (index) => change('prune', `old-${index}`)),
    ],
    errors: times(2000, (index) => `error ${index} ${'x'.repeat(5000)}`),
    notes: ['a note'],
  });
  expect(Buffer.byteLength(text)).toBeLessThan(GITHUB_LIMIT);
  expect(text.match(/^- prune ConfigMap shop\/old-\d+ \(/gm)).toHaveLength(500);
  expect(text).toMatch(/\d+ of these are left out for size.*- a note.*\d+ of 3000 diffs left out for size/s);
});

test('tells of very many deletions by their names alone, and then by their number', () => {
  const withDeletions = (amount) =>
    markdownOf({
      changes: [...times(amount, (index) => change('hold', `old-${index}`)), update('a', 'new')],
      errors: ['an error'],
    });
  const [named, counted] = [withDeletions(5000), withDeletions(20_000)];
  expect(named.match(/old-\d+/g)).toHaveLength(5000);
  expect(counted).toContain('- hold ConfigMap in shop: 20000 objects');
  for (const text of [named, counted])
    expect([Buffer.byteLength(text) < GITHUB_LIMIT, text.includes('- an error')]).toEqual([true, true]);
});
