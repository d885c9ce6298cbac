// The envelope of an SSH signature, as OpenSSH's PROTOCOL.sshsig describes it. ssh2 reads the keys, and Node checks.
import { hash, verify } from 'node:crypto';
import ssh2, { type ParsedKey } from 'ssh2';
import { MALFORMED, MISMATCH, type NamedKey, type Signed, untrusted } from './signed.ts';

const MAGIC = 'SSHSIG';

/** For each algorithm its hash, and for ECDSA the size of each half of a signature. */
const ALGORITHMS = new Map<string, { hash: string | null; half?: number }>([
  ['ssh-ed25519', { hash: null }],
  ['rsa-sha2-256', { hash: 'sha256' }],
  ['rsa-sha2-512', { hash: 'sha512' }],
  ['ecdsa-sha2-nistp256', { hash: 'sha256', half: 32 }],
  ['ecdsa-sha2-nistp384', { hash: 'sha384', half: 48 }],
  ['ecdsa-sha2-nistp521', { hash: 'sha512', half: 66 }],
]);

/** SSH puts four bytes of length before each field. */
function fieldsOf(bytes: Buffer): Buffer[] {
  const fields: Buffer[] = [];
  for (let at = 0; at + 4 <= bytes.length && fields.length < 5; at += 4 + bytes.readUInt32BE(at))
    fields.push(bytes.subarray(at + 4, at + 4 + bytes.readUInt32BE(at)));
  return fields;
}

function asField(bytes: Buffer): Buffer {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(bytes.length);
  return Buffer.concat([length, bytes]);
}

/** One key to a line, as in a `.pub` file. What an allowed_signers file has before the key is passed over. */
function keysIn(text: string): ParsedKey[] {
  return [...text.matchAll(/^(?![ \t]*#)(?:.*[ \t])?((?:ssh|ecdsa)-[\w-]+ [\w+/=]+)/gm)].flatMap(
    ([, line = '']) => {
      const key = ssh2.utils.parseKey(line);
      return key instanceof Error ? [] : key;
    },
  );
}

export function objectionToSsh({ payload, signature }: Signed, keys: NamedKey[]): string | undefined {
  const envelope = Buffer.from(signature.replace(/-----[A-Z ]+-----/g, ''), 'base64');
  const [signer, purpose, reserved, hashName, inner] = fieldsOf(envelope.subarray(MAGIC.length + 4));
  const [algorithmName, bytes] = fieldsOf(inner ?? Buffer.alloc(0));
  if (!signer || !purpose || !reserved || !hashName || !bytes || !/^sha(256|512)$/.test(hashName.toString()))
    return MALFORMED;
  if (purpose.toString() !== 'git') return 'has a signature that was not made for Git';
  const algorithm = ALGORITHMS.get(String(algorithmName));
  if (!algorithm) return 'is signed with a type of SSH key that is not supported: use ed25519, ECDSA or RSA';

  const key = keys
    .flatMap(([, text]) => keysIn(text))
    .find((trusted) => trusted.getPublicSSH().equals(signer));
  if (!key) {
    const unreadable = keys.flatMap(([name, text]) => (keysIn(text).length === 0 ? name : []));
    return untrusted(`SHA256:${hash('sha256', signer, 'base64').replace(/=+$/, '')}`, unreadable);
  }
  const covered = [purpose, reserved, hashName, hash(hashName.toString(), payload, 'buffer')].map(asField);
  const { half } = algorithm;
  const padded = (size: number) =>
    fieldsOf(bytes).map((part) => Buffer.concat([Buffer.alloc(size), part]).subarray(-size));
  try {
    const isValid = verify(
      algorithm.hash,
      Buffer.concat([Buffer.from(MAGIC), ...covered]),
      { key: key.getPublicPEM(), dsaEncoding: 'ieee-p1363' },
      half ? Buffer.concat(padded(half)) : bytes,
    );
    return isValid ? undefined : MISMATCH;
  } catch {
    return MALFORMED;
  }
}
