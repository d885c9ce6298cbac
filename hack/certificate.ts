import { generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';

/** PEM. The certificate signs itself, so it is also what a client trusts. */
interface Certificate {
  cert: string;
  key: string;
}

const DAY = 86_400_000;

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const hex = (text: string) => Buffer.from(text, 'hex');
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (encoded: string) => der(0x06, hex(encoded));
const utcTime = (time: number) =>
  der(0x17, Buffer.from(new Date(time).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, '')));

/** A certificate for 127.0.0.1, localhost and any further `hosts`. Node cannot issue one, and openssl may not be installed. */
export function loopbackCertificate(hosts: string[] = []): Certificate {
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const ecdsaWithSha256 = sequence(oid('2a8648ce3d040302'));
  const commonName = der(0x0c, Buffer.from(`loopback-${randomBytes(4).toString('hex')}`));
  const name = sequence(der(0x31, sequence(oid('550403'), commonName)));
  const isAuthority = sequence(oid('551d13'), der(0x04, sequence(der(0x01, hex('ff')))));
  const addresses = sequence(
    ...['localhost', ...hosts].map((host) => der(0x82, Buffer.from(host))),
    der(0x87, Buffer.from([127, 0, 0, 1])),
  );
  const alternativeNames = sequence(oid('551d11'), der(0x04, addresses));
  const version3 = der(0xa0, der(0x02, hex('02')));
  const serial = der(0x02, hex('01'), randomBytes(8));
  const body = sequence(
    version3,
    serial,
    ecdsaWithSha256,
    name,
    sequence(utcTime(Date.now() - DAY), utcTime(Date.now() + 365 * DAY)),
    name,
    publicKey.export({ type: 'spki', format: 'der' }),
    der(0xa3, sequence(isAuthority, alternativeNames)),
  );
  const signed = sequence(body, ecdsaWithSha256, der(0x03, hex('00'), sign('sha256', body, privateKey)));
  return {
    cert: new X509Certificate(signed).toString(),
    key: privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
  };
}
