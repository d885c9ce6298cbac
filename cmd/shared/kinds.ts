import type { Identity } from '../../controllers/core/model/identity.ts';
import type { Catalog, ServedKind } from '../../internal/kube/discovery.ts';
import { groupOf } from '../../internal/kube/meta.ts';

export const DEPLOYMENTS = { apiVersion: 'apps/v1', plural: 'deployments', namespaced: true };
export const PODS = { apiVersion: 'v1', plural: 'pods', namespaced: true };

/** The resource's kind in the version that the cluster prefers. */
export function servedKindOf({ kinds }: Catalog, { group, kind }: Identity): ServedKind | undefined {
  return kinds.find((served) => served.kind === kind && groupOf(served.apiVersion) === group);
}
