// For tests of resources that hold data.
import { manifest, merge } from './manifests.ts';
import { volumeClaim } from './pruning.ts';

/** Those of Kubernetes that make a StatefulSet's claims, own them, and let a deleted one go. */
export const CLAIM_CONTROLLERS = ['statefulset', 'persistentvolumeclaim-protection-controller'];

export const HOLDS_DATA = { annotations: { 'faros.pusher.com/holds-data': 'true' } };

/** Its one replica gets the claim `data-NAME-0`, which it owns. */
export function statefulSet(name: string, spec = {}) {
  const labels = { app: name };
  const defaults = {
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: 'main', image: 'example.com/db:1' }] } },
    volumeClaimTemplates: [volumeClaim('data')],
    persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
  };
  return manifest('StatefulSet', name, { spec: merge(defaults, spec) });
}

/** A template for a Secret `RELEASE-login` whose password the chart generates. */
export const GENERATED_LOGIN = manifest('Secret', '{{ .Release.Name }}-login', {
  stringData: { password: '{{ randAlphaNum 20 }}' },
});

/** The object as `kubectl get -o yaml` gives it, less what `kubectl create` refuses. */
export function exported({ metadata, ...object }) {
  return {
    ...object,
    status: undefined,
    metadata: { ...metadata, uid: undefined, resourceVersion: undefined },
  };
}
