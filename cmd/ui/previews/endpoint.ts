// The controller's port for previews. It answers a caller that the API server would let impersonate the user.
import { setMaxListeners } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';

import pLimit from 'p-limit';

import type { PreviewHost } from '../../../controllers/manager/previews.ts';
import { tryParseJson } from '../../../internal/json.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { messageOf } from '../../../internal/text.ts';
import { toWire } from '../server/wire.ts';
import { callerOf, mayImpersonate, Refusal } from './caller.ts';
import { previewInController } from './in-controller.ts';
import { MISDIRECTED, type Preview, previewRequest } from './preview.ts';

const MOST_REQUEST_BYTES = 2 ** 20;
const MOST_WAITING = 20;
const LONGEST_MS = 120_000;
/** Previews take little from the syncs, in time and in memory. */
const inTurn = pLimit(2);

async function bodyOf(request: AsyncIterable<Buffer>) {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    if ((size += chunk.length) > MOST_REQUEST_BYTES)
      throw new Refusal(413, `a request may have ${MOST_REQUEST_BYTES} bytes`);
    chunks.push(chunk);
  }
  const { data } = previewRequest.safeParse(tryParseJson(Buffer.concat(chunks).toString()));
  if (data) return data;
  throw new Refusal(400, 'the request for a preview is not valid: run the same version as the controller');
}

async function previewFor(
  host: PreviewHost,
  request: IncomingMessage,
  signal: AbortSignal,
): Promise<Preview> {
  const caller = await callerOf(host.client, request);
  const { user, track, subject } = await bodyOf(request);
  if (!(await mayImpersonate(host.client, caller, user)))
    throw new Refusal(403, `the dashboard may not impersonate ${user.name} and their groups`);
  const open = () => {
    const ground = host.open(keyOf(track), signal);
    if (!ground) throw new Refusal(MISDIRECTED, 'this controller does not sync the track');
    return ground;
  };
  // Neither a standby nor another shard keeps the dashboard waiting.
  open();
  if (inTurn.pendingCount >= MOST_WAITING)
    throw new Refusal(429, `${MOST_WAITING} comparisons wait already: try again in a moment`);
  return inTurn(async () => {
    const ground = open();
    try {
      return await previewInController(ground, host.client.with({ person: user, signal }), subject);
    } finally {
      ground.source.stop();
    }
  });
}

export async function answerPreview(host: PreviewHost, request: IncomingMessage, response: ServerResponse) {
  const ended = new AbortController();
  setMaxListeners(0, ended.signal);
  const timer = setTimeout(() => ended.abort(new Error('the comparison took over 2 minutes')), LONGEST_MS);
  response.once('close', () => ended.abort());
  const send = (status: number, body: unknown) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(toWire(body));
  try {
    send(200, await previewFor(host, request, ended.signal));
  } catch (error) {
    host.log.debug(`Gave no preview: ${messageOf(error)}`);
    send(error instanceof Refusal ? error.status : 422, { error: messageOf(error) });
  } finally {
    clearTimeout(timer);
    ended.abort();
  }
}
