// What is stored in a cluster is read whole, whichever release wrote it. The upgrade test plays the same with the releases themselves.
import { expect, test } from 'vitest';
import * as migration from '../../controllers/engine/model/migration.ts';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { readChild } from '../../controllers/engine/model/model.ts';
import { childrenOf, trackNamed } from '../support/decisions.ts';
import { configMap, job } from '../support/manifests.ts';

const withStatus = (status) => trackNamed('app', { status });
const entry = (revision, outcome = 'Healthy') => ({
  revision,
  outcome,
  subject: '',
  author: '',
  appliedAt: '',
});

test('a field or a list item of a status that does not parse costs only itself', () => {
  const history = [entry('a'), entry('b', 'OfALaterRelease'), entry('c')];
  const { status } = withStatus({ revision: 'a', objectsInSync: 'many', pendingPrune: { id: 1 }, history });
  expect(status).toEqual({ revision: 'a', history: [entry('a'), entry('c')] });

  const applied = { digest: 'd', uid: 'u', fingerprint: 'f' };
  const child = readChild({ metadata: { name: 'child' }, status: { applied, health: { state: 'Other' } } });
  expect(child.status).toEqual({ applied });
  expect(withStatus('no status').status).toEqual({});
});

const STALLED = { conditions: [{ type: 'Stalled', status: 'True' }] };
const APPLIED = {
  revision: 'a',
  observedGeneration: 1,
  conditions: [{ type: 'FilesParsed', status: 'True' }],
};
const RELEASE = { name: 'app', number: 1, digest: '', isUpgrade: false };

function hasUnrecordedRelease(track) {
  const inventory = new Inventory(['GitTrack']);
  for (const child of childrenOf(track, [configMap('a')])) inventory.replaceChild(undefined, child);
  return migration.hasUnrecordedRelease(track, inventory);
}

test.for([
  [
    'hooks',
    migration.listsHooksAsIgnored,
    { ignoredFiles: { 'a.yaml': 'it is a Helm hook' } },
    { ignoredFiles: { 'a.yaml': 'it is a Helm test' } },
  ],
  [
    'a failure',
    migration.hasUnlistedFailure,
    STALLED,
    { ...STALLED, unresolvedFailures: [{ stage: 'Fetch', id: '' }] },
  ],
  ['a release', hasUnrecordedRelease, {}, { release: RELEASE }],
  [
    'a revision',
    ({ status }) => migration.hasOnlyCommit(status.history[0]),
    { history: [entry('a')] },
    { history: [{ ...entry('a'), fingerprint: 'a/b' }] },
  ],
  [
    'inputs',
    (track) => migration.unrecordedClusterInputs(track, 'a', ['input']) !== undefined,
    APPLIED,
    { ...APPLIED, clusterInputs: { versions: {} } },
  ],
])("an earlier release's record of %s is told from today's", ([, isEarlier, earlier, present]) => {
  expect([earlier, present].map((status) => isEarlier(withStatus(status)))).toEqual([true, false]);
});

test('a Job that was applied as an object counts as a hook once its track has a run', () => {
  const hook = job({ name: 'migrate', annotations: { 'argocd.argoproj.io/hook': 'PreSync' } });
  const [child] = childrenOf(withStatus({}), [job('migrate')]);
  const hookRun = {
    id: '',
    hooks: [],
    finished: true,
    event: 'Install',
    source: '',
    digest: '',
    objectsDigest: '',
  };
  expect(
    [{ hookRun }, {}].map((status) => migration.isHookAppliedAsObject(withStatus(status), child, hook)),
  ).toEqual([true, false]);
});
