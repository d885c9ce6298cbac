import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { finished } from 'node:stream';
import type { Json } from '../json.ts';
import { messageOf } from '../text.ts';
import { BodyReader } from './bodies.ts';
import { createBudget } from './budget.ts';
import { Refusal } from './refusal.ts';
import { senderOf } from './senders.ts';

interface PushHandlerOptions {
  /** Called for each request, so that the secret can be rotated. */
  secret: () => Promise<string>;
  /** Distinct, bounded strings from a verified push. They are only to be matched, never fetched or trusted. */
  onPush: (repositoryUrls: string[]) => void;
  /** The reason holds nothing from the request. Calls are rate-limited, so each may be logged. */
  onRejected: (reason: string) => void;
}

interface Answer {
  status: number;
  message: string;
}

const PUSH_RATE = { burst: 200, perSecond: 20 };
const REFUSAL_RATE = { burst: 30, perSecond: 1 };
const MAX_URLS = 16;
const MAX_URL_LENGTH = 2048;
const LINGER_MS = 1000;

/** Takes push events from the Git hosts and a generic signed sender, on any path. */
export function createPushHandler({ secret, onPush, onRejected }: PushHandlerOptions): RequestListener {
  const bodies = new BodyReader();
  const mayPush = createBudget(PUSH_RATE);
  const mayExplain = createBudget(REFUSAL_RATE);

  async function accept(request: IncomingMessage): Promise<Answer> {
    if (request.method !== 'POST') throw new Refusal(405, 'only POST is accepted');
    const sender = senderOf(request.headers, request.url);
    // The secret comes first, so that no body waits for it outside the reader's memory limit.
    const key = await readSecret(secret);
    const body = await bodies.read(request);
    sender.verify(body, key);
    if (!mayPush()) throw new Refusal(429, 'too many signed requests');
    const candidates = sender.read(body);
    if (!candidates) return { status: 200, message: 'ignored: not a push' };
    onPush(checkedUrls(candidates));
    return { status: 202, message: 'accepted' };
  }

  function refuse(error: unknown): Answer {
    if (!mayExplain()) return { status: 429, message: 'too many requests' };
    onRejected(messageOf(error));
    return error instanceof Refusal
      ? error
      : { status: 500, message: "internal error: see the controller's log" };
  }

  return (request, response) => {
    void accept(request)
      .catch(refuse)
      .then((answer) => send(request, response, answer));
  };
}

async function readSecret(secret: () => Promise<string>): Promise<string> {
  const text = await secret().catch((error: unknown) => {
    throw new Error(`cannot read the webhook secret: ${messageOf(error)}`, { cause: error });
  });
  if (text.trim() === '') throw new Refusal(503, 'the webhook secret is empty, so every request is refused');
  return text.replace(/[\r\n]+$/, '');
}

function checkedUrls(candidates: (Json | undefined)[]): string[] {
  const urls = [...new Set(candidates)].filter((url) => typeof url === 'string').filter((url) => url !== '');
  if (urls.length === 0) throw new Refusal(400, 'the payload names no repository URL');
  if (urls.length > MAX_URLS)
    throw new Refusal(400, `the payload names more than ${MAX_URLS} repository URLs`);
  if (urls.some((url) => url.length > MAX_URL_LENGTH)) {
    throw new Refusal(400, `a repository URL is longer than ${MAX_URL_LENGTH} characters`);
  }
  return urls;
}

function send(request: IncomingMessage, response: ServerResponse, { status, message }: Answer): void {
  const text = `${message}\n`;
  response.writeHead(status, {
    'Content-Type': 'text/plain; charset=utf-8',
    'Content-Length': Buffer.byteLength(text),
    ...(status >= 400 && { Connection: 'close' }),
    ...(status === 405 && { Allow: 'POST' }),
    ...(status === 429 && { 'Retry-After': '1' }),
  });
  response.write(text);
  // Closing on a sender in mid-upload resets the connection, and it may never see the answer. So discard for a moment.
  const end = () => {
    clearTimeout(timer);
    response.end();
  };
  const timer = setTimeout(end, LINGER_MS);
  finished(request.resume(), end);
}
