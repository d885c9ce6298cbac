// Whether a track's chart is in the cluster already, put there by Helm, another tool or another track.
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { stringAt } from '../../../../internal/json.ts';
import { SECRETS } from '../../../../internal/kube/built-in.ts';
import { hasCode } from '../../../../internal/kube/errors.ts';
import { find, listAll } from '../../../../internal/kube/objects.ts';
import type { HelmOptions, Manifest } from '../../../../internal/render/types.ts';
import { messageOf } from '../../../../internal/text.ts';
import { CRD, groupKind, type Identity, idOf, NAMESPACE, servedKindOf } from '../../model/identity.ts';
import { type Child, mayOwn, type Track } from '../../model/model.ts';
import { identityFor } from '../../model/spec/render-options.ts';
import type { ClusterAccess } from '../lookups.ts';
import { Unavailable } from '../supplier.ts';

const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet'];
const MOST_READ = 3;

/** Hooks need Namespaces and CRDs first, so those say nothing of a release. */
function identitiesOf({ catalog }: ClusterAccess, track: Track, manifests: Manifest[]): Identity[] {
  return manifests
    .filter(({ isHook }) => !isHook)
    .map((manifest) => identityFor(manifest, track, catalog))
    .filter(
      (identity) => mayOwn(track, identity.namespace) && ![NAMESPACE, CRD].includes(groupKind(identity)),
    );
}

function unlessRefused(error: unknown): undefined {
  // A name that is no valid label is no Helm release, and someone who runs diff may not list Secrets.
  if (hasCode(error, 400, 403)) return undefined;
  throw new Unavailable(`cannot tell whether the release exists: ${messageOf(error)}`, 'waiting', true);
}

async function helmRecordsOf({ client }: ClusterAccess, { releaseName, namespace }: HelmOptions) {
  const labelSelector = `owner=helm,name=${releaseName},status notin (uninstalled,superseded)`;
  const query = { namespace, labelSelector, metadataOnly: true };
  return (await listAll(client, SECRETS, query).catch(unlessRefused)) ?? [];
}

const highestOf = (texts: (string | undefined)[]) =>
  texts.reduce((most, text = '') => Math.max(most, /^\d{1,9}$/.test(text) ? Number(text) : 1), 1);

/** The `.Release.Revision` that an earlier track, or else Helm, has got to. */
export async function deployedRevision(
  cluster: ClusterAccess,
  track: Track,
  manifests: Manifest[],
  helm: HelmOptions,
): Promise<number> {
  const { inventory } = cluster;
  const [child] = identitiesOf(cluster, track, manifests).flatMap((one) =>
    inventory.childrenWithId(idOf(one)),
  );
  if (!child) {
    const records = await helmRecordsOf(cluster, helm);
    return highestOf(records.map((record) => stringAt(record, 'metadata', 'labels', 'version')));
  }
  // The earlier track may be gone, and a GitTrack's name is its own only within its namespace.
  const writerOf = ({ meta: { annotations, namespace } }: Child) => {
    const writer = annotations?.[ChildAnnotation.track] ?? '';
    return writer.startsWith('ClusterGitTrack/') ? writer : `${writer}/${namespace ?? ''}`;
  };
  return highestOf(
    [...inventory.children.values()]
      .filter((other) => writerOf(other) === writerOf(child))
      .map(({ meta }) => meta.annotations?.[ChildAnnotation.releaseRevision]),
  );
}

export async function isDeployed(
  cluster: ClusterAccess,
  track: Track,
  manifests: Manifest[],
  helm: HelmOptions,
): Promise<boolean> {
  const { client, catalog, inventory } = cluster;
  const identities = identitiesOf(cluster, track, manifests);
  if (identities.some((identity) => inventory.childrenWithId(idOf(identity)).length > 0)) return true;

  const workloads = identities
    .filter(({ group, kind, namespace }) => group === 'apps' && WORKLOADS.includes(kind) && namespace)
    .slice(0, MOST_READ);
  const exists = async (identity: Identity) => {
    const type = servedKindOf(catalog, identity);
    return type !== undefined && (await find(client, type, identity)) !== undefined;
  };
  const answers = await Promise.all([
    helmRecordsOf(cluster, helm).then(({ length }) => length > 0),
    ...workloads.map((identity) => exists(identity).catch(unlessRefused)),
  ]);
  return answers.includes(true);
}
