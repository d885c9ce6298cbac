// Asks the controller that syncs a track for its preview.
import { lookup } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';

import { titleOf } from '../../../controllers/engine/index.ts';
import { stringAt, tryParseJson } from '../../../internal/json.ts';
import type { User } from '../../../internal/kube/users.ts';
import { messageOf } from '../../../internal/text.ts';
import { MISDIRECTED, type Preview, preview, type Previewer, type PreviewRequest } from './preview.ts';

export interface Controllers {
  /** A name stands for all its addresses, so a headless Service covers every replica and shard. */
  addresses: { host: string; port: number }[];
  tokenFile: string;
}

/** The controller gives up before this. */
const PATIENCE_MS = 130_000;

class Unanswered extends Error {}

function post(host: string, port: number, token: string, body: string, signal: AbortSignal) {
  return new Promise<{ status: number | undefined; answer: string }>((resolve, reject) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    request(
      { host, port, method: 'POST', headers, signal, agent: false },
      (response) =>
        void text(response).then((answer) => resolve({ status: response.statusCode, answer }), reject),
    )
      .on('error', reject)
      .end(body);
  });
}

/** All are asked at once, so that one whose node is lost holds up nothing. At most one works on it. */
async function ask({ addresses, tokenFile }: Controllers, asked: PreviewRequest, title: string) {
  // The kubelet renews the file.
  const token = (await readFile(tokenFile, 'utf8')).trim();
  const over = new AbortController();
  const timer = setTimeout(() => over.abort(), PATIENCE_MS);
  const replies = addresses.map(async ({ host, port }) =>
    Promise.any(
      (await lookup(host, { all: true })).map(async ({ address }) => {
        const reply = await post(address, port, token, JSON.stringify(asked), over.signal);
        if (reply.status === MISDIRECTED) throw new Unanswered();
        return reply;
      }),
    ),
  );
  try {
    return await Promise.any(replies);
  } catch (error) {
    const failure = causesOf(error).find((cause) => !(cause instanceof Unanswered));
    const why = failure
      ? `One cannot be reached: ${messageOf(failure)}`
      : 'If one has just started, try again';
    throw new Error(`no controller that answers syncs ${title}. ${why}`, { cause: error });
  } finally {
    clearTimeout(timer);
    over.abort();
  }
}

const causesOf = (error: unknown): unknown[] =>
  error instanceof AggregateError ? error.errors.flatMap(causesOf) : [error];

export const controllerPreviewer =
  (controllers: Controllers, user: User): Previewer =>
  async (track, subject): Promise<Preview> => {
    const { namespace, name } = track.meta;
    const { status, answer } = await ask(
      controllers,
      { user, track: { namespace, name }, subject },
      titleOf(track),
    );
    const body = tryParseJson(answer);
    const { data } = preview.safeParse(body);
    if (status === 200 && data) return data;
    throw new Error(
      stringAt(body, 'error') ?? "the controller's answer is no preview: run the same version of both",
    );
  };
