// Where a track's files come from.
import type { ImageSpec } from '../../../../api/v1alpha1/spec/images.ts';
import { serverOf } from '../../../../internal/hosts.ts';
import { canonicalJson, stringAt } from '../../../../internal/json.ts';
import { mountOf, pullRequestsInput } from '../../../../internal/render/tree/mounts.ts';
import type { RemoteInput } from '../../../../internal/render/types.ts';
import { isSameReference } from '../../../../internal/sources/git/references.ts';
import { displayUrl, repositoryKey } from '../../../../internal/sources/git/url.ts';
import type { Commit, Remote, UrlLimit } from '../../../../internal/sources/remote.ts';
import { printable, truncate } from '../../../../internal/text.ts';
import { isEarlier, isFollower, type Track } from '../model.ts';
import { promotedRevisionOf } from '../promotion/promotable.ts';
import { archiveLoginsOf, type CloudIdentity, hostLoginOf } from './host-logins.ts';
import { imageInput } from './images.ts';
import { type ClusterReference, secretIn } from './references.ts';
import { inputVerificationOf, ociVerificationOf, type Verification, verificationOf } from './verify.ts';

/** What to fetch, and where the credentials are. Tracks with equal origins share a poll. */
export interface Origin {
  type?: Remote['type'];
  url: string;
  reference: string;
  deployKey?: { namespace: string; name: string; key: string; type: 'SSH' | 'HTTPBasicAuth' | 'GitHubApp' };
  /** The Secret of spec.helm.chart, spec.logins or spec.generate.pullRequests. */
  login?: ClusterReference | undefined;
  /** Those of spec.logins for the other hosts that a chart's index may name. */
  archiveLogins?: { host: string; login: ClusterReference }[] | undefined;
  cloudIdentity?: CloudIdentity | undefined;
  verify?: Verification | undefined;
  /** What the reference must still lead to. */
  revision?: string;
  /** That of the principal's namespace. Nothing that is fetched under one limit serves another. */
  limit?: UrlLimit | undefined;
}

function atRevision(origin: Origin, revision: string | undefined): Origin {
  if (revision === undefined) return origin;
  // A chart is found by its version, and a file by its URL alone.
  const exact = origin.reference.includes('@') ? revision : revision.replace(/@.*/s, '');
  const version = `${origin.reference.replace(/:.*/s, '')}:${exact}`;
  const reference = origin.type === 'chart' ? version : origin.type === 'file' ? origin.reference : revision;
  return { ...origin, reference, revision };
}

class Replaced extends Error {}

export const isReplaced = (error: unknown): boolean =>
  error instanceof Replaced || (error instanceof Error && isReplaced(error.cause));

/** Throws where a version or a file has been replaced since it was recorded. */
export function requireRevision({ url, revision }: Origin, { sha }: Commit): void {
  if (revision !== undefined && revision !== sha)
    throw new Replaced(
      `${truncate(displayUrl(url), 200)} has other content now than it had as ${truncate(printable(revision), 200)}`,
    );
}

export function chartInputOf({ spec }: Track): RemoteInput | undefined {
  const { chart } = spec.helm ?? {};
  return chart && { type: 'chart', url: chart.repository, reference: `${chart.name}:${chart.version ?? ''}` };
}

export const pullRequestInputOf = ({ spec: { generate, repository = '' } }: Track) =>
  generate?.pullRequests && pullRequestsInput(generate.pullRequests, repository);

function deployKeyOf(track: Track): Origin['deployKey'] {
  const { key, type } = track.spec.deployKey ?? {};
  const secret = secretIn(track, 'spec.deployKey', track.spec.deployKey);
  return secret && key
    ? { namespace: secret.namespace, name: secret.name, key, type: type || 'SSH' }
    : undefined;
}

/** Where the track's own files are: its repository, or with none its chart. */
export function originOfTrack(track: Track): Origin {
  const { recorded, promotion } = track;
  const origin = atRevision(followedBy(track), (recorded ?? promotion)?.revision);
  // It may be the tag that is signed, and not the commit.
  const tag = !recorded && !origin.type && origin.verify && promotion?.tag;
  return tag ? { ...origin, reference: `refs/tags/${tag}` } : origin;
}

/** The track's own files at a revision that another track has fetched. */
export const originAt = (track: Track, revision: string) => atRevision(followedBy(track), revision);

export function originOfInput(track: Track, input: RemoteInput): Origin {
  const { recorded, promotion } = track;
  const revision = recorded
    ? stringAt(recorded.remotes, mountOf(input))
    : promotedRevisionOf(promotion, input);
  return atRevision(namedBy(track, input), revision);
}

/** @param reference A tag or `tag@digest`. An empty one is the list of tags. */
export function originOfImage(track: Track, image: ImageSpec, reference: string): Origin {
  const { type, url } = imageInput(image);
  const verify = reference ? ociVerificationOf(track) : undefined;
  return { ...namedBy(track, { type, url, reference }), verify };
}

export function followedBy(track: Track): Origin {
  const { repository: url = '', reference = '' } = track.spec;
  const chart = url ? undefined : chartInputOf(track);
  if (chart) return namedBy(track, chart);
  const type = /^oci:/i.test(url) ? 'artifact' : undefined;
  return {
    type,
    url,
    reference,
    ...credentialsFor(track, type, url),
    verify: verificationOf(track),
  };
}

/**
 * Which of the track's credentials are for this URL, which `readRemote` then reads. They go only to the server that the
 * spec names them for.
 * @param type As in `Remote`.
 */
export function credentialsFor(
  track: Track,
  type: string | undefined,
  url: string,
): Pick<Origin, 'deployKey' | 'login' | 'cloudIdentity'> {
  const { repository, helm, generate } = track.spec;
  if (type === 'pullRequests')
    return { login: secretIn(track, 'spec.generate.pullRequests', generate?.pullRequests) };
  const isAt = (other?: string) => url === other || (serverOf(url) ?? null) === serverOf(other);
  const login =
    type === 'chart' && isAt(helm?.chart?.repository) && secretIn(track, 'spec.helm.chart', helm?.chart);
  if (login) return { login };
  const deployKey = isAt(repository) && deployKeyOf(track);
  return deployKey ? { deployKey } : hostLoginOf(track, type, url);
}

function namedBy(track: Track, input: RemoteInput): Origin {
  const [{ type, url, reference }, own] = [input, chartInputOf(track)];
  const verify = inputVerificationOf(track, input, own?.url === url && own.reference === reference);
  return {
    type: type === 'git' ? undefined : type,
    url,
    reference,
    ...credentialsFor(track, type, url),
    archiveLogins: archiveLoginsOf(track, input),
    verify,
  };
}

/** Whether one commit serves both tracks. */
export function followSameReference(first: Track, second: Track): boolean {
  const [a, b] = [followedBy(first), followedBy(second)];
  return (
    a.type === b.type &&
    isSameReference(a.reference, b.reference) &&
    repositoryKey(a.url) === repositoryKey(b.url)
  );
}

/** Whether a commit that `track` has fetched needs no further check of its signature for `other`. */
export function isVerifiedFor(other: Track, track: Track): boolean {
  const [theirs, ours] = [other, track].map((one) => originOfTrack(one).verify);
  return theirs === undefined || JSON.stringify(theirs) === JSON.stringify(ours);
}

/** Whether `other` may never apply the commit that `track` does: it is an old one, or rolled back, unverified or not promoted there. */
export function mayRefuseCommitOf(other: Track, track: Track): boolean {
  if (isEarlier(track) || other.status.rollback || other.status.pinnedTo) return true;
  return isFollower(other) || isFollower(track) || !isVerifiedFor(other, track);
}

/** Equal for two specs of one track that declare the same objects. */
export function contentKeyOf({ spec }: Track): string {
  const { repository, reference, subPath, include, exclude, renderer, helm, defaultNamespace } = spec;
  const { kustomize, substitute, decryption, cloudIdentity, verify, generate, images, jsonnet } = spec;
  return canonicalJson([
    { repository, reference, subPath, include, exclude, renderer, helm, defaultNamespace },
    { kustomize, substitute, decryption, cloudIdentity, verify, generate, images, jsonnet },
  ]);
}
