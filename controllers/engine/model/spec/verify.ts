// Which of a track's sources must be signed, and by whom.
import { RE2JS } from 're2js';
import { isListing } from '../../../../internal/render/tree/mounts.ts';
import type { RemoteInput } from '../../../../internal/render/types.ts';
import type { Identity } from '../../../../internal/sources/remote.ts';
import type { Track } from '../model.ts';
import { type ClusterReference, secretIn } from './references.ts';

/** Where the signers of a source are found. */
export interface Verification {
  keys?: ClusterReference | undefined;
  identities?: Identity[] | undefined;
  trustedRoot?: ClusterReference | undefined;
  /** Set where the spec asks only for signed commits. Nothing else is checked, so a cosign key would go unused. */
  onlyForGit?: true | undefined;
}

const hasGit = ({ spec: { repository } }: Track) => !!repository && !/^oci:/i.test(repository);

const keysOf = (track: Track) => secretIn(track, 'spec.verify', track.spec.verify);

/** It never depends on what the Secret holds, so that removing the last key does not let every commit in. */
function checksGit(track: Track): boolean {
  const { secretName, sources } = track.spec.verify ?? {};
  return sources?.includes('Git') ?? secretName !== undefined;
}

/** For what the track takes from a registry: its artifact, charts and images. */
export function ociVerificationOf(track: Track): Verification | undefined {
  const { verify } = track.spec;
  if (!verify || verify.sources?.includes('OCI') === false) return undefined;
  const { identities, sources, trustedRootSecretName: secretName, secretNamespace } = verify;
  return {
    keys: keysOf(track),
    identities,
    trustedRoot: secretIn(track, 'spec.verify.trustedRootSecretName', { secretName, secretNamespace }),
    onlyForGit: hasGit(track) && !identities && !sources ? true : undefined,
  };
}

/** For the track's own files. */
export function verificationOf(track: Track): Verification | undefined {
  if (!hasGit(track)) return ociVerificationOf(track);
  return checksGit(track) ? { keys: keysOf(track) } : undefined;
}

const isPinned = ({ type, reference }: RemoteInput) =>
  type === 'git' ? /^[\da-f]{40}$/i.test(reference) : type === 'chart' && reference.includes('@');

/**
 * For a remote input. One that is named by its content is as good as the files or the spec that name it.
 * @param isOwnChart Whether it is `spec.helm.chart`.
 */
export function inputVerificationOf(
  track: Track,
  input: RemoteInput,
  isOwnChart: boolean,
): Verification | undefined {
  const isOwnSignable = isOwnChart && /^oci:/i.test(input.url);
  if (isListing(input) || (isPinned(input) && !isOwnSignable)) return undefined;
  // Whoever could name a file or a base in a repository that is not checked could as well commit it.
  if (['git', 'file'].includes(input.type) && hasGit(track) && !checksGit(track)) return undefined;
  return ociVerificationOf(track);
}

function isPattern(text: string): boolean {
  try {
    RE2JS.compile(text);
    return true;
  } catch {
    return false;
  }
}

export function verifyProblem(track: Track): string | undefined {
  const { verify, repository, helm, images } = track.spec;
  if (!verify) return undefined;
  const { secretName, identities, trustedRootSecretName, sources } = verify;
  if (!secretName && !identities) return 'spec.verify needs secretName or identities';
  if (trustedRootSecretName && !identities) return 'spec.verify.trustedRootSecretName needs identities';
  if (sources?.includes('Git') && !(secretName && hasGit(track)))
    return 'spec.verify.sources has Git, which needs a Git repository and spec.verify.secretName';
  if (identities && sources?.includes('OCI') === false)
    return 'spec.verify.identities do not sign commits: add OCI to spec.verify.sources';
  if (hasGit(track) && !secretName && !sources && !helm?.chart && !images)
    return 'spec.verify.identities do not sign commits: add secretName, or set spec.verify.sources to [OCI]';
  if (!repository && !/^oci:/i.test(helm?.chart?.repository ?? ''))
    return 'spec.verify needs a Git repository or an oci:// address, since other charts have no cosign signature';
  const index = identities?.findIndex(({ issuer, subject }) => !isPattern(issuer) || !isPattern(subject));
  return index === undefined || index < 0
    ? undefined
    : `spec.verify.identities[${index}] has a regular expression that is not valid RE2`;
}
