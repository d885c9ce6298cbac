// Whom a TLS connection trusts, by the rules of Go, and so of kubectl.
import { X509Certificate } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { createSecureContext, rootCertificates, type SecureContext } from 'node:tls';

/** Where the Linux distributions keep their bundle. The first that exists counts. */
const SYSTEM_BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/pki/tls/cacert.pem',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const SYSTEM_FOLDERS = ['/etc/ssl/certs', '/etc/pki/tls/certs'];
const LARGEST_FILE = 16 * 2 ** 20;
const PEM_CERTIFICATE = /-----BEGIN ((?:TRUSTED |X509 )?CERTIFICATE)-----[^-]*-----END \1-----/g;

/** PEM, for a server that asks who we are. */
export interface ClientCertificate {
  cert?: string | undefined;
  key?: string | undefined;
}

const blocksIn = (pem: string) => pem.match(PEM_CERTIFICATE) ?? [];

function isCertificate(block: string): boolean {
  try {
    return Boolean(new X509Certificate(block));
  } catch {
    return false;
  }
}

/** The certificates that can be read. TLS itself would stop at a broken one in silence, and then blame the server. */
export function certificatesIn(pem: string): string[] {
  return blocksIn(pem.replace(/\s*\n\s*/g, '\n')).filter(isCertificate);
}

/** A store may list what does not exist or may not be read. */
function orNothing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

function blocksInFile(file: string): string[] {
  return orNothing(() => {
    const stats = statSync(file);
    return stats.isFile() && stats.size <= LARGEST_FILE ? blocksIn(readFileSync(file, 'utf8')) : [];
  });
}

/** Node 20 reads no system store by itself, and leaves out its own roots as soon as it is given any. */
export function systemCertificates(): string[] {
  const { SSL_CERT_FILE, SSL_CERT_DIR, NODE_EXTRA_CA_CERTS } = process.env;
  const bundles = (SSL_CERT_FILE ? [SSL_CERT_FILE] : SYSTEM_BUNDLES).map(blocksInFile);
  const files = (SSL_CERT_DIR ? SSL_CERT_DIR.split(delimiter) : SYSTEM_FOLDERS).flatMap((folder) =>
    orNothing(() => readdirSync(folder).map((name) => join(folder, name))),
  );
  const all = [
    ...rootCertificates,
    ...(bundles.find((blocks) => blocks.length > 0) ?? []),
    ...[...files, NODE_EXTRA_CA_CERTS ?? ''].flatMap(blocksInFile),
  ];
  // Most are there three or four times, and each costs time and memory to load.
  return [...new Map(all.map((block) => [block.replace(/\s/g, ''), block])).values()];
}

/** Trusts exactly these. Each is an anchor, also an intermediate whose own issuer is not given. */
export function trustOnly(authorities: string[], client: ClientCertificate = {}): SecureContext {
  return createSecureContext({ ...client, ca: authorities, allowPartialTrustChain: true });
}

let plainSystemContext: SecureContext | undefined;

/** Trusts the system's store, Node's own roots, and any further authorities. */
export function trustSystem(further: string[] = [], client: ClientCertificate = {}): SecureContext {
  if (further.length > 0 || client.cert) return trustOnly([...systemCertificates(), ...further], client);
  return (plainSystemContext ??= trustOnly(systemCertificates()));
}
