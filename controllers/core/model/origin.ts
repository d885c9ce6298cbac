// Where a track's files come from.
import { canonicalJson } from '../../../internal/json.ts';
import { isSameReference } from '../../../internal/sources/git/references.ts';
import { repositoryKey } from '../../../internal/sources/git/url.ts';
import type { Track } from './model.ts';

/** What to fetch, and where the credentials are. Tracks with equal origins share a poll. */
export interface Origin {
  url: string;
  reference: string;
  secret?: { namespace: string; name: string; key: string; type: 'SSH' | 'HTTPBasicAuth' };
}

/** What is wrong with the track's deployKey, beyond what the CRD can check. */
export function deployKeyProblem({ meta, spec: { deployKey = {} } }: Track): string | undefined {
  const { secretName, secretNamespace, key } = deployKey;
  if (!secretName !== !key) return 'spec.deployKey needs both secretName and key, or neither';
  if (!secretName) return undefined;
  if (!meta.namespace) return secretNamespace ? undefined : 'spec.deployKey.secretNamespace is required';
  return secretNamespace && secretNamespace !== meta.namespace
    ? `a GitTrack can only use a Secret of its own namespace: remove spec.deployKey.secretNamespace (${secretNamespace})`
    : undefined;
}

export function originOfTrack({ meta, spec: { repository: url, reference, deployKey = {} } }: Track): Origin {
  const { secretName: name, secretNamespace, key, type } = deployKey;
  if (!name || !key) return { url, reference };
  return {
    url,
    reference,
    secret: { namespace: meta.namespace ?? secretNamespace ?? '', name, key, type: type || 'SSH' },
  };
}

/** Whether one commit serves both tracks. */
export function followSameReference(a: Track, b: Track): boolean {
  return (
    isSameReference(a.spec.reference, b.spec.reference) &&
    repositoryKey(a.spec.repository) === repositoryKey(b.spec.repository)
  );
}

/** Equal for two specs of one track that declare the same objects. */
export function contentKeyOf({ spec }: Track): string {
  const { repository, reference, subPath, include, exclude, renderer, helm, defaultNamespace } = spec;
  return canonicalJson({
    repository,
    reference,
    subPath,
    include,
    exclude,
    renderer,
    helm,
    defaultNamespace,
  });
}
