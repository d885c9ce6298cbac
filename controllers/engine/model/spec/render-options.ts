import type { Catalog } from '../../../../internal/kube/discovery.ts';
import type {
  Decryption,
  Manifest,
  NamedCluster,
  ObjectData,
  RenderOptions,
} from '../../../../internal/render/types.ts';
import { type Identity, identityOf } from '../identity.ts';
import type { Track } from '../model.ts';
import { cloudIdentityOf, titleOfIdentity } from './host-logins.ts';
import { chartInputOf, originOfTrack } from './origin.ts';
import { type ClusterReference, type Referenced, referenceIn, referenceKey, secretIn } from './references.ts';

/** The namespace of the track's objects that name none. */
export function defaultNamespaceOf({ meta, spec }: Track): string | undefined {
  return meta.namespace ?? spec.defaultNamespace;
}

function decryptionOf(track: Track, secret: ObjectData | undefined): Decryption | undefined {
  const identity = track.spec.decryption && cloudIdentityOf(track);
  if (!identity) return secret;
  const title = titleOfIdentity(identity);
  return {
    ...(secret ?? { title, isSecret: true, data: {} }),
    cloud: { provider: identity.provider, title },
  };
}

/** @param referenced By `referenceKey`. What is not among them is left out. */
export function renderOptionsOf(
  track: Track,
  catalog: Catalog | undefined,
  referenced: ReadonlyMap<string, Referenced> = new Map(),
  clusters?: NamedCluster[],
): RenderOptions {
  const { subPath = '', include, exclude, renderer, helm, kustomize, substitute, generate } = track.spec;
  const dataOf = (reference: ClusterReference | undefined): ObjectData[] => {
    const found = reference && referenced.get(referenceKey(reference));
    return found ? [{ title: found.title, isSecret: found.isSecret, data: found.data }] : [];
  };
  const origin = originOfTrack(track);
  return {
    subPath,
    include,
    exclude,
    renderer,
    repository: origin.type ? undefined : origin.url,
    helm: {
      releaseName: helm?.releaseName ?? track.meta.name,
      namespace: defaultNamespaceOf(track) ?? kustomize?.namespace ?? 'default',
      chart: chartInputOf(track),
      valuesFiles: helm?.valuesFiles,
      valuesFrom: helm?.valuesFrom?.flatMap(({ key = 'values.yaml', targetPath, parseAs, ...named }) =>
        dataOf(referenceIn(track, '', named)).map((data) => ({ ...data, key, targetPath, parseAs })),
      ),
      values: helm?.values,
      parameters: helm?.parameters,
      kubeVersion: catalog?.kubeVersion,
      apiVersions: catalog?.apiVersions,
    },
    jsonnet: track.spec.jsonnet,
    kustomize,
    substitute: substitute && {
      values: substitute.values,
      from: (substitute.from ?? []).flatMap(({ removeNewlines, ...named }) =>
        dataOf(referenceIn(track, '', named)).map((data) => ({ ...data, removeNewlines })),
      ),
    },
    decryption: decryptionOf(track, dataOf(secretIn(track, '', track.spec.decryption))[0]),
    generate: generate && { ...generate, clusters },
    hiddenValues: [track, ...referenced.values()].flatMap((input) => input.hiddenValues ?? []),
  };
}

/** Where the track would put the manifest's object. A kind that is not known counts as namespaced. */
export function identityFor(
  { apiVersion, kind, name, namespace }: Manifest,
  track: Track,
  catalog: Catalog,
): Identity {
  const isNamespaced = catalog.find(apiVersion, kind)?.namespaced ?? true;
  return identityOf(
    apiVersion,
    kind,
    isNamespaced ? (namespace ?? defaultNamespaceOf(track)) : undefined,
    name,
  );
}
