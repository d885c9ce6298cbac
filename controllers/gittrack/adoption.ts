import { at } from '../../internal/json.ts';
import { groupOf } from '../../internal/kube/meta.ts';
import { create } from '../../internal/kube/objects.ts';
import type { Context } from '../context.ts';
import { userOf } from '../scope.ts';
import type { Write } from './plan.ts';

const REVIEWS = {
  apiVersion: 'authorization.k8s.io/v1',
  plural: 'selfsubjectaccessreviews',
  namespaced: false,
};

/**
 * Whoever owns a child can have its resource deleted, and the collector asks for no rights. So a track with an
 * account takes a child that others wrote only if that account could have adopted the resource itself.
 */
export async function checkAdoption({ client, discovery }: Context, write: Write): Promise<void> {
  const { identity, spec } = write.desired;
  const account = spec.serviceAccount;
  if (write.action !== 'adopt' || account === undefined) return;
  const { group, kind, namespace, name } = identity;
  const type = discovery.catalog.kinds.find(
    (type) => type.kind === kind && groupOf(type.apiVersion) === group,
  );
  // For a kind that is not served yet, only a rule for every resource counts.
  const resourceAttributes = { verb: 'patch', group, resource: type?.plural ?? '*', namespace, name };
  const review = await create(client.with({ as: userOf(account) }), REVIEWS, {
    spec: { resourceAttributes },
  });
  if (at(review, 'status', 'allowed') !== true)
    throw new Error(
      `the ServiceAccount ${account} may not patch the resource: grant that, or remove the object from Git`,
    );
}
