import type { Catalog } from '../../../internal/kube/discovery.ts';
import type { RenderOptions } from '../../../internal/render/types.ts';
import type { Track } from './model.ts';

/** The namespace of the track's objects that name none. */
export function defaultNamespaceOf({ meta, spec }: Track): string | undefined {
  return meta.namespace ?? spec.defaultNamespace;
}

export function renderOptionsOf(track: Track, { kubeVersion, apiVersions }: Catalog): RenderOptions {
  const { subPath = '', include, exclude, renderer, helm } = track.spec;
  const release = {
    releaseName: helm?.releaseName ?? track.meta.name,
    namespace: defaultNamespaceOf(track) ?? 'default',
  };
  return { subPath, include, exclude, renderer, helm: { ...helm, ...release, kubeVersion, apiVersions } };
}
