import { truncate } from '../text.ts';
import { displayUrl } from './git/url.ts';
import type { UrlLimit } from './remote.ts';

/** A failure whose message is fit for a status: it holds no credential and no text from the server. */
export class SourceError extends Error {}

/** The other side may speak plain HTTP. */
export class NoTls extends SourceError {}

export class NotAllowed extends SourceError {
  constructor({ name, advice }: Pick<UrlLimit, 'name' | 'advice'>, what = 'this URL') {
    super(`${name} does not allow ${what}; ${advice}`);
  }
}

/** The reference leads to a commit that no trusted key has signed. */
export class Unverified extends Error {}

/** A commit has been fetched, but what was asked of it cannot be read. That says nothing of its files. */
export class Unreadable extends Error {}

/** Reading these files fails each time, so only another commit can help. */
export class BeyondReading extends Error {}

/** The server wants credentials, or others than it was given. */
export class Unauthorized extends SourceError {}

/** Many servers also say this of a repository that the credentials may not read. */
export class NoSuchRepository extends Unauthorized {
  constructor() {
    super('no such repository; check the URL, and that the credentials (if it is private) may read it');
  }
}

/** The server would not send the commit that was asked for. */
export class Refused extends SourceError {
  constructor() {
    super('the server refused to send the commit; if this lasts, see the log of the Git server');
  }
}

export class CutOff extends SourceError {
  constructor() {
    super("the server's reply was cut off; if this lasts, check the Git server and any proxy before it");
  }
}

export class CorruptReply extends SourceError {
  constructor() {
    super("the server's reply is corrupt; if this lasts, check the Git server and any proxy before it");
  }
}

export class DamagedClone extends SourceError {
  constructor() {
    super('the local clone is damaged or gone; the next fetch downloads it again');
  }
}

export function cannotFetch(url: string, why: string, cause: unknown): Error {
  return new Error(`cannot fetch ${truncate(displayUrl(url), 200)}: ${why}`, { cause });
}

export function cannotWrite(what: 'clone' | 'download', error: unknown): SourceError {
  return new SourceError(
    `cannot write the ${what} (${codeOf(error) ?? 'error'}); check the space and rights of --repository-dir`,
  );
}

/** Node's name for a failure. Its message is no substitute: that can quote a certificate or a reply. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

export function connectionError(
  error: unknown,
  peer: 'the server' | 'the proxy' = 'the server',
): SourceError {
  const code = codeOf(error) ?? 'the connection failed';
  if (code === 'ECONNRESET' || code === 'EPIPE') return new CutOff();
  if (code.startsWith('HPE_'))
    return new SourceError(`${peer} does not speak HTTP; check the scheme and port`);
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') {
    return new SourceError(`the host name of ${peer} does not resolve (${code}); check the URL and DNS`);
  }
  if (code === 'EPROTO' || code.startsWith('ERR_SSL_')) {
    return new NoTls(`the TLS handshake with ${peer} failed (${code}); check the scheme and port`);
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return new SourceError(`the certificate of ${peer} is for another host name; use a name that it lists`);
  }
  if (code === 'CERT_HAS_EXPIRED') return new SourceError(`the certificate of ${peer} has expired; renew it`);
  if (/CERT|SIGNATURE/.test(code)) {
    const place =
      peer === 'the proxy'
        ? "in the file that the controller's SSL_CERT_FILE names"
        : 'under the key ca.crt in the credentials Secret';
    return new SourceError(`the certificate of ${peer} is not trusted (${code}); put its CA ${place}`);
  }
  return new SourceError(`cannot reach ${peer} (${code}); check the address and the network`);
}
