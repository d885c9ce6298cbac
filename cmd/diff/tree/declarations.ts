// What the tracks of a tree declare for each other: CRDs, and the ConfigMaps and Secrets that they render from.
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import {
  type ClusterReference,
  defaultNamespaceOf,
  kindsDefinedIn,
  objectOf,
  readReferenced,
  type Referenced,
  referenceKey,
  referencesOf,
  scaledBy,
  type Track,
} from '../../../controllers/engine/index.ts';
import { canonicalJson } from '../../../internal/json.ts';
import { Catalog, type ServedKind } from '../../../internal/kube/discovery.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import type { Manifest, Rendering } from '../../../internal/render/types.ts';
import { digest } from '../../../internal/text.ts';
import type { Files } from './files.ts';

export class Declarations {
  readonly kinds: ServedKind[] = [];
  /** The ids of the workloads whose replicas an autoscaler sets. */
  readonly autoscaled = new Set<string>();
  readonly #data = new Map<string, { manifest: Manifest; files: Files }>();

  /** By the keys of their tracks. */
  readonly renderings = new Map<string, Rendering>();
  readonly #tracksWithStandIns = new Set<string>();

  constructor(tracks: { track: Track; files: Files }[] = []) {
    for (const { track, files } of tracks) {
      this.renderings.set(track.key, files.rendering);
      for (const [name, type] of kindsDefinedIn(files.rendering))
        this.kinds.push({ ...type, kind: name.slice(type.apiVersion.length + 1), shortNames: [] });
      for (const manifest of files.rendering.manifests) {
        const { apiVersion, kind, name, namespace = defaultNamespaceOf(track) } = manifest;
        if (apiVersion === 'v1' && (kind === 'ConfigMap' || kind === 'Secret'))
          this.#data.set(`${kind} ${namespace ?? ''}/${name}`, { manifest, files });
        if (apiVersion === API_VERSION && manifest.hidden && files.recipe)
          this.#tracksWithStandIns.add(
            keyOf({ namespace: kind === 'GitTrack' ? namespace : undefined, name }),
          );
        if (kind === 'HorizontalPodAutoscaler') this.autoscaled.add(scaledBy(objectOf(manifest), namespace));
      }
    }
  }

  /** `hasStandIns` says that its values may not be the real ones. */
  find(reference: ClusterReference): (Referenced & { hasStandIns: boolean }) | undefined {
    const { manifest, files } = this.#data.get(referenceKey(reference)) ?? {};
    if (!manifest) return undefined;
    const found = readReferenced(reference, objectOf(manifest));
    const isSecret = found.isSecret || manifest.hidden !== undefined;
    const hasStandIns = isSecret && files?.recipe !== undefined;
    return { ...found, isSecret, hasStandIns, version: digest(canonicalJson(found.data)) };
  }

  /** Whether the track's own spec has values that may not be the real ones. */
  hasStandInsIn({ key, meta }: Track): boolean {
    return !meta.uid && this.#tracksWithStandIns.has(key);
  }

  /** Changes when the track would render from other values. */
  versionFor(track: Track): string {
    return [
      this.hasStandInsIn(track),
      ...referencesOf(track).map((reference) => this.find(reference)?.version),
    ].join();
  }

  /** With the kinds of these CRDs too. */
  extend(catalog: Catalog): Catalog {
    const added = this.kinds.filter(({ apiVersion, kind }) => !catalog.find(apiVersion, kind));
    return added.length > 0
      ? new Catalog([...catalog.kinds, ...added], catalog.unavailable, catalog.kubeVersion)
      : catalog;
  }
}
