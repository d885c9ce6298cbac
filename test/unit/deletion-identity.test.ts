import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Deletions } from '../../controllers/shared/watches/deletions.ts';
import {
  childName,
  identityOf,
  idOf,
  parseResourceRef,
  resourceRef,
} from '../../controllers/engine/model/identity.ts';

const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const nameOf = (apiVersion, kind, name) => childName(identityOf(apiVersion, kind, 'shop', name));

// Few letters and long shared beginnings, so that near misses are common.
const names = fc
  .tuple(
    fc.constantFrom('', '', 'x'.repeat(159), 'x'.repeat(249)),
    fc.string({
      unit: fc.constantFrom('a', 'A', 'b', '-', '.', ':', '_', 'é', '/'),
      minLength: 1,
      maxLength: 4,
    }),
  )
  .map((parts) => parts.join(''));
const identities = fc
  .tuple(
    fc.constantFrom('v1', 'apps/v1', 'rbac.authorization.k8s.io/v1', 'example.com/v1', 'example.org/v1'),
    fc.constantFrom('Role', 'RoleBinding', 'Role-a', 'ROLE', 'Service', 'Deployment', 'K'.repeat(63)),
    names,
  )
  .map(([apiVersion, kind, name]) => identityOf(apiVersion, kind, 'shop', name));

describe("a child's name", () => {
  test('is valid, and differs for distinct identities', () => {
    const property = fc.property(
      fc.uniqueArray(identities, { selector: idOf, minLength: 200, maxLength: 200 }),
      (all) => {
        const found = all.map(childName);
        expect(found.filter((name) => !SUBDOMAIN.test(name) || name.length > 253)).toEqual([]);
        expect(new Set(found).size).toBe(all.length);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 50 });
  });

  test('differs for a:b, a-b and A-b, for one Kind in two groups, and in the last of 253 characters', () => {
    const roles = ['a:b', 'a-b', 'A-b', `${'x'.repeat(252)}a`, `${'x'.repeat(252)}b`];
    const found = [
      ...roles.map((name) => nameOf('rbac.authorization.k8s.io/v1', 'Role', name)),
      ...['example.com/v1', 'example.org/v1'].map((apiVersion) => nameOf(apiVersion, 'Role', 'a-b')),
    ];
    expect(new Set(found).size).toBe(7);
  });

  test("is Faros's where that is unambiguous, and never changes, since clusters store it", () => {
    expect(nameOf('apps/v1', 'Deployment', 'web')).toBe('deployment-web');
    expect(nameOf('example.org/v1', 'Gadget', 'a')).toBe('gadget.a.0bee3d7825e60e65');
  });

  test('does not depend on the API version', () => {
    expect(nameOf('example.com/v2', 'Widget', 'a')).toBe(nameOf('example.com/v1', 'Widget', 'a'));
    expect(nameOf('extensions/v1beta1', 'Deployment', 'web')).toBe('deployment-web');
  });
});

test('an identity survives the annotation that stores it', () => {
  const property = fc.property(identities, (identity) => {
    expect(parseResourceRef(resourceRef(identity), 'shop')).toEqual(identity);
  });
  fc.assert(property, { seed: 1 });
});

describe('the kind of a delete', () => {
  /** Each state is how it was seen, and then its finalizers. `alive` is one before the delete. */
  function kindAfter(...states: string[]) {
    const deletions = new Deletions();
    for (const [how, ...finalizers] of states.map((state) => state.split(' '))) {
      const deletionTimestamp = finalizers.includes('alive') ? undefined : '2026-01-01T00:00:00Z';
      deletions.see({ metadata: { uid: 'uid', deletionTimestamp, finalizers } }, how);
    }
    return deletions.of('uid');
  }

  test.for([
    [['listed alive', 'watched alive orphan'], undefined],
    [['watched orphan', 'watched'], 'orphan'],
    [['listed orphan', 'listed'], 'orphan'],
    [['listed alive', 'watched'], 'cascade'],
    [['listed foregroundDeletion', 'watched'], 'cascade'],
    [['watched alive', 'listed'], 'unknown'],
    [['listed', 'watched'], 'unknown'],
    [['watched', 'watched orphan', 'watched'], 'orphan'],
    [['deleted'], undefined],
  ])('after %j is %s', ([states, kind]) => expect(kindAfter(...states)).toBe(kind));

  test('is never a cascade for an orphan delete, whichever states a relist skipped', () => {
    const history = ['alive', 'alive', 'orphan', 'orphan', '', ''];
    const property = fc.property(fc.subarray([...history.keys()], { minLength: 1 }), (seen) => {
      const how = (index) => (seen.includes(index - 1) ? 'watched' : 'listed');
      expect(kindAfter(...seen.map((index) => `${how(index)} ${history[index]}`))).not.toBe('cascade');
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
