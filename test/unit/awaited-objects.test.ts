import { expect, test } from 'vitest';
import { childrenOf, decide, openOperations, rendering, trackNamed } from '../support/decisions.ts';
import { configMap, manifest } from '../support/manifests.ts';

const awaitedObject = { track: 'shop/root', object: 'ConfigMap shop/values' };
const UNHEALTHY = { status: { health: { state: 'Progressing' } } };

test.for([
  ['its inner track', 'inner', ['prune values']],
  ['a track that it does not wait for', 'other', []],
])('a root that waits for health prunes out of turn only what is awaited by %s', async ([, name, open]) => {
  const track = trackNamed('root', { spec: { wait: true } });
  const inner = manifest('GitTrack', 'inner', { spec: track.spec });
  const children = [
    ...childrenOf(track, [inner], UNHEALTHY),
    ...childrenOf(track, [configMap('values'), configMap('old')]),
  ];
  const others = [[trackNamed(name, { status: { awaitedObject } }), rendering([])]];
  expect(openOperations(await decide({ track, children, others, files: rendering([inner]) }))).toEqual(open);
});
