// For tests of when a prune may happen, and of what it must leave.
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { conditionOf } from './conditions.ts';
import { awaitCollector, createScene, ownerUids, shard } from './deletion.ts';
import { manifest, merge, ref } from './manifests.ts';
import { gitTrack } from './tracks.ts';

export const PRUNE_DISABLED = { annotations: { 'faros.pusher.com/prune': 'disabled' } };

/** Each is metadata that protects an object. The keys can serve as names of objects. */
export const PROTECTIONS = {
  own: PRUNE_DISABLED,
  helm: { annotations: { 'helm.sh/resource-policy': 'keep' } },
  'flux-annotation': { annotations: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } },
  'flux-label': { labels: { 'kustomize.toolkit.fluxcd.io/prune': 'disabled' } },
  'argo-prune': { annotations: { 'argocd.argoproj.io/sync-options': 'Prune=false' } },
  'argo-delete': { annotations: { 'argocd.argoproj.io/sync-options': 'ServerSideApply=true, Delete=false' } },
};

export const withMetadata = (object, metadata) => merge(object, { metadata });

export const volumeClaim = (name) =>
  manifest('PersistentVolumeClaim', name, {
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });

/** As status, `diff` and the log name an object: `ConfigMap shop/a`. */
export const titleOf = ({ kind, metadata: { namespace, name } }) =>
  `${kind} ${[namespace, name].filter(Boolean).join('/')}`;

/** The object is there with this UID, and so is each of its owners, so that the collector has no reason to come. */
async function expectAlive(client, object) {
  const { metadata } = (await client.find(object)) ?? {};
  const found = { uid: metadata?.uid, deletionTimestamp: metadata?.deletionTimestamp };
  expect(found, `${titleOf(object)} must survive`).toEqual({ uid: object.metadata.uid });
  for (const { apiVersion, kind, name, uid } of metadata.ownerReferences ?? [])
    await expectAlive(client, { apiVersion, kind, metadata: { namespace: metadata.namespace, name, uid } });
}

/** A scene whose tracks fetch only when asked. Its functions take a manifest with no namespace to be in the scene's. */
export async function createPruneScene(cluster, files = {}) {
  const { client } = cluster;
  const scene = await createScene(cluster, { '.gitkeep': '', ...files });
  const { namespace, repository } = scene;
  const located = (object) =>
    /^(Cluster|Namespace$|CustomResourceDefinition$)/.test(object.kind)
      ? object
      : withMetadata(object, { namespace: object.metadata.namespace ?? namespace });
  const argumentsFor = ({ metadata }) =>
    metadata.namespace ? [metadata.name, '-n', metadata.namespace] : [`cluster/${metadata.name}`];
  const defaults = { namespace, repository, interval: '1h' };

  const helpers = {
    located,
    titles: (objects) => objects.map(located).map(titleOf).sort(),

    /** The fields that make a track a ClusterGitTrack. */
    clusterWide: (name = 'root') => ({
      namespace: undefined,
      name: `${namespace}-${name}`,
      defaultNamespace: namespace,
    }),

    /** A controller for this scene's later tracks alone, which a test may stop while others run. */
    startOwnController(args = []) {
      defaults.labels = shard(namespace);
      return cluster.startController({ args: [`--shard=${namespace}`, ...args] });
    },

    trackManifest: (fields = {}) => gitTrack({ ...defaults, ...fields }),
    createTrack: (fields = {}) => client.create(helpers.trackManifest(fields)),
    startTrack: async (fields = {}) => cluster.waitReady(await helpers.createTrack(fields)),

    async push(track, changes) {
      const revision = await repository.commit(changes);
      await cluster.requestSync(track);
      return revision;
    },

    /** The live objects, for `expectKept` and `waitDeleted`. */
    live: (objects) => Promise.all(objects.map((object) => cluster.waitFor(located(object)))),

    async expectKept(objects) {
      expect(objects).not.toEqual([]);
      await awaitCollector(cluster);
      for (const object of objects) await expectAlive(client, object);
    },

    async waitDeleted(objects) {
      for (const object of objects)
        await eventually(async () =>
          expect((await client.find(object))?.metadata.uid, `${titleOf(object)} must go`).not.toBe(
            object.metadata.uid,
          ),
        );
    },

    /** A protection holds against the collector once the resource has no owner. */
    waitUnowned: (objects) =>
      eventually(async () => {
        const found = await Promise.all(objects.map((object) => client.get(located(object))));
        expect(found.filter((object) => ownerUids(object).length > 0).map(titleOf), 'owned').toEqual([]);
      }),

    /** Waits until the object's child belongs to the track. */
    waitManagedBy: (track, object) =>
      eventually(async () => {
        const { metadata } = await client.get(located(object));
        const children = await client.list(
          ref(metadata.namespace ? 'GitTrackObject' : 'ClusterGitTrackObject', metadata.namespace),
        );
        const child = children.find(({ status }) => status?.applied?.uid === metadata.uid);
        if (!child.status.data) expect(ownerUids({ metadata })).toEqual([child.metadata.uid]);
        expect(ownerUids(child), `the track of ${titleOf(object)}`).toEqual([
          (await client.get(track)).metadata.uid,
        ]);
      }),

    /** Waits until a track that lost an object to another has left its claim. */
    waitClaim: (track) =>
      eventually(async () => {
        const children = await Promise.all(
          [ref('GitTrackObject', namespace), ref('ClusterGitTrackObject')].map((kind) => client.list(kind)),
        );
        const claim = `claim.faros.pusher.com/${track.metadata.uid}`;
        return children.flat().some(({ metadata }) => metadata.annotations?.[claim] !== undefined);
      }),

    /** Waits for a prune that can be approved, while Ready has this reason. Returns `status.pendingPrune`. */
    waitPending: (track, reason = 'PruneHeld') =>
      eventually(async () => {
        const live = await cluster.waitCondition(track, 'Ready', { status: 'False', reason });
        const { message } = conditionOf(live, 'ChildrenGarbageCollected');
        expect(live.status.pendingPrune, `pendingPrune, beside "${message}"`).toBeDefined();
        if (reason !== 'PruneHeld') expect(message).toMatch(/^Waiting to delete/);
        return live.status.pendingPrune;
      }),

    approve: (track, { id }) =>
      client.patch(track, { metadata: { annotations: { 'faros.pusher.com/approve-prune': id } } }),

    gittrack: (command: string, track, ...flags: string[]) =>
      cluster.runGittrack([command, ...argumentsFor(track), ...flags]),

    /** What `gittrack diff` says of the newest commit, as `{ action: titles }`. */
    async diff(track) {
      const { stdout, stderr } = await helpers.gittrack('diff', track, '-o', 'json');
      expect(stdout, stderr).not.toBe('');
      const actions = {};
      for (const { action, kind, ...metadata } of JSON.parse(stdout).changes)
        actions[action] = [...(actions[action] ?? []), titleOf({ kind, metadata })].sort();
      return actions;
    },
  };
  return { ...scene, ...helpers };
}
