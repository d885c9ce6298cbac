// What all senders share: the check of a URL, and the meaning of a failure.
import { retryAfterMs } from '../net/retry-after.ts';
import type { AllowList } from '../sources/allowed.ts';
import { endpointOf } from '../sources/endpoint.ts';
import { SourceError } from '../sources/errors.ts';
import { AppNotInstalled } from '../sources/http/github-app.ts';
import { HttpError } from '../sources/http/json-request.ts';
import type { Access } from './types.ts';

const LONGEST_URL = 4096;
const LONGEST_TOKEN = 4096;

/** Its message holds no URL, no token and no text from the receiver. */
export class DeliveryError extends Error {
  constructor(
    message: string,
    /** Unset where another attempt would fail alike. `afterMs` is the wait that the receiver asked for. */
    readonly retry?: { afterMs?: number | undefined },
  ) {
    super(message);
  }
}

export interface SendOptions {
  access: Access;
  /** Unset for a receiver that the operator named. */
  allows: AllowList | undefined;
  signal: AbortSignal;
}

export function urlIn({ url: text }: Access): URL {
  if (!text) throw new DeliveryError('the Secret has no url: add it');
  const url = text.length <= LONGEST_URL ? URL.parse(text) : null;
  if (url && /^https?:$/.test(url.protocol)) return url;
  throw new DeliveryError(
    `the Secret's url must start with https:// or http://, and have at most ${LONGEST_URL} characters`,
  );
}

export function tokenIn({ token }: Access): string {
  if (!token) throw new DeliveryError('the Secret has no token: add it');
  if (token.length <= LONGEST_TOKEN && /^[!-~]+$/.test(token)) return token;
  throw new DeliveryError(`the Secret's token must be one word of at most ${LONGEST_TOKEN} characters`);
}

export function requireAllowed(url: URL, { allows }: SendOptions): void {
  if (allows && !allows(endpointOf(url)))
    throw new DeliveryError('--allowed-notify-urls does not allow its URL; ask whoever runs the controller');
}

/** GitHub names the end of a rate limit in headers of its own, and may answer 403 for one. */
export function requestedWaitMs({ headers }: HttpError['reply']): number | undefined {
  const resetMs = Number(headers['x-ratelimit-reset']) * 1000 - Date.now();
  return (
    retryAfterMs(headers) ?? (headers['x-ratelimit-remaining'] === '0' && resetMs > 0 ? resetMs : undefined)
  );
}

function adviceFor(status: number): string {
  if (status < 400) return '; redirects are not followed, so use the final URL';
  if (status === 401 || status === 403) return '; check that the URL or token is valid, and may write there';
  return status === 404 || status === 410 ? '; check the URL, and that the token may see it' : '';
}

export function asDeliveryError(error: unknown): DeliveryError {
  if (error instanceof DeliveryError) return error;
  if (error instanceof AppNotInstalled) return new DeliveryError(error.message);
  if (error instanceof HttpError) {
    const { status } = error.reply;
    const afterMs = requestedWaitMs(error.reply);
    // GitLab answers 409 while another status of the commit is being stored.
    const mayPass =
      status >= 500 || [408, 409, 429].includes(status) || (status === 403 && afterMs !== undefined);
    return mayPass
      ? new DeliveryError(error.message, { afterMs })
      : new DeliveryError(error.message + (error.message.includes(';') ? '' : adviceFor(status)));
  }
  // Any other message might quote what it failed on.
  return error instanceof SourceError
    ? new DeliveryError(error.message, {})
    : new DeliveryError('the request could not be made; check the values in the Secret');
}
