// Keeps other sites and other local users out. docs/operating/dashboard.md gives the reasons.
import { hash, timingSafeEqual } from 'node:crypto';
import type { HttpBindings } from '@hono/node-server';
import type { Context as Exchange, MiddlewareHandler } from 'hono';
import { secureHeaders } from 'hono/secure-headers';

export interface Env {
  Bindings: HttpBindings;
}

const [NONE, SELF] = [["'none'"], ["'self'"]];

export const contentPolicy = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
    // With no policy to make a trusted value, nothing can turn text into markup.
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: NONE,
  },
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
});

/** Another name that resolves to 127.0.0.1 would give its site the same origin as the dashboard. */
export const ownHostOnly: MiddlewareHandler<Env> = async (c, next) => {
  const port = c.env.incoming.socket.localPort ?? 0;
  const isOwn = ['127.0.0.1', 'localhost'].some((name) => c.req.header('host') === `${name}:${port}`);
  return isOwn ? next() : c.json({ error: `open the dashboard at 127.0.0.1:${port}` }, 403);
};

/** A browser sends Origin with every POST, and the API takes nothing else. */
export const originOnly =
  (originOf: (c: Exchange) => string): MiddlewareHandler =>
  async (c, next) =>
    c.req.header('origin') === originOf(c)
      ? next()
      : c.json({ error: "only the dashboard's own page may ask" }, 403);

/** In a header and not in a cookie, which a browser would send to every other port of 127.0.0.1 too. */
export function tokenOnly(token: string): MiddlewareHandler<Env> {
  const digestOf = (header: string) => hash('sha256', header, 'buffer');
  const expected = digestOf(`Bearer ${token}`);
  return async (c, next) =>
    timingSafeEqual(digestOf(c.req.header('authorization') ?? ''), expected)
      ? next()
      : c.json({ error: 'open the address that gittrack ui printed' }, 401);
}
