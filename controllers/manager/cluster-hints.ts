import type { Client } from '../../internal/kube/client.ts';
import { Informer } from '../../internal/kube/informer.ts';
import { readMeta, type Meta } from '../../internal/kube/meta.ts';
import { CRDS, type ResourceType } from '../../internal/kube/objects.ts';

const NAMESPACES = { apiVersion: 'v1', plural: 'namespaces', namespaced: false };
const API_SERVICES = { apiVersion: 'apiregistration.k8s.io/v1', plural: 'apiservices', namespaced: false };

/**
 * Watches for what a failed object may be waiting for, so that it need not poll. These are hints alone:
 * where they are forbidden, the backoff and the periodic discovery get there later. Returns how to stop.
 */
export function watchClusterHints(
  client: Client,
  on: { namespace: (name: string) => void; kinds: () => void },
): () => void {
  const watch = (type: ResourceType, onChange: (name: string) => void) => {
    let filled = false;
    const informer: Informer<{ meta: Meta }> = new Informer(client, {
      type,
      metadataOnly: true,
      // An annotation may hold a whole CRD.
      read: (object): { meta: Meta } => ({ meta: { ...readMeta(object), annotations: undefined } }),
      onChange: (before, after) => {
        if (filled || type === NAMESPACES) onChange((after ?? before)?.meta.name ?? '');
      },
      onState: () => (filled = informer.synced),
    });
    void informer.run();
    return informer;
  };
  const informers = [watch(NAMESPACES, on.namespace), watch(CRDS, on.kinds), watch(API_SERVICES, on.kinds)];
  return () => informers.forEach((informer) => informer.stop());
}
