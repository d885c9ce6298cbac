// The page's requests. The server is the same build, so its answers are taken as their types say.
import { parseJson, stringAt } from '../../../../internal/json.ts';
import type { Comparison, Outcome, Plan } from '../../protocol/plans.ts';
import type { ConfirmRequest, PlanRequest, Query, TrackRef } from '../../protocol/requests.ts';
import { type Frame, HEARTBEAT_MS } from '../../protocol/views.ts';

export class Refusal extends Error {
  constructor(
    message: string,
    readonly code: number,
  ) {
    super(message);
  }
}

/** Moves the token out of the address. The storage is of this port alone, and other tabs share it. */
export function keepToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token || !/^[\w-]+$/.test(token)) return;
  localStorage.setItem('token', token);
  history.replaceState(null, '', location.pathname + location.search);
}

async function post(route: string, body: unknown, signal?: AbortSignal): Promise<Response> {
  const authorization = `Bearer ${localStorage.getItem('token') ?? ''}`;
  const headers = { authorization, 'content-type': 'application/json' };
  const response = await fetch(`/api/${route}`, {
    method: 'POST',
    headers,
    body: JSON.stringify(body),
    signal,
  }).catch(() => undefined);
  if (!response) throw new Error('the connection to gittrack ui is lost');
  if (response.ok) return response;
  throw new Refusal(stringAt(parseJson(await response.text()), 'error') ?? '', response.status);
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

/** Ends when the server does, and fails when it hangs. Of frames that arrive together, it gives the last. */
export async function* framesOf<View>(query: Query, signal: AbortSignal): AsyncGenerator<Frame<View>> {
  const parse: (text: string) => Frame<View> = JSON.parse;
  const silence = new AbortController();
  async function inTime<T>(answer: Promise<T>): Promise<T> {
    const timer = setTimeout(() => silence.abort(), SILENCE_MS);
    return answer.finally(() => clearTimeout(timer));
  }
  const { body } = await inTime(post('watch', query, AbortSignal.any([signal, silence.signal])));
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let partial = '';
  for (let chunk = await inTime(reader.read()); !chunk.done; chunk = await inTime(reader.read())) {
    partial += chunk.value;
    if (!chunk.value.includes('\n')) continue;
    const lines = partial.split('\n');
    partial = lines.pop() ?? '';
    const line = lines.findLast(Boolean);
    if (!line) continue;
    const frame = parse(line);
    if (frame.view && !frame.isLoading) remember(query, line);
    yield frame;
  }
}
