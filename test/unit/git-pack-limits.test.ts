import { deflateSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { checkedEntries } from '../../internal/sources/git/store/pack-limits.ts';

/** A pack of tiny deltas, each of which gives `units` × 2 MiB. */
function deltas(count: number, units: number, declaredSize = 5) {
  const delta = deflateSync(Buffer.from([0, 0x80, 0x80, 0x80, units]));
  const object = Buffer.concat([Buffer.from([0x70 + declaredSize]), Buffer.alloc(20), delta]);
  return Buffer.concat([
    Buffer.from('PACK'),
    Buffer.from([0, 0, 0, 2, 0, 0, 0, count]),
    ...Array(count).fill(object),
  ]);
}
const check = (pack: Buffer) => checkedEntries(pack, async () => undefined);

test('a delta counts by the size of its result', async () => {
  await expect(check(deltas(16, 64))).resolves.toHaveLength(16);
  await expect(check(deltas(1, 65))).rejects.toThrow('a file is larger than the limit of 128 MiB');
  await expect(check(deltas(17, 64))).rejects.toThrow(
    'the unpacked download is larger than the limit of 2048 MiB',
  );
});

test('an object that is larger than it says, or missing, is corrupt', async () => {
  await expect(check(deltas(1, 1, 2))).rejects.toThrow('corrupt');
  await expect(check(deltas(2, 1).subarray(0, -10))).rejects.toThrow('corrupt');
});
