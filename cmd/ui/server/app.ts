// The routes: the page's files, one stream for the screen that is open, and the actions.
import { readFileSync } from 'node:fs';
import { type Context as Exchange, type Handler, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import { stream } from 'hono/streaming';
import * as z from 'zod';
import { messageOf } from '../../../internal/text.ts';
import { PAGE_FOLDER } from '../../program.ts';
import { confirmRequest, diffRequest, planRequest, query, type Query } from '../protocol/requests.ts';
import { HEARTBEAT_MS, RENEWAL, type Views } from '../protocol/views.ts';
import { Planner } from './actions/planner.ts';
import { contentPolicy, type Env } from './guards.ts';
import type { Context } from './live/contexts.ts';
import { Session } from './live/session.ts';
import { Allowance } from './shared/allowance.ts';
import type { Purpose } from './shared/sharing.ts';
import { dependencies } from './views/dependencies.ts';
import { logsView } from './views/logs.ts';
import { overview } from './views/overview.ts';
import { pipelines } from './views/pipelines.ts';
import { resourceView } from './views/resource.ts';
import { trackView } from './views/track.ts';
import { toWire } from './wire.ts';

const MOST_REQUEST_BYTES = 16 * 1024;
/** A hidden tab has no stream. */
const streams = new Allowance(20, 'pages open');
/** Fewer than may wait in a controller. */
const questions = new Allowance(8, 'diffs and plans under way');

/** What the sender of a request reaches. */
export interface Visitor {
  contexts: Context[];
  /** Set on the shared dashboard, where a stream ends when the login is due for a check. */
  login?: { user: string; leftMs: number };
}

/** It throws an HTTPException for a request that is not let in. */
export type Admit = (c: Exchange, purpose: Purpose) => Visitor | Promise<Visitor>;

function viewFor(session: Session, asked: Query): () => Views[keyof Views] {
  switch (asked.view) {
    case 'overview':
      return overview(session);
    case 'dependencies':
      return dependencies(session);
    case 'pipelines':
      return pipelines(session);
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
  <T>(
    admit: Admit,
    schema: z.ZodType<T>,
    work: (planner: Planner, request: T) => Promise<unknown>,
  ): Handler =>
  async (c) => {
    const { contexts, login } = await admit(c, 'action');
    const request = await bodyOf(c, schema);
    const giveBack = questions.take(login?.user);
    return c.body(toWire(await work(new Planner(contexts), request).finally(giveBack)), 200, JSON_TYPE);
  };

/** One line of JSON whenever the view has changed, for as long as the page listens. */
const watch =
  (admit: Admit): Handler<Env> =>
  async (c) => {
    const left = new AbortController();
    c.env.outgoing.once('close', () => left.abort());
    const isShown = c.req.query(RENEWAL) !== undefined;
    const { contexts, login } = await admit(c, isShown ? 'open screen' : 'screen');
    const due = login && setTimeout(() => left.abort(), login.leftMs).unref();
    const session = new Session(contexts, left.signal);
    const view = viewFor(session, await bodyOf(c, query));
    if (!left.signal.aborted) left.signal.addEventListener('abort', streams.take(login?.user));
    c.header('content-type', 'application/x-ndjson');
    // Otherwise nginx holds the lines back.
    c.header('x-accel-buffering', 'no');
    return stream(c, async (out) => {
      const heartbeat = setInterval(() => void out.writeln(''), HEARTBEAT_MS).unref();
      let last = '';
      for await (const frame of session.frames(view, isShown)) {
        const line = toWire({ ...frame, user: login?.user });
        if (line !== last) await out.writeln((last = line));
      }
      clearInterval(heartbeat);
      clearTimeout(due);
      if (login) await out.writeln(RENEWAL);
    });
  };

function file(name: string, type: string): Handler {
  const text = readFileSync(new URL(name, PAGE_FOLDER), 'utf8');
  return (c) => c.body(text, 200, { 'content-type': `${type}; charset=utf-8` });
}

/** @param entrance The guards and routes that go before all others. */
export function createApp(entrance: Hono<Env>, admit: Admit) {
  const tooLarge = (c: Exchange) => c.json({ error: `a request may have ${MOST_REQUEST_BYTES} bytes` }, 413);
  return (
    new Hono<Env>()
      .use(contentPolicy, (c, next) => (c.header('cache-control', 'no-store'), next()))
      .route('/', entrance)
      .use('/api/*', bodyLimit({ maxSize: MOST_REQUEST_BYTES, onError: tooLarge }))
      .post('/api/watch', watch(admit))
      .post(
        '/api/diff',
        answer(admit, diffRequest, (planner, { track }) => planner.diff(track)),
      )
      .post(
        '/api/plan',
        answer(admit, planRequest, (planner, request) => planner.plan(request)),
      )
      .post(
        '/api/confirm',
        answer(admit, confirmRequest, (planner, request) => planner.confirm(request)),
      )
      .all('/api/*', (c) => c.json({ error: 'there is no such route' }, 404))
      // The page's files hold no data, and so need no token or login.
      .get('/main.js', file('main.js', 'text/javascript'))
      .get('/main.css', file('main.css', 'text/css'))
      .get('/icon.svg', file('icon.svg', 'image/svg+xml'))
      .get('*', file('index.html', 'text/html'))
      .onError((error, c) =>
        error instanceof HTTPException && error.res
          ? error.res
          : c.body(
              toWire({ error: messageOf(error) }),
              error instanceof HTTPException ? error.status : 422,
              JSON_TYPE,
            ),
      )
  );
}
