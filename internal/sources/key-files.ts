// Which files of a Secret hold which kind of public key. The names are those that Flux uses.
import type { TrustedKeys } from './remote.ts';

const PEM_KEY = /-----BEGIN PUBLIC KEY-----[^-]*(-----END PUBLIC KEY-----)?/g;

export const isKeyFile = (name: string) => /\.(pub|sshpub|asc)$/.test(name);

export const openPgpFilesIn = (keys: TrustedKeys) =>
  Object.entries(keys).filter(([name]) => name.endsWith('.asc'));

/** ssh-keygen and cosign both call their public keys `*.pub`, so the content tells them apart. */
export const sshFilesIn = (keys: TrustedKeys) =>
  Object.entries(keys).filter(([name, text]) => /\.(ssh)?pub$/.test(name) && text.search(PEM_KEY) < 0);

export const cosignKeysIn = (keys: TrustedKeys) =>
  Object.entries(keys)
    .filter(([name]) => name.endsWith('.pub'))
    .flatMap(([name, text]) => (text.match(PEM_KEY) ?? []).map((pem) => ({ name, pem })));
