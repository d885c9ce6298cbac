// The page's requests. The server is the same build, so its answers are taken as their types say.
import { at, stringAt, tryParseJson } from '../../../../internal/json.ts';
import type { Comparison, Outcome, Plan } from '../../protocol/plans.ts';
import type { ConfirmRequest, PlanRequest, Query, TrackRef } from '../../protocol/requests.ts';
import { type Frame, HEARTBEAT_MS, RENEWAL } from '../../protocol/views.ts';
import { noteSignedIn, refreshLogin } from './login.ts';

export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

export class Unconfirmed extends Error {}

/** Moves the token out of the address. The storage is of this port alone, and other tabs share it. */
export function keepToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token || !/^[\w-]+$/.test(token)) return;
  localStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname + location.search);
}

async function post(
  route: string,
  body: unknown,
  signal?: AbortSignal,
  mayRefresh = true,
): Promise<Response> {
  const token = localStorage.getItem('token');
  const headers = { ...(token && { authorization: `Bearer ${token}` }), 'content-type': 'application/json' };
  const lost = (): never => {
    throw new Error('the connection to gittrack ui is lost');
  };
  const response = await fetch(`/api/${route}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(body),
    signal,
  }).catch(lost);
  if (response.ok) return (noteSignedIn(), response);

  const refusal = tryParseJson(await response.text());
  if (at(refusal, 'canSignIn')) {
    const isRefreshed = mayRefresh && (await refreshLogin().catch(lost)).ok;
    if (isRefreshed) return post(route, body, signal, false);
    throw new Unconfirmed('your login cannot be confirmed with the provider');
  }
  // A proxy answers for a server that is away.
  if (response.status >= 500) lost();
  throw new Refusal(stringAt(refusal, 'error') ?? `the server answered ${response.status}`, response.status);
}

async function ask<Answer>(route: string, body: unknown): Promise<Answer> {
  const parse: (text: string) => Answer = JSON.parse;
  return parse(await (await post(route, body)).text());
}

export const askDiff = (track: TrackRef) => ask<Comparison>('diff', { track });
export const askPlan = (request: PlanRequest) => ask<Plan>('plan', request);
export const confirmPlan = (request: ConfirmRequest) => ask<Outcome>('confirm', request);

const REMEMBERED_SCREENS = 10;
/** By query, the newest last. With these, Back has its screen at once, and so returns to the same place in it. */
const lastLines = new Map<string, string>();

function remember(query: Query, line: string): void {
  // Looking through the logs of a few pods must not push out the list that led there.
  if (query.view === 'logs') return;
  const key = JSON.stringify(query);
  lastLines.delete(key);
  lastLines.set(key, line);
  for (const old of [...lastLines.keys()].slice(0, -REMEMBERED_SCREENS)) lastLines.delete(old);
}

export function lastFrameOf<View>(query: Query): Frame<View> | undefined {
  const parse: (text: string) => Frame<View> = JSON.parse;
  const line = lastLines.get(JSON.stringify(query));
  return line === undefined ? undefined : parse(line);
}

/** A heartbeat may be late because the server is busy. */
const SILENCE_MS = 3 * HEARTBEAT_MS;

/** Of frames that arrive together, it gives the last. Returns whether the server has asked for a renewal. */
async function* streamOf<View>(
  route: string,
  query: Query,
  signal: AbortSignal,
): AsyncGenerator<Frame<View>, boolean> {
  const parse: (text: string) => Frame<View> = JSON.parse;
  const silence = new AbortController();
  async function inTime<T>(answer: Promise<T>): Promise<T> {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    return answer.finally(() => clearTimeout(timer));
  }
  const { body } = await inTime(post(route, query, AbortSignal.any([signal, silence.signal])));
  if (!body) return false;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = '';
  for (let chunk = await inTime(reader.read()); !chunk.done; chunk = await inTime(reader.read())) {
    partial += chunk.value;
    if (!chunk.value.includes('\n')) continue;
    const lines = partial.split('\n');
    partial = lines.pop() ?? '';
    const line = lines.findLast(Boolean);
    if (line === RENEWAL) return true;
    if (!line) continue;
    const frame = parse(line);
    if (frame.view && !frame.isLoading) remember(query, line);
    else if (frame.obstacle?.kind === 'forbidden') lastLines.clear();
    yield frame;
  }
  return false;
}

/** Ends when the server does, and fails when it hangs. */
export async function* framesOf<View>(query: Query, signal: AbortSignal): AsyncGenerator<Frame<View>> {
  let route = 'watch';
  while (yield* streamOf<View>(route, query, signal)) route = `watch?${RENEWAL}`;
}
