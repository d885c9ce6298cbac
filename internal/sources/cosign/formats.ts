// Reads cosign's two formats into one. Nothing here is trusted yet.
import { hash, X509Certificate } from 'node:crypto';
import { BUNDLE_V01_MEDIA_TYPE, bundleFromJSON } from '@sigstore/bundle';
import { dsse } from '@sigstore/core';
import { type SignedEntity, toSignedEntity } from '@sigstore/verify';
import * as z from 'zod';
import { parseJson, stringAt } from '../../json.ts';

export const SIGNATURE_PREDICATE = 'https://sigstore.dev/cosign/sign/v1';

export interface Signature {
  entity: SignedEntity;
  /** The bytes that were signed. They state the two fields below. */
  payload: Buffer;
  digests: string[];
  /** Only the older format names one. */
  repository?: string;
}

export class Malformed extends Error {}

function reading<T>(read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new Malformed('has a signature that cannot be read', { cause });
  }
}

const statement = z.object({
  predicateType: z.string(),
  subject: z.array(z.object({ digest: z.record(z.string(), z.string()) })),
});

/** Undefined for an attestation: whoever attests to a scan has not released what was scanned. */
export const fromBundle = (bytes: Buffer) =>
  reading((): Signature | undefined => {
    const bundle = bundleFromJSON(parseJson(bytes.toString()));
    if (bundle.content.$case !== 'dsseEnvelope') return undefined;
    const { payloadType, payload } = bundle.content.dsseEnvelope;
    if (payloadType !== 'application/vnd.in-toto+json') return undefined;
    const { predicateType, subject } = statement.parse(parseJson(payload.toString()));
    if (predicateType !== SIGNATURE_PREDICATE) return undefined;
    return {
      entity: toSignedEntity(bundle),
      payload: dsse.preAuthEncoding(payloadType, payload),
      digests: subject.map(({ digest }) => `sha256:${digest.sha256 ?? ''}`),
    };
  });

const simpleSigning = z.object({
  critical: z.object({
    type: z.literal('cosign container image signature'),
    identity: z.object({ 'docker-reference': z.string() }),
    image: z.object({ 'docker-manifest-digest': z.string() }),
  }),
});

const logReceipt = z.object({
  SignedEntryTimestamp: z.string(),
  Payload: z.object({
    body: z.string(),
    integratedTime: z.number(),
    logIndex: z.number(),
    logID: z.string(),
  }),
});

function logEntryIn(receipt: string) {
  const { SignedEntryTimestamp, Payload } = logReceipt.parse(parseJson(receipt));
  const body = parseJson(atob(Payload.body));
  return {
    logIndex: String(Payload.logIndex),
    logId: { keyId: Buffer.from(Payload.logID, 'hex').toString('base64') },
    kindVersion: { kind: stringAt(body, 'kind'), version: stringAt(body, 'apiVersion') },
    integratedTime: String(Payload.integratedTime),
    inclusionPromise: { signedEntryTimestamp: SignedEntryTimestamp },
    canonicalizedBody: Payload.body,
  };
}

/** sigstore's libraries know only bundles, so the layer's annotations are made into one. */
export const fromLayer = (payload: Buffer, annotations: Record<string, string | undefined>) =>
  reading((): Signature => {
    const { identity, image } = simpleSigning.parse(parseJson(payload.toString())).critical;
    const [certificate, receipt, timestamp] = ['certificate', 'bundle', 'rfc3161timestamp'].map(
      (name) => annotations[`dev.sigstore.cosign/${name}`],
    );
    const rawBytes = certificate && new X509Certificate(certificate).raw.toString('base64');
    const bundle = bundleFromJSON({
      mediaType: BUNDLE_V01_MEDIA_TYPE,
      messageSignature: {
        messageDigest: { algorithm: 'SHA2_256', digest: hash('sha256', payload, 'base64') },
        signature: annotations['dev.cosignproject.cosign/signature'],
      },
      verificationMaterial: {
        ...(rawBytes ? { x509CertificateChain: { certificates: [{ rawBytes }] } } : { publicKey: {} }),
        tlogEntries: receipt ? [logEntryIn(receipt)] : [],
        timestampVerificationData: {
          rfc3161Timestamps: timestamp
            ? [{ signedTimestamp: stringAt(parseJson(timestamp), 'SignedRFC3161Timestamp') }]
            : [],
        },
      },
    });
    return {
      entity: toSignedEntity(bundle, payload),
      payload,
      digests: [image['docker-manifest-digest']],
      repository: identity['docker-reference'],
    };
  });
