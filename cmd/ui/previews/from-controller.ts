// Asks the controller that syncs a track for its preview.
import { lookup } from 'node:dns/promises';
import { readFile } from 'node:fs/promises';
import { type OutgoingHttpHeaders, request } from 'node:http';
import { text } from 'node:stream/consumers';

import { asArguments, titleOf } from '../../../controllers/engine/index.ts';
import { stringAt, tryParseJson } from '../../../internal/json.ts';
import type { User } from '../../../internal/kube/users.ts';
import { messageOf } from '../../../internal/text.ts';
import { NoAccess } from '../../shared/access/contexts.ts';
import { MISDIRECTED, type Preview, preview, type Previewer, type PreviewRequest } from './preview.ts';

export interface Controllers {
  /** A name stands for all its addresses, so a headless Service covers every replica and shard. */
  addresses: { host: string; port: number }[];
  tokenFile: string;
}

/** The controller gives up before this. */
const PATIENCE_MS = 130_000;

class Unanswered extends Error {}

interface Asking {
  path: string;
  headers?: OutgoingHttpHeaders;
  body?: string;
  patienceMs: number;
}

interface Reply {
  host: string;
  port: number;
  status: number | undefined;
  answer: string;
}

function post(
  host: string,
  port: number,
  token: string,
  { path, body, ...asking }: Asking,
  signal: AbortSignal,
) {
  return new Promise<Reply>((resolve, reject) => {
    const headers = {
      ...asking.headers,
      authorization: `Bearer ${token}`,
      'content-type': 'application/json',
    };
    request(
      { host, port, path, method: 'POST', headers, signal, agent: false },
      (response) =>
        void text(response).then(
          (answer) => resolve({ host, port, status: response.statusCode, answer }),
          reject,
        ),
    )
      .on('error', reject)
      .end(body);
  });
}

/** The kubelet renews the file. */
export const tokenFor = async ({ tokenFile }: Controllers) => (await readFile(tokenFile, 'utf8')).trim();

/** All are asked at once, so that one whose node is lost holds up nothing. At most one works on a track. */
export async function askControllers(
  controllers: Controllers,
  asking: Asking,
  title: string,
): Promise<Reply> {
  const token = await tokenFor(controllers);
  const over = new AbortController();
  const timer = setTimeout(() => over.abort(), asking.patienceMs);
  const replies = controllers.addresses.map(async ({ host, port }) =>
    Promise.any(
      (await lookup(host, { all: true })).map(async ({ address }) => {
        const reply = await post(address, port, token, asking, over.signal);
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
    // The hub has neither the target's Secrets nor its clone.
    if (track.spec.cluster)
      throw new NoAccess(
        `the shared dashboard cannot fetch for a track in the cluster ${track.spec.cluster.secretName}. With access of your own there, run \`gittrack diff ${asArguments(track)}\``,
      );
    const { namespace, name } = track.meta;
    const asked: PreviewRequest = { user, track: { namespace, name }, subject };
    const { status, answer } = await askControllers(
      controllers,
      { path: '/', body: JSON.stringify(asked), patienceMs: PATIENCE_MS },
      titleOf(track),
    );
    const body = tryParseJson(answer);
    const { data } = preview.safeParse(body);
    if (status === 200 && data) return data;
    throw new Error(
      stringAt(body, 'error') ?? "the controller's answer is no preview: run the same version of both",
    );
  };
