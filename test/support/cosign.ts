// Signs with the real cosign. By default it asks sigstore.dev, so each of its addresses is given one on loopback here.
import { generateKeyPairSync, hash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { buffer } from 'node:stream/consumers';
import { ASN1Obj } from '@sigstore/core';
import { fulcioHandler, initializeCA, initializeCTLog } from '@sigstore/mock/dist/fulcio/index.js';
import { initializeTLog } from '@sigstore/mock/dist/rekor/index.js';
import { initializeTSA } from '@sigstore/mock/dist/timestamp/index.js';
import { folderWith, tool } from './charts.ts';

export const ISSUER = 'https://issuer.example.com';

const base64 = (bytes) => Buffer.from(bytes).toString('base64');
const newKeyPair = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
const SINCE = { start: '2020-01-01T00:00:00Z' };

function logOf(baseUrl: string, { publicKey }) {
  const der = publicKey.export({ format: 'der', type: 'spki' });
  return {
    baseUrl,
    hashAlgorithm: 'SHA2_256',
    publicKey: { rawBytes: base64(der), keyDetails: 'PKIX_ECDSA_P256_SHA_256', validFor: SINCE },
    logId: { keyId: hash('sha256', der, 'base64') },
  };
}

/** Rekor keeps the hashes of an envelope, and not the envelope. */
function asRekorKeeps(entry) {
  if (entry.kind !== 'dsse') return entry;
  const { envelope, verifiers } = entry.spec.proposedContent;
  const { payload, signatures } = JSON.parse(envelope);
  const hashOf = (bytes) => ({ algorithm: 'sha256', value: hash('sha256', bytes) });
  const spec = {
    envelopeHash: hashOf(envelope),
    payloadHash: hashOf(Buffer.from(payload, 'base64')),
    signatures: [{ signature: signatures[0].sig, verifier: verifiers[0] }],
  };
  return { ...entry, spec };
}

/** Stand-ins for Fulcio, its certificate log, Rekor and a timestamp authority, from sigstore's own mocks. */
export async function startSigstore() {
  const [caKeys, ctKeys, logKeys] = [newKeyPair(), newKeyPair(), newKeyPair()];
  const ca = await initializeCA(caKeys, await initializeCTLog(ctKeys));
  const fulcio = fulcioHandler(ca);
  const stampedAt = new Date();
  const tsa = await initializeTSA(newKeyPair(), stampedAt);
  const strays: string[] = [];
  const server = http.createServer(async (request, response) => {
    const bytes = await buffer(request);
    const body = bytes.toString();
    const created = (type, content, headers = {}) =>
      response.writeHead(201, { 'content-type': type, ...headers }).end(content);
    if (request.url === '/api/v1/log/entries') {
      const entries = await log.log(asRekorKeeps(JSON.parse(body)));
      return created('application/json', JSON.stringify(entries), { etag: Object.keys(entries)[0] });
    }
    if (request.url === '/timestamp') {
      // sigstore's parser takes only whole seconds or three decimals, and DER drops trailing zeros.
      stampedAt.setTime(Math.floor(Date.now() / 1000) * 1000);
      const [algorithm, hashed] = ASN1Obj.parseBuffer(bytes).subs[1].subs;
      const query = {
        artifactHash: hashed.value,
        hashAlgorithmOID: algorithm.subs[0].toOID(),
        nonce: 1,
        policyOID: '1.2.3',
      };
      return created('application/timestamp-reply', await tsa.timestamp(query));
    }
    if (request.url !== '/api/v1/signingCert')
      return (strays.push(request.url), response.writeHead(404).end());
    const issued = await fulcio.fn(
      JSON.stringify({
        credentials: { oidcIdentityToken: request.headers.authorization.replace('Bearer ', '') },
        publicKeyRequest: { publicKey: { content: atob(JSON.parse(body).publicKey.content) } },
      }),
    );
    const { certificates } = JSON.parse(issued.response).signedCertificateEmbeddedSct.chain;
    return created('application/pem-certificate-chain', certificates.join(''));
  });
  // It is also cosign's proxy, so a request for any other host ends here.
  server.on('connect', (request, socket) => (strays.push(request.url), socket.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const log = await initializeTLog(url, logKeys);
  const trustedRoot = JSON.stringify({
    mediaType: 'application/vnd.dev.sigstore.trustedroot+json;version=0.1',
    certificateAuthorities: [
      { uri: url, certChain: { certificates: [{ rawBytes: base64(ca.rootCertificate) }] }, validFor: SINCE },
    ],
    tlogs: [logOf(url, logKeys)],
    ctlogs: [logOf(url, ctKeys)],
    timestampAuthorities: [
      {
        uri: url,
        certChain: {
          certificates: [tsa.intCertificate, tsa.rootCertificate].map((one) => ({ rawBytes: base64(one) })),
        },
        validFor: SINCE,
      },
    ],
  });
  const rootFile = path.join(folderWith({ 'root.json': trustedRoot }), 'root.json');

  async function cosign(args: string[], cwd?: string) {
    const env = { COSIGN_PASSWORD: '', TUF_MIRROR: url, HTTPS_PROXY: url, HTTP_PROXY: url };
    const printed = await tool('cosign', args, { cwd, env });
    if (strays.length > 0) throw new Error(`cosign asked for ${strays.join(', ')}`);
    return printed;
  }

  const signerWith = (flags: string[]) => {
    const run = (command: string[], reference: string) =>
      cosign([
        ...command,
        ...['--yes', '--use-signing-config=false', '--oidc-disable-ambient-providers'],
        ...['--fulcio-url', url, '--rekor-url', url, '--oidc-issuer', url, '--trusted-root', rootFile],
        ...flags,
        reference,
      ]);
    return {
      /** @param reference `host/name:tag`. */
      sign: (reference: string, format: 'tag' | 'bundle' = 'bundle', ...more: string[]) =>
        run(['sign', `--new-bundle-format=${format === 'bundle'}`, ...more], reference),
      attest: (reference: string) => run(['attest', '--type', 'custom', '--predicate', rootFile], reference),
    };
  };

  return {
    trustedRoot,
    /** The flags that prove the time of signing by a timestamp, in place of the log. */
    withTimestamp: ['--tlog-upload=false', '--timestamp-server-url', `${url}/timestamp`],
    /** @param type As for `generateKeyPairSync`. Without it, the key is cosign's own. */
    async newKey(...type) {
      const pem =
        type.length > 0 && generateKeyPairSync(...type).privateKey.export({ format: 'pem', type: 'pkcs8' });
      const cwd = folderWith(pem ? { pem } : {});
      await cosign(
        pem ? ['import-key-pair', '--key', 'pem', '--output-key-prefix', 'cosign'] : ['generate-key-pair'],
        cwd,
      );
      return {
        publicKey: readFileSync(path.join(cwd, 'cosign.pub'), 'utf8'),
        ...signerWith(['--tlog-upload=false', '--key', path.join(cwd, 'cosign.key')]),
      };
    },
    identity(subject: string, issuer = ISSUER) {
      const parts = [{ alg: 'RS256' }, { sub: subject, iss: issuer }, 'not checked'];
      const token = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
      return signerWith(['--identity-token', token]);
    },
    stop: () => void server.close().closeAllConnections(),
  };
}
