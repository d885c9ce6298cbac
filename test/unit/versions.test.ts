import { expect, test } from 'vitest';
import { readTrack } from '../../controllers/engine/model/model.ts';
import { resolvedReference, whyRangeStays } from '../../controllers/engine/model/revisions/resolved.ts';
import { originOfTrack } from '../../controllers/engine/model/spec/origin.ts';
import { resolveReference } from '../../internal/sources/git/references.ts';
import { highestIn } from '../../internal/versions.ts';

test.for([
  ['', '2.0.0'],
  ['1.x', 'v1.10.0'],
  ['1.2', '1.2.3+build'],
  ['~1.2.0', '1.2.3+build'],
  ['>=1.0.0, <2.0.0, !=1.10.0', '1.2.3+build'],
  ['1.0 - 1.5 || 0.x', '1.2.3+build'],
  ['^0.1.0', '0.1.5'],
  ['>=1.0.0-0', '2.1.0-rc.1'],
  ['1.10.0', 'v1.10.0'],
  ['nightly', 'nightly'],
  ['3.x', undefined],
])('the range "%s" gives %s', ([range, highest]) => {
  expect(
    highestIn(range, ['0.1.5', '0.2.0', '1.2.3+build', 'v1.10.0', '2.0.0', '2.1.0-rc.1', 'nightly']),
  ).toBe(highest);
});

test.for([
  ['>=2024.0.0', '2024.12.1 2025.01.1', '2025.01.1'],
  ['1.15.x-0', '1.15.0 1.15.1-r3 1.16.0-r1', '1.15.1-r3'],
  ['>=1.15-0', '1.15.0 1.15.1-r3', '1.15.1-r3'],
  ['>=1-0', '1.0.0-rc.9 1.0.0-rc.10 1.0.0-rc 1.0.0-9', '1.0.0-rc.10'],
  ['1.x', '1.2.9 v1.3', 'v1.3'],
  ['1.x', 'v1 v1.3 1.3.0', '1.3.0'],
  ['>=1', '1.0.0 20250314 4071953', '1.0.0'],
  ['7', '6 7', '7'],
])('semver:%s among the tags %s is %s', ([range, tags, expected]) => {
  const tips = new Map(tags.split(' ').map((tag) => [`refs/tags/${tag}`, { object: tag, commit: tag }]));
  expect(resolveReference({ tips }, `semver:${range}`).tag).toBe(expected);
});

test.for(['1.x ||', '>=1,,<2', '==1.2.3', '1.2.3.4', '>=1.0.0-01', 'latest', '>=1 '.repeat(200)])(
  'what Helm takes for no range is refused: %$',
  (range) => expect(() => highestIn(range, ['1.2.3'])).toThrow('is not a version or a range'),
);

test('a track of 0.2.0 stays at a version that its range no longer takes', () => {
  const spec = { repository: 'https://example.com/a', reference: 'semver:1.2.x || >=2.0.0-0 !=2.1.x-rc.1' };
  const status = { observedGeneration: 1, revision: 'a', tag: '2.1.4-rc.1' };
  const track = readTrack({ metadata: { name: 'a', generation: 1 }, spec, status });
  const offered = (tag) => resolvedReference({ url: spec.repository, ...spec }, { sha: 'b', tag });
  expect(highestIn(spec.reference.slice('semver:'.length), [status.tag, '1.2.0'])).toBe('1.2.0');
  expect(whyRangeStays(track, offered('1.2.0'))).toContain('stays at the tag 2.1.4-rc.1');
  expect(whyRangeStays(track, offered('2.02.0'))).toBeUndefined();
});

test('a rollback asks for a digest in place of the index only where the spec names one', () => {
  const revision = `1.2.3@sha256:${'a'.repeat(64)}`;
  const referenceFor = (version) => {
    const spec = { helm: { chart: { repository: 'https://example.com', name: 'web', version } } };
    return originOfTrack({ ...readTrack({ metadata: { name: 'a' }, spec }), recorded: { revision } })
      .reference;
  };
  expect([revision, '1.x'].map(referenceFor)).toEqual([`web:${revision}`, 'web:1.2.3']);
});
