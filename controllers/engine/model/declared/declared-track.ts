// A track as another track's manifest declares it, whether or not the cluster has it.
import { API_VERSION } from '../../../../api/v1alpha1/keys.ts';
import { at } from '../../../../internal/json.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { asTrackKind, readTrack, type Track } from '../model.ts';
import { passedOnValues } from '../passed-on-values.ts';
import { objectOf } from './desired.ts';

export const isTrackManifest = ({ apiVersion, kind }: Manifest) =>
  apiVersion === API_VERSION && asTrackKind(kind) !== undefined;

/** Undefined for any other kind, and for a GitTrack with no namespace. */
export function trackIn(manifest: Manifest, defaultNamespace: string | undefined): Track | undefined {
  if (!isTrackManifest(manifest)) return undefined;
  const { kind, name } = manifest;
  const namespace = kind === 'GitTrack' ? (manifest.namespace ?? defaultNamespace) : undefined;
  const object = objectOf(manifest);
  const track = readTrack({
    metadata: { name, namespace, labels: at(object, 'metadata', 'labels') },
    spec: object.spec,
  });
  return track.kind === kind
    ? { ...track, hiddenValues: passedOnValues(object, manifest.hidden) }
    : undefined;
}
