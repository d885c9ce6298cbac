import { createMessage, type Key, readKeys, readSignature, verify } from 'openpgp';
import { MALFORMED, MISMATCH, type NamedKey, type Signed, untrusted } from './signed.ts';

/** The clock of whoever signed may be ahead of ours. */
const CLOCK_SKEW_MS = 10 * 60_000;

async function keysIn(text: string): Promise<Key[]> {
  const blocks =
    text.match(/-----BEGIN PGP PUBLIC KEY BLOCK-----[^]*?-----END PGP PUBLIC KEY BLOCK-----/g) ?? [];
  return (await Promise.all(blocks.map((armoredKeys) => readKeys({ armoredKeys }).catch(() => [])))).flat();
}

export async function objectionToOpenPgp(signed: Signed, named: NamedKey[]): Promise<string | undefined> {
  const signature = await readSignature({ armoredSignature: signed.signature }).catch(() => undefined);
  const [id] = signature?.getSigningKeyIDs() ?? [];
  if (!signature || !id) return MALFORMED;
  const lists = await Promise.all(named.map(([, text]) => keysIn(text)));
  const key = lists.flat().find((trusted) => trusted.getKeys(id).length > 0);
  const title = id.toHex().toUpperCase();
  if (!key)
    return untrusted(
      title,
      named.flatMap(([name], index) => (lists[index]?.length ? [] : name)),
    );

  const date = new Date(Date.now() + CLOCK_SKEW_MS);
  // Whoever signs chooses the signature's date, so the key must be valid now, and not merely then.
  if (!(await key.getSigningKey(id, date).catch(() => undefined)))
    return `is signed by the key ${title}, which has expired, is revoked or is too weak`;
  const message = await createMessage({ binary: signed.payload });
  return verify({ message, signature, verificationKeys: key, expectSigned: true, date }).then(
    () => undefined,
    () => MISMATCH,
  );
}
