// What the status says about where a track's objects come from.
import type { ResolvedReference } from '../../../../api/v1alpha1/resolved.ts';
import type { ReleaseStatus, TrackInput, TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { canonicalJson } from '../../../../internal/json.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { mountOf } from '../../../../internal/render/tree/mounts.ts';
import type { NamedCluster, RemoteInput, Rendering } from '../../../../internal/render/types.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import type { Commit } from '../../../../internal/sources/remote.ts';
import { digest, printable, truncate } from '../../../../internal/text.ts';
import type { Track } from '../model.ts';
import { chartInputOf, followedBy } from '../spec/origin.ts';
import { type ClusterReference, type Referenced, referencesOf } from '../spec/references.ts';
import { clusterQueryOf, versionOfClusters } from '../fleet/selection.ts';
import { defaultNamespaceOf } from '../spec/render-options.ts';
import { resolvedReference } from './resolved.ts';

const KINDS_OF_INPUT = {
  git: 'Git',
  chart: 'Chart',
  file: 'File',
  branches: 'Branches',
  pullRequests: 'PullRequests',
  image: 'Image',
} as const;

/** What a status says of a remote input that has files. */
export function remoteInputOf({ kind, name, reference = '' }: TrackInput): RemoteInput | undefined {
  const types = ['git', 'chart', 'file', 'branches', 'pullRequests'] as const;
  const type = types.find((type) => KINDS_OF_INPUT[type] === kind);
  return type && { type, url: name, reference };
}

/** All that a rendering was made from, besides the track's spec and its own commit. */
export interface Provenance {
  remotes: { input: RemoteInput; commit: Pick<Commit, 'sha'> & Partial<Commit> }[];
  objects: ({ reference: ClusterReference } & Pick<Referenced, 'version' | 'keys'>)[];
  /** What `generate.clusters` has selected. */
  clusters?: NamedCluster[] | undefined;
  release?: ReleaseStatus | undefined;
  /** Which branch or tag has gone back since the track's last sync. */
  wentBack?: string | undefined;
}

export type SourceFields = Pick<
  TrackStatus,
  'tag' | 'chart' | 'inputs' | 'paths' | 'release' | 'wentBack'
> & {
  references?: ResolvedReference[];
  /** See `clusterFieldsOf`. The plan decides whether the status gets them. */
  clusterVersions?: Record<string, string>;
  /** The generated password that the rendering would remove or overwrite, for people. */
  lostPassword?: string | undefined;
};

export function sourceFields(
  track: Track,
  commit: Commit,
  { remotes, objects, clusters, release, wentBack }: Provenance,
): SourceFields {
  const wanted = chartInputOf(track);
  const ofChart = wanted && remotes.find(({ input }) => mountOf(input) === mountOf(wanted));
  const [version = '', archive = ''] = ofChart?.commit.sha.split('@') ?? [];
  const inputs: TrackInput[] = [
    ...remotes.map(({ input, commit }) => ({
      kind: KINDS_OF_INPUT[input.type],
      name: truncate(displayUrl(input.url), 300),
      reference: truncate(printable(input.reference), 200) || undefined,
      revision: commit.sha,
    })),
    ...objects.map(({ reference, version }) => ({
      kind: reference.kind,
      name: keyOf(reference),
      revision: version,
    })),
  ];
  if (clusters)
    inputs.push({
      kind: 'Clusters',
      name: clusterQueryOf(track)?.namespace ?? '',
      revision: versionOfClusters(clusters),
    });
  const tag = track.spec.repository ? ((track.recorded ?? track.promotion)?.tag ?? commit.tag) : undefined;
  const references = [
    track.spec.repository ? resolvedReference(followedBy(track), { ...commit, tag }) : undefined,
    ...remotes.map(({ input, commit }) => resolvedReference(input, commit)),
  ];
  return {
    tag,
    chart: ofChart && { name: track.spec.helm?.chart?.name ?? '', version, digest: archive },
    inputs: inputs.length > 0 ? inputs : undefined,
    release,
    references: references.filter((reference) => reference !== undefined),
    wentBack: wentBack
      ? { reason: wentBack, at: pointOf(track, commit.sha, inputs), holdsPrune: true }
      : undefined,
  };
}

/** Stands for the commit, the spec and all other inputs, also where the revision is rendered from its recipe. */
export const pointOf = ({ meta }: Track, revision: string, inputs: TrackInput[] = []) =>
  digest(canonicalJson([revision, meta.generation, inputs])).slice(0, 16);

/** Names the commit, the spec and all other inputs. It tells nothing of a Secret's values. */
export function renderedFrom(
  { meta, recorded }: Track,
  revision: string,
  inputs: TrackInput[] | undefined,
): string {
  const others = inputs ? `/${digest(canonicalJson(inputs)).slice(0, 10)}` : '';
  return `${revision}/${meta.generation}${recorded?.recipe ? `-${recorded.recipe}` : ''}${others}`;
}

/** Unlike that, it stays the same at a commit that touches nothing of the track. The release stands for helm.valuesFrom. */
export function sourceIdOf(
  track: Track,
  { sourceId }: Rendering,
  { inputs = [], release }: SourceFields,
): string {
  const variables = referencesOf(track)
    .filter(({ field }) => field.startsWith('spec.substitute'))
    .map(keyOf);
  const secrets = inputs.filter(({ kind, name }) => kind === 'Secret' && variables.includes(name));
  return digest(
    canonicalJson([sourceId ?? '', release?.number ?? 0, defaultNamespaceOf(track) ?? '', secrets]),
  ).slice(0, 16);
}
