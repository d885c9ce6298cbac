// Whether a manifest in a registry is signed. sigstore's libraries cost memory, so they load only when a track asks.
import { instant, msSince } from '../../runtime/clock.ts';
import { digest as digestOf } from '../../text.ts';
import type { Registry } from '../download/registry.ts';
import { Unverified } from '../errors.ts';
import type { Signers } from '../remote.ts';

/** A signature can be deleted, so it is looked for again. A refusal is never kept: the signature may be on its way. */
const REMEMBERED_MS = 10 * 60_000;
const MOST_REMEMBERED = 100;

const verifiedAt = new WeakMap<Registry, Map<string, number>>();

export const unverified = (title: string, why: string) =>
  new Unverified(`${title} is not verified, and is not applied: ${why}`);

/**
 * Rejects with Unverified unless one of the signers has signed the digest with cosign, and with another error when
 * the registry cannot say.
 * @param title Names what has the digest, as in "the chart web 1.0.0".
 */
export async function requireSigned(
  registry: Registry,
  { digest, title }: { digest: string; title: string },
  signers: Signers,
  signal: AbortSignal,
): Promise<void> {
  const known = verifiedAt.get(registry) ?? new Map<string, number>();
  verifiedAt.set(registry, known);
  const key = digestOf(JSON.stringify([digest, signers]));
  if (msSince(known.get(key) ?? -Infinity) < REMEMBERED_MS) return;
  const { whyUnverified } = await import('./verify.ts');
  const why = await whyUnverified(registry, digest, signers, signal);
  if (why) throw unverified(title, why);
  if (known.size >= MOST_REMEMBERED) known.clear();
  known.set(key, instant());
}
