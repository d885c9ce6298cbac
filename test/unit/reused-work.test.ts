// What the engine keeps from one pass to the next must give what working it out afresh gives.
import { hash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { declare } from '../../controllers/engine/model/declared/declare.ts';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { digestOfObjects } from '../../controllers/engine/model/revisions/objects-digest.ts';
import { compareChildren } from '../../controllers/engine/plan/children.ts';
import { Catalog } from '../../internal/kube/discovery.ts';
import { digest } from '../../internal/text.ts';
import { childrenOf, rendering, trackNamed } from '../support/decisions.ts';

const track = trackNamed('app');
const objectOf = (kind: string, name: string, value = '') => ({
  apiVersion: 'v1',
  kind,
  metadata: { name },
  data: { value },
});

/** As statuses have stored it. */
function storedDigest({ rendering, objects }) {
  const texts = [
    ...rendering.manifests.filter(({ kind }) => kind !== 'Secret').map(({ json }) => json),
    ...[...objects.values()]
      .filter(({ secret }) => secret)
      .map(({ spec }) => spec.data + spec.valuesRevision),
  ];
  const words = texts.flatMap((text) => digest(text).match(/.{16}/g)).map((half) => BigInt(`0x${half}`));
  return hash('sha256', BigUint64Array.from(words).sort());
}

test('after any edits, moves and repeats, and as kinds come and go, a track declares what it would after a restart', () => {
  const kinds = ['ConfigMap', 'Secret'].map((kind) => ({
    apiVersion: 'v1',
    kind,
    plural: kind,
    namespaced: true,
  }));
  const catalogs = [new Catalog(kinds, [], ''), new Catalog(kinds.slice(1), [], '')];
  const { manifests } = rendering([
    ...[...'abcdefaab'].map((name, index) => objectOf('ConfigMap', name, index === 6 ? 'other' : '')),
    objectOf('Secret', 'a'),
    objectOf('Unknown', 'a'),
  ]);
  const commit = fc.tuple(
    fc.oneof(fc.subarray(manifests), fc.shuffledSubarray(manifests)),
    fc.constantFrom(0, 0, 0, 1),
  );
  fc.assert(
    fc.property(fc.array(commit, { minLength: 2 }), (commits) => {
      let previous;
      for (const [some, catalog] of commits) {
        const input = {
          track,
          rendering: rendering([], { manifests: some }),
          catalog: catalogs[catalog],
          scope: { ignoredResources: [] },
          inventory: new Inventory([]),
          valuesRevisionOf: () => 'commit',
        };
        const [next, fresh] = [declare({ ...input, previous }), declare(input)];
        expect({ ...next, objects: [...next.objects] }).toEqual({ ...fresh, objects: [...fresh.objects] });
        expect(digestOfObjects(next, previous)).toBe(storedDigest(fresh));
        previous = next;
      }
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('a namespace and a kind have the newest version of each child, in a steady order, until it goes', () => {
  const inventory = new Inventory([]);
  const [a, b] = childrenOf(track, [objectOf('ConfigMap', 'a'), objectOf('Service', 'b')]);
  for (const child of [a, b]) inventory.replaceChild(undefined, child);
  const newer = { ...a, status: {} };
  inventory.replaceChild(a, newer);
  expect(inventory.childrenIn('shop')).toEqual([newer, b]);
  expect(inventory.childrenOfKind(a.identity)).toEqual([newer]);
  inventory.replaceChild(newer, undefined);
  expect([inventory.childrenIn('shop'), inventory.childrenOfKind(a.identity)]).toEqual([[b], []]);
});

test('after any changes of tracks, the followers and dependents are those that the specs name', () => {
  const names = [...'abc'];
  const named = fc.subarray(names).map((some) => some.map((name) => ({ name })));
  const follow = fc.constantFrom(undefined, { tracks: [{ name: 'a' }] });
  const spec = fc.option(fc.record({ dependsOn: named, follow }), { freq: 3 });
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.constantFrom(...names), spec)), (changes) => {
      const inventory = new Inventory([]);
      for (const [name, spec] of changes) {
        const after = spec ? trackNamed(name, { spec }) : undefined;
        inventory.replaceTrack(inventory.tracks.get(`shop/${name}`), after);
      }
      const all = [...inventory.tracks.values()];
      expect(new Set(inventory.followers.values())).toEqual(new Set(all.filter(({ spec }) => spec.follow)));
      for (const name of names) {
        const dependents = all.filter(({ spec }) => spec.dependsOn?.some((one) => one.name === name));
        expect(inventory.dependentsOf(`shop/${name}`).sort()).toEqual(
          dependents.map(({ key }) => key).sort(),
        );
      }
    }),
    { seed: 1 },
  );
});

test('children are compared anew after a change of a child or a track, and for another inventory', () => {
  const objects = [objectOf('ConfigMap', 'a')];
  const other = trackNamed('other');
  const [[own], [theirs]] = [childrenOf(track, objects), childrenOf(other, objects)];
  const [inventory, empty] = [new Inventory(['GitTrack']), new Inventory(['GitTrack'])];
  const declared = declare({
    track,
    rendering: rendering(objects),
    catalog: new Catalog(
      [{ apiVersion: 'v1', kind: 'ConfigMap', plural: 'configmaps', namespaced: true }],
      [],
      '',
    ),
    scope: { ignoredResources: [] },
    inventory,
  });
  const compare = (within = inventory, of = track) => compareChildren(of, declared, within);
  expect(compare().writes).toMatchObject([{ action: 'create' }]);
  inventory.replaceChild(undefined, own);
  expect(compare().settled).toHaveLength(1);
  expect(compare(inventory, other).obstacles).toHaveLength(1);
  inventory.replaceChild(own, theirs);
  expect(compare().obstacles).toMatchObject([{ cause: 'leaving' }]);
  inventory.replaceTrack(undefined, other);
  expect(compare().obstacles).toMatchObject([{ cause: 'owned' }]);
  expect(compare(empty).writes).toMatchObject([{ action: 'create' }]);
});
