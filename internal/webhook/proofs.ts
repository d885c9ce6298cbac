import { createHmac, hash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { Refusal } from './refusal.ts';

/** Throws unless the sender of this body knows the secret. */
export type Proof = (body: Buffer, secret: string) => void;

const SIGNING_TOKEN_PREFIX = 'whsec_';
const MAX_SKEW_MINUTES = 5;

/** A header with the body's HMAC-SHA256 in hex, after a prefix. */
export function signatureProof(headers: IncomingHttpHeaders, name: string, prefix: string): Proof {
  const given = required(headers, name).toLowerCase();
  return (body, secret) => {
    const expected = prefix + createHmac('sha256', secret).update(body).digest('hex');
    if (!same(given, expected)) throw mismatch(name);
  };
}

/** A header with the secret itself. */
export function tokenProof(headers: IncomingHttpHeaders, name: string): Proof {
  // Node reads header bytes as Latin-1, and the secret is UTF-8.
  const given = Buffer.from(required(headers, name), 'latin1');
  return (_body, secret) => {
    if (!same(given, secret)) throw mismatch(name);
  };
}

/** Basic authentication, with any user, and the secret as the password. */
export function passwordProof(headers: IncomingHttpHeaders): Proof {
  const login = Buffer.from(required(headers, 'Authorization').replace(/^basic /i, ''), 'base64');
  return (_body, secret) => {
    if (!same(login.subarray(login.indexOf(':') + 1), secret)) throw mismatch('the password');
  };
}

export function isSigningToken(secret: string): boolean {
  return secret.startsWith(SIGNING_TOKEN_PREFIX);
}

/** The key that a signing token holds. Any other secret is its own key. */
export function signingKey(secret: string): Buffer {
  return isSigningToken(secret)
    ? Buffer.from(secret.slice(SIGNING_TOKEN_PREFIX.length), 'base64')
    : Buffer.from(secret);
}

/** The value of `webhook-signature` in the Standard Webhooks scheme. */
export function standardSignature(key: Buffer, id: string, timestamp: string, body: Buffer | string): string {
  return `v1,${createHmac('sha256', key).update(`${id}.${timestamp}.`).update(body).digest('base64')}`;
}

/** The Standard Webhooks scheme, for a secret that is a signing token. */
export function signingTokenProof(headers: IncomingHttpHeaders): Proof {
  const id = required(headers, 'webhook-id');
  const timestamp = required(headers, 'webhook-timestamp');
  const signatures = required(headers, 'webhook-signature').split(/,? /);
  return (body, secret) => {
    const key = signingKey(secret);
    if (key.length === 0) throw new Refusal(503, 'the signing token in the webhook secret has no key');
    const expected = standardSignature(key, id, timestamp, body);
    if (!signatures.some((given) => same(given, expected))) throw mismatch('webhook-signature');
    const isRecent = Math.abs(Date.now() / 1000 - Number(timestamp)) <= MAX_SKEW_MINUTES * 60;
    if (!isRecent)
      throw new Refusal(401, `webhook-timestamp is not within ${MAX_SKEW_MINUTES} minutes of now`);
  };
}

function required(headers: IncomingHttpHeaders, name: string): string {
  const value = headers[name.toLowerCase()];
  if (typeof value === 'string' && value !== '') return value;
  throw new Refusal(401, `${name} is missing: give the sender the secret`);
}

/** Hashing first gives equal lengths, which timingSafeEqual needs, without revealing the secret's. */
function same(given: string | Buffer, expected: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', expected, 'buffer'));
}

function mismatch(name: string): Refusal {
  return new Refusal(401, `${name} does not match the secret`);
}
