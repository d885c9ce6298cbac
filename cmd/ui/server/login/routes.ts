// Signing in and out, and the guard that lets only a fresh login through.
import { type Context as Exchange, Hono } from 'hono';
import { html } from 'hono/html';
import { HTTPException } from 'hono/http-exception';
import * as z from 'zod';

import type { User } from '../../../../internal/kube/users.ts';
import type { Log } from '../../../../internal/runtime/log.ts';
import { originOnly } from '../guards.ts';
import { Denied, tooManyGroups } from './claims.ts';
import { SealedCookie } from './cookies.ts';
import { checks, type Confirmed, explain, proof, type Provider } from './provider.ts';

export const CALLBACK_PATH = '/auth/callback';
/** How long the provider's word counts. No stream outlasts it. */
export const LEASE_MS = 40_000;
/** A stream that began with less would end at once. */
const LEAST_LEFT_MS = 5000;
const LONGEST_LOGIN_MS = 12 * 3_600_000;
const SIGN_IN_MS = 600_000;
const LONGEST_ADDRESS = 2000;

const login = z.object({
  user: z.object({ name: z.string(), groups: z.array(z.string()) }),
  proof,
  confirmedAt: z.number(),
  endsAt: z.number(),
});
type Login = z.infer<typeof login>;
const signIn = checks.extend({ next: z.string(), endsAt: z.number() });

const leftOf = ({ confirmedAt, endsAt }: Login) => Math.min(confirmedAt + LEASE_MS, endsAt) - Date.now();

export interface LoginSettings {
  origin: string;
  cookieKey: string;
  provider: Provider;
  log: Log;
}

export class Logins {
  readonly #cookie: SealedCookie<Login>;

  constructor(private readonly settings: LoginSettings) {
    this.#cookie = new SealedCookie('gittrack', login, settings.cookieKey, settings.origin);
  }

  /** It never refreshes: a refresh token may be good for one use, so the page sees to it that one request has it. */
  async require(c: Exchange): Promise<{ user: User; leftMs: number }> {
    const found = await this.#cookie.read(c);
    if (found && leftOf(found) > LEAST_LEFT_MS) return { user: found.user, leftMs: leftOf(found) };
    throw new HTTPException(401, { res: c.json({ error: 'sign in first', canSignIn: true }, 401) });
  }

  routes() {
    const fromOwnPage = originOnly(() => this.settings.origin);
    return new Hono()
      .get('/auth/sign-in', (c) => this.#begin(c))
      .get(CALLBACK_PATH, (c) => this.#finish(c))
      .get('/auth/ended', (c) => c.html(this.#notice('You are signed out', '', c.req.query('next'))))
      .post('/auth/refresh', fromOwnPage, (c) => this.#refresh(c))
      .post('/auth/sign-out', fromOwnPage, (c) => this.#signOut(c));
  }

  /** One for each sign-in, since a browser that restores its tabs begins several. */
  #signInCookie(state: string) {
    const { cookieKey, origin } = this.settings;
    return new SealedCookie(
      `gittrack-sign-in-${state.replace(/\W/g, '').slice(0, 8)}`,
      signIn,
      cookieKey,
      origin,
    );
  }

  /** A link must not lead through the sign-in to another site. */
  #ownAddress(next = '/'): string {
    const { origin } = this.settings;
    const url =
      next.length <= LONGEST_ADDRESS && URL.canParse(next, origin) ? new URL(next, origin) : undefined;
    const isPage = url?.href.startsWith(`${origin}/`) && !url.pathname.startsWith('/auth/');
    return url && isPage ? url.href : `${origin}/`;
  }

  async #begin(c: Exchange): Promise<Response> {
    const { url, checks } = await this.settings.provider.begin();
    const value = { ...checks, next: this.#ownAddress(c.req.query('next')), endsAt: Date.now() + SIGN_IN_MS };
    await this.#signInCookie(checks.state).write(c, value, SIGN_IN_MS);
    return c.redirect(url.href);
  }

  async #finish(c: Exchange): Promise<Response> {
    const { provider, log } = this.settings;
    const cookie = this.#signInCookie(c.req.query('state') ?? '');
    const begun = await cookie.read(c);
    cookie.clear(c);
    try {
      if (!begun || begun.endsAt < Date.now())
        throw new Denied('The sign-in did not begin in this browser, or took over 10 minutes.');
      const askedAt = Date.now();
      const confirmed = await provider.finish(new URL(c.req.url).search, begun);
      await this.#keep(c, confirmed, askedAt, askedAt + LONGEST_LOGIN_MS);
      log.info('Signed in', { user: confirmed.user.name, groups: confirmed.user.groups.length });
      return c.redirect(begun.next);
    } catch (error) {
      const why = error instanceof Denied ? error.message : `The sign-in failed: ${explain(error)}.`;
      log.warn(`Refused a sign-in: ${why}`);
      return c.html(this.#notice('You are not signed in', why, begun?.next), 403);
    }
  }

  async #keep(c: Exchange, confirmed: Confirmed, confirmedAt: number, endsAt: number): Promise<void> {
    if (!(await this.#cookie.write(c, { ...confirmed, confirmedAt, endsAt }, endsAt - confirmedAt)))
      throw new Denied(tooManyGroups(confirmed.user.groups));
  }

  async #refresh(c: Exchange): Promise<Response> {
    const { provider, log } = this.settings;
    const found = await this.#cookie.read(c);
    const askedAt = Date.now();
    try {
      if (!found || found.endsAt - askedAt < 2 * LEAST_LEFT_MS) throw new Denied('The login has run out.');
      // Another tab may just have done it.
      if (leftOf(found) < LEASE_MS - LEAST_LEFT_MS)
        await this.#keep(c, await provider.confirm(found.proof), askedAt, found.endsAt);
      return c.json({});
    } catch (error) {
      if (!(error instanceof Denied)) {
        log.warn(`Cannot confirm a login: ${explain(error)}`);
        return c.json({ error: `the login cannot be confirmed: ${explain(error)}` }, 503);
      }
      if (found) log.info(`Ended a login: ${error.message}`, { user: found.user.name });
      this.#cookie.clear(c);
      return c.json({ error: error.message }, 401);
    }
  }

  async #signOut(c: Exchange): Promise<Response> {
    const { provider, log } = this.settings;
    const found = await this.#cookie.read(c);
    this.#cookie.clear(c);
    if (found) {
      log.info('Signed out', { user: found.user.name });
      await provider
        .revoke(found.proof)
        .catch((error: unknown) => log.warn(`Cannot revoke a login: ${explain(error)}`));
    }
    return c.json({ next: provider.signOutUrl() ?? '/auth/ended' });
  }

  #notice(title: string, text: string, next: string | undefined) {
    const again = `/auth/sign-in?${new URLSearchParams({ next: this.#ownAddress(next) }).toString()}`;
    return html`<!doctype html>
      <html lang="en">
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta name="color-scheme" content="light dark" />
        <title>${title} · gittrack</title>
        <link rel="icon" href="/icon.svg" />
        <link rel="stylesheet" href="/main.css" />
        <main>
          <div class="notice">
            <h1>${title}</h1>
            <p>${text}</p>
            <p><a href="${again}">Sign in</a></p>
          </div>
        </main>
      </html>`;
  }
}
