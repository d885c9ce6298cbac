// Whether a track's chart is in the cluster already, put there by Helm, another tool or another track.
import { SECRETS } from '../../../../internal/kube/built-in.ts';
import { hasCode } from '../../../../internal/kube/errors.ts';
import { find, listAll } from '../../../../internal/kube/objects.ts';
import type { HelmOptions, Manifest } from '../../../../internal/render/types.ts';
import { messageOf } from '../../../../internal/text.ts';
import { CRD, groupKind, type Identity, idOf, NAMESPACE, servedKindOf } from '../../model/identity.ts';
import { mayOwn, type Track } from '../../model/model.ts';
import { identityFor } from '../../model/spec/render-options.ts';
import type { ClusterAccess } from '../lookups.ts';
import { Unavailable } from '../supplier.ts';

const WORKLOADS = ['Deployment', 'StatefulSet', 'DaemonSet'];
const MOST_READ = 3;

export async function isDeployed(
  cluster: ClusterAccess,
  track: Track,
  manifests: Manifest[],
  helm: HelmOptions,
): Promise<boolean> {
  const { client, catalog, inventory } = cluster;
  const identities = manifests
    .filter(({ isHook }) => !isHook)
    .map((manifest) => identityFor(manifest, track, catalog))
    .filter(
      (identity) => mayOwn(track, identity.namespace) && ![NAMESPACE, CRD].includes(groupKind(identity)),
    );
  if (identities.some((identity) => inventory.childrenWithId(idOf(identity)).length > 0)) return true;

  const labelSelector = `owner=helm,name=${helm.releaseName},status notin (uninstalled,superseded)`;
  const releases = () =>
    listAll(client, SECRETS, { namespace: helm.namespace, labelSelector, metadataOnly: true }).then(
      ({ length }) => length > 0,
    );
  const workloads = identities
    .filter(({ group, kind, namespace }) => group === 'apps' && WORKLOADS.includes(kind) && namespace)
    .slice(0, MOST_READ);
  const exists = async (identity: Identity) => {
    const type = servedKindOf(catalog, identity);
    return type !== undefined && (await find(client, type, identity)) !== undefined;
  };
  const answers = await Promise.all(
    [releases(), ...workloads.map(exists)].map((answer) =>
      answer.catch((error: unknown) => {
        // A name that is no valid label is no Helm release, and someone who runs diff may not list Secrets.
        if (hasCode(error, 400, 403)) return false;
        throw new Unavailable(`cannot tell whether the release exists: ${messageOf(error)}`, 'waiting', true);
      }),
    ),
  );
  return answers.includes(true);
}
