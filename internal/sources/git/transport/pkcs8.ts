// Flux writes its SSH keys in PKCS#8, which ssh2 does not read.
import { createPrivateKey, type KeyObject } from 'node:crypto';

/** A key in PKCS#8 in a form that ssh2 reads. Any other text comes back as it is. */
export function fromPkcs8(text: string): string {
  if (!text.startsWith('-----BEGIN PRIVATE KEY-----')) return text;
  try {
    const key = createPrivateKey(text);
    if (key.asymmetricKeyType === 'ed25519') return inOpenSshFormat(key);
    return key.export({ format: 'pem', type: key.asymmetricKeyType === 'ec' ? 'sec1' : 'pkcs1' }).toString();
  } catch {
    return text;
  }
}

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const strings = (...values: (string | Buffer)[]) =>
  Buffer.concat(values.flatMap((value) => [uint32(value.length), Buffer.from(value)]));

/** The only other format that ed25519 has. See PROTOCOL.key in OpenSSH. */
function inOpenSshFormat(key: KeyObject): string {
  const { d = '', x = '' } = key.export({ format: 'jwk' });
  const [seed, point] = [Buffer.from(d, 'base64url'), Buffer.from(x, 'base64url')];
  const publicPart = strings('ssh-ed25519', point);
  const privatePart = Buffer.concat([
    uint32(0),
    uint32(0),
    publicPart,
    strings(Buffer.concat([seed, point]), ''),
  ]);
  const padding = Buffer.from([1, 2, 3, 4, 5, 6, 7].slice(0, -privatePart.length & 7));
  const whole = Buffer.concat([
    Buffer.from('openssh-key-v1\0'),
    strings('none', 'none', ''),
    uint32(1),
    strings(publicPart, Buffer.concat([privatePart, padding])),
  ]);
  return `-----BEGIN OPENSSH PRIVATE KEY-----\n${whole.toString('base64')}\n-----END OPENSSH PRIVATE KEY-----\n`;
}
