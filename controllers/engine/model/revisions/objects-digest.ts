// A digest of all that a track declares, in any order of the objects: that of the sorted halves of their own digests.
import { hash } from 'node:crypto';
import { firstNotBelow } from '../../../../internal/render/tree/listing.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { digest } from '../../../../internal/text.ts';
import type { Declared } from '../declared/declare.ts';
import { SECRET } from '../identity.ts';

/** Each text's digest as two 64-bit words. Those sort ten times as fast as texts. */
function wordsOf(texts: string[]): BigUint64Array {
  const halves = texts.flatMap((text) => digest(text).match(/.{16}/g) ?? []);
  return BigUint64Array.from(halves, (half) => BigInt(`0x${half}`)).sort();
}

/** What its child says stands for a Secret. */
const wordsOfManifests = (manifests: Manifest[]) =>
  wordsOf(
    manifests
      .filter(({ apiVersion, kind }) => apiVersion !== 'v1' || kind !== SECRET)
      .map(({ json }) => json),
  );

/** All three are sorted. The words to remove must be there. */
function edited(words: BigUint64Array, action: 'add' | 'remove', others: BigUint64Array): BigUint64Array {
  if (others.length === 0) return words;
  if (words.length === 0) return others;
  const result = new BigUint64Array(words.length + (action === 'add' ? others.length : -others.length));
  let [read, written] = [0, 0];
  for (const word of others) {
    const start = read;
    read += firstNotBelow(words.length - start, (at) => (words[start + at] ?? word) < word);
    result.set(words.subarray(start, read), written);
    written += read - start;
    if (action === 'add') result[written++] = word;
    else read++;
  }
  result.set(words.subarray(read), written);
  return result;
}

function changesBetween(before: Manifest[], after: Manifest[]) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const left = new Set(before.slice(head, before.length - tail));
  const added = after.slice(head, after.length - tail).filter((manifest) => !left.delete(manifest));
  return { added, removed: [...left] };
}

const knownWords = new WeakMap<Manifest[], BigUint64Array>();

function wordsOfAll(manifests: Manifest[], before: Manifest[] = []): BigUint64Array {
  const known = knownWords.get(before);
  const { added, removed } = changesBetween(known ? before : [], manifests);
  const kept = edited(known ?? new BigUint64Array(), 'remove', wordsOfManifests(removed));
  const words = edited(kept, 'add', wordsOfManifests(added));
  knownWords.set(manifests, words);
  return words;
}

export function digestOfObjects({ rendering, objects, hooks }: Declared, previous?: Declared): string {
  const secrets = [...objects.values(), ...hooks]
    .filter(({ secret }) => secret !== undefined)
    .map(({ spec }) => spec.data + (spec.valuesRevision ?? ''));
  const words = wordsOfAll(rendering.manifests, previous?.rendering.manifests);
  return hash('sha256', edited(words, 'add', wordsOf(secrets)));
}
