// Decides whether a signature counts. Each objection is in words that follow "it".
import { createPublicKey } from 'node:crypto';
import { crypto } from '@sigstore/core';
import { type Signer, type TrustMaterial, VerificationError, Verifier } from '@sigstore/verify';
import { RE2JS } from 're2js';
import { printable, truncate } from '../../text.ts';
import type { Registry } from '../download/registry.ts';
import { cosignKeysIn } from '../key-files.ts';
import type { Identity, Signers } from '../remote.ts';
import { amongReferrers, underTag } from './find.ts';
import { Malformed, type Signature } from './formats.ts';
import { publicTrust, trustIn } from './trusted-root.ts';

const MOST_OBJECTIONS = 3;
/** The hash follows from the key's type and cosign's version. */
const HASHES = ['sha256', 'sha384', 'sha512'];

const shown = (text = '') => truncate(printable(text), 200);

function readKey(pem: string) {
  try {
    const key = createPublicKey(pem);
    // With Ed25519, cosign 3 signs a hash of the payload, in a variant that Node lacks.
    return key.asymmetricKeyType === 'ec' || key.asymmetricKeyType === 'rsa' ? key : undefined;
  } catch {
    return undefined;
  }
}

/** A key is trusted as it is, so no transparency log is asked about it. */
function objectionToKeys({ entity, payload }: Signature, signers: Signers): string | undefined {
  const keys = cosignKeysIn(signers.keys).map(({ name, pem }) => ({ name, key: readKey(pem) }));
  const { signature } = entity.signature;
  if (keys.some(({ key }) => key && HASHES.some((hash) => crypto.verify(payload, key, signature, hash))))
    return undefined;
  if (entity.key.$case === 'certificate') return 'has a keyless signature, and spec.verify has no identities';
  const unreadable = keys.flatMap(({ name, key }) => (key ? [] : name));
  return `is signed by a key that is not trusted${unreadable.length > 0 ? ` (${shown(unreadable.join(', '))} has no ECDSA or RSA key)` : ''}`;
}

/** The whole text must match, or a look-alike with a longer name would. */
const matches = (pattern: string, text: string | undefined) =>
  text !== undefined && (pattern === text || RE2JS.matches(pattern, text));

function objectionToCertificate({ entity }: Signature, identities: Identity[], trust: TrustMaterial) {
  // A private Sigstore may do without either log. The time of signing must be proven all the same.
  const verifier = new Verifier(trust, {
    tlogThreshold: Math.min(trust.tlogs.length, 1),
    ctlogThreshold: Math.min(trust.ctlogs.length, 1),
    timestampThreshold: 1,
  });
  let signer: Signer;
  try {
    signer = verifier.verify(entity);
  } catch (error) {
    const code = error instanceof VerificationError ? error.code : 'malformed';
    return `has a keyless signature that the trusted root does not confirm (${code})`;
  }
  const [issuer, subject] = [signer.identity?.extensions?.issuer, signer.identity?.subjectAlternativeName];
  return identities.some((one) => matches(one.issuer, issuer) && matches(one.subject, subject))
    ? undefined
    : `is signed by ${shown(subject)} of the issuer ${shown(issuer)}, who is not in spec.verify.identities`;
}

/** A mirror has another host, and may put folders before the path. */
function isSameRepository(signed: string, name: string): boolean {
  const path = signed.replace(/^[^/]*[.:][^/]*\/|^localhost\//, '').replace(/[:@].*/s, '');
  return `/${name}`.endsWith(`/${path}`);
}

async function objectionTo(signature: Signature, name: string, digest: string, signers: Signers) {
  const { identities, trustedRoot } = signers;
  if (!signature.digests.includes(digest)) return 'has a signature that was made for another digest';
  if (signature.repository !== undefined && !isSameRepository(signature.repository, name))
    return `has a signature that was made for ${shown(signature.repository)}`;
  const toKeys = objectionToKeys(signature, signers);
  if (!toKeys || identities.length === 0 || signature.entity.key.$case !== 'certificate') return toKeys;
  const trust = trustedRoot === undefined ? await publicTrust() : trustIn(trustedRoot);
  return objectionToCertificate(signature, identities, trust);
}

/** Undefined if any one signature counts. It rejects if none does, and some could not be checked. */
export async function whyUnverified(
  registry: Registry,
  digest: string,
  signers: Signers,
  signal: AbortSignal,
): Promise<string | undefined> {
  const objections = new Set<string>();
  const failures: unknown[] = [];
  const note = (error: unknown) => {
    signal.throwIfAborted();
    if (error instanceof Malformed) objections.add(error.message);
    else failures.push(error);
  };
  for (const find of [underTag, amongReferrers])
    for (const read of (await find(registry, digest, signal).catch(note)) ?? []) {
      const signature = await read().catch(note);
      if (!signature) continue;
      try {
        const objection = await objectionTo(signature, registry.name, digest, signers);
        if (!objection) return undefined;
        objections.add(objection);
      } catch (error) {
        note(error);
      }
    }
  if (failures.length > 0) throw failures[0];
  return `it ${[...objections].slice(0, MOST_OBJECTIONS).join(', and ') || 'is not signed'}`;
}
