import { API_SERVICES, CRDS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import { Informer } from '../../internal/kube/informer.ts';
import { type Meta, readMeta } from '../../internal/kube/meta.ts';

/**
 * Watches for the new kinds that a failed object may be waiting for, so that it need not poll. These are hints alone:
 * where they are forbidden, the periodic discovery gets there later. Returns how to stop.
 */
export function watchClusterHints(client: Client, onKindsChange: () => void): () => void {
  const informers = [CRDS, API_SERVICES].map((type) => {
    let filled = false;
    const informer: Informer<{ meta: Meta }> = new Informer(client, {
      type,
      metadataOnly: true,
      // An annotation may hold a whole CRD.
      read: (object): { meta: Meta } => ({ meta: { ...readMeta(object), annotations: undefined } }),
      onChange: () => {
        if (filled) onKindsChange();
      },
      onState: () => (filled = informer.synced),
    });
    void informer.run();
    return informer;
  });
  return () => informers.forEach((informer) => informer.stop());
}
