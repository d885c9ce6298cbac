import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TextSearch } from '../../internal/text-search.ts';

test('finds exactly the texts that a search for each would find', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', '☃', 'a'.repeat(20)), maxLength: 16 });
  const cut = fc.tuple(fc.nat(60), fc.nat(90));
  fc.assert(
    fc.property(text, fc.array(text), fc.array(cut), (whole, others, cuts) => {
      const wanted = new Set([...others, ...cuts.map(([at, length]) => whole.slice(at, at + length))]);
      const expected = [...wanted].filter((one) => whole.includes(one));
      expect(new TextSearch(wanted).foundIn(whole).sort()).toEqual(expected.sort());
    }),
    { seed: 1, numRuns: 500 },
  );
});
