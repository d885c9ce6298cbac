import fc from 'fast-check';
import { expect, test } from 'vitest';
import { highestIn } from '../../../internal/versions.ts';
import { chartFiles, folderWith, tool } from '../../support/charts.ts';

const oneOf = fc.constantFrom;
const joined = (...parts) => fc.tuple(...parts).map((texts) => texts.join(''));
const version = (...wildcards) =>
  joined(
    oneOf('', '', 'v'),
    fc
      .array(oneOf('0', '0', '1', '1', '2', '01', '10', ...wildcards), { minLength: 1, maxLength: 3 })
      .map((numbers) => numbers.join('.')),
    oneOf('', '', '', '', '-0', '-1', '-rc', '-rc.2', '-rc.10', '-r3'),
    oneOf('', '', '', '+b1'),
  );
const condition = joined(
  oneOf('', '=', '!=', '>', '<', '>=', '=>', '<=', '=<', '~', '~>', '^'),
  oneOf('', '', ' '),
  version('x', 'X', '*'),
);
const alternative = fc.oneof(
  condition,
  joined(condition, oneOf(' ', ',', ', '), condition),
  joined(version('x'), oneOf(' - '), version('x')),
);

test('generated ranges take the versions that they take in helm', async () => {
  const range = fc.oneof(alternative, joined(alternative, oneOf(' || '), alternative));
  const ranges = fc.sample(range, { seed: 1, numRuns: 500 });
  const versions = fc.sample(version(), { seed: 2, numRuns: 40 });
  const answers =
    'answers: "{{ range $range := .Values.ranges }}{{ range $.Values.versions }}' +
    '{{ semverCompare $range . | int }}{{ end }} {{ end }}"';
  const chart = folderWith(chartFiles('ranges', { answers }, { values: { ranges, versions } }));
  const rows = (await tool('helm', ['template', chart])).match(/[01]{40}/g);

  const ours = ranges.map((range) => [range, versions.filter((one) => highestIn(range, [one]))]);
  // A version that is spelt as the range is taken before any range is read, by helm too.
  const theirs = ranges.map((range, row) => [
    range,
    versions.filter((one, column) => rows[row][column] === '1' || one === range),
  ]);
  expect(ours).toEqual(theirs);
  expect(ours.filter(([, taken]) => taken.length > 0).length).toBeGreaterThan(200);
});
