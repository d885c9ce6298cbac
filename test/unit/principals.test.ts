import { expect, test } from 'vitest';
import { readTrack } from '../../controllers/engine/model/model.ts';
import { fromApiServer, isStored } from '../../controllers/engine/model/principal.ts';

test('a stored track stays one with another status, and not with another spec', () => {
  const object = { metadata: { name: 'a', uid: 'u' }, spec: { repository: 'r', reference: 'main' } };
  const [stored, written] = [fromApiServer.readTrack(object), readTrack(object)];
  expect([stored, { ...stored, status: {} }].map(isStored)).toEqual([true, true]);
  const others = [written, { ...stored, spec: written.spec }, { ...stored, spec: { ...stored.spec } }];
  expect(others.map(isStored)).toEqual([false, false, false]);
});
