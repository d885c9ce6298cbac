// The authorities and logs that vouch for keyless signatures.
import { TrustedRoot } from '@sigstore/protobuf-specs';
import { toTrustMaterial, type TrustMaterial } from '@sigstore/verify';
import { parseJson } from '../../json.ts';
import { instant, msSince } from '../../runtime/clock.ts';
import { SourceError } from '../errors.ts';

const RENEWED_MS = 24 * 60 * 60_000;
const RETRIED_MS = 60_000;

export function trustIn(json: string): TrustMaterial {
  try {
    const trust = toTrustMaterial(TrustedRoot.fromJSON(parseJson(json)));
    if (trust.certificateAuthorities.length > 0) return trust;
  } catch {
    // The parser's message could quote the Secret.
  }
  throw new SourceError(
    'trusted_root.json cannot be read, or has no certificate authority; make it with cosign trusted-root create',
  );
}

let latest: { at: number; lastsMs: number; trust: Promise<TrustMaterial> } | undefined;

/** That of sigstore.dev, which all tracks share. */
export function publicTrust(): Promise<TrustMaterial> {
  if (latest && msSince(latest.at) < latest.lastsMs) return latest.trust;
  const trust = import('./tuf.ts')
    .then((tuf) => tuf.downloadTrustedRoot(tuf.PUBLIC_REPOSITORY))
    .then(trustIn);
  const attempt = (latest = { at: instant(), lastsMs: RENEWED_MS, trust });
  trust.catch(() => (attempt.lastsMs = RETRIED_MS));
  return trust;
}
