// Lists all open pull requests, or fails: the preview of one that is missed would be pruned.
import * as z from 'zod';
import { tryParseJson } from '../../json.ts';
import { printable, truncate } from '../../text.ts';
import { SourceError } from '../errors.ts';
import type { HttpError } from '../http/json-request.ts';
import type { Host, PullRequest } from './hosts.ts';

const MOST_REQUESTS = 2000;
const MOST_PAGES = 200;
const MOST_PASSES = 4;

/** Asks for a route below the repository's API. */
export type Get = (route: string) => Promise<Pick<HttpError['reply'], 'text' | 'headers'>>;

async function ask<T>(
  get: Get,
  route: string,
  read: (body: unknown, headers: HttpError['reply']['headers']) => T,
) {
  const { text, headers } = await get(route);
  try {
    return read(tryParseJson(text), headers);
  } catch {
    throw new SourceError(
      'the answer is not a list of pull requests; check generate.pullRequests.type, the URL and the token',
    );
  }
}

async function readPages(host: Host, get: Get) {
  const all: PullRequest[] = [];
  for (let page = 1; page <= MOST_PAGES; page++) {
    const { requests, hasMore } = await ask(get, host.route(page, all.length), (body, headers) =>
      host.read(body, headers, all.length),
    );
    all.push(...requests);
    if (all.length > MOST_REQUESTS) break;
    if (!hasMore) return { all, isPaged: page > 1 };
    if (requests.length === 0)
      throw new SourceError('the host counts more pull requests than it lists; if this lasts, see its log');
  }
  throw new SourceError(
    `there are more than ${MOST_REQUESTS} open pull requests, or ${MOST_PAGES} pages of them; close some`,
  );
}

/**
 * A request that closes between two pages shifts the rest, and one of them is then on neither. So where a listing of
 * several pages lacks a request, a second one must agree.
 * @param before The last listing.
 */
export async function listPullRequests(
  host: Host,
  get: Get,
  before: PullRequest[] | undefined,
): Promise<PullRequest[]> {
  let known = before;
  for (let pass = 0; pass < MOST_PASSES; pass++) {
    const { all, isPaged } = await readPages(host, get);
    const byNumber = new Map(all.map((request) => [request.number, request]));
    const isWhole =
      pass === 0
        ? known?.every(({ number }) => byNumber.has(number))
        : known?.map(({ number }) => number).join() === all.map(({ number }) => number).join();
    if (!isPaged || isWhole)
      return (
        [...byNumber.values()]
          .sort((a, b) => a.number - b.number)
          // A host may not have worked out the commit of a request yet.
          .map((request) => ({
            ...request,
            title: truncate(printable(request.title), 256),
            sha: request.sha || (before?.find(({ number }) => number === request.number)?.sha ?? ''),
          }))
      );
    known = all;
  }
  throw new SourceError('the pull requests kept changing while they were listed; the next poll tries again');
}

const commit = z.object({ hash: z.string().regex(/^[\da-f]{40}$/) });

/** For Bitbucket Cloud, where a fork's commit is not in the repository. */
export async function withWholeShas(
  requests: PullRequest[],
  get: Get,
  before: PullRequest[] = [],
): Promise<PullRequest[]> {
  const whole = [];
  for (const request of requests.filter(({ isFork }) => !isFork)) {
    const known = before.find(({ number, sha }) => number === request.number && sha.startsWith(request.sha));
    const sha =
      known?.sha ??
      (request.sha &&
        (await ask(get, `commit/${request.sha}?fields=hash`, (body) => commit.parse(body).hash)));
    whole.push({ ...request, sha });
  }
  return whole;
}
