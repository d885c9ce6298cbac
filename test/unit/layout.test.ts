import fc from 'fast-check';
import { expect, test } from 'vitest';
import { fitted, wrap } from '../../cmd/shared/display/layout.ts';
import { textOf } from '../../cmd/shared/display/terminal.ts';
import { columnsOf, keepBothEnds, keepEnd, keepStart, padTo } from '../../cmd/shared/display/width.ts';

const text = fc.string({
  unit: fc.constantFrom('a', '-', ' ', '設', 'e\u0301', '🎉', '👩‍💻'),
  maxLength: 120,
  size: 'max',
});

test.for([
  [keepStart, '設定ファイル', '設定…'],
  [keepEnd, '設定ファイル', '…イル'],
  [keepBothEnds, 'abcdefghij', 'abc…ij'],
  [keepStart, 'e\u0301'.repeat(6), 'e\u0301'.repeat(6)],
  [keepStart, '👩‍💻'.repeat(4), '👩‍💻👩‍💻…'],
])('text is cut to six columns between whole characters: %$', ([shorten, whole, short]) =>
  expect(shorten(whole, 6)).toBe(short),
);

test('a cell takes exactly its columns, and wrapped text fits and loses nothing', () => {
  fc.assert(
    fc.property(text, fc.integer({ min: 25, max: 80 }), (words, width) => {
      expect(columnsOf(padTo(keepBothEnds(words, width), width))).toBe(width);
      const lines = wrap('- ', words, { width }).map((line) => line.map(textOf));
      expect(lines.filter((line) => columnsOf(line.join('')) > width)).toEqual([]);
      expect(
        lines
          .map(([, body]) => body)
          .join('')
          .replaceAll(' ', ''),
      ).toBe(words.replaceAll(' ', ''));
    }),
    { seed: 1, numRuns: 100 },
  );
});

test.for([
  [[4, 7, 100], 80, [4, 7]],
  [[63, 253, 7, 8, 9, 100], 80, [13, 13, 7, 8, 9]],
  [[200, 8, 11, 4], 80, [51, 8, 11]],
  [[200, 8, 11, 4], Infinity, [200, 8, 11]],
])('of the columns %j, the widest give way to fit %d', ([natural, width, widths]) =>
  expect(fitted(natural, width)).toEqual(widths),
);
