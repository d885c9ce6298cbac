// The controller passes the dashboard's reads on to a registered cluster, as the user. It keeps nothing of them.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';

import type { PreviewHost } from '../../../controllers/manager/previews.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import type { User } from '../../../internal/kube/users.ts';
import { remembered } from '../../../internal/remember.ts';
import { messageOf } from '../../../internal/text.ts';
import { callerOf, mayImpersonate, Refusal } from '../previews/caller.ts';
import { MISDIRECTED, previewRequest } from '../previews/preview.ts';
import { readAddress, whyNotRelayed } from './requests.ts';

/** For each cluster, so that one that hangs leaves room for the others. A watch or a log is one while it lasts. */
const MOST_OPEN = 500;
const MOST_BODY_BYTES = 4096;
/** A page sends dozens of requests at once, and one check of its caller serves them all. */
const CHECKED_MS = 10_000;

const checks = new Map<string, Promise<User>>();
const open = new Map<string, number>();

async function check({ client }: PreviewHost, request: IncomingMessage, named: unknown): Promise<User> {
  const caller = await callerOf(client, request);
  const { data: user } = previewRequest.shape.user.safeParse(named);
  if (!user) throw new Refusal(400, 'the hub reads only for a person, and under no system: name');
  if (await mayImpersonate(client, caller, user)) return user;
  throw new Refusal(403, `the dashboard may not impersonate ${user.name} and their groups`);
}

function userOf(host: PreviewHost, request: IncomingMessage): Promise<User> {
  const values = (header: string) =>
    (request.headersDistinct[header] ?? []).map((bytes) => Buffer.from(bytes, 'latin1').toString());
  const named = { name: values('impersonate-user')[0], groups: values('impersonate-group') };
  const key = JSON.stringify([request.headers.authorization, named]);
  return remembered(checks, key, () => {
    const checked = check(host, request, named);
    const forget = () => checks.delete(key);
    checked.then(() => setTimeout(forget, CHECKED_MS).unref(), forget);
    return checked;
  });
}

async function bodyOf(request: IncomingMessage): Promise<string> {
  if (Number(request.headers['content-length']) <= MOST_BODY_BYTES) return text(request);
  throw new Refusal(413, `a request needs a length, of up to ${MOST_BODY_BYTES} bytes`);
}

/** Another cluster's server is whatever a Secret says. */
const upTo = (mostBytes: number) =>
  async function* (chunks: AsyncIterable<Buffer>) {
    let bytes = 0;
    for await (const chunk of chunks) {
      if ((bytes += chunk.length) > mostBytes) throw new Error(`the answer has more than ${mostBytes} bytes`);
      yield chunk;
    }
  };

async function passOn(host: PreviewHost, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const left = new AbortController();
  response.once('close', () => left.abort());
  const user = await userOf(host, request);
  const { id, path, query, ...secret } = readAddress(request.url ?? '');
  const key = keyOf(secret);
  const target = host.targetOf(key);
  if (!target) throw new Refusal(MISDIRECTED, 'this controller has no track in that cluster');
  const refusal = path && whyNotRelayed(request.method, path);
  if (refusal) throw new Refusal(403, refusal);
  const others = open.get(key) ?? 0;
  if (others >= MOST_OPEN) throw new Refusal(503, `${MOST_OPEN} reads of ${secret.name} are open already`);
  open.set(key, others + 1);
  try {
    const client = await target.clientAs(user, id);
    if (!path) return void response.end('{}');
    const answer = await client.open({
      ...(request.method === 'POST' ? { method: 'POST', body: await bodyOf(request) } : { method: 'GET' }),
      path,
      query,
      headers: { accept: request.headers.accept ?? 'application/json' },
      signal: left.signal,
    });
    // A quiet watch or log would otherwise seem to have no answer.
    response.flushHeaders();
    await pipeline(answer, upTo(client.mostBytes), response);
  } finally {
    const remaining = (open.get(key) ?? 1) - 1;
    if (remaining > 0) open.set(key, remaining);
    else open.delete(key);
  }
}

function codeOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  // A refused login is the hub's, and not the user's.
  const code = error instanceof ApiError ? error.code : 0;
  return code >= 400 && code < 600 && code !== 401 ? code : 502;
}

/** A failure is answered as the API server would. */
export async function relay(host: PreviewHost, request: IncomingMessage, response: ServerResponse) {
  response.setHeader('content-type', 'application/json');
  await passOn(host, request, response).catch((error: unknown) => {
    if (response.headersSent) response.destroy();
    else response.writeHead(codeOf(error)).end(JSON.stringify({ message: messageOf(error) }));
  });
}
