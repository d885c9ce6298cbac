// A track as another track's manifest declares it, whether or not the cluster has it.
import { API_VERSION } from '../../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import { clusterGitTrackSpec } from '../../../../api/v1alpha1/track.ts';
import { droppedFields, type Path } from '../../../../internal/json-path.ts';
import { at, isObject, type Json, mapValues } from '../../../../internal/json.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { firstFew, printable, truncate } from '../../../../internal/text.ts';
import { asTrackKind, readTrack, type Track } from '../model.ts';
import { passedOnValues } from '../passed-on-values.ts';
import { objectOf } from './desired.ts';

export const isTrackManifest = ({ apiVersion, kind }: Manifest) =>
  apiVersion === API_VERSION && asTrackKind(kind) !== undefined;

/** The API server takes a field that is null for one that is not set. */
function withoutNulls(spec: Json | undefined): Json | undefined {
  const issues = clusterGitTrackSpec.safeParse(spec).error?.issues ?? [];
  const refused = new Set(issues.map(({ path }) => path.join('.')));
  const strip = (value: Json | undefined, path: Path): Json | undefined => {
    if (Array.isArray(value)) return value.map((item, index) => strip(item, [...path, index]) ?? null);
    if (value === null && refused.has(path.join('.'))) return undefined;
    if (!isObject(value)) return value;
    return mapValues(value, (inner, key) => strip(inner, [...path, key]));
  };
  return issues.length > 0 ? strip(spec, []) : spec;
}

/** Undefined for any other kind, and for a GitTrack with no namespace. */
export function trackIn(manifest: Manifest, defaultNamespace: string | undefined): Track | undefined {
  if (!isTrackManifest(manifest)) return undefined;
  const { kind, name } = manifest;
  const namespace = kind === 'GitTrack' ? (manifest.namespace ?? defaultNamespace) : undefined;
  const object = objectOf(manifest);
  const track = readTrack({
    metadata: { name, namespace, labels: at(object, 'metadata', 'labels') },
    spec: withoutNulls(object.spec),
  });
  return track.kind === kind
    ? { ...track, hiddenValues: passedOnValues(object, manifest.hidden) }
    : undefined;
}

const TOP_FIELDS = ['apiVersion', 'kind', 'metadata', 'spec', 'status'];

/**
 * For the command line, which has no API server to refuse an unknown field. The controller keeps to `trackIn`, since
 * the cluster's CRDs may be newer than it is.
 */
export function checkedTrackIn(manifest: Manifest, defaultNamespace: string | undefined): Track | undefined {
  const track = trackIn(manifest, defaultNamespace);
  if (!track) return undefined;
  const object = objectOf(manifest);
  const spec = withoutNulls(object.spec);
  const unknown = [
    ...Object.keys(object).filter((key) => !TOP_FIELDS.includes(key)),
    ...droppedFields(spec, KINDS[track.kind].spec.safeParse(spec).data, 'spec'),
  ].map((field) => truncate(printable(field), 100));
  if (unknown.length === 0) return track;
  const problem = `unknown field${unknown.length > 1 ? 's' : ''} ${firstFew(unknown)}`;
  return { ...track, invalid: track.invalid ? `${problem}; ${track.invalid}` : problem };
}
