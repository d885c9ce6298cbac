// The routes: the page's files, one stream for the screen that is open, and the actions.
import { readFileSync } from 'node:fs';
import { type Context as Exchange, type Handler, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import { stream } from 'hono/streaming';
import * as z from 'zod';
import { messageOf } from '../../../internal/text.ts';
import { PAGE_FOLDER } from '../../program.ts';
import type { FetchFlags } from '../../shared/rendering.ts';
import { confirmRequest, diffRequest, planRequest, query, type Query } from '../protocol/requests.ts';
import { HEARTBEAT_MS, type Views } from '../protocol/views.ts';
import { Planner } from './actions/planner.ts';
import { contentPolicy, type Env, ownHostOnly, ownOriginOnly, tokenOnly } from './guards.ts';
import type { Context } from './live/contexts.ts';
import { Session } from './live/session.ts';
import { dependencies } from './views/dependencies.ts';
import { logsView } from './views/logs.ts';
import { overview } from './views/overview.ts';
import { resourceView } from './views/resource.ts';
import { trackView } from './views/track.ts';
import { toWire } from './wire.ts';

const MOST_REQUEST_BYTES = 16 * 1024;

function viewFor(session: Session, asked: Query): () => Views[keyof Views] {
  switch (asked.view) {
    case 'overview':
      return overview(session);
    case 'dependencies':
      return dependencies(session);
    case 'track':
      return trackView(session, asked);
    case 'resource':
      return resourceView(session, asked);
    case 'logs':
      return logsView(session, asked);
  }
}

async function bodyOf<T>(c: Exchange, schema: z.ZodType<T>): Promise<T> {
  const parsed = schema.safeParse(await c.req.json<unknown>().catch(() => undefined));
  if (parsed.success) return parsed.data;
  const faults = parsed.error.issues.map(({ path, message }) => [...path.slice(-1), message].join(': '));
  throw new HTTPException(400, { message: `the request is not valid (${faults.join('; ')})` });
}

const JSON_TYPE = { 'content-type': 'application/json' };

const answer =
  <T>(schema: z.ZodType<T>, work: (request: T) => Promise<unknown>): Handler =>
  async (c) =>
    c.body(toWire(await work(await bodyOf(c, schema))), 200, JSON_TYPE);

/** One line of JSON whenever the view has changed, for as long as the page listens. */
const watch =
  (contexts: Context[]): Handler<Env> =>
  async (c) => {
    const left = new AbortController();
    c.env.outgoing.once('close', () => left.abort());
    const session = new Session(contexts, left.signal);
    const view = viewFor(session, await bodyOf(c, query));
    c.header('content-type', 'application/x-ndjson');
    return stream(c, async (out) => {
      const heartbeat = setInterval(() => void out.writeln(''), HEARTBEAT_MS).unref();
      let last = '';
      for await (const frame of session.frames(view)) {
        const line = toWire(frame);
        if (line !== last) await out.writeln((last = line));
      }
      clearInterval(heartbeat);
    });
  };

function file(name: string, type: string): Handler {
  const text = readFileSync(new URL(name, PAGE_FOLDER), 'utf8');
  return (c) => c.body(text, 200, { 'content-type': `${type}; charset=utf-8` });
}

export function createApp(contexts: Context[], token: string, flags: FetchFlags) {
  const planner = new Planner(contexts, flags);
  const tooLarge = (c: Exchange) => c.json({ error: `a request may have ${MOST_REQUEST_BYTES} bytes` }, 413);
  return (
    new Hono<Env>()
      .use(contentPolicy, ownHostOnly, (c, next) => (c.header('cache-control', 'no-store'), next()))
      .use(
        '/api/*',
        ownOriginOnly,
        tokenOnly(token),
        bodyLimit({ maxSize: MOST_REQUEST_BYTES, onError: tooLarge }),
      )
      .post('/api/watch', watch(contexts))
      .post(
        '/api/diff',
        answer(diffRequest, ({ track }) => planner.diff(track)),
      )
      .post(
        '/api/plan',
        answer(planRequest, (request) => planner.plan(request)),
      )
      .post(
        '/api/confirm',
        answer(confirmRequest, (request) => planner.confirm(request)),
      )
      .all('/api/*', (c) => c.json({ error: 'there is no such route' }, 404))
      // The page's files hold no data, and so need no token.
      .get('/main.js', file('main.js', 'text/javascript'))
      .get('/main.css', file('main.css', 'text/css'))
      .get('/icon.svg', file('icon.svg', 'image/svg+xml'))
      .get('*', file('index.html', 'text/html'))
      .onError((error, c) =>
        c.body(
          toWire({ error: messageOf(error) }),
          error instanceof HTTPException ? error.status : 422,
          JSON_TYPE,
        ),
      )
  );
}
