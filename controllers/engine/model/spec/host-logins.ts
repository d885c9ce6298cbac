// The logins that a track has for whole hosts: spec.logins and spec.cloudIdentity.
import { type CloudProvider, cloudSource } from '../../../../internal/cloud/hosts.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import type { Track } from '../model.ts';
import { type ClusterReference, secretIn } from './references.ts';

export interface CloudIdentity {
  provider: CloudProvider;
  /** Unset, it is the controller's own. */
  account?: { namespace: string; name: string } | undefined;
}

/** A GitTrack reaches its own namespace alone, whatever its spec says. */
export function cloudIdentityOf({ meta, spec }: Track): CloudIdentity | undefined {
  if (!spec.cloudIdentity) return undefined;
  const { provider, serviceAccountName: name, serviceAccountNamespace = '' } = spec.cloudIdentity;
  return {
    provider,
    account: name ? { namespace: meta.namespace ?? serviceAccountNamespace, name } : undefined,
  };
}

export const titleOfIdentity = ({ provider, account }: CloudIdentity) =>
  `${provider} identity of the ${account ? `ServiceAccount ${keyOf(account)}` : 'controller'}`;

/** The scheme, host and port. Undefined where they cannot be told for sure. */
export function serverOf(url = ''): string | undefined {
  const scpLike = /^[\w.-]+@([\w.-]+):/.exec(url)?.[1];
  const parsed = URL.parse(scpLike ? `ssh://${scpLike}` : url);
  return parsed?.host && !/[\\\s]/.test(url) ? `${parsed.protocol}//${parsed.host.toLowerCase()}` : undefined;
}

/** Docker Hub goes by several names. */
const usualName = (host: string) => host.replace(/^(index|registry-1)\.(?=docker\.io$)/, '');

function isAtHost(url: string, host: string): boolean {
  const [scheme, server] = serverOf(url)?.split('://') ?? [];
  // A file in Git chooses the scheme, and must not have a password cross a network in the clear.
  if (!server || (scheme === 'http' && !/^(localhost|127(\.\d+){3})(:|$)/.test(server))) return false;
  const port = scheme === 'http' ? 80 : scheme?.includes('ssh') ? 22 : 443;
  const withPort = (text: string) => (text.includes(':') ? text : `${usualName(text)}:${port}`);
  return withPort(server) === withPort(host);
}

/** @param type As in `Remote`. */
export function hostLoginOf(
  track: Track,
  type: string | undefined,
  url: string,
): { login?: ClusterReference | undefined; cloudIdentity?: CloudIdentity } {
  const named = track.spec.logins?.find(({ host }) => isAtHost(url, host));
  if (named) return { login: secretIn(track, 'spec.logins', named) };
  const cloudIdentity = cloudIdentityOf(track);
  // A URL may bring its own password.
  const isServed = cloudIdentity && cloudSource(cloudIdentity.provider, type, url)?.url.password === '';
  return isServed ? { cloudIdentity } : {};
}
