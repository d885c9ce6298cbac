// The logins that a track has for whole hosts: spec.logins and spec.cloudIdentity.
import { type CloudProvider, cloudSource } from '../../../../internal/cloud/hosts.ts';
import { isAtHost } from '../../../../internal/hosts.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import type { RemoteInput } from '../../../../internal/render/types.ts';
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

/** An index may keep its archives on any host, which only the download tells. Undefined where there are none. */
export function archiveLoginsOf(track: Track, { type, url }: RemoteInput) {
  if (type !== 'chart' || /^oci:/i.test(url)) return undefined;
  const logins = (track.spec.logins ?? []).flatMap((named) => {
    const login = secretIn(track, 'spec.logins', named);
    return login && !isAtHost(url, named.host) ? { host: named.host, login } : [];
  });
  return logins.length > 0 ? logins : undefined;
}
