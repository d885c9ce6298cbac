// Where a track's files come from.
import { canonicalJson } from '../../../internal/json.ts';
import type { RemoteInput } from '../../../internal/render/types.ts';
import { isSameReference } from '../../../internal/sources/git/references.ts';
import { repositoryKey } from '../../../internal/sources/git/url.ts';
import type { Remote } from '../../../internal/sources/remote.ts';
import type { Track } from './model.ts';
import { type ClusterReference, referenceKey, secretIn } from './references.ts';

/** What to fetch, and where the credentials are. Tracks with equal origins share a poll. */
export interface Origin {
  type?: Remote['type'];
  url: string;
  reference: string;
  deployKey?: { namespace: string; name: string; key: string; type: 'SSH' | 'HTTPBasicAuth' };
  /** The Secret of spec.helm.chart. */
  login?: ClusterReference;
  /** The Secret of spec.verify. */
  trustedKeys?: ClusterReference | undefined;
}

export function chartInputOf({ spec }: Track): RemoteInput | undefined {
  const { chart } = spec.helm ?? {};
  return chart && { type: 'chart', url: chart.repository, reference: `${chart.name}:${chart.version ?? ''}` };
}

function deployKeyOf(track: Track): Origin['deployKey'] {
  const { key, type } = track.spec.deployKey ?? {};
  const secret = secretIn(track, 'spec.deployKey', track.spec.deployKey);
  return secret && key
    ? { namespace: secret.namespace, name: secret.name, key, type: type || 'SSH' }
    : undefined;
}

/** Where the track's own files are: its repository, or with none its chart. */
export function originOfTrack(track: Track): Origin {
  const { repository: url = '', reference = '' } = track.spec;
  const chart = url ? undefined : chartInputOf(track);
  if (chart) return originOfInput(track, chart);
  return {
    type: /^oci:/i.test(url) ? 'artifact' : undefined,
    url,
    reference,
    deployKey: deployKeyOf(track),
    trustedKeys: secretIn(track, 'spec.verify', track.spec.verify),
  };
}

/** The scheme, host and port. Undefined where they cannot be told for sure. */
function serverOf(url = ''): string | undefined {
  const scpLike = /^[\w.-]+@([\w.-]+):/.exec(url)?.[1];
  const parsed = URL.parse(scpLike ? `ssh://${scpLike}` : url);
  return parsed?.host && !/[\\\s]/.test(url) ? `${parsed.protocol}//${parsed.host.toLowerCase()}` : undefined;
}

/** Credentials go only to the server that the spec names them for. */
export function originOfInput(track: Track, { type, url, reference }: RemoteInput): Origin {
  const { repository, helm } = track.spec;
  const isAt = (other?: string) => url === other || (serverOf(url) ?? null) === serverOf(other);
  const login =
    type === 'chart' && isAt(helm?.chart?.repository) && secretIn(track, 'spec.helm.chart', helm?.chart);
  const origin = { type: type === 'git' ? undefined : type, url, reference };
  return login
    ? { ...origin, login }
    : { ...origin, deployKey: isAt(repository) ? deployKeyOf(track) : undefined };
}

/** Whether one commit serves both tracks. */
export function followSameReference(first: Track, second: Track): boolean {
  const [a, b] = [originOfTrack(first), originOfTrack(second)];
  return (
    a.type === b.type &&
    isSameReference(a.reference, b.reference) &&
    repositoryKey(a.url) === repositoryKey(b.url)
  );
}

/** Whether a commit that `track` applies may be one that `other` refuses for its signature. */
export function mayRefuseCommitOf(other: Track, track: Track): boolean {
  const [theirs, ours] = [other, track].map((one) => originOfTrack(one).trustedKeys);
  return theirs !== undefined && (ours === undefined || referenceKey(theirs) !== referenceKey(ours));
}

/** Equal for two specs of one track that declare the same objects. */
export function contentKeyOf({ spec }: Track): string {
  const { repository, reference, subPath, include, exclude, renderer, helm, defaultNamespace } = spec;
  const { kustomize, substitute, decryption, verify, generate } = spec;
  return canonicalJson([
    { repository, reference, subPath, include, exclude, renderer, helm, defaultNamespace },
    { kustomize, substitute, decryption, verify, generate },
  ]);
}
