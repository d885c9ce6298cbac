// `gittrack diff` inside the controller. Only the files are the controller's: all else is read as the user.
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import {
  asPromoted,
  innerTrackKeys,
  Inventory,
  readTrack,
  specProblem,
  titleOf,
  type Track,
} from '../../../controllers/engine/index.ts';
import type { PreviewGround } from '../../../controllers/manager/previews.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { groupOf } from '../../../internal/kube/meta.ts';
import { find, isAllowed } from '../../../internal/kube/objects.ts';
import { asLastApplied } from '../../diff/cluster/applied.ts';
import { Rights } from '../../diff/cluster/rights.ts';
import { compareOne } from '../../diff/compare.ts';
import { NO_FILES } from '../../diff/tree/files.ts';
import { promotionOf } from '../../shared/changes/promotions.ts';
import { asSubject, type Preview, previewOf, type Subject } from './preview.ts';

/** What `readInventory` would list for the user, taken from the caches. */
async function inventoryFor(client: Client, track: Track, all: Inventory): Promise<Inventory> {
  const { namespace } = track.meta;
  const mayList = (kind: keyof typeof KINDS, within?: string) => {
    const { apiVersion, plural } = KINDS[kind];
    return isAllowed(client, {
      verb: 'list',
      group: groupOf(apiVersion),
      resource: plural,
      namespace: within,
    });
  };
  const [children, clusterChildren, tracks, clusterTracks] = await Promise.all([
    mayList('GitTrackObject', namespace),
    namespace !== undefined || mayList('ClusterGitTrackObject'),
    mayList('GitTrack', namespace),
    mayList('ClusterGitTrack'),
  ]);
  if (!children || !clusterChildren)
    throw new Error(`you may not list the children of ${titleOf(track)}: ask for the role gittrack-viewer`);

  const kinds = all.kinds.filter((kind) => (kind === 'GitTrack' ? tracks : clusterTracks));
  const inventory = new Inventory(kinds);
  const isNear = ({ meta }: Pick<Track, 'meta'>) => namespace === undefined || meta.namespace === namespace;
  for (const other of all.tracks.values())
    if (kinds.includes(other.kind) && (other.kind === 'ClusterGitTrack' || isNear(other)))
      inventory.replaceTrack(undefined, other);
  inventory.replaceTrack(inventory.tracks.get(track.key), track);
  for (const child of all.children.values()) if (isNear(child)) inventory.replaceChild(undefined, child);
  return inventory;
}

/** @param client It impersonates the user. */
export async function previewInController(
  { source, catalog, scope, inventory: all }: PreviewGround,
  client: Client,
  subject: Subject,
): Promise<Preview> {
  const { stored } = source;
  const object = await find(client, KINDS[stored.kind], stored.meta);
  const live = object && readTrack(object);
  // The principal is that of the stored spec, so no other is rendered with it.
  if (live?.meta.uid !== stored.meta.uid || live.meta.generation !== stored.meta.generation)
    throw new Error(`${titleOf(stored)} has just changed: try again`);
  if (live.spec.cluster)
    throw new Error(
      `${titleOf(live)} runs in the cluster ${live.spec.cluster.secretName}, so only a diff there can tell`,
    );
  const inventory = await inventoryFor(client, live, all);
  const cluster = { client, namespace: live.meta.namespace ?? '', flags: {} };
  // Any commit could be an unmerged one, whose files would choose what the track's keys and account read and fetch.
  if (subject.of === 'promotion' && typeof (await promotionOf(cluster, live, subject.to)).target === 'string')
    throw new Error('the shared dashboard promotes only what an upstream shows: use `gittrack promote`');
  const track = await asSubject(cluster, live, subject);
  const problem = specProblem(track);
  if (problem) throw new Error(`${titleOf(track)} is not valid: ${problem}`);

  const rights = new Rights(client);
  const liveTracks = inventory.tracks;
  const access = { client, catalog, inventory, liveTracks, rights, isOwnTrack: false, scopeOf: () => scope };
  const report = await compareOne(track, access, {
    async of(one) {
      const files = await source.render(asPromoted(one));
      return { ...NO_FILES, ...files, revision: files.snapshot.commit.sha };
    },
    ofNeighbour: (other, snapshot) => source.renderNeighbour(other, snapshot),
    async lastApplied() {
      const applied = asLastApplied(live);
      return applied && (await source.render(applied)).rendering;
    },
    limits: new Map(),
  });
  if (subject.of === 'tree' && innerTrackKeys(live, inventory).length > 0)
    report.notes.push('what its inner tracks would do is in their own diffs');
  return previewOf(report);
}
