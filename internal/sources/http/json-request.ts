// One call of a small JSON API. It follows no redirect, so a credential goes to the URL that was checked and to no other.
import type { IncomingHttpHeaders } from 'node:http';
import { trustSystem } from '../../net/trust.ts';
import { connectionError, SourceError } from '../errors.ts';
import { certificatesOf, send } from './http-request.ts';

const MOST_REPLY_BYTES = 2 ** 20;

export interface JsonRequest {
  url: URL;
  headers?: Record<string, string>;
  /** JSON text. It makes the request a POST. */
  body?: string | undefined;
  /** PEM certificates to trust besides the system's. */
  caCertificate?: string | undefined;
  /** The reply is cut after so many. */
  mostBytes?: number;
  signal: AbortSignal;
}

/** An answer other than 2xx. */
export class HttpError extends SourceError {
  constructor(
    message: string,
    /** Never to be quoted: a server may repeat the URL or the token. */
    readonly reply: { status: number; headers: IncomingHttpHeaders; text: string },
  ) {
    super(message);
  }
}

async function readStart(stream: AsyncIterable<Buffer>, mostBytes = MOST_REPLY_BYTES): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    if ((size += chunk.length) >= mostBytes) break;
  }
  return Buffer.concat(chunks).toString();
}

/** Resolves with the text of a 2xx answer. */
export async function requestJson(request: JsonRequest): Promise<string> {
  return (await requestReply(request)).text;
}

export async function requestReply(request: JsonRequest): Promise<HttpError['reply']> {
  const { url, signal } = request;
  const authorities = certificatesOf(request);
  const body = request.body === undefined ? undefined : Buffer.from(request.body);
  const response = await send({
    url,
    signal,
    body,
    headers: {
      'user-agent': 'gittrack',
      ...(body && { 'content-type': 'application/json', 'content-length': String(body.length) }),
      ...request.headers,
    },
    trust: authorities && (() => trustSystem(authorities)),
  });
  const text = await readStart(response, request.mostBytes).catch((error: unknown) => {
    throw connectionError(error);
  });
  const { statusCode: status = 0, headers } = response;
  if (status >= 200 && status < 300) return { status, headers, text };
  throw new HttpError(`the server answered HTTP ${status}`, { status, headers, text });
}
