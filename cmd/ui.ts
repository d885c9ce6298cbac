import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { getRequestListener } from '@hono/node-server';
import { Hono } from 'hono';
import { serve } from '../internal/runtime/serve.ts';
import { messageOf } from '../internal/text.ts';
import type { ClusterFlags } from './shared/access/cluster.ts';
import { tell } from './shared/display/layout.ts';
import { print, styled } from './shared/display/terminal.ts';
import type { FetchFlags } from './shared/rendering.ts';
import type { ServeFlags } from './ui/serve-flags.ts';
import { createApp } from './ui/server/app.ts';
import { openBrowser } from './ui/server/browser.ts';
import { type Env, originOnly, ownHostOnly, tokenOnly } from './ui/server/guards.ts';
import { openContext } from './ui/server/live/contexts.ts';

interface UiFlags extends Omit<ClusterFlags, 'context'>, FetchFlags, ServeFlags {
  serve?: boolean;
  context?: string[];
  port?: number;
  open: boolean;
}

const HOST = '127.0.0.1';
const MOST_CONTEXTS = 20;

export async function run(flags: UiFlags): Promise<number> {
  if (flags.serve) return (await import('./ui/serve.ts')).serveShared(flags);
  if (flags.externalUrl ?? flags.oidcIssuer)
    throw new Error('sign-in is for the shared dashboard: add --serve');
  const names = [...new Set(flags.context ?? [undefined])];
  if (names.length > MOST_CONTEXTS) throw new Error(`the dashboard shows up to ${MOST_CONTEXTS} contexts`);
  const contexts = names.map((context) => openContext({ ...flags, context }));
  const token = randomBytes(24).toString('base64url');
  const guards = new Hono<Env>();
  guards.use(ownHostOnly);
  guards.use(
    '/api/*',
    originOnly((c) => `http://${c.req.header('host') ?? ''}`),
    tokenOnly(token),
  );
  const listener = getRequestListener(createApp(guards, () => ({ contexts })).fetch, {
    overrideGlobalObjects: false,
  });
  const server = await serve(
    '--port',
    { host: HOST, port: flags.port ?? 0 },
    (...args) => void listener(...args),
  );
  const bound = server.address();
  // A browser sends the part after # to no server.
  const address = `http://${HOST}:${typeof bound === 'object' && bound ? bound.port : ''}/#token=${token}`;
  const stopped = Promise.race(['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => once(process, signal)));

  print([styled('cyan', address)]);
  tell('note', 'whoever has this address acts with your rights. Ctrl-C stops the dashboard');
  if (flags.open)
    await openBrowser(address).catch((error: unknown) =>
      tell('warning', `cannot open a browser, so open the address yourself: ${messageOf(error)}`),
    );

  await stopped;
  server.close();
  server.closeAllConnections();
  for (const context of contexts) context.close();
  return 0;
}
