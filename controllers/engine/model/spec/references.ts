// The Secrets and ConfigMaps that a track's spec names.
import type { TrackInput } from '../../../../api/v1alpha1/track-status.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import type { ObjectData } from '../../../../internal/render/types.ts';
import { identityOf } from '../identity.ts';
import type { Track } from '../model.ts';

export interface ClusterReference {
  kind: 'ConfigMap' | 'Secret';
  namespace: string;
  name: string;
  /** The field of the spec that names it. */
  field: string;
  optional: boolean;
}

/** A referenced object as it is now. */
export interface Referenced extends ObjectData {
  /** The resourceVersion at which its data was first seen. */
  version: string;
  /** Who has set the keys of its data. It is unset where `diff` takes the object from a manifest. */
  keys?: { applied: string[]; others: string[] } | undefined;
  /** What the track that declares it has filled into its data from a Secret or an encrypted file. */
  hiddenValues?: string[] | undefined;
}

interface Named {
  kind: ClusterReference['kind'];
  name: string;
  namespace?: string | undefined;
  optional?: boolean | undefined;
}

interface NamedSecret {
  secretName?: string | undefined;
  secretNamespace?: string | undefined;
}

export const referenceKey = ({ kind, namespace, name }: ClusterReference) => `${kind} ${namespace}/${name}`;

export const identityOfReference = ({ kind, namespace, name }: ClusterReference) =>
  identityOf('v1', kind, namespace, name);

/** A GitTrack reaches its own namespace alone, whatever its spec says. */
export function referenceIn({ meta }: Track, field: string, named: Named): ClusterReference {
  const { kind, name, namespace = '', optional = false } = named;
  return { kind, namespace: meta.namespace ?? namespace, name, field, optional };
}

export function secretIn(track: Track, field: string, named: NamedSecret = {}): ClusterReference | undefined {
  const { secretName: name, secretNamespace: namespace } = named;
  return name ? referenceIn(track, field, { kind: 'Secret', name, namespace }) : undefined;
}

function dataFields({ spec }: Track): [field: string, Named][] {
  const each = (field: string, list: Named[] = []) =>
    list.map((named, index): [string, Named] => [`${field}[${index}]`, named]);
  return [
    ...each('spec.helm.valuesFrom', spec.helm?.valuesFrom),
    ...each('spec.substitute.from', spec.substitute?.from),
  ];
}

/** The objects whose data goes into a rendering. */
export const valueReferencesOf = (track: Track) =>
  dataFields(track).map(([field, named]) => referenceIn(track, field, named));

/** The objects whose data a render reads. */
export function referencesOf(track: Track): ClusterReference[] {
  const keys = secretIn(track, 'spec.decryption', track.spec.decryption);
  return [...valueReferencesOf(track), ...(keys ? [keys] : [])];
}

function namespaceProblem({ meta }: Track, kind: string, field: string, namespace: string | undefined) {
  if (!meta.namespace) return namespace ? undefined : `${field} is required`;
  return namespace && namespace !== meta.namespace
    ? `a GitTrack can only use a ${kind} of its own namespace: remove ${field} (${namespace})`
    : undefined;
}

function secretFields(track: Track) {
  const { cluster, deployKey = {}, helm, decryption, verify, notify = [], logins = [] } = track.spec;
  return Object.entries<NamedSecret | undefined>({
    cluster,
    deployKey,
    'helm.chart': helm?.chart,
    'generate.pullRequests': track.spec.generate?.pullRequests,
    decryption,
    verify: { ...verify, secretName: verify?.secretName ?? verify?.trustedRootSecretName },
    ...Object.fromEntries(notify.map((receiver, index) => [`notify[${index}]`, receiver])),
    ...Object.fromEntries(logins.map((login, index) => [`logins[${index}]`, login])),
  });
}

/** For spec.cluster.copySecrets: all that the track names, but for those that the hub itself uses. */
export function secretsToCopy(track: Track): ClusterReference[] {
  if (!track.spec.cluster?.copySecrets) return [];
  const named = secretFields(track).flatMap(([field, secret]) =>
    /^(cluster|notify)/.test(field) ? [] : (secretIn(track, `spec.${field}`, secret) ?? []),
  );
  const { verify } = track.spec;
  const root = secretIn(track, 'spec.verify', { ...verify, secretName: verify?.trustedRootSecretName });
  return [
    ...named,
    ...(root ? [root] : []),
    ...valueReferencesOf(track).filter(({ kind }) => kind === 'Secret'),
  ];
}

export function referenceProblem(track: Track): string | undefined {
  const { deployKey = {} } = track.spec;
  if (!deployKey.secretName !== !deployKey.key)
    return 'spec.deployKey needs both secretName and key, or neither';
  const { serviceAccountName, serviceAccountNamespace } = track.spec.cloudIdentity ?? {};
  return [
    serviceAccountName &&
      namespaceProblem(
        track,
        'ServiceAccount',
        'spec.cloudIdentity.serviceAccountNamespace',
        serviceAccountNamespace,
      ),
    ...secretFields(track).map(
      ([field, named]) =>
        named?.secretName &&
        namespaceProblem(track, 'Secret', `spec.${field}.secretNamespace`, named.secretNamespace),
    ),
    track.spec.generate?.clusters &&
      namespaceProblem(
        track,
        'Secret',
        'spec.generate.clusters.secretNamespace',
        track.spec.generate.clusters.secretNamespace,
      ),
    ...dataFields(track).map(([field, { kind, namespace }]) =>
      namespaceProblem(track, kind, `${field}.namespace`, namespace),
    ),
  ].find(Boolean);
}

/** The version of the object that a status or a rendering records among its inputs. */
export const versionAmong = (inputs: TrackInput[] | undefined, reference: ClusterReference) =>
  inputs?.find(({ kind, name }) => kind === reference.kind && name === keyOf(reference))?.revision;
